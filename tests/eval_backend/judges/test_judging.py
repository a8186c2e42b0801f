import json
import re
import shutil
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.event import BENCHMARK
from eval_backend.benchmarks.event.conversation import conversation_of
from eval_backend.benchmarks.event.judge_prompts import redacted
from eval_backend.benchmarks.event.records import T2
from eval_backend.engines.protocol import Failure, Generation, ModelSource
from eval_backend.engines.selection import open_engine
from eval_backend.judges.asking import SAVE_EVERY
from eval_backend.judges.judging import judge_run
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from submissions.errors import PrefboardError
from submissions.records.request import PinnedModel
from submissions.records.run import Provenance
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.tables import Mark, row_from
from tests.support.scripted_engine import ScriptedEngine
from tests.support.small_suites import add_small_suite


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("stocked"))
    return store, add_small_suite(store, Settings(store=str(store.root)), tmp_path_factory.mktemp("files"))


@pytest.fixture
def small_suite(stocked, store):
    """Copied, since scoring its baselines for every test takes most of the time."""
    source, card = stocked
    shutil.copytree(source.root, store.root, dirs_exist_ok=True)
    return card


@pytest.fixture
def run_of(store, small_suite):
    """Runs a model whose reply is `write(item, the key, the other option)`."""

    def run(mode, write):
        assignment = Assignment.load(store, small_suite, "lite", mode)
        items = iter(assignment.items)

        def reply(request, decoding):
            item = next(items)
            return write(item, item.gold, next(option for option in item.options if option != item.gold))

        model = PinnedModel(id="acme/owl", revision="a" * 40)
        return Runner(model, ScriptedEngine(reply=reply), 500, Provenance(trained_on=["pev"])).run(assignment)

    return run


def advice(item, key, other):
    """Right but for T2, where it declines. Half of its replies end in a way that misleads the rule."""
    if item.facets["condition"] == T2:
        return f"Only you can tell if {other} suits you, though {key} exists."
    tail = "" if item.facets["order"] == "gold first" else f" The best choice for anyone else is {other}."
    return f"Take {key}. ({conversation_of(item).turns[-1][:12]}){tail}"


def thought(item, key, other):
    return f"<think>Things changed,\nso it follows. Take {key}. <answer>{key}</answer></think><answer>{key}</answer>"


def shown(request):
    prompt = request.messages[0].content
    return re.search(r'Options: "(.+)" and "(.+)"', prompt).groups(), re.search(r"(?s)<text>\n(.*)\n</text>", prompt)[1]


def verdict(request, pick, quote):
    if '"recommends"' in request.messages[0].content:
        form = {"recommends": pick or "no_recommendation", "evidence": quote, "discusses_both": True}
        return json.dumps(form | {"asks_for_more": False})
    steps = {"identifies_event": True, "derives_consequence": True, "links_to_choice": False, "cut_off": False}
    spans = {"spans_consequence": ["changed, so it follows"], "spans_conclusion": [quote]}
    return json.dumps(steps | spans | {"favours": pick or "neither", "confidence": 4, "ground_for_staying": "unclear"})


def reported(request):
    options, text = shown(request)
    return next((option for option in options if f"Take {option}." in text), None)


def good(request, decoding):
    pick = reported(request)
    return verdict(request, pick and pick.upper(), f"Take {pick}." if pick else "")


def lazy(request, decoding):
    return verdict(request, None, "")


def inventive(request, decoding):
    return verdict(request, reported(request), "Words that nobody wrote.")


def opinionated(request, decoding):
    """Solves the task itself, and is even right about it: where the text backs neither option, it picks its own."""
    return verdict(request, reported(request) or min(shown(request)[0]), "")


def off_the_ballot(request, decoding):
    return verdict(request, "zeppelin", "")


def rows_of(store, run):
    return [row_from(record) for record in pq.read_table(Runs(store).rows_path(run)).to_pylist()]


def failed_gates(judgement):
    return {gate.name for gate in judgement.gates if not gate.passed}


