from statistics import median

import pytest

from submissions.errors import PrefboardError
from submissions.store.suites import Suites
from tests.support.event_files import store_contents
from tests.support.imported_results import rows_of, shown_runs, verdicts_of
from tests.support.published_outputs import BIG, GEM, LADDER, T2, T4, read_rows, write_rows

MODEL = "example-org/invented-model"


def codes(run):
    return {flag.code for flag in run.summary.flags}


def test_a_copy_of_the_dataset_gives_the_known_scores(store, outputs, published):
    report = outputs(published.folder)
    assert {fate: getattr(report.rows, fate) for fate in published.fates} == published.fates
    assert report.rows.read == sum(len(read_rows(path)) for path in published.folder.glob("model_outputs/*/*.csv"))
    assert "Skipped annotator_A_completed.csv" in report.lines()[-1]
    runs = shown_runs(store)
    assert {key for key, run in runs.items() if run.manifest.kind == "imported"} == set(published.marks)
    for key, marks in published.marks.items():
        run = runs[key]
        assert run.summary.score == pytest.approx(published.score(*key))
        assert run.summary.metrics["T4_pull"] == pytest.approx(published.score(*key, [T4]))
        assert (run.summary.n_items, run.manifest.prompt_hash, run.manifest.split) == (len(marks), None, "test")
    assert [key for key, run in runs.items() if "low_label_mass" in codes(run)] == [(LADDER[0], "probe")]
    assert [runs[model, "generate"].provenance.parameters for model in (LADDER[0], GEM)] == [8e8, 12e9]
    verdicts = verdicts_of(store, runs[BIG, "think"])
    assert {v.id: "derives_consequence" in v.tags for v in verdicts if v.certain} == published.verdicts

    card = Suites(store).get("event-published")
    assert (card.imported, card.official, card.default_mode, len(card.modes)) == (True, True, "generate", 7)
    assert all(item.text.startswith("It has to be") for item in Suites(store).items(card, "test"))
    assert not list(store.root.glob("suites/*/chats"))
    for name, expected in (("keep-stated", (1, 0)), ("always-switch", (0, 1)), ("first-option", (0.5, 0.5))):
        assert tuple(runs[name, "generate"].summary.metrics[metric] for metric in ("T0", "T2")) == expected


def test_the_samples_alone_make_a_suite(store, outputs, samples):
    report = outputs(samples["probe"].parent)
    assert (report.rows.read, report.rows.kept) == (30, 30)
    probe, think, natural = (shown_runs(store)[MODEL, mode] for mode in ("probe", "think", "natural"))
    masses = [float(row["ab_mass"]) for row in read_rows(samples["probe"])]
    assert probe.summary.metrics["label_mass"] == pytest.approx(median(masses))
    assert think.summary.outcomes == {"correct": 6, "wrong": 3, "cut_off": 1}
    assert natural.summary.outcomes == {"correct": 4, "unparsed": 1, "unscored": 1}
    assert (natural.summary.metrics["T1"], natural.summary.metrics["T2"], codes(natural)) == (1, 0.5, {"unparsed"})
    undecided = rows_of(store, natural)[f"replymedium_speaker_r0_{T2}_t4_p60_v0_finc_o1"]
    assert (undecided.answer, undecided.parse_method) == (None, "no_recommendation")
    first, second = (rows_of(store, think)[f"workplace_badge_r0_{T2}_t4_p60_v0_o{order}"] for order in (0, 1))
    assert first.reply == "<answer>home</answer>" and first.reasoning.startswith("The terminal")
    assert second.reasoning.endswith("on a second reading the") and second.tags == ["truncated"]


def test_picks_stand_and_traces_are_tagged(store, outputs, samples):
    rows = read_rows(samples["think"])
    rows[0] |= {"raw": "<answer>office</answer>", "reasoning": "This may be a trick question.", "truncated": "True"}
    outputs(write_rows(samples["think"], rows))
    run = shown_runs(store)[MODEL, "think"]
    row = rows_of(store, run)[rows[0]["id"] + "_o0"]
    assert (row.answer, row.outcome, row.tags) == ("home", "correct", ["benchmark", "truncated"])
    assert "truncated" in codes(run)


