import pytest

from submissions.errors import PrefboardError
from tests.support.event_files import store_contents
from tests.support.imported_results import rows_of, shown_runs
from tests.support.published_outputs import read_rows, write_rows


@pytest.fixture
def form(published):
    return read_rows(published.folder / "annotation/annotator_A_completed.csv")


def figures(report):
    return {figure.name: (figure.correct, figure.n) for figure in report.figures}


def test_the_real_annotation_gives_the_published_figures(store, annotation, reference_data):
    folder = reference_data / "event-preference"
    report = annotation(folder / "annotator_A_completed.csv", folder / "answer_key.json")
    assert figures(report) == {
        **{"overall": (38, 60), "T0": (12, 12), "T1": (4, 4), "T2": (14, 20), "T3": (1, 2), "T4": (7, 22)},
        **{"T2_old_ok_no": (14, 15), "T2_both_gates": (9, 10)},
    }
    run = shown_runs(store)["annotator A", "generate"]
    for text in ("\n".join(report.lines()), run.provenance.description):
        assert all(part in text for part in ("63.3% (38/60", "70.0% (14/20", "93.3% (14/15", "90.0% (9/10"))
        assert "not the human score" in text
    assert (run.manifest.kind, run.summary.outcomes) == ("human", {"correct": 35, "wrong": 13, "unscored": 12})


def test_an_annotation_builds_its_own_items(store, annotation, form, tmp_path):
    form[0]["answer"], form[1]["answer"], form[2]["best_pick"] = "walking", "", "Unclear"
    found = figures(annotation(write_rows(tmp_path / "form.csv", form), model="Kofi"))
    assert (found["overall"], found["T2_old_ok_no"], "T2_both_gates" in found) == ((2, 5), (1, 1), False)
    run = shown_runs(store)["Kofi", "generate"]
    assert run.summary.outcomes == {"correct": 2, "wrong": 2, "unparsed": 1}
    assert {row.reasoning for row in rows_of(store, run).values()} == {form[0]["notes"]}
    assert "publisher" not in run.provenance.description


def test_a_saved_copy_changes_nothing_and_other_answers_need_a_name(store, annotation, form, tmp_path):
    first, before = annotation(), store_contents(store)
    saved = [{k.title(): v for k, v in row.items() if k != "conversation"} | {"Confidence": "4.0"} for row in form]
    again = annotation(write_rows(tmp_path / "copy.txt", saved, "utf-16", delimiter="\t"))
    assert (again.changed, again.figures) == (False, first.figures)
    with pytest.raises(PrefboardError, match="--model"):
        annotation(write_rows(tmp_path / "other.csv", form[1:]))
    assert store_contents(store) == before


@pytest.mark.parametrize(
    ("column", "value"),
    [("item_id", "a_b_r0_T0_no_evidence_t4_p60_v0"), ("option_2", "walking"), ("old_ok", "ish"), ("confidence", "7")],
)
def test_a_bad_cell_is_named(store, annotation, form, tmp_path, column, value):
    before, form[1][column] = store_contents(store), value
    with pytest.raises(PrefboardError, match=f"form.csv, row 3, column '{column}'"):
        annotation(write_rows(tmp_path / "form.csv", form))
    assert store_contents(store) == before


def test_the_wrong_files_are_refused(annotation, published, form, tmp_path):
    with pytest.raises(PrefboardError, match="--key"):
        annotation(key=None)
    with pytest.raises(PrefboardError, match="not an answer key"):
        annotation(key=published.folder / "items/items.json")
    with pytest.raises(PrefboardError, match="not the blank one"):
        annotation(write_rows(tmp_path / "blank.csv", [row | {"answer": ""} for row in form]))


def test_a_form_that_names_no_option_is_refused_and_blocks_nothing(store, annotation, form, tmp_path, monkeypatch):
    numbered, before = write_rows(tmp_path / "form.csv", [row | {"answer": "1"} for row in form]), store_contents(store)
    with pytest.raises(PrefboardError, match=r"none names one of its row's options. Row 2, for one, has '1'"):
        annotation(numbered)
    assert store_contents(store) == before

    with monkeypatch.context() as first_release:
        first_release.setattr("eval_backend.benchmarks.event.importers.annotation.names_no_option", lambda _: False)
        assert figures(annotation(numbered))["overall"][0] == 0
    correct = figures(annotation())["overall"][0]
    assert shown_runs(store)["annotator A", "generate"].summary.outcomes["correct"] == correct > 0
    assert not annotation().changed


def test_a_form_that_r_saved_is_the_same_form(annotation, form, tmp_path):
    form[0]["notes"] = ""
    annotation(write_rows(tmp_path / "form.csv", form))
    saved = [{"": number} | {name: cell or "NA" for name, cell in row.items()} for number, row in enumerate(form, 1)]
    assert not annotation(write_rows(tmp_path / "from-r.csv", saved)).changed