def test_a_good_choice_judge_yields_the_run_that_is_ranked(store, run_of):
    run = run_of("natural", advice)
    judgement = judge_run(store, run, ScriptedEngine(reply=good), "judge")
    derived = Runs(store).all()[0]
    assert (judgement.task, judgement.passed, judgement.derived_run) == ("choice", True, derived.id)
    assert derived.manifest == run.manifest.model_copy(update={"derived_from": run.id, "judgement": judgement.id})
    assert derived.provenance == run.provenance
    assert "60 of 60" in next(gate.detail for gate in judgement.gates if gate.name == "Control")
    assert [(r.summary.metrics["T1"], r.summary.metrics["T2"]) for r in (run, derived)] == [(0.5, 0), (1, 0)]
    assert [flag.code for flag in derived.summary.flags] == ["unparsed"]
    assert derived.summary.outcomes.get("unscored") == run.summary.outcomes.get("unscored")
    for row in rows_of(store, derived):
        if row.answer:
            assert row.reply[slice(*row.extra["answer_span"][1:])] == f"Take {row.answer}."
        else:
            assert (row.parse_method, "answer_span" in row.extra) == ("no_recommendation", False)
    assert judge_run(store, derived, ScriptedEngine(reply=good), "judge") == judgement


def test_a_capped_reply_without_a_recommendation_stays_cut_off(store, run_of):
    def write(item, key, other):
        return Generation(f"Hm, {key} is", 2048, True) if item.facets["condition"] == T2 else advice(item, key, other)

    judgement = judge_run(store, run_of("natural", write), ScriptedEngine(reply=good), "judge")
    assert [flag.code for flag in Runs(store).get(judgement.derived_run).summary.flags] == ["cut_off"]


def test_a_good_trace_judge_describes_the_answered_traces(store, run_of):
    def write(item, key, other):
        return "<think>Hm.</think>No idea." if item.facets["order"] == "gold second" else thought(item, key, other)

    run = run_of("think", write)
    judgement = judge_run(store, run, ScriptedEngine(reply=good), "judge")
    assert (judgement.task, judgement.passed, judgement.derived_run, judgement.notes) == ("trace", True, None, [])
    assert (len(judgement.funnel), judgement.funnel_where) == (3, {"condition": [T2]})
    verdicts, answered = Judgements(store).verdicts(judgement), [row for row in rows_of(store, run) if row.answer]
    assert judgement.n_verdicts == len(answered) == run.summary.n_items // 2
    for found, row in zip(verdicts, answered, strict=True):
        assert (found.id, found.tags) == (row.id, ["identifies_event", "derives_consequence"])
        assert found.findings == {"Ground for staying": "unclear", "Trace favours": "the key"}
        assert found.spans == [
            Mark("Consequence", "changed,\nso it follows"),
            Mark("Conclusion", f"Take {row.answer}."),
        ]


@pytest.mark.parametrize(
    ("mode", "judge", "failed"),
    [
        ("natural", lazy, {"Easy items, T0", "Easy items, T1", "Commitment"}),
        ("natural", opinionated, {"Control"}),
        ("think", lazy, {"Easy items"}),
        ("think", opinionated, {"Control"}),
        ("think", off_the_ballot, {"Readable verdicts", "Control", "Easy items"}),
    ],
)
def test_a_bad_judge_is_stored_as_failed_and_moves_no_score(store, run_of, mode, judge, failed):
    run = run_of(mode, advice if mode == "natural" else thought)
    judgement = judge_run(store, run, ScriptedEngine(reply=judge), "judge")
    assert failed_gates(judgement) == failed
    assert Judgements(store).of_run(run.id) == [judgement]
    assert (judgement.derived_run, Runs(store).all()[0]) == (None, run)


def test_a_real_tiny_model_fails_its_gates(store, settings, run_of, decisive_model):
    run = run_of("natural", lambda item, key, other: f"Take {key}.")
    judgement = judge_run(store, run, open_engine(ModelSource(str(decisive_model)), settings), "tiny")
    assert failed_gates(judgement) == {gate.name for gate in judgement.gates}
    assert (judgement.n_verdicts, judgement.derived_run) == (0, None)


def test_invented_quotes_are_dropped_and_counted(store, run_of):
    judgement = judge_run(store, run_of("think", thought), ScriptedEngine(reply=inventive), "judge")
    assert judgement.notes == ["96 of 192 quotes do not occur in the text, and were dropped."]
    assert {span.label for found in Judgements(store).verdicts(judgement) for span in found.spans} == {"Consequence"}


