import pytest

from eval_backend.suites.catalog import add_suite
from eval_backend.suites.importing import import_files
from submissions.errors import PrefboardError
from submissions.store.runs import Runs
from tests.support.event_files import store_contents
from tests.support.mpt_files import gold_call, sample_items, write_files

TIERS = {"easy": "recall", "medium": "induction", "hard": "transfer"}


@pytest.fixture
def bring(store, settings, tmp_path):
    add_suite(store, settings, "mpt", write_files(tmp_path / "files"), "mine")

    def bring(files, **options):
        folder = write_files(tmp_path / "results", files)
        return import_files(store, settings, "mpt-outputs", [folder], suite="mine", **options)

    return bring


def outputs(tier, setting="free", split="test", reply=gold_call):
    return [
        {
            "example_id": item.cluster,
            "example_id_sub": f"{item.cluster}_0",
            "model_name": "owl",
            "user_utterance": item.text,
            "reference_ground_truth": [gold_call(item), gold_call(item).replace('stars="2"', 'stars="1"')],
            "llm_output": reply(item),
        }
        for item in reversed(sample_items(split).values())
        if (item.family, item.facets["setting"]) == (tier, f"context-{setting}")
    ]


def six_files(folder):
    return {f"{folder}/{s}_{name}.json": outputs(tier, s) for name, tier in TIERS.items() for s in ("free", "guided")}


def test_six_files_make_one_run_scored_both_ways(bring, store):
    files = six_files("PRefine/vanilla_llm")
    files["PRefine/vanilla_llm/free_medium.json"] = outputs(
        "induction", reply=lambda item: ['HireBike(frame="carbon")', gold_call(item)]
    )
    files["PRefine/vanilla_llm/free_hard.json"][0]["llm_output"] = "API_ERROR: bad key sk-123"
    report = bring(files)
    (run,) = (Runs(store).get(entry.run) for entry in report.runs)
    assert (run.manifest.kind, run.manifest.model, run.manifest.mode) == ("imported", "owl", "full")
    assert run.summary.families == pytest.approx({"recall": 1, "induction": 0, "transfer": 2 / 3})
    assert run.summary.metrics["publisher_f1"] == pytest.approx(8 / 9)
    assert run.summary.outcomes == {"correct": 10, "wrong": 1, "error": 1}
    assert "sk-123" not in str(Runs(store).rows(run).to_pylist())
    assert (report.changed, report.notes, report.rows.kept) == (True, [], 12)
    files["PRefine/vanilla_llm/guided_hard.json"][0]["model_name"] = None
    for row in files["PRefine/vanilla_llm/guided_easy.json"]:
        row["test_utterance"] = row.pop("user_utterance").replace("\n", "\r\n")
    assert not bring({name: rows[::-1] for name, rows in files.items()}).changed


def test_the_path_gives_the_method_and_the_rows_give_the_split(bring):
    unseen = outputs("transfer", "guided", "unseen")
    unseen[0]["reference_ground_truth"] = 'PitchTent(plot="field")'
    files = {"ours_memory/a.json": outputs("transfer"), "mem0/a.json": outputs("transfer"), "unseen.json": unseen}
    report = bring(files, model="Owl 2")
    assert [(run.model, run.mode, run.n_items) for run in report.runs] == [
        ("Owl 2 (Mem0)", "rag", 2),
        ("Owl 2", "prefine", 2),
        ("Owl 2", "full", 1),
    ]
    assert report.files[2].kind == "unseen transfer context-guided"
    assert "answers 2 of the 12 items" in report.notes[0] and "names no method" in report.notes[-1]


def test_a_repeated_row_does_not_spill_into_the_tier_that_asks_the_same(bring):
    rows = outputs("recall")
    stranger = rows[0] | {"reference_ground_truth": 'HireBike(frame="wood")'}
    report = bring({"a.json": [*rows, rows[-1] | {"llm_output": "No."}, stranger]})
    assert (report.rows.kept, report.rows.replaced, report.rows.set_aside) == (3, 1, 1)
    assert (report.files[0].kind, report.runs[0].score) == ("test recall context-free", pytest.approx(4 / 5))


def test_a_fault_is_named_and_nothing_is_stored(bring, store):
    (row,) = outputs("induction")
    before = store_contents(store)
    faults = {
        "fit more than one tier": [row],
        "No row of .* has the user": [row | {"example_id": "eve"}],
        "row 2, field 'llm_output': it is missing": [row, {k: v for k, v in row.items() if k != "llm_output"}],
        "row 1, field 'reference_ground_truth'": [row | {"reference_ground_truth": None}],
        "needs a model's name": [row | {"model_name": None}],
        "mixes 2 values of 'model_name'": [row, row | {"model_name": "hawk"}],
        "holds no replies": [],
        "both answer ann/transfer": outputs("transfer"),
    }
    for message, rows in faults.items():
        with pytest.raises(PrefboardError, match=message):
            bring({"a.json": outputs("transfer"), "b.json": rows})
    assert store_contents(store) == before
