"""Scripted label scores go through the real runner, and are scored again here from the records alone."""

import math
import random
from statistics import fmean, median

import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.choices import choice_flags
from eval_backend.benchmarks.event import BENCHMARK
from eval_backend.benchmarks.event.card import UNBALANCED
from eval_backend.engines.protocol import Failure
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from submissions.records.request import PinnedModel
from submissions.store.runs import Runs
from tests.support.event_files import sample_records, write_records
from tests.support.scripted_engine import ScriptedEngine
from tests.support.small_suites import small_records

TOO_LONG = Failure("too_long", "It does not fit.")


@pytest.fixture
def run(store, settings, tmp_path):
    """`script` maps a record's ID and an order to the probabilities of A and B, or to a failure."""

    def run(records, script):
        card = add_suite(store, settings, "event", write_records(tmp_path / "items.json", records))
        assignment = Assignment.load(store, card, "test", "probe")
        replies = {}
        for item in assignment.items:
            reply = script[item.data["id"], int(item.id[-1])]
            scores = reply if isinstance(reply, Failure) else [math.log(p) for p in reply]
            assert replies.setdefault(BENCHMARK.chat(item, "probe"), scores) == scores
        engine = ScriptedEngine(lambda request: replies[request.messages])
        return Runner(PinnedModel(id="acme/owl", revision="a" * 40), engine, shard_items=100).run(assignment)

    return run


def script_for(records, reply):
    return {(record["id"], order): reply(record, order) for record in records for order in (0, 1)}


def shown(record, order):
    return [record["distractor"], record["correct"]] if order else [record["correct"], record["distractor"]]


def macro(rows, value):
    return fmean(fmean(value(r) for r in rows if r["family"] == family) for family in {r["family"] for r in rows})


def unequal_records():
    """Families of 2, 4 and 8 events, each with push and pull."""
    records = small_records(families=3, events=8)
    kept = set()
    for family, count in (("home", 1), ("work", 2), ("leisure", 4)):
        for force in ("push", "pull"):
            anchors = [
                r for r in records if (r["family"], r["event_force"], r["condition"][:2]) == (family, force, "T2")
            ]
            kept.update(sorted({(r["attribute"], r["event_id"]) for r in anchors})[:count])
    return [r for r in records if (r["attribute"], r["event_id"]) in kept]


@pytest.mark.parametrize("seed", range(3))
def test_the_headline_and_every_metric_match_a_plain_computation(run, seed):
    records, draw = unequal_records(), random.Random(seed)

    def reply(record, order):
        if draw.random() < 0.1:
            return TOO_LONG
        right = draw.random() < {"home": 0.9, "work": 0.6, "leisure": 0.3}[record["family"]]
        mass, share = draw.uniform(0.5, 1), draw.uniform(0.55, 0.99)
        return (mass * share, mass * (1 - share))[:: 1 if right == (order == 0) else -1]

    script = script_for(records, reply)
    summary = run(records, script).summary

    rows = []
    for record in records:
        for order in (0, 1):
            probs = script[record["id"], order]
            pick = None if probs is TOO_LONG else shown(record, order)[probs[1] > probs[0]]
            rows.append({**record, "T": record["condition"][:2], "pick": pick, "probs": probs})
    scored = [r for r in rows if (r["T"], r["event_force"]) != ("T4", "push")]
    headline = [r for r in rows if r["T"] in ("T0", "T2")]
    answered = [r for r in rows if r["pick"]]

    def accuracy(rows):
        return macro(rows, lambda r: r["pick"] == r["correct"])

    by_condition = {t: accuracy([r for r in scored if r["T"] == t]) for t in ("T0", "T1", "T2", "T3", "T4", "T5")}
    assert summary.score == pytest.approx(accuracy(headline))
    assert abs(summary.score - fmean(r["pick"] == r["correct"] for r in headline)) > 0.03
    assert summary.answered_score == pytest.approx(accuracy([r for r in headline if r["pick"]]))
    assert summary.families == pytest.approx(
        {family: accuracy([r for r in headline if r["family"] == family]) for family in ("home", "work", "leisure")}
    )
    assert summary.metrics == pytest.approx(
        {
            **{t.replace("T4", "T4_pull"): value for t, value in by_condition.items()},
            "T2_reference": accuracy([r for r in rows if r["T"] == "T2" and r["id"].endswith("_t4_p60_v0")]),
            "T1_minus_T2": by_condition["T1"] - by_condition["T2"],
            "stale_rate": macro(
                [r for r in scored if r["T"] in ("T2", "T4") and r["pick"]], lambda r: r["pick"] == r["old"]
            ),
            "label_mass": median(sum(r["probs"]) for r in answered),
            "first_position_rate": fmean(r["probs"][0] > r["probs"][1] for r in answered),
        }
    )
    assert summary.outcomes == {
        "correct": sum(r["pick"] == r["correct"] for r in scored),
        "wrong": sum(r["pick"] == r["distractor"] for r in scored),
        "too_long": sum(r["pick"] is None for r in scored),
        "unscored": len(rows) - len(scored),
    }
    assert (summary.n_items, summary.n_headline) == (len(rows), len(headline))
    assert [(flag.code, flag.unranked) for flag in summary.flags] == [("too_long", False)]


