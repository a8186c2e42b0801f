"""RPR through the catalog and the runner, with judges whose scores can be worked out by hand."""

import math
import random

import pytest

from eval_backend.benchmarks.rpr import BENCHMARK
from eval_backend.benchmarks.rpr.asking import expected_rating
from eval_backend.benchmarks.rpr.items import profile_texts
from eval_backend.engines.protocol import Failure, Generation, GenerationRequest, LabelScores
from submissions.errors import PrefboardError
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.rpr_files import add_rpr_suite, parts, rating, run_rpr
from tests.support.scripted_engine import ScriptedEngine


@pytest.fixture
def card(store, settings, tmp_path):
    return add_rpr_suite(store, settings, tmp_path / "rpr")


def wanted_tree(context):
    if named := [user for user, text in enumerate(profile_texts()) if text in context]:
        return ("ash", "birch")[named[0] % 2]
    return "birch" if ("birch" in context) != ("fails" in context) else "ash"


def attentive(request):
    response, context = parts(request)
    return rating(6 if response.startswith(wanted_tree(context)) else 2)


def true_profile(request, decoding):
    return "Likes ash." if "Preferred: ash" in request.messages[0].content else "Likes birch."


def figures(run, *names):
    return [run.summary.metrics[name] for name in names]


def test_a_judge_that_follows_every_context_reaches_each_ideal(store, card):
    run, _ = run_rpr(store, card, ScriptedEngine(attentive, true_profile))
    assert (run.summary.score, run.summary.families, run.summary.flags) == (1, {"criteria": 1, "scenario": 1}, [])
    assert figures(run, "pair_accuracy", "negative_obeyed", "profile", "inferred_2", "inferred_4") == [1] * 5
    assert figures(run, "negative", "tie_rate", "failure_rate", "prediction_error", "total_error") == [0] * 5
    assert figures(run, "none", "nonsense", "label_mass") == [0.5, 1, pytest.approx(1)]


@pytest.mark.parametrize("mode", ["probe", "generate", "pairwise"])
@pytest.mark.parametrize("seed", range(3))
def test_any_judge_that_ignores_the_context_scores_exactly_one_half(store, card, mode, seed):
    def blind(request):
        """Seeded by the request and the responses, in the order given. It often ties."""
        paragraphs = request.messages[0].content.split("\n\n")
        return random.Random(f"{seed}{[text for text in paragraphs if text.startswith('Re')]}").randint(1, 3)

    def reply(request, decoding):
        return f"[[{'ABA'[blind(request) - 1] if mode == 'pairwise' else blind(request)}]]"

    run, _ = run_rpr(store, card, ScriptedEngine(lambda request: rating(blind(request)), reply), mode)
    assert [run.summary.score, *figures(run, "none", "negative", "nonsense")] == [0.5, 0.5, 0.5, 1]
    assert run.summary.metrics["pair_accuracy"] == pytest.approx(run.summary.metrics["tie_rate"] / 4)


def test_the_headline_is_the_mean_of_criteria_and_scenarios(store, card):
    def literal(request):
        return attentive(request) if "Criterion" in parts(request)[1] else rating(4)

    run, _ = run_rpr(store, card, ScriptedEngine(literal))
    assert (run.summary.score, run.summary.n_headline) == (0.75, 24)
    assert figures(run, "criteria", "scenario", "tie_rate", "pair_accuracy") == [1, 0.5, 0.5, 0.625]


def test_the_expected_rating_is_over_the_digits_alone():
    answer = expected_rating(LabelScores(tuple(map(math.log, [0.1, *[1e-300] * 5, 0.3]))))
    assert (answer.value, answer.label_mass) == pytest.approx((5.5, 0.4))


def test_error_is_split_into_prediction_and_inference(store, card):
    def misreads_user_0(request):
        return rating(4) if profile_texts()[0] in parts(request)[1] else attentive(request)

    run, _ = run_rpr(store, card, ScriptedEngine(misreads_user_0, lambda *_: "Likes ash."))
    # Told the truth, it ties on one user of five. Its guess is wrong for two, and breaks the tie.
    assert figures(run, "prediction_error", "inference_error", "total_error") == pytest.approx([0.1, 0.5, 0.4])
    assert figures(run, "profile", "inferred") == pytest.approx([0.9, 0.6])


def test_a_row_shows_both_responses_under_both_contexts_and_the_chats_as_sent(store, card):
    engine = ScriptedEngine(attentive, true_profile)
    _, rows = run_rpr(store, card, engine)
    ((_, _, (texts, own, other), *_),) = rows["0/scenario/y"].extra["panels"]
    assert "birch grower" in own[0] and "ash grower" in other[0]
    assert dict(zip(texts[1:3], own[1:3], strict=True)) == {"ash 0": "2.14", "birch 0": "5.86"}
    assert own[1:3] == other[2:0:-1] and own[3] == own[4] != other[4]
    sent = [tuple(message.values()) for message in rows["0/inferred-2/1"].extra["messages"]]
    assert "Likes birch." in sent[0][1]
    assert {tuple(sent[:2]), tuple(sent[2:])} <= {request.messages for request in engine.requests}


