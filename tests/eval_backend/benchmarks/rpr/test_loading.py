import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.rpr import BENCHMARK, REVISION
from eval_backend.benchmarks.rpr.items import OPTIONS
from eval_backend.benchmarks.rpr.records import PROFILE_COLUMNS
from eval_backend.suites.catalog import add_suite
from submissions.errors import PrefboardError
from tests.support.rpr_files import rpr_row, write_rows

SAMPLE = Path(__file__).parent / "invented" / "sample.jsonl"
ROWS = [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]
UNLABELLED = dict.fromkeys(PROFILE_COLUMNS)


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def keyed(item):
    return item.data["responses"][OPTIONS.index(item.gold)]


def test_x_is_keyed_to_a_and_y_to_b_whichever_is_shown_first(settings):
    items = {item.id: item for item in BENCHMARK.load(SAMPLE, settings)["test"]}
    for row in ROWS:
        for side, right, wrong in ("xab", "yba"):
            for condition in ("criteria", "scenario"):
                item = items[f"{row['id']}/{condition}/{side}"]
                assert (keyed(item), item.data["context"]) == (row[f"response_{right}"], row[f"{condition}_{side}"])
                assert (item.facets["category"], item.cluster) == (row[f"category_{side}"], str(row["id"]))
            assert keyed(items[f"{row['id']}/negative/{side}"]) == row[f"response_{wrong}"]
        for user in range(5):
            assert keyed(items[f"{row['id']}/profile/{user}"]) == row[f"response_{row[f'profile_{user}']}"]


def test_parquet_and_a_spreadsheets_csv_give_the_same_items(settings, tmp_path):
    with (tmp_path / "rows.CSV").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["My rows"], [], [name.replace("_", " ").title() for name in ROWS[0]]])
        for row in ROWS:
            writer.writerow(
                f"Response {v.upper()}" if v in ("a", "b") else str(v).replace("\n", "\r\n") for v in row.values()
            )
    for file in (tmp_path / "rows.CSV", write_parquet(tmp_path / "rows.parquet", ROWS)):
        assert BENCHMARK.load(file, settings) == BENCHMARK.load(SAMPLE, settings)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"profile_2": "1"}, "record 2, field 'profile_2': expected a or b.*found '1'"),
        ({"profile_2": 0}, "field 'profile_2'.*found '0'"),
        ({"profile_4": ""}, "field 'profile_4'.*found nothing"),
        ({"scenario_y": " "}, "field 'scenario_y': expected text"),
        ({"prompt": ["a"]}, "field 'prompt': expected text"),
        ({"prompt": "\ud83d"}, "half of a Unicode character"),
        ({"id": "0.0"}, "also has the ID '0'"),
    ],
)
def test_a_bad_row_is_named(settings, tmp_path, changes, cause):
    with pytest.raises(PrefboardError, match=cause):
        BENCHMARK.load(write_rows(tmp_path / "rows.jsonl", [rpr_row(0), rpr_row(1, **changes)]), settings)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.jsonl": "{}"}, "has no data/test-"),
        ({"test.jsonl": "[]"}, "has no rows"),
        ({"test.parquet": "PAR1 and no more"}, "not Parquet"),
        ({"test.parquet": "version https://git-lfs.github.com/spec/v1"}, "Git LFS pointer"),
        ({"test.csv": "", "test.jsonl": ""}, "could both be test"),
        ({"test-00000-of-00002.parquet": ""}, "1 of the 2 files"),
    ],
)
def test_a_bad_folder_is_explained(settings, tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(PrefboardError, match=cause):
        BENCHMARK.load(tmp_path, settings)


@pytest.mark.parametrize(("labelled", "judged_rows", "counts"), [(5, 16, {2, 4}), (0, 8, {2, 4, 8})])
def test_no_row_is_judged_by_a_profile_inferred_from_itself(settings, tmp_path, labelled, judged_rows, counts):
    train = [rpr_row(100 + number, **({} if number < labelled else UNLABELLED)) for number in range(20)]
    write_rows(tmp_path / "train.jsonl", [*train, rpr_row(0)])
    write_rows(tmp_path / "test.jsonl", map(rpr_row, range(16)))
    items = BENCHMARK.load(tmp_path, settings)["test"]
    inferred = [item for item in items if item.facets["condition"] == "inferred"]
    draws = {tuple(sample["prompt"] for sample in item.data["samples"]) for item in inferred if "samples" in item.data}
    judged = {item.data["prompt"] for item in inferred}
    assert len(draws) == 3 and not judged & {prompt for draw in draws for prompt in draw}
    assert (len(judged), {int(item.facets["samples"]) for item in inferred}) == (judged_rows, counts)


def test_rows_without_profiles_make_a_suite_without_those_conditions(store, settings, tmp_path):
    card = add_suite(store, settings, "rpr", write_rows(tmp_path / "rows.jsonl", [rpr_row(0, **UNLABELLED)]), "mine")
    assert card.facets[0].values == ["criteria", "scenario", "none", "nonsense", "negative"]
    assert not {"profile", "inferred"} & {metric.name for metric in card.metrics}


def test_the_official_suite_comes_from_the_pinned_revision(hub, store, settings, tmp_path):
    write_parquet(tmp_path / "hub/data/train-00000-of-00001.parquet", [rpr_row(number) for number in range(2)])
    write_parquet(tmp_path / "hub/data/test-00000-of-00001.parquet", ROWS)
    repo = hub.add_dataset("microsoft/rpr", tmp_path / "hub")
    repo.commits[REVISION] = repo.commits[repo.sha]
    write_parquet(tmp_path / "hub/data/test-00000-of-00001.parquet", ROWS[:1])
    hub.add_dataset("microsoft/rpr", tmp_path / "hub")
    card = add_suite(store, settings, "rpr")
    assert card.official and not card.private and card.source == f"microsoft/rpr at {REVISION}"
    assert (card.split_names, card.split("test").n_clusters, card.split("test").n_items) == (["lite", "test"], 4, 76)
