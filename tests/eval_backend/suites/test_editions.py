"""Releases of a benchmark's code, one after another on one store. The runs are invented."""

import json
from datetime import timedelta

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.suites.catalog import add_suite, prepare_suites
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.errors import NotFoundError
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from tests.support.board_reading import BOARD_URL, exported
from tests.support.event_files import SAMPLE, sample_records, store_contents, write_records
from tests.support.units import SUITE, installed_units

SECOND = {"edition = 1": "edition = 2"}
OTHER_KEY = {'gold=options[SYSTEMS.index(record["system"])]': "gold=options[0]"}
OTHER_HEADLINE = {"where={})": 'where={"system": ["metric"]})'}
OTHER_WORDING = {'title="Units"': 'title="Measures"', 'label="Accuracy"': 'label="Share right"'}
OTHER_RULE = {"UNITS[item.family][0]": "item.gold"}


@pytest.fixture
def release(store, tmp_path):
    """Starts the store with the example's code so edited, and gives the card that the suite's name then means."""

    def start(edits=None, suite=SUITE):
        with installed_units(tmp_path, edits):
            prepare_suites(store, suite)
        return Suites(store).get(suite)

    return start


@pytest.mark.parametrize(
    "edits",
    [
        OTHER_KEY,
        OTHER_HEADLINE,
        {".sample(options, 2))": ".sample(options, 2))[::-1]"},
        {'family=record["quantity"]': 'family=sorted(UNITS)[record["walked"] % 2]'},
        {'cluster=record["user"]': 'cluster=record["user"][-1]'},
        {'facets={"system": record["system"]}': 'facets={"system": SYSTEMS[record["walked"] % 2]}'},
        {"chance=0.5": "chance=0.4"},
    ],
)
def test_whatever_decides_a_score_makes_an_edition_though_the_records_are_the_same(release, store, edits):
    first, second = release(), release(edits)
    assert first.hash != second.hash and Suites(store).editions(SUITE) == [first, second]


def test_new_wording_renews_the_card_and_is_no_edition(release, store):
    first, runs = release(), Runs(store).all()
    second = release(OTHER_WORDING)
    assert (second.hash, second.about.title, Runs(store).all()) == (first.hash, "Measures", runs)
    before = store_contents(store)
    assert release() == second and store_contents(store) == before  # two releases do not take turns


def test_the_order_is_not_that_of_writing(release, store, monkeypatch):
    second = release(SECOND | OTHER_KEY)
    assert release() == second
    monkeypatch.setattr("submissions.store.suites.now", lambda: second.added_at - timedelta(days=1))
    third = release(SECOND | OTHER_HEADLINE)
    assert third.added_at < second.added_at and Suites(store).editions(SUITE) == [second, third]


def test_an_older_edition_is_named_by_its_hash(release, store, settings, cli):
    first, second = release(), release(SECOND | OTHER_KEY)
    listed = {entry["name"]: entry for entry in cli(settings, "suites", "--json").value}
    assert {name: (entry["edition"], entry["editions"]) for name, entry in listed.items()} == {
        SUITE: (2, [first.hash, second.hash]),
        first.key: (1, [first.hash, second.hash]),
    }
    for name in (first.key, f"{SUITE}@{first.hash}", f" {SUITE}@{first.hash[:7]}".upper()):
        assert Suites(store).get(name) == first
    scores = [cli(settings, "scores", "--suite", name, "--json").value[0]["score"] for name in (first.key, SUITE)]
    assert scores == [0.5, 1.0]
    for name in (f"{SUITE}@", f"{SUITE}@xyz"):
        with pytest.raises(NotFoundError, match=f"names no edition. Choose from: {first.key}, {second.key}"):
            Suites(store).get(name)


def test_a_baseline_follows_its_code_and_a_permalink_does_not(release, store, settings):
    release()
    board = Board(store, settings)
    cited = exported(board, suite=SUITE)
    for edits, score in [(OTHER_RULE, 1.0), (None, 0.5), (OTHER_RULE, 1.0)]:
        release(edits)
        assert [row["score"] for row in answers.scores(board, SUITE)] == [score]
    assert exported(board, cited["permalink"].removeprefix(f"{BOARD_URL}/"))["rows"] == cited["rows"]


def test_an_official_suite_follows_the_code_without_its_files(release, store, settings, tmp_path):
    with installed_units(tmp_path):
        file = tmp_path / "units.json"
        file.write_text(json.dumps([item.data for item in get_benchmark("units").generate()["lite"]]))
        first = add_suite(store, settings, "units", file)
    file.unlink()
    renewed = release(OTHER_WORDING | OTHER_RULE, "units")
    assert (renewed.hash, renewed.about.title, renewed.source) == (first.hash, "Measures", first.source)
    assert answers.scores(Board(store, settings), "units")[0]["score"] == 1.0
    second = release(SECOND | OTHER_HEADLINE, "units")
    assert second.official and Suites(store).editions("units") == [renewed, second]


def test_a_corrected_key_is_a_new_edition_and_other_questions_need_the_flag(store, settings, tmp_path, cli):
    first, records = add_suite(store, settings, "event", SAMPLE, "own"), sample_records()
    records[0]["event_type"] = records[0]["event_type"][::-1]
    add = ("suites", "add", "event", "--name", "own", "--json", "--from")
    assert cli(settings, *add, write_records(tmp_path / "corrected.json", records)).value["edition"] == 2
    records[2]["event_text"] += "!"
    other = write_records(tmp_path / "other.json", records)
    assert "--new-edition" in cli(settings, *add, other).err
    assert cli(settings, *add, other, "--new-edition").value["edition"] == 3
    again = cli(settings, *add, SAMPLE).value
    assert (again["name"], again["edition"], len(again["editions"])) == (first.key, 1, 3)
