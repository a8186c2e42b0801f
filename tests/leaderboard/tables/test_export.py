import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt

from eval_backend.running.publishing import publish
from leaderboard.downloads import export_table
from leaderboard.queries.board import Board
from leaderboard.stats import DEFAULT_SEED
from leaderboard.tables.export import FORMATS
from leaderboard.tables.model import p_value, percent, points
from submissions.errors import PrefboardError
from submissions.records.run import Provenance, Usage
from submissions.store.runs import Runs
from tests.support.board_reading import BOARD_URL, exported, query
from tests.support.boards import HOSTILE_MODEL, HOSTILE_TEXT, assignment_of, model, run_probe
from tests.support.gated_boards import GATED_SUITE

TABLES = [
    {"tab": "leaderboard"},
    {"tab": "run"},
    *({"tab": "compare", "show": show} for show in ("pair", "all", "matrix")),
    *({"tab": "shortcuts", "table": table} for table in ("families", "agreement", "margins")),
    *({"tab": "breakdown", "table": table, "rows": "family"} for table in ("breakdown", "contrasts")),
    {"tab": "calibration"},
    {"tab": "items", "outcome": "wrong"},
]
every_table = pytest.mark.parametrize("params", TABLES, ids=lambda params: "-".join(params.values()))


def texts(board, **params):
    return {name: export_table(board, query(**params, format=name), BOARD_URL).text for name in FORMATS}


def csv_rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=delimiter))


@every_table
def test_an_export_has_what_a_paper_needs(board, scope, filled, params):
    run, card = filled.runs["trained"], scope.card
    files = texts(board, **params, run=run.id)
    data = json.loads(files["json"])
    facts = [card.hash, "test", "probe", "cluster bootstrap", data["date"], "Zarreen Reza", "asof=", "a" * 40, run.id]
    for name, text in files.items():
        assert [fact for fact in facts if fact not in text] == [], name
        assert re.search("1,?536", text)
    (described,) = [entry for entry in data["runs"] if entry["run"] == run.id]
    t0, t2 = (run.summary.metrics[name] for name in ("T0", "T2"))
    assert (described["T0"], described["T2"], described["trained_on"]) == (t0, t2, ["event"])
    in_words = f"T0 {percent(t0)}%, T2 {percent(t2)}%, n = 512, trained on event"
    assert in_words in files["md"]
    assert in_words in files["tex"].replace("\\%", "%")

    header, *body = csv_rows(files["csv"])
    assert len(body) == len(data["rows"]) > 0
    assert {len(row) for row in body} == {len(set(header))}
    assert in_words in files["csv"] or any({run.id, str(t0), str(t2), "event"} <= set(row) for row in body)
    for row, values in zip(body, data["rows"], strict=True):
        numbers = {key: value for key, value in values.items() if isinstance(value, int | float)}
        assert {key: float(row[header.index(key)]) for key in numbers} == numbers


@every_table
def test_hostile_text_stays_text(board, filled, params):
    files = texts(board, **params, run=filled.runs["hostile"].id)
    assert HOSTILE_MODEL in [entry["model"] for entry in json.loads(files["json"])["runs"]]
    for delimiter in ",;":
        for cell in (cell for row in csv_rows(files["csv"], delimiter) for cell in row):
            assert not re.match(r"\s*[=+@]|-\D", cell)

    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(files["md"])
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td", "ul", "li", "a"}
    assert page.count("<a ") == 1
    assert "**bold** [link](/nowhere) `code` |" in page

    latex = files["tex"].partition("\n")[2].replace("{%\n", "{").replace("\\width>", "")
    assert "\\input" not in latex
    bare = re.sub(r"\\[&%$#_{}]|\$(-|\\to)\$", "", latex.partition("\\href")[0])
    assert not re.search("[%$#_^~<>]", bare)
    assert len({line.count("&") for line in bare.splitlines() if line.endswith("\\\\")}) == 1


