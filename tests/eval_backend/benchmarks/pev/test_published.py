import json

import pytest

from eval_backend.benchmarks.pev import published
from eval_backend.suites.catalog import prepare_suites
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.event_files import store_contents
from tests.support.pev_files import add_pev_suite

SPLITS = {"all": "test", "A": "test_a", "B": "test_b"}


def test_the_six_macros_follow_from_the_family_counts():
    names = ("half_a", "half_b", "without_pick_option")
    rows = [row.summary for row in published.reported() if row.split == "test"]
    assert [[round(value, 3) for value in (row.score, *map(row.metrics.get, names))] for row in rows] == [
        [0.915, 0.913, 0.917, 0.987],
        [0.873, 0.876, 0.871, 0.945],
        [0.823, 0.825, 0.821, 0.888],
        [0.788, 0.779, 0.797, 0.851],
        [0.762, 0.759, 0.766, 0.818],
        [0.652, 0.627, 0.677, 0.686],
    ]


def test_they_show_without_the_data_and_move_to_it(store, settings, tmp_path):
    def reported_on(card):
        return [r for r in Runs(store).all() if r.manifest.kind == "reported" and r.manifest.suite_key == card.key]

    prepare_suites(store, only="pev")
    empty, before = Suites(store).get("pev"), store_contents(store)
    assert "accept its terms" in empty.missing and "34.7%" in empty.split("test").family_notes["pick_option"]
    assert len(reported_on(empty)) == 18
    assert all("not reproduced" in run.provenance.description for run in reported_on(empty))
    prepare_suites(store, only="pev")
    assert store_contents(store) == before
    card = add_pev_suite(store, settings, tmp_path / "copy")
    assert Suites(store).current() == [card] and len(reported_on(card)) == 18


def test_our_figures_are_the_publishers(reference_data):
    theirs = json.loads((reference_data / "pev" / "published_results.json").read_bytes())
    models = {model["model"]: model for model in theirs["models"]}
    rows = {(row.model, row.split): row for row in published.reported()}
    assert len(rows) == len(theirs["scores"])

    def ours(model, entry):
        return rows[models[model]["name"], SPLITS[entry["subset"]]]

    renamed = {"macro_accuracy_excl_pick_option": "without_pick_option", "automation_coverage": "coverage"}
    for entry in theirs["scores"]:
        summary = ours(entry["model"], entry).summary
        values = summary.metrics | {"accuracy": summary.score}
        for name in entry.keys() - {"model", "subset"}:
            assert values[renamed.get(name, name.removeprefix("macro_"))] == pytest.approx(entry[name], abs=1e-12)
        assert all(values[name] == models[entry["model"]][name] for name in ("temperature", "threshold"))
    for entry in theirs["family_scores"]:
        assert ours(entry["model"], entry).summary.families[entry["family"]] == pytest.approx(entry["accuracy"])
    for entry in theirs["paired"] + theirs["paired_families"]:
        part = entry.get("family") or {7: "Accuracy", 6: "Without pick_option"}[entry["families"]]
        (gap,) = (gap for gap in ours(entry["other"], entry).provenance.published_gaps if gap.part == part)
        assert [gap.delta, gap.low, gap.high, gap.p] == list(map(entry.get, ("delta", "ci_low", "ci_high", "p_holm")))
    sizes = {subset: published.figures()["splits"][split] for subset, split in SPLITS.items()}
    for entry in theirs["subsets"]:
        assert all(sizes[entry["subset"]][name] == entry[name] for name in ("states", "questions", "sha256"))
    for entry in theirs["families"]:
        own = sizes[entry["subset"]]
        assert all(published.by_family(own[name])[entry["family"]] == entry[name] for name in ("scorable", "chance"))
        if entry["family"] == "pick_option":
            correct, priced = own["priciest_inferred"]
            assert own["priciest"] == entry["best_shortcut_accuracy"] == round(correct / priced, 4)