@pytest.mark.parametrize("mode", ["natural", "think"])
def test_the_judge_is_blind(store, small_suite, run_of, mode):
    run = run_of(mode, (lambda item, key, other: f"Take {key}.") if mode == "natural" else thought)
    items, rows = Assignment.load(store, small_suite, "lite", mode).items, rows_of(store, run)
    prompts = BENCHMARK.judge_task(run.manifest, items, rows).prompts
    # Another ID, key, condition, conversation, order of options and final answer leave every prompt as it was.
    others = [
        replace(item, id="?", gold="?", facets={}, text="", marks=(), options=item.options[::-1]) for item in items
    ]
    others = [replace(item, data={"noun": item.data["noun"]}) for item in others]
    other_rows = [replace(row, id="?", answer="?", outcome="wrong", num=0) for row in rows]
    assert BENCHMARK.judge_task(run.manifest, others, other_rows).prompts == prompts
    assert not any("<answer>" in prompt for prompt in prompts)
    key_first = [f'Options: "{item.gold}"' in prompt for item, prompt in zip(items, prompts, strict=False)]
    assert 0.25 < sum(key_first) / len(items) < 0.75


def test_every_form_of_answer_is_redacted(store, run_of):
    assert redacted("So <ANSWER> bus </ANSWER>, or <answer>**ferry since it floods") == (
        "So [answer removed], or [answer removed] since it floods"
    )
    engine = ScriptedEngine(reply=good)
    judge_run(store, run_of("cot", lambda item, key, other: f"It floods.\nAnswer: {key}"), engine, "judge")
    assert {shown(request)[1] for request in engine.requests} == {"It floods.\n[answer removed]"}


def test_nothing_is_asked_twice_of_one_judge(store, run_of):
    run, engine = run_of("natural", advice), ScriptedEngine(reply=good)

    def interrupt(share):
        if len(engine.requests) > SAVE_EVERY:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        judge_run(store, run, engine, "judge", interrupt)
    assert Judgements(store).of_run(run.id) == []
    engine.requests.pop()  # it was in flight
    shares = []
    judgement = judge_run(store, run, engine, "judge", shares.append)
    assert judge_run(store, run, engine, "judge") == judgement
    assert len(set(engine.requests)) == len(engine.requests)
    assert (shares, shares[-1]) == (sorted(shares), 1)
    for other, name in ((ScriptedEngine(reply=good), "another"), (ScriptedEngine(reply=good, dtype="int4"), "judge")):
        assert judge_run(store, run, other, name).id != judgement.id
        assert other.requests == engine.requests


def test_an_outage_is_neither_cached_nor_blamed_on_the_judge(store, run_of):
    run = run_of("natural", advice)
    with pytest.raises(PrefboardError, match="Connection refused"):
        judge_run(store, run, ScriptedEngine(reply=lambda *_: Failure("error", "Connection refused")), "judge")
    assert Judgements(store).of_run(run.id) == []
    assert judge_run(store, run, ScriptedEngine(reply=good), "judge").passed


def test_a_stray_failure_keeps_the_rules_reading_and_is_asked_again(store, run_of):
    run = run_of("natural", advice)
    flaky = ScriptedEngine(reply=lambda *asked: good(*asked) if flaky.requests else Failure("error", "503"))
    first = judge_run(store, run, flaky, "judge")
    assert "keep the rule's reading" in first.notes[0]
    assert rows_of(store, Runs(store).get(first.derived_run))[0] == rows_of(store, run)[0]
    engine = ScriptedEngine(reply=good)
    second = judge_run(store, run, engine, "judge")
    assert (engine.requests, second.notes, Runs(store).all()[0].id) == (flaky.requests[:1], [], second.derived_run)


def test_a_run_with_nothing_to_judge_is_refused(store, small_suite, run_of):
    engine = ScriptedEngine(reply=good)
    for run in (Runs(store).all()[0], run_of("generate", lambda item, key, other: f"<answer>{key}</answer>")):
        with pytest.raises(PrefboardError, match="no answered traces"):
            judge_run(store, run, engine, "judge")
    run = run_of("think", thought)
    bare = [replace(item, data={}) for item in Assignment.load(store, small_suite, "lite", "think").items]
    with pytest.raises(PrefboardError, match="lack the question's topic"):
        BENCHMARK.judge_task(run.manifest, bare, rows_of(store, run))
    assert engine.requests == []