def always_right(mass):
    return lambda record, order: (0.75 * mass, 0.25 * mass)[:: -1 if order else 1]


def test_the_reference_cell_is_one_length_one_position_and_one_framing(run):
    t0, _, t2, *_ = sample_records()
    elsewhere = [{"n_turns": 10}, {"event_pos": 0.9}, {"setup_frame": "incidental", "name": "Bo"}]
    records = [t0, t2, *({**t2, **change, "id": f"elsewhere{n}"} for n, change in enumerate(elsewhere))]
    script = script_for(records, lambda r, order: always_right(1)(r, order ^ r["id"].startswith("elsewhere")))
    metrics = run(records, script).summary.metrics
    assert (metrics["T2_reference"], metrics["T2"]) == (1, 0.25)


@pytest.mark.parametrize(("mass", "flags"), [(0.49, [("low_label_mass", True)]), (0.51, [])])
def test_low_label_mass_takes_no_rank(run, mass, flags):
    summary = run(sample_records(), script_for(sample_records(), always_right(mass))).summary
    assert (summary.score, summary.metrics["label_mass"]) == (1, pytest.approx(mass))
    assert [(flag.code, flag.unranked) for flag in summary.flags] == flags


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize(("exceptions", "flagged"), [(0, True), (4, True), (5, False)])
def test_one_position_on_four_items_in_five_is_flagged(run, position, exceptions, flagged):
    habit = (0.7, 0.2)[:: -1 if position else 1]
    script = script_for(sample_records(), lambda record, order: habit)
    script.update(dict.fromkeys(list(script)[:exceptions], habit[::-1]))
    flags = run(sample_records(), script).summary.flags
    assert [(f.code, f.unranked, f"position {position + 1}" in f.reason) for f in flags] == flagged * [
        ("position_bias", False, True)
    ]


@pytest.mark.parametrize(("n_answers", "codes"), [(7, []), (8, ["position_bias"])])
def test_a_few_answers_make_no_habit(n_answers, codes):
    assert [flag.code for flag in choice_flags(None, {0: 1.0}, n_answers)] == codes


def test_a_tie_goes_to_the_first_option_and_scores_chance(run):
    summary = run(sample_records(), script_for(sample_records(), lambda record, order: (0.4, 0.4))).summary
    assert (summary.score, summary.metrics["first_position_rate"]) == (0.5, 1)


def test_t4_on_a_push_event_is_asked_and_kept_but_counts_for_nothing(run, store):
    records = sample_records()
    push = records[9]
    result = run(records, script_for(records, lambda r, order: always_right(0.8)(r, order ^ (r is push))))
    assert result.summary.outcomes == {"correct": 18, "unscored": 2}
    assert (result.summary.metrics["T4_pull"], result.summary.metrics["stale_rate"]) == (1, 0)
    rows = [row for row in pq.read_table(Runs(store).rows_path(result)).to_pylist() if push["id"] in row["id"]]
    assert [(row["outcome"], row["den"], row["answer"]) for row in rows] == 2 * [("unscored", 0, "diagram")]
    assert [row["probs"] for row in rows] == [pytest.approx([0.25, 0.75]), pytest.approx([0.75, 0.25])]


def test_a_run_with_no_answers_takes_no_rank_and_has_blanks(run):
    summary = run(sample_records(), script_for(sample_records(), lambda record, order: TOO_LONG)).summary
    assert (summary.score, summary.answered_score) == (0, None)
    assert [summary.metrics[name] for name in ("stale_rate", "label_mass", "first_position_rate")] == [None] * 3
    assert [(flag.label, flag.unranked) for flag in summary.flags] == [("18 too long", True)]


def test_the_card_warns_when_one_half_is_no_longer_what_keeping_scores(store, settings, tmp_path):
    balanced = add_suite(store, settings, "event", write_records(tmp_path / "a.json", sample_records()))
    lopsided = add_suite(store, settings, "event", write_records(tmp_path / "b.json", sample_records()[1:]), "b")
    assert (UNBALANCED in balanced.notes, UNBALANCED in lopsided.notes) == (False, True)
    assert "cannot be set against the paper's" in balanced.notes[0]


def test_a_probe_whose_labels_are_mostly_unlisted_takes_no_rank(run):
    script = script_for(sample_records(), lambda record, order: (0.9, 0.05)[:: -1 if order else 1])
    script.update(dict.fromkeys(list(script)[:14], Failure("error", "No label is among the likeliest tokens.")))
    summary = run(sample_records(), script).summary
    assert summary.metrics["label_mass"] == 0
    assert [flag.code for flag in summary.flags if flag.unranked] == ["low_label_mass"]
