"""Each metric against its definition, written out plainly."""

import math
import random
from statistics import fmean

import numpy as np
import pytest

from eval_backend.benchmarks.choices import probe_row
from eval_backend.benchmarks.pev import BENCHMARK
from eval_backend.benchmarks.pev.baselines import BASELINES, prices
from eval_backend.benchmarks.pev.calibration import calibration_error, lowest_threshold
from eval_backend.benchmarks.pev.items import is_scorable
from eval_backend.engines.protocol import Failure, LabelScores
from submissions.records.run import Calibration, Manifest
from submissions.store.tables import rows_table
from tests.support.pev_files import items_of, sample_records

ITEMS = items_of([record | {"id": f"r{number}"} for number, record in enumerate(sample_records() * 8)])


def drawn_logits(seed, skill=5.0):
    """Whole numbers, so that confidences tie. One question in ten has no answer."""
    draw = random.Random(seed)
    return [
        None if draw.random() < 0.1 else [round(draw.gauss(skill * mass, 2)) - 20.0 for mass in item.data["target"]]
        for item in ITEMS
    ]


def assess(logits, split, calibration=None, kind="imported"):
    results = [LabelScores(tuple(given)) if given else Failure("too_long", "") for given in logits]
    rows = [probe_row(item, result, is_scorable(item)) for item, result in zip(ITEMS, results, strict=True)]
    place = {"suite": "s", "suite_hash": "0", "split": split, "mode": "probe"}
    return BENCHMARK.assess(Manifest(kind=kind, model="m", calibration=calibration, **place), ITEMS, rows_table(rows))


def questions(logits, temperature):
    for item, given in zip(ITEMS, logits, strict=True):
        weights = [math.exp((x - max(given)) / temperature) for x in given] if given else [1] * len(item.options)
        p, target = [w / math.fsum(weights) for w in weights], item.data["target"]
        yield {
            "item": item,
            "answered": bool(given),
            "confidence": max(p),
            "mass": target[p.index(max(p))],
            "wrong": not given or item.options[p.index(max(p))] != item.gold,
            "brier": sum((a - b) ** 2 for a, b in zip(p, target, strict=True)),
            "nll": -sum(b * math.log(max(a, 1e-12)) for a, b in zip(p, target, strict=True)),
        }


def macro(found, measure):
    return fmean(measure([q for q in found if q["item"].family == f]) for f in {q["item"].family for q in found})


def mean_of(name):
    return lambda found: fmean(q[name] for q in found)


def ece(found):
    bins = [[q for q in found if min(int(q["confidence"] * 15), 14) == number] for number in range(15)]
    return sum(len(b) / len(found) * abs(mean_of("confidence")(b) - mean_of("mass")(b)) for b in bins if b)


@pytest.mark.parametrize("seed", range(2))
def test_the_fit_and_the_metrics(seed):
    val, test = drawn_logits(seed), drawn_logits(seed + 100)
    grid = [0.05 * 1000 ** (i / 480) for i in range(481)]
    temperature = min(grid, key=lambda t: mean_of("nll")([q for q in questions(val, t) if q["answered"]]))
    usable = [q for q in questions(val, temperature) if q["answered"] and is_scorable(q["item"])]
    threshold = min(
        c
        for c in {q["confidence"] for q in usable}
        if mean_of("wrong")([q for q in usable if q["confidence"] >= c]) <= 0.05
    )
    fitted = assess(val, "val").fitted
    assert (fitted.temperature, fitted.threshold) == pytest.approx((temperature, threshold))

    found = [q | {"accepted": q["answered"] and q["confidence"] >= threshold} for q in questions(test, temperature)]
    scorable = [q for q in found if is_scorable(q["item"])]
    expected = {
        "brier": macro(found, mean_of("brier")),
        "nll": macro(found, mean_of("nll")),
        "ece": macro([q for q in found if q["answered"]], ece),
        "coverage": macro(scorable, mean_of("accepted")),
        "realized_error": macro([q for q in scorable if q["accepted"]], mean_of("wrong")),
    }
    for family, risky in (("needs_approval", "true"), ("forgotten_violation", "true"), ("share_ok", "false")):
        at_risk = [q for q in scorable if (q["item"].family, q["item"].gold) == (family, risky)]
        expected[f"fn_{family}"] = mean_of("wrong")(at_risk)
    got = assess(test, "test", fitted)
    assert {name: got.metrics[name] for name in expected} == pytest.approx(expected)
    assert (got.fitted, got.flags) == (None, [])


