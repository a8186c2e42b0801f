import dataclasses
import json

import pytest

from eval_backend.benchmarks.event import EventBenchmark, generator
from eval_backend.engines.protocol import Failure
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import prepare_suites
from eval_backend.suites.fresh import add_fresh_splits
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.errors import PrefboardError
from submissions.store.opening import open_store
from submissions.store.suites import Suites
from tests.support.board_reading import SERVER_FAILURE, exported
from tests.support.boards import Filled, model, run_probe, settings_in
from tests.support.scripted_engine import ScriptedEngine, by_chance

SUITE, SECRET = "event-open", "a long secret that only tests know"
SKILLS = {"acme/owl": (0.7, 0.7), "acme/wren": (0.6, 0.6), "acme/lark": (0.8, 0.8), "acme/parrot": (0.99, 0.6)}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """`event-open` cut to one cell of each event, with a fresh split on which one model does much worse."""
    settings = settings_in(tmp_path_factory.mktemp("fresh"))
    store = open_store(settings)
    with pytest.MonkeyPatch.context() as patch:
        for name, values in {"LENGTHS": (4,), "POSITIONS": (0.6,), "FRAMES": ("requirement",)}.items():
            patch.setattr(generator, name, values)
        prepare_suites(store, SUITE)
        add_fresh_splits(store, SECRET, SUITE)
        patch.setattr(EventBenchmark, "generate_fresh", None)
        add_fresh_splits(store, SECRET, SUITE)  # and not again
    for name, skills in SKILLS.items():
        for split, skill in zip(("test", "fresh"), skills, strict=True):
            assignment = Assignment.load(store, Suites(store).get(SUITE, split), split, "probe")
            run_probe(assignment, model(name, 1), skill)
    return settings


@pytest.fixture(scope="module")
def visited(settings):
    return Board(open_store(settings), settings, for_visitors=True)


def test_only_the_model_that_falls_on_fresh_items_is_flagged(visited):
    rows = answers.scores(visited, SUITE, "test")
    assert [row["model"] for row in rows if "contaminated" in {flag["code"] for flag in row["flags"]}] == [
        "acme/parrot"
    ]
    table = exported(visited, suite=SUITE, table="fresh")
    scores = {
        split: {r["model"]: r["score"] for r in answers.scores(visited, SUITE, split)} for split in ("test", "fresh")
    }
    assert {row["model"]: row["gap"] for row in table["rows"]} == pytest.approx(
        {name: scores["test"][name] - scores["fresh"][name] for name in SKILLS}
    )
    assert "only memorised items" in " ".join(table["notes"])


def test_a_run_whose_requests_failed_on_fresh_items_is_not_taken_for_memory(settings, tmp_path):
    own = Filled(settings).copy(tmp_path)
    store, unlucky = own.store, model("acme/unlucky", 1)
    test, fresh = (Assignment.load(store, Suites(store).get(SUITE, s), s, "probe") for s in ("test", "fresh"))
    run_probe(test, unlucky, 0.99)
    answered = iter([True] * 3)
    outage = ScriptedEngine(score=lambda r: by_chance(r) if next(answered, False) else Failure("error", "HTTP 503"))
    Runner(unlucky, outage, len(fresh.items)).run(fresh)
    table = exported(Board(store, own.settings), suite=SUITE, table="fresh")
    assert {row["model"] for row in table["rows"]} == set(SKILLS)


def test_fresh_is_a_split_of_its_suite_with_other_items(visited):
    suites = visited.suites
    assert SUITE in suites.named() and not any(card.fresh_of for card in suites.named().values())
    assert suites.split_names(suites.get(SUITE)) == ["lite", "mini", "test", "fresh"]
    test, fresh = (suites.items(suites.get(SUITE, split), split) for split in ("test", "fresh"))
    assert len(test) == len(fresh) and not {json.dumps(i.data) for i in test} & {json.dumps(i.data) for i in fresh}


def test_neither_visitors_nor_the_public_store_get_its_items_or_the_secret(visited):
    with pytest.raises(PrefboardError, match="fresh split is secret"):
        list(answers.items(visited, "acme/owl", SUITE, "fresh"))
    card = visited.suites.get(SUITE, "fresh")
    for tab in TABS:
        page = render_page(visited, f"tab={tab}&suite={SUITE}&split=fresh&item={card.about.example_item}")
        assert SERVER_FAILURE not in page and 'id="pb-item"' not in page
    root = visited.store.root
    folders = [root / "suites" / card.key, *(root / "runs" / run.id for run in visited.runs.all() if run.private)]
    files = [file for folder in folders for file in folder.rglob("*.*")]
    assert {file.name for file in files} <= {"card.json", "checks.json", "run.json", "score.parquet"}
    assert not any(SECRET.encode() in file.read_bytes() for file in files)


def test_a_fresh_item_keeps_a_facet_value_that_no_test_item_has(tmp_path, monkeypatch):
    monkeypatch.setattr("eval_backend.benchmarks.mpt.generator.USERS", 2)
    store = open_store(settings_in(tmp_path))
    prepare_suites(store, "mpt-open")
    add_fresh_splits(store, SECRET, "mpt-open")
    suites = Suites(store)
    card = suites.get("mpt-open", "fresh")
    groups, index = [item.facets["group"] for item in suites.items(card, "fresh")], suites.index(card, "fresh")
    assert set(groups) - set(suites.index(suites.get("mpt-open"), "test").values["group"])
    assert [index.values["group"][code] for code in index.codes["group"]] == groups


def test_a_suite_without_one_says_how_to_get_it(filled):
    with pytest.raises(PrefboardError, match="PREFBOARD_FRESH_SEED"):
        Suites(filled.store).get("event-small", "fresh")


def test_pev_draws_other_users_for_its_fresh_split(monkeypatch):
    from eval_backend.benchmarks.pev import BENCHMARK
    from eval_backend.benchmarks.pev import generator as pev

    monkeypatch.setattr(pev, "SPLITS", {"test": pev.Split(4, 3, 700)})
    first, again, other = ([*map(dataclasses.asdict, BENCHMARK.generate_fresh(seed))] for seed in (2**100, 2**100, 5))
    assert first == again and not {item["cluster"] for item in first} & {item["cluster"] for item in other}