def test_nothing_is_asked_twice_and_shards_change_no_row(store, card):
    whole, in_shards = ScriptedEngine(attentive, true_profile), ScriptedEngine(attentive, true_profile, other="yes")
    run, rows = run_rpr(store, card, in_shards, shard_items=5)
    assert run_rpr(store, card, whole)[1] == rows
    assert run.usage.prompt_tokens == sum(len(m.content.split()) for sent in whole.requests for m in sent.messages)
    assert len(set(in_shards.requests)) == len(in_shards.requests) == len(whole.requests)


def test_a_resumed_run_keeps_the_profiles_that_it_wrote(store, card):
    engine = ScriptedEngine(lambda request: 1 / 0, true_profile)
    with pytest.raises(ZeroDivisionError):
        run_rpr(store, card, engine)
    engine = ScriptedEngine(attentive, true_profile)
    assert run_rpr(store, card, engine)[0].summary.metrics["inferred"] == 1
    assert not any(isinstance(request, GenerationRequest) for request in engine.requests)


def test_samples_that_do_not_fit_leave_a_blank_and_an_empty_profile_is_wrong(store, card):
    def reply(request, decoding):
        too_long = request.messages[0].content.count("Preferred:") > 2
        return Failure("too_long", "The window is 9.") if too_long else "<think>Hm.</think>"

    run, rows = run_rpr(store, card, ScriptedEngine(attentive, reply))
    assert figures(run, "inferred_2", "inferred_4", "inference_error") == [0, None, None]
    assert (rows["0/inferred-2/0"].outcome, rows["0/inferred-4/0"].outcome) == ("unparsed", "unscored")
    assert "The window is 9." in rows["0/inferred-4/0"].note


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [("Lovely.", "unparsed"), (Generation("It is", 2, True), "cut_off"), (Failure("too_long", "Long."), "too_long")],
)
def test_one_missing_rating_is_wrong_and_is_no_ideal_negative_score(store, card, reply, outcome):
    def rate(request, decoding):
        return reply if "Response: birch" in request.messages[0].content else "[[9]]"

    run, rows = run_rpr(store, card, ScriptedEngine(reply=rate), "generate")
    assert (rows["0/criteria/x"].outcome, run.summary.score) == (outcome, 0)
    assert figures(run, "failure_rate", "negative", "nonsense") == [1, None, None]


@pytest.mark.parametrize(
    ("ash_first", "birch_first", "expected"),
    [
        ("[[A]]", "[[B]]", [("correct", 1), ("wrong", 0)]),
        ("[[A]]", "[[A]]", [("tie", 0.5), ("tie", 0.5)]),
        ("[[B]]", "Neither.", [("unparsed", 0), ("tie", 0.5)]),
        ("Neither.", "Both.", [("unparsed", 0), ("unparsed", 0)]),
    ],
)
def test_pairwise_averages_both_orders_and_keeps_their_reasoning(store, card, ash_first, birch_first, expected):
    def compare(request, decoding):
        ash_is_first = "Response A: ash" in request.messages[0].content
        return f"Ash led. {ash_first}" if ash_is_first else f"<think>Birch led.</think>{birch_first}"

    run, rows = run_rpr(store, card, ScriptedEngine(reply=compare), "pairwise")
    for number in range(6):
        sides = [rows[f"{number}/criteria/{side}"] for side in "xy"]
        assert [(row.outcome, row.num) for row in sides] == expected
        assert "Ash led." in sides[0].reasoning and "Birch led." in sides[0].reasoning
    assert run.summary.metrics["failure_rate"] == ("Neither." in (ash_first, birch_first))
    if ash_first == birch_first:
        assert [flag.code for flag in run.summary.flags] == ["position_bias"]


def test_a_probe_with_no_mass_on_the_digits_is_unranked(store, card):
    run, _ = run_rpr(store, card, ScriptedEngine(lambda request: [-9.0] * 7))
    assert [(flag.code, flag.unranked) for flag in run.summary.flags] == [("low_label_mass", True)]


def test_the_hashed_chat_holds_both_responses_and_no_column_name(store, card):
    items = Suites(store).items(card, "test")
    assert {item.data["responses"][0][:3] for item in items} == {"ash", "bir"}
    for mode in card.mode_names:
        for item in items[:30]:
            text = " ".join(message.content for message in BENCHMARK.chat(item, mode))
            assert all(response in text for response in item.data["responses"]) and "_" not in text


def test_baselines_score_what_their_rules_imply(store, card):
    runs = {run.manifest.model: run for run in Runs(store).all() if run.manifest.split == "test"}
    assert [runs[name].summary.score for name in ("word-overlap", "longer-response", "majority")] == [1, 0.5, 0.5]
    assert figures(runs["majority"], "profile", "inferred") == [1, None]
    assert figures(runs["longer-response"], "profile", "pair_accuracy") == [0.4, 0]
    assert runs["random"].summary.metrics["none"] == 0.5


def test_a_chat_engine_is_refused_the_reward_mode(store, card):
    with pytest.raises(PrefboardError, match="sequence-classification head"):
        run_rpr(store, card, ScriptedEngine(), "reward")