def test_data_formats_keep_an_items_text(board, filled):
    files = texts(board, tab="items", run=filled.runs["hostile"].id)
    assert json.loads(files["json"])["rows"][0]["text"].startswith(HOSTILE_TEXT)
    assert csv_rows(files["csv"])[1][1].startswith(f"'{HOSTILE_TEXT}")


def test_chosen_rows_keep_their_ranks_and_pin_the_permalink(board, filled):
    chosen = [filled.runs[name].id for name in ("owl", "wren_a")]
    data = exported(board, row=chosen)
    assert data["rows"] == [row for row in exported(board)["rows"] if row["run"] in chosen]
    assert exported(board, data["permalink"].partition("?")[2])["rows"] == data["rows"]
    with pytest.raises(PrefboardError, match="no row"):
        exported(board, row=filled.runs["superseded"].id)


def test_the_overview_describes_each_row_once_and_only_the_chosen_ones(full_store, settings):
    assignment, board = assignment_of(full_store, "pev-open", "lite"), Board(full_store, settings)
    runs = [run_probe(assignment, model(f"acme/owl-{number}", 1), 0.7) for number in range(3)]
    for text in texts(board, tab="overview", row=runs[0].id).values():
        assert [run.id in text for run in runs] == [True, False, False]
    header, *body = csv_rows(texts(board, tab="overview")["csv"])
    described = {row[0]: [run.id for run in runs if run.id in row[header.index("runs")]] for row in body}
    assert described == {**{run.manifest.model: [run.id] for run in runs}, "Best shortcut on each": []}


def test_a_note_on_a_family_goes_only_with_its_figures(gated):
    board, place = Board(gated.store, gated.settings), {"suite": GATED_SUITE, "tab": "shortcuts"}
    for family, noted in ("pick_option", True), ("needs_approval", False):
        assert any("‡ pick_option" in note for note in exported(board, **place, row=family)["notes"]) == noted


def test_a_note_on_a_person_goes_only_with_their_row(own):
    assignment, rows = assignment_of(own.store), Runs(own.store).rows(own.runs["owl"])
    manifest = assignment.manifest(kind="human", model="annotator Z")
    person = publish(assignment, manifest, rows, Provenance(description="Quite careful."), Usage())
    board = Board(own.store, own.settings)
    assert "annotator Z: Quite careful." in exported(board, row=person.id)["notes"]
    for view in {"row": own.runs["owl"].id}, {"search": "owl"}, {"tab": "compare", "show": "matrix"}:
        assert "annotator Z" not in json.dumps(exported(board, **view))


def test_new_columns_come_after_the_released_ones(board, filled):
    header = csv_rows(texts(board)["csv"])[0]
    assert header[:11] == [
        *("rank_low", "rank_high", "model", "revision", "base_model", "base_revision", "kind", "run", "trained_on"),
        *("flags", "score"),
    ]
    header, first, *_ = csv_rows(texts(board, tab="items", run=filled.runs["owl"].id)["csv"])
    assert (header[-4:], first[-3]) == (["runs", "model", "run", "method"], "acme/owl-7b")


def test_an_export_names_the_seed_that_made_its_intervals(board):
    assert f"seed {DEFAULT_SEED}" in exported(board, seed=5)["interval_method"]
    reseeded = exported(board, tab="compare", seed=5)
    assert "seed 5;" in reseeded["interval_method"]
    assert reseeded["rows"] != exported(board, tab="compare")["rows"]


def test_numbers_as_text():
    assert [percent(value) for value in (None, 0.0625, -0.0004, -0.0625, 1)] == ["", "6.3", "0.0", "-6.3", "100.0"]
    assert [points(value) for value in (0, 0.1, -0.1)] == ["0.0", "+10.0", "-10.0"]
    assert [p_value(value) for value in (0.0009, 0.04961, 0.04999, 0.05)] == ["<0.001", "0.0496", "0.0499", "0.050"]