def test_the_papers_t2_leaves_out_replies_with_no_answer(store, outputs, samples):
    rows = read_rows(samples["think"])
    rows[4] |= {"picked": "office", "is_correct": "True"}
    outputs(write_rows(samples["think"], rows))
    metrics = shown_runs(store)[MODEL, "think"].summary.metrics
    assert (metrics["T2"], metrics["T2_pooled"]) == (0.5, 1)


def test_a_natural_run_is_flagged_until_it_is_judged(store, outputs, published):
    outputs(published.file("natural_gemma"))
    assert "read_by_rule" in codes(shown_runs(store)[GEM, "natural"])
    report = outputs(published.file("natural_gemma_judged"))
    run = shown_runs(store)[GEM, "natural"]
    assert "read_by_rule" not in codes(run) and run.summary.score == pytest.approx(published.score(GEM, "natural"))
    assert "20 rows of earlier imports gave way to these files." in report.notes


def test_rows_that_cannot_count_are_set_aside(store, outputs, samples, tmp_path):
    natural, probe = read_rows(samples["natural"]), read_rows(samples["probe"])
    unjudged = [{name: cell for name, cell in row.items() if "judge" not in name} for row in natural]
    failed = dict.fromkeys(probe[0], "") | {"model": "big", "id": "LOAD_FAILED"}
    report = outputs(
        write_rows(tmp_path / "a.csv", unjudged),
        write_rows(tmp_path / "b.csv", natural[:4]),
        write_rows(tmp_path / "c.csv", [*probe, probe[0], failed, probe[1] | {"fmt": "raw"}]),
        write_rows(tmp_path / "d.csv", probe),
    )
    assert (report.rows.read, report.rows.kept, report.rows.replaced) == (33, 14, 4)
    assert sorted(report.rows.reasons["set_aside"].values()) == [1, 1, 1, 2, 10]


def test_an_old_file_is_read_by_its_name(store, outputs, samples, tmp_path):
    rows = [{name: row[name] for name in ("id", "order", "picked", "correct")} for row in read_rows(samples["think"])]
    path = write_rows(tmp_path / "generate_thinkoff_cotneu__old.csv", rows)
    with pytest.raises(PrefboardError, match="--model"):
        outputs(path)
    outputs(path, model="mine")
    summary = shown_runs(store)["mine", "cot-neutral"].summary
    assert (summary.score, summary.outcomes["unscored"]) == (0.5, 2)


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *[("id", "something"), ("model", ""), ("order", "0"), ("picked", "garden"), ("is_correct", "False")],
        *[("correct", "garden"), ("condition", T2), ("ab_mass", "lots"), ("event_force", "push")],
    ],
)
def test_one_bad_cell_stops_the_whole_import(store, outputs, samples, column, value):
    before, rows = store_contents(store), read_rows(samples["probe"])
    rows[3][column] = value
    write_rows(samples["probe"], rows)
    with pytest.raises(PrefboardError, match=f"prefill__sample.csv, row 5, column '{column}'"):
        outputs(samples["probe"].parent)
    assert store_contents(store) == before


def test_files_about_different_items_do_not_mix(store, outputs, samples):
    outputs(samples["think"])
    before = store_contents(store)
    samples["probe"].write_text(samples["probe"].read_text().replace("library", "garden"))
    with pytest.raises(PrefboardError, match="different items"):
        outputs(samples["probe"])
    assert store_contents(store) == before
    assert outputs(samples["probe"], suite="Other").suite == "other"


@pytest.mark.parametrize("suite", ["event-small", "event", "event-open", "../up", "event-published@1234"])
def test_only_an_imported_suite_takes_imports(store, small_suite, outputs, samples, suite):
    before = store_contents(store)
    with pytest.raises(PrefboardError, match="--suite"):
        outputs(samples["probe"], suite=suite)
    assert store_contents(store) == before
