import json
import subprocess
import sys

import pandas as pd
import pytest

import prefboard
from leaderboard import answers
from leaderboard.tables.model import percent
from prefboard.frames import rows_of
from tests.support.board_reading import exported, macro
from tests.support.boards import HOSTILE_SUITE, assignment_of, model, run_probe
from tests.support.gated_boards import GATED_SUITE, SECRET
from tests.support.small_suites import SMALL_SUITE

OWL = "acme/owl-7b"


@pytest.fixture(autouse=True)
def no_built_in_suites(monkeypatch):
    monkeypatch.setattr("prefboard.reading.prepare_store", lambda *_: None)


@pytest.fixture
def notebook(filled):
    return prefboard.Board(filled.store.root)


def test_frames_hold_the_answers_exactly(notebook, board):
    scores = notebook.scores(SMALL_SUITE)
    assert json.dumps(rows_of(scores)) == json.dumps(answers.scores(board, SMALL_SUITE))
    assert scores.rank_low.dtype == "Int64" and scores[scores.rank_low == 1].score.min() > 0.5
    items = notebook.items(OWL, SMALL_SUITE)
    assert len(items) == 1536
    assert json.dumps(rows_of(items)) == json.dumps(list(answers.items(board, OWL, SMALL_SUITE)))
    result = notebook.compare(OWL, "acme/parrot-3b", SMALL_SUITE, seed=3)
    assert vars(result) == answers.compare(board, OWL, "acme/parrot-3b", SMALL_SUITE, seed=3)
    assert result.ci_low < result.delta < result.ci_high and result.verdict in repr(result)


def test_an_empty_frame_has_the_same_columns(notebook, full_store):
    no_overview = prefboard.Board(full_store.root).overview()
    run_probe(assignment_of(full_store, "pev-open", "lite"), model(OWL, 7), 0.8)
    for empty, full in [
        (no_overview, prefboard.Board(full_store.root).overview()),
        (notebook.scores(SMALL_SUITE, search="nobody"), notebook.scores(SMALL_SUITE)),
        (notebook.items(OWL, SMALL_SUITE, outcome="tie"), notebook.items(OWL, SMALL_SUITE, limit=1)),
    ]:
        assert isinstance(empty, pd.DataFrame) and empty.empty and not full.empty
        assert sorted(empty.columns) == sorted(full.columns)


def test_a_kept_board_sees_later_runs(own):
    notebook = prefboard.Board(own.settings.store)
    before = set(notebook.scores(SMALL_SUITE, "test").run)
    run = run_probe(assignment_of(own.store), model("acme/late", 1), 0.8)
    assert set(notebook.scores(SMALL_SUITE, "test").run) - before == {run.id}


def test_items_by_facet(notebook, cli, filled, rows):
    first = rows("owl")[0]
    conditions = ["T0_no_evidence", "T2_implicit"]
    wanted = [r.id for r in rows("owl") if r.condition in conditions and r.family == first.family]
    where = {"Condition": [name.lower() for name in conditions], "family": first.family, "length": 4}
    assert list(notebook.items(OWL, SMALL_SUITE, where=where).id) == wanted
    flags = [f"--where=condition={name}" for name in conditions] + ["--where", f"family={first.family}"]
    listed = cli(filled.settings, "items", OWL, "--suite", SMALL_SUITE, *flags, "--json").value
    assert [item["id"] for item in listed] == wanted
    assert "FACET=VALUE" in cli(filled.settings, "items", OWL, "--suite", SMALL_SUITE, "--where", "family").err


def test_a_breakdown_is_the_tabs_and_agrees_with_its_items(notebook, cli, filled, board, rows):
    flags = "breakdown", OWL, "--suite", SMALL_SUITE, "--by", "Condition", "--by", "family"
    cells = cli(filled.settings, *flags, "--json").value
    shown = exported(board, tab="breakdown", run=filled.runs["owl"].id, rows="condition", across="family")["rows"]
    assert [(c["condition"], c["family"], c["score"], c["ci_low"], c["n_items"]) for c in cells] == [
        (c["condition"], c["family"], c["score"], c["score_ci_low"], c["n_items"]) for c in shown
    ]
    assert percent(cells[0]["score"]) in cli(filled.settings, *flags).out.splitlines()[1]

    outside = next(row.condition for row in rows("owl") if row.condition.startswith("T5"))
    narrowed = notebook.breakdown(OWL, SMALL_SUITE, by="order", where={"condition": outside})
    assert len(narrowed) == 2
    for cell in narrowed.itertuples():
        assert cell.score == pytest.approx(
            macro([r for r in rows("owl") if (r.condition, r.order) == (outside, cell.order)])
        )
    nothing = notebook.breakdown(OWL, SMALL_SUITE, by="order", among="T2", where={"condition": outside})
    assert nothing.empty and list(nothing.columns) == list(narrowed.columns)


@pytest.mark.parametrize(
    ("error", "command", "names", "keywords"),
    [
        (prefboard.NotFoundError, "scores", [], {"split": "val"}),
        (prefboard.NotFoundError, "items", ["nobody"], {}),
        (prefboard.NotFoundError, "items", [OWL], {"where": {"colour": "red"}}),
        (prefboard.NotFoundError, "items", [OWL], {"where": {"condition": "T2"}}),
        (prefboard.NotFoundError, "breakdown", [OWL], {"by": "colour"}),
        (prefboard.NotFoundError, "breakdown", [OWL], {"among": "some"}),
        (prefboard.InputError, "compare", [OWL, "acme/wren-1b"], {}),
    ],
)
def test_errors_are_typed_and_read_as_on_the_command_line(notebook, cli, filled, error, command, names, keywords):
    with pytest.raises(error) as raised:
        getattr(notebook, command)(*names, SMALL_SUITE, **keywords)
    flags = [f"--{k}={'='.join(*v.items()) if k == 'where' else v}" for k, v in keywords.items()]
    said = cli(filled.settings, command, *names, "--suite", SMALL_SUITE, *flags).err
    assert said.splitlines()[-1] == f"Error: {raised.value}"


def test_a_note_is_logged_once(notebook, caplog):
    for _ in range(2):
        notebook.scores(HOSTILE_SUITE)
    assert caplog.text.count("Showing lite") == 1


def test_gated_items_need_the_private_store(gated, monkeypatch, tmp_path):
    assert SECRET in prefboard.Board(gated.settings.store).items(OWL, GATED_SUITE).to_json()
    monkeypatch.setenv("PREFBOARD_PRIVATE_STORE", str(tmp_path / "elsewhere"))
    outsider = prefboard.Board(gated.settings.store)
    assert OWL in set(outsider.scores(GATED_SUITE).model)
    with pytest.raises(prefboard.NotFoundError, match="private store"):
        outsider.items(OWL, GATED_SUITE)


def test_the_public_names_load_neither_torch_nor_gradio():
    script = "import sys; from prefboard import *; print({'torch', 'gradio', 'transformers'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
