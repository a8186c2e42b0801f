"""MPT through the catalog, the runner and the board."""

from statistics import fmean

import pytest

from eval_backend.benchmarks.mpt.published import reported
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite, prepare_suites
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.store.suites import Suites
from tests.support.mpt_files import write_files
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine


def scores(store, settings, suite, split):
    rows = answers.scores(Board(store, settings), suite, split, None, None, None, print)
    return {row["model"]: row for row in rows}


def test_a_run_is_scored_as_the_mean_of_the_tiers_micro_f1(store, settings, tmp_path):
    card = add_suite(store, settings, "mpt", write_files(tmp_path / "files"), "mine")
    engine = ScriptedEngine(reply=lambda request, decoding: 'HireBike(frame="steel")')
    for split in ("test", "unseen"):
        Runner(OWL, engine, shard_items=1).run(Assignment.load(store, card, split, "full"))
    rows = scores(store, settings, "mine", "test")
    row = rows[OWL.id]
    # Recall has TP 1, FP 2 and FN 2. In a dialogue it also misses three towns, and induction one.
    assert row["families"] == pytest.approx({"recall": 1 / 3, "induction": 1, "transfer": 0})
    assert row["score"] == pytest.approx(4 / 9) == row["metrics"]["publisher_f1"]
    assert row["metrics"]["oa_f1"] == pytest.approx((2 / 9 + 2 / 3) / 3) == row["metrics"]["publisher_oa_f1"]
    assert row["metrics"]["prompt_tokens"] > 0
    assert rows["no-preference"]["score"] == card.chance == 0
    unseen = scores(store, settings, "mine", "unseen")[OWL.id]
    assert (unseen["score"], unseen["families"]["recall"], unseen["rank_low"]) == (0, None, 1)


def test_the_published_rows_show_without_the_data_and_take_no_rank(store, settings):
    prepare_suites(store, "mpt")
    assert Suites(store).get("mpt").split("test").n_items == 2 * 1097
    rows = scores(store, settings, "mpt", "test")
    assert {(row["kind"], row["rank_low"]) for row in rows.values()} == {("reported", None)}
    best = rows["Gemini-3-Flash (PRefine)"]
    assert best["score"] == pytest.approx(0.5862) == best["metrics"]["publisher_f1"]
    assert [best["metrics"][name] for name in ("p_em_transfer", "oa_f1_recall")] == pytest.approx([0.1902, 0.7483])


def test_the_full_dialogue_rows_average_to_the_published_means():
    rows = [row for row in reported() if row.model.endswith("(full dialogue)")]
    assert len(rows) == 8 and all("Yoon, Kim and Kim" in row.provenance.description for row in reported())
    published = {
        "f1": (53.19, 43.00, 16.27),
        "precision": (44.37, 33.62, 13.41),
        "recall": (71.67, 65.66, 22.25),
        "p_em": (33.51, 16.89, 7.81),
        "ea_f1": (57.06, 55.23, 54.41),
        "oa_f1": (54.94, 51.46, 44.81),
    }
    for name, means in published.items():
        tiers = [f"{name}_{tier}" for tier in ("recall", "induction", "transfer")]
        assert [100 * fmean(row.summary.metrics[t] for row in rows) for t in tiers] == pytest.approx(means, abs=0.011)
