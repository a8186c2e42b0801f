import random
import shutil

import pyarrow.parquet as pq
import pytest

from eval_backend.catalog import add_suite
from eval_backend.importers import add_official_text, import_files
from eval_backend.publishing import Assignment, publish
from submissions.errors import PrefboardError
from submissions.judgements import Judgements, Verdict
from submissions.records.judgement import Judgement
from submissions.runs import Runs
from submissions.store import Store
from submissions.suites import Suites
from tests.support.event_files import store_contents
from tests.support.imported_results import everything_shown, shown_runs, verdicts_of
from tests.support.published_outputs import GEM, read_rows, write_rows


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_imports_changes_nothing(store, settings, outputs, published, tmp_path, seed):
    files = sorted(published.folder.glob("model_outputs/*/*thinkon*.csv"))
    files += [published.file("natural_gemma"), published.file("gemma_judged"), published.folder / "items"]
    at_once = Store(tmp_path / "at-once")
    import_files(at_once, settings, "event-outputs", files)
    random.Random(seed).shuffle(files)
    for file in files:
        outputs(file)
    assert everything_shown(store) == everything_shown(at_once)


def test_a_second_import_or_a_saved_copy_changes_nothing(store, outputs, published, tmp_path):
    files = [published.file(name) for name in ("phase1_main", "t2_full_rescored", "t2_full_judged", "gemma_judged")]
    outputs(*files)
    before = store_contents(store)

    def saved(name, cell):
        if name.startswith("p_") or name == "ab_mass":
            return f"{float(cell):.9f}".replace(".", ",")
        return {"True": "TRUE", "False": "FALSE", "1": "1,0"}.get(cell, cell.replace("\n", "\r\n"))

    for number, file in enumerate(files):
        rows = [{name.upper(): saved(name, cell) for name, cell in row.items()} for row in read_rows(file)[::-1]]
        write_rows(tmp_path / "saved" / f"copy {number}.csv", rows, "cp1252", delimiter=";", lineterminator="\r\n")
    for paths in (files, [tmp_path / "saved"], [published.file("phase0_fmt")]):
        assert not outputs(*paths).changed
    assert store_contents(store) == before


def test_other_probabilities_are_another_file(outputs, samples):
    outputs(samples["probe"])
    assert outputs(write_rows(samples["probe"], [r | {"ab_mass": 0.1} for r in read_rows(samples["probe"])])).changed


@pytest.mark.parametrize("writes", range(9))
def test_an_import_that_dies_hides_nothing_and_can_be_finished(store, outputs, samples, monkeypatch, writes):
    outputs(samples["think"], samples["judged"])
    before, allowed, new_folder = everything_shown(store), iter(range(writes)), Store.new_folder

    def dying(self, path):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return new_folder(self, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "new_folder", dying)
        outputs(samples["natural"])
    assert everything_shown(store) == before
    assert [run.mode for run in outputs(samples["natural"]).runs] == ["natural", "think"]
    assert len(verdicts_of(store, shown_runs(store)["example-org/invented-model", "think"])) == 4


def test_official_text_can_come_later(store, settings, outputs, published):
    first = outputs(published.file("phase5_cotneu"))
    add_suite(store, settings, "event", published.folder)
    add_official_text(store)
    card = Suites(store).get("event-published")
    assert all(item.marks[0].text.startswith("It has to be") for item in Suites(store).items(card, "test"))
    for suite in ("event-published", f"event-published@{first.suite_hash[:12]}"):
        assert shown_runs(store, suite)[GEM, "cot-neutral"].summary.score == first.runs[0].score
    assert card.hash != first.suite_hash and not outputs(published.file("phase5_cotneu")).changed


def test_judgements_made_here_follow_their_runs(store, outputs, annotation, published):
    outputs(published.file("natural_gemma"))
    run, card = shown_runs(store)[GEM, "natural"], Suites(store).get("event-published")
    manifest = run.manifest.model_copy(update={"derived_from": run.id, "judgement": "j"})
    rows = pq.read_table(Runs(store).rows_path(run)).drop_columns(["run", "position"])
    derived = publish(Assignment.load(store, card, "test", "natural"), manifest, rows, run.provenance, run.usage)
    verdicts = [Verdict(rows["id"][0].as_py(), ["discusses_both"], spans=[])]
    judgement = Judgement(id="j", run=run.id, task="choice", judge="ours", n_verdicts=1, derived_run=derived.id)
    Judgements(store).publish(judgement, verdicts)

    annotation()
    newest = shown_runs(store)[GEM, "natural"]
    (carried,) = Judgements(store).of_run(newest.manifest.derived_from)
    assert carried.derived_run == newest.id != derived.id and Judgements(store).verdicts(carried) == verdicts
    assert any("their judgements stay with" in note for note in outputs(published.file("gemma_judged")).notes)


def test_a_store_that_lost_its_imports_takes_no_more(store, outputs, samples):
    outputs(samples["think"])
    shutil.rmtree(store.root / "imports")
    with pytest.raises(PrefboardError, match="no longer holds"):
        outputs(samples["probe"])
