import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from eval_backend.suites.catalog import prepare_suites
from submissions.errors import PrefboardError
from submissions.store.drafts import SCRATCH
from submissions.store.folder import Store
from submissions.store.layout import FORMAT_VERSION, MARKER
from submissions.store.runs import Runs
from submissions.store.suites import Suites


def test_a_newer_format_is_refused(store):
    (store.root / MARKER).write_text(f'{{"format": {FORMAT_VERSION + 1}}}')
    with pytest.raises(PrefboardError, match=f"has format {FORMAT_VERSION + 1}.*Upgrade"):
        Store(store.root)


def test_what_is_no_store_is_refused_and_left_alone(tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    places = {tmp_path: "holds other files", tmp_path / "README.md": "cannot be opened", "s3://x": "is not a folder"}
    for place, message in places.items():
        with pytest.raises(PrefboardError, match=message):
            Store(place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


def test_many_may_create_one_store_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert {store.root for store in pool.map(Store, [tmp_path / "new"] * 8)} == {tmp_path / "new"}


def test_an_interrupted_write_leaves_nothing(store):
    with pytest.raises(KeyboardInterrupt), store.new_folder(store.root / "runs" / "x") as draft:
        (draft / "run.json").write_text("{}")
        raise KeyboardInterrupt
    assert not (store.root / "runs").exists() and not list((store.root / SCRATCH).iterdir())


def test_only_abandoned_drafts_are_swept(store):
    scratch = store.root / SCRATCH
    for name in ("abandoned", "slow"):
        (scratch / name).mkdir()
        (scratch / name / "rows.parquet").touch()
    (scratch / "queue.lock").touch()
    for name in ("abandoned/rows.parquet", "abandoned", "slow", "queue.lock"):
        os.utime(scratch / name, (0, 0))
    store.sweep_drafts()
    assert sorted(path.name for path in scratch.iterdir()) == ["queue.lock", "slow"]


def test_damaged_records_are_skipped_and_damaged_tables_named(store, small_suite):
    unlisted, broken, cut_short, *rest = Runs(store).all()
    (store.root / "runs" / cut_short.id / "rows.parquet").write_bytes(b"PAR1 and no more")
    (store.root / "runs" / unlisted.id / "run.json").write_bytes(b"\xff\x00")
    (store.root / "runs" / broken.id / "tallies.parquet").write_bytes(b"PAR1")
    (store.root / "runs" / "notes").touch()
    runs, suites = Runs(Store(store.root)), Suites(store)
    assert runs.all() == [broken, *rest]
    with pytest.raises(PrefboardError, match=f"{broken.id}.tallies.parquet in the store is missing or damaged"):
        runs.tallies(broken, suites.index(small_suite, broken.manifest.split))
    named = [f"runs/{unlisted.id}/run.json", f"runs/{broken.id}/tallies.parquet", f"runs/{cut_short.id}/rows.parquet"]
    assert runs.all() == rest and store.damaged() == sorted(named)
    prepare_suites(store, small_suite.name)
    assert len(runs.all()) == len(rest) + 3 and store.damaged() == []
    suites.items_path(small_suite, "lite").write_bytes(b"")
    for read in (suites.items, suites.index):
        with pytest.raises(PrefboardError, match=r"lite\.parquet in the store is missing or damaged"):
            read(small_suite, "lite")


def test_datasets_opens_both_configs(store, small_suite, tmp_path):
    from datasets import load_dataset

    runs, options = Runs(store).all(), {"split": "train", "cache_dir": str(tmp_path / "cache")}
    scores, rows = load_dataset(str(store.root), **options), load_dataset(str(store.root), "rows", **options)
    assert dict(zip(scores["run"], scores["score"], strict=True)) == {run.id: run.summary.score for run in runs}
    assert len(rows) == sum(run.summary.n_items for run in runs) and set(rows["run"]) == set(scores["run"])
