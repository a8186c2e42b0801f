import json
import random
import shutil

import pyarrow.parquet as pq
import pytest

from eval_backend.benchmarks.event.importers import add_official_text
from eval_backend.benchmarks.event.importers.items import read_items_file
from eval_backend.benchmarks.event.importers.sources import Source, Sources
from eval_backend.judges.judging import judge_run
from eval_backend.suites.catalog import add_suite
from eval_backend.suites.importing import import_files
from submissions.errors import PrefboardError
from submissions.store.folder import Store
from submissions.store.judgements import Judgements
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.event_files import store_contents
from tests.support.imported_results import everything_shown, rows_of, shown_runs, verdicts_of
from tests.support.published_outputs import GEM, read_rows, write_rows
from tests.support.scripted_engine import ScriptedEngine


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


def judge(store, run):
    """With a judge that finds the key in each reply, and nothing in a control."""
    items = Suites(store).items(Suites(store).get("event-published"), "test")
    rows = rows_of(store, run)
    keys = {rows[item.id].reply: item.gold for item in items if item.id in rows}

    def reply(request, decoding):
        prompt = request.messages[0].content
        pick = next(key for text, key in keys.items() if text in prompt)
        pick = pick if "Topic: the user's way to travel" in prompt else "no_recommendation"
        return json.dumps({"recommends": pick, "evidence": "", "discusses_both": True, "asks_for_more": False})

    return judge_run(store, run, ScriptedEngine(reply=reply), "ours")


@pytest.mark.parametrize("text_from", ["the suite", "the folder"])
def test_a_run_can_be_judged_once_its_items_have_their_text(store, settings, outputs, published, text_from):
    outputs(published.file("natural_gemma"))
    with pytest.raises(PrefboardError, match="lack the question's topic"):
        judge(store, shown_runs(store)[GEM, "natural"])
    if text_from == "the suite":
        add_suite(store, settings, "event", published.folder)
        add_official_text(store)
    else:
        outputs(published.folder / "items")
    run = shown_runs(store)[GEM, "natural"]
    derived = Runs(store).get(judge(store, run).derived_run)
    assert run.summary.score < derived.summary.score == 1


def test_items_stored_without_nouns_get_them_from_another_import(store, settings, outputs, published):
    facts = read_items_file(published.folder / "items/items.json", settings).facts
    sources = Sources(store, "event-published")
    sources.add(Source.of("items.json", "items", [item._replace(noun=None) for item in facts]))
    (path,) = sources.folder.glob("*/facts.parquet")
    pq.write_table(pq.read_table(path).drop_columns("noun"), path)
    outputs(published.file("natural_gemma"))
    assert outputs(published.folder / "items").changed
    assert judge(store, shown_runs(store)[GEM, "natural"]).passed


def test_judgements_made_here_follow_their_runs(store, outputs, annotation, published):
    outputs(published.file("natural_gemma"), published.folder / "items")
    judgement = judge(store, shown_runs(store)[GEM, "natural"])
    verdicts = Judgements(store).verdicts(judgement)

    annotation()
    newest = shown_runs(store)[GEM, "natural"]
    (carried,) = Judgements(store).of_run(newest.manifest.derived_from)
    assert carried.derived_run == newest.id != judgement.derived_run and newest.summary.score == 1
    assert Judgements(store).verdicts(carried) == verdicts != []
    assert any("their judgements stay with" in note for note in outputs(published.file("gemma_judged")).notes)


def test_an_annotator_is_not_judged(store, outputs, annotation, published):
    outputs(published.folder / "items")
    annotation()
    (run,) = [run for run in shown_runs(store).values() if run.manifest.kind == "human"]
    with pytest.raises(PrefboardError, match="is an annotator"):
        judge(store, run)


def test_a_store_that_lost_its_imports_takes_no_more(store, outputs, samples):
    outputs(samples["think"])
    shutil.rmtree(store.root / "imports")
    with pytest.raises(PrefboardError, match="no longer holds"):
        outputs(samples["probe"])