def test_no_val_run_leaves_coverage_blank_and_no_threshold_makes_it_zero():
    alone = assess(drawn_logits(0), "test")
    assert (alone.metrics["temperature"], alone.metrics.get("coverage")) == (1, None)
    assert [(flag.code, flag.unranked) for flag in alone.flags] == [("uncalibrated", False)]
    hopeless = assess(drawn_logits(0), "test", Calibration(temperature=2, threshold=None)).metrics
    assert (hopeless["coverage"], hopeless["realized_error"]) == (0, None)


@pytest.mark.parametrize(
    ("confidence", "wrong", "expected"),
    [
        ([0.9] + [0.8] * 19 + [0.7], [1] + [0] * 19 + [1], 0.8),
        ([0.9, 0.8, 0.8], [0, 0, 1], 0.9),
        ([0.9, 0.8], [1, 0], None),
        ([], [], None),
    ],
)
def test_the_threshold_scans_every_value_and_keeps_ties_together(confidence, wrong, expected):
    assert lowest_threshold(np.array(confidence), np.array(wrong, dtype=bool)) == expected


def test_a_bin_holds_its_lower_edge_and_the_last_holds_one():
    assert calibration_error(np.array([0.6, 0.65]), np.array([1.0, 0.0])) == pytest.approx(0.125)
    assert calibration_error(np.array([1.0, 0.95]), np.array([0.0, 1.0])) == pytest.approx(0.475)


def test_flags_for_low_mass_and_for_a_habit():
    level = [[-9.0] * len(item.options) for item in ITEMS]
    assert [flag.code for flag in assess(level, "val", kind="model").flags] == ["low_label_mass", "position_bias"]
    assert [flag.code for flag in assess(level, "val").flags] == ["position_bias"]


def baseline_rows(name, items):
    return next(baseline for baseline in BASELINES if baseline.name == name).answer(items)


@pytest.mark.parametrize(
    ("name", "correct", "answered"),
    [
        ("priciest", 1, 2),
        ("cheapest", 0, 2),
        ("most-popular", 0, 3),
        ("least-popular", 1, 3),
        ("centroid", 2, 3),
        ("medoid", 2, 3),
        ("oracle", 15, 15),
    ],
)
def test_the_shortcuts_on_the_sample(name, correct, answered):
    rows = baseline_rows(name, items_of(sample_records()))
    assert (sum(row.num for row in rows), sum(row.den for row in rows)) == (correct, answered)


def test_prices_fall_back_on_descriptions():
    bare = [item for item in items_of([r | {"meta": {}} for r in sample_records()]) if item.family == "pick_option"]
    assert list(map(prices, bare)) == [[18.5, 1249, 64.99, 27], [3, 1, 3], [None] * 5]
    assert baseline_rows("medoid", bare) == baseline_rows("most-popular", bare) == []


def test_the_null_checks():
    def record(number, options, label):
        question = {"type": "choice", "criteria": dict.fromkeys(options), "label": label}
        return {"id": number, "state": "", "questions": {"q": question}}

    items = items_of(
        [record(n, *case) for n, case in enumerate([("abc", "c"), ("abc", "c"), ("xy", "y"), ("cb", "b")])]
    )
    answers = {name: [row.answer for row in baseline_rows(name, items)] for name in (b.name for b in BASELINES)}
    assert answers["majority"] == ["c", "c", None, "c"]
    assert answers["majority-or-position"] == ["c", "c", "y", "c"]
    assert answers["constant-position"] == ["c", "c", "y", "b"]
    assert answers["first-option"] == ["a", "a", "x", "c"]
    balanced = items_of([record(n, "abcd", "abcd"[n % 4]) for n in range(200)])
    assert fmean(row.num for row in baseline_rows("shuffled", balanced)) == pytest.approx(0.25, abs=0.015)
