from collections import Counter

import pytest

from eval_backend.suites.importing import import_files
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queries.scope import open_scope
from leaderboard.queries.standings import entries_of, standings_of
from leaderboard.web.rendering import render_page
from submissions.store.opening import open_store
from tests.support.board_reading import SERVER_FAILURE, headline, macro, plain_rows, random_addresses
from tests.support.boards import settings_in
from tests.support.published_outputs import write_published

SUITE = "event-published"


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    settings = settings_in(tmp_path_factory.mktemp("imported"))
    store, folder = open_store(settings), write_published(tmp_path_factory.mktemp("published"), events=8).folder
    import_files(store, settings, "event-outputs", [folder])
    form, key = (folder / "annotation" / name for name in ("annotator_A_completed.csv", "answer_key.json"))
    import_files(store, settings, "event-annotation", [form], key=key)
    return Board(store, settings)


def test_a_mode_is_ranked_on_the_items_that_its_runs_share(imported):
    scope = open_scope(imported, SUITE, mode="generate")
    ranked = [entry for entry in entries_of(scope) if entry.score.rank]
    rows = [plain_rows(imported.store, entry.run) for entry in ranked]
    shared = set.intersection(*({row.id for row in own} for own in rows))
    assert len(ranked) == 9
    assert len(shared) < max(map(len, rows))
    assert f"ranked on the {len(shared)} that all share" in standings_of(scope).notes[0]
    for entry, own in zip(ranked, rows, strict=True):
        own = [row for row in own if row.id in shared]
        assert entry.value == pytest.approx(macro(headline(own)))
        assert entry.pinned["T2"] == pytest.approx(macro([row for row in own if row.condition == "T2_implicit"]))
        assert entry.score.outcomes == Counter(row.outcome for row in own)
        assert entry.score.answered == pytest.approx(macro([row for row in headline(own) if row.answer]))


def test_a_person_is_scored_apart_and_listed_once(imported):
    (person,) = [row for row in answers.scores(imported, SUITE) if row["kind"] == "human"]
    own = headline(plain_rows(imported.store, imported.runs.get(person["run"])))
    assert (person["score"], person["n_items"], person["rank_low"]) == (pytest.approx(macro(own)), len(own), None)
    assert "partial" in [flag["code"] for flag in person["flags"]]


def test_no_address_fails_on_the_server(imported):
    for address in random_addresses(imported, SUITE, 150):
        assert SERVER_FAILURE not in render_page(imported, address), address
