import json
import subprocess
import sys

import pytest

from submissions.queue.requests import Queue
from tests.support.board_reading import exported
from tests.support.boards import HOSTILE_SUITE
from tests.support.small_suites import SMALL_SUITE

ON_SMALL = ("--suite", SMALL_SUITE)
SCORE_KEYS = {"run", "model", "kind", "mode", "score", "ci_low", "ci_high", "rank_low", "rank_high"}


def test_scores_are_those_of_the_board(cli, filled, board):
    listed = cli(filled.settings, "scores", *ON_SMALL, "--mode", "probe", "--json").value
    shown = exported(board)["rows"]
    assert all(row.keys() >= SCORE_KEYS | {"families", "metrics"} for row in listed)
    assert [(r["run"], r["score"], r["ci_low"], r["ci_high"], r["rank_low"], r["metrics"]["T2"]) for r in listed] == [
        (r["run"], r["score"], r["score_ci_low"], r["score_ci_high"], r["rank_low"], r["T2"]) for r in shown
    ]
    small = cli(filled.settings, "--json", "scores", *ON_SMALL, "--search", "acme", "--max-params", "0.5").value
    assert small == [row for row in listed if row["model"] in ("acme/mumbler-135m", "acme/lefty-360m")]


def test_scores_as_text_keep_the_marks_and_say_which_split(cli, filled):
    text = cli(filled.settings, "scores", *ON_SMALL).out
    assert all(part in text for part in ("mode probe", "mode cot", "T0", "T2", "trained on event", "own items"))
    assert "nan" not in text
    assert "Showing lite" in cli(filled.settings, "scores", "--suite", HOSTILE_SUITE, "--json").err


def test_compare_is_a_minus_b(cli, filled, board):
    arguments = "compare", "acme/owl-7b", "acme/parrot-3b", *ON_SMALL, "--json"
    result = cli(filled.settings, *arguments).value
    shown = exported(board, tab="compare", run=filled.runs["owl"].id, other=filled.runs["trained"].id)["rows"][0]
    assert result["delta"] == pytest.approx(filled.runs["owl"].summary.score - filled.runs["trained"].summary.score)
    assert (result["ci_low"], result["ci_high"]) == (shown["delta_ci_low"], shown["delta_ci_high"])
    assert all(result[key] == shown[key] for key in ("delta", "p", "p_one_sided", "n_clusters"))
    assert result["only_a"] < result["only_b"]
    reseeded = cli(filled.settings, *arguments, "--seed", "1").value
    assert (reseeded["delta"], reseeded["p"] == result["p"]) == (result["delta"], False)


@pytest.mark.parametrize(("name", "last_role"), [("owl", "assistant"), ("cot", "user")])
def test_items_are_the_stored_rows_with_their_own_chats(cli, filled, rows, name, last_role):
    found = cli(filled.settings, "items", filled.runs[name].id, *ON_SMALL, "--outcome", "wrong", "--json").value
    wrong = [row for row in rows(name) if row.outcome == "wrong"]
    assert len(found) == len(wrong) > 0
    for item, row in zip(found, wrong, strict=True):
        assert all(item[key] == vars(row)[key] for key in ("id", "family", "answer", "outcome", "reply", "reasoning"))
        assert (item["gold"], item["cluster"]) == (row.item.gold, row.item.cluster)
        assert item["probs"] == (row.probs and dict(zip(row.item.options, row.probs, strict=True)))
        assert f"A. {row.item.options[0]}\n" in item["messages"][0]["content"]
        assert all(mark.text in item["messages"][0]["content"] for mark in row.item.marks)
        assert item["messages"][-1]["role"] == last_role
    assert cli(filled.settings, "items", filled.runs[name].id, *ON_SMALL, "--outcome", "tie", "--json").value == []


def test_export_writes_every_leaderboard(cli, filled, board, tmp_path):
    files = cli(filled.settings, "export", tmp_path / "out", "--json").value
    assert sorted(files) == sorted(map(str, (tmp_path / "out").iterdir()))
    assert len(files) == 4 * 7 + 3
    written = json.loads((tmp_path / "out" / f"prefboard-{SMALL_SUITE}-test-cot-leaderboard.json").read_text())
    assert written["rows"] == exported(board, mode="cot")["rows"]


def test_submit_queue_and_cancel(cli, own, hub):
    repo = hub.add_model("acme/new")
    submitted = cli(own.settings, "submit", "acme/new", *ON_SMALL, "--mode", "probe", "--json").value
    assert submitted.pop("notes") == []
    assert submitted == {"id": submitted["id"], "model": "acme/new", "revision": repo.sha, "status": "pending"}
    (entry,) = cli(own.settings, "queue", "--json").value
    assert entry.items() >= (submitted | {"done": 0, "total": 384 + 1536, "attempts": 0, "reason": None}).items()
    assert submitted["id"] in cli(own.settings, "submit", "acme/new", *ON_SMALL, "--mode", "probe").err
    assert cli(own.settings, "cancel", submitted["id"], "--json").value["status"] == "cancelled"
    assert [request.status for request in Queue(own.store, own.settings).all()] == ["cancelled"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("scores",), "--suite"),
        (("scoers",), "scoers"),
        (("scores", "--suite", "nothing"), SMALL_SUITE),
        (("scores", *ON_SMALL, "--split", "val"), "lite, test"),
        (("scores", *ON_SMALL, "--mode", "guess"), "probe"),
        (("scores", *ON_SMALL, "--max-params", "big"), "--max-params"),
        (("compare", "acme/wren-1b", "acme/owl-7b", *ON_SMALL), "names 2 runs"),
        (("compare", "a" * 300, "acme/owl-7b", *ON_SMALL), "There is no run"),
        (("compare", "acme/owl-7b", "acme/owl-lora", *ON_SMALL, "--seed", "-1"), "0 or more"),
        (("items", "acme/owl-7b", *ON_SMALL, "--outcome", "right"), "correct"),
        (("submit", "not a model"), "model"),
        (("cancel", "nothing"), "nothing"),
        (("run", "acme/owl", *ON_SMALL, "--engine", "openai"), "--base-url"),
        (("run", "./no/such/folder", *ON_SMALL), "not a folder"),
        (("import", "event-outputs", "no-such.csv"), "no-such.csv"),
        (("suites", "add", "nothing"), "event"),
    ],
)
def test_a_failure_is_one_line_with_its_cause(cli, filled, arguments, cause):
    before = sorted(filled.store.root.rglob("*.json"))
    result = cli(filled.settings, *arguments, "--json")
    assert (result.status != 0, result.out) == (True, "")
    assert result.err.splitlines()[-1].startswith("Error: ")
    assert cause in result.err.splitlines()[-1]
    assert "traceback" not in result.err.lower()
    assert sorted(filled.store.root.rglob("*.json")) == before


@pytest.mark.parametrize("arguments", [["--help"], ["queue", "--json"]])
def test_light_commands_import_neither_torch_nor_gradio(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "leaderboard", "--store", str(tmp_path), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "prefboard.cli" in imported
    assert not imported & {"torch", "gradio", "scipy"}
    assert result.stdout == "[]\n" or "scores" in result.stdout
