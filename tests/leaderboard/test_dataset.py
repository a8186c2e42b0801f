import datasets
import pyarrow.parquet as pq
import pytest

from leaderboard import answers
from leaderboard.dataset import export_dataset
from leaderboard.queries.board import Board
from tests.support.gated_boards import SECRET
from tests.support.small_suites import SMALL_SUITE


def test_an_export_opens_as_a_dataset_that_needs_no_join(cli, filled, board, rows, tmp_path):
    folder, cache = tmp_path / "out", {"cache_dir": str(tmp_path / "cache"), "split": "train"}
    assert cli(filled.settings, "export", folder).status == 0
    scores = {row["run"]: row for row in datasets.load_dataset(str(folder), **cache)}
    for shown in answers.scores(board, SMALL_SUITE, "test", "probe"):
        names = ("model", "score", "ci_low", "ci_high", "rank_low", "rank_high", "split")
        assert [scores[shown["run"]][name] for name in names] == [shown[name] for name in names]
        assert scores[shown["run"]]["metrics"].items() >= shown["metrics"].items()

    frame = datasets.load_dataset(str(folder), "rows", **cache).to_pandas()
    assert set(frame.run) == set(scores)
    for name in "cot", "partial":
        own = frame[frame.run == filled.runs[name].id]
        assert [(r.model, r.id, r.gold, r.facets, r.outcome) for r in own.itertuples()] == [
            (filled.runs[name].manifest.model, r.id, r.item.gold, r.item.facets, r.outcome) for r in rows(name)
        ]
    sums = frame[frame.headline].groupby(["run", "family"])[["num", "den"]].sum()
    again = (sums.num / sums.den).groupby("run").mean().to_dict()
    assert again == pytest.approx({run: row["score"] for run, row in scores.items()})

    table = str(folder / f"prefboard-{SMALL_SUITE}-test-probe-leaderboard")
    as_csv = datasets.load_dataset("csv", data_files=f"{table}.csv", **cache)
    as_json = datasets.load_dataset("json", data_files=f"{table}.json", field="rows", **cache)
    assert list(as_csv["rank_low"]) == list(as_json["rank_low"])


def test_gated_items_stay_out_even_for_the_operator(gated, tmp_path):
    told = []
    export_dataset(Board(gated.store, gated.settings), tmp_path, told.append)
    scores = pq.read_table(tmp_path / "scores.parquet")
    assert gated.runs["owl"].id in scores["run"].to_pylist() and SECRET not in str(scores.to_pylist())
    assert pq.read_table(tmp_path / "rows.parquet").num_rows == 0
    assert "private items of pev" in told[0]


def test_a_readme_that_is_not_ours_is_kept(store, settings, tmp_path):
    board, told, folder = Board(store, settings), [], tmp_path / "out"
    assert export_dataset(board, folder, told.append) == export_dataset(board, folder, told.append) and not told
    (folder / "README.md").write_text("Mine")
    assert folder / "README.md" not in export_dataset(board, folder, told.append)
    assert (folder / "README.md").read_text() == "Mine" and "kept" in told[0]
