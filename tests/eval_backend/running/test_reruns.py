"""Running what the store already has: as it is, anew, or to mend it."""

import pytest

from eval_backend.engines.protocol import Failure, Generation
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from eval_backend.running.verifying import verify_run
from leaderboard import answers
from leaderboard.queries.board import Board
from submissions.settings import Settings
from submissions.store.runs import Runs
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine, by_chance, favouring

# What the first release stored for a request that got HTTP 500.
STORED_FAULT = Failure("error", "The server refused this item (HTTP 500: Something broke.).")


class Interrupted(Exception):
    pass


def stop_half_way(pace):
    if pace.share > 50 / 96:
        raise Interrupted


def faulting(request):
    return STORED_FAULT if len(str(request)) % 3 == 0 else by_chance(request)


def changed():
    return ScriptedEngine(lambda request: favouring(0, request))


@pytest.fixture
def finish(store, small_suite):
    def finish(engine, mode="probe", **options):
        return Runner(OWL, engine, 20, **options).finish(Assignment.load(store, small_suite, "lite", mode))

    return finish


@pytest.fixture
def on_board(store, small_suite):
    def on_board():
        rows = answers.scores(Board(store, Settings()), small_suite.name, "lite")
        return [row["run"] for row in rows if row["kind"] == "model"]

    return on_board


def test_a_rerun_says_that_it_reused_and_again_makes_the_run_that_the_board_shows(finish, on_board):
    first, engine = finish(ScriptedEngine()), changed()
    assert not first.reused and finish(engine) == (first.run, True) and not engine.requests
    second, third = finish(engine, again=True), finish(engine, again=True)
    assert len(engine.requests) == 2 * 96 and not second.reused
    assert len({first.run.id, second.run.id, third.run.id}) == 3 and third.run.summary != first.run.summary
    assert on_board() == [third.run.id] and finish(engine) == (third.run, True)


@pytest.mark.parametrize("again", [True, False])
def test_an_interrupted_repeat_resumes_with_or_without_the_flag(finish, again):
    finish(ScriptedEngine())
    with pytest.raises(Interrupted):
        finish(changed(), again=True, watch=stop_half_way)
    assert not finish(engine := changed(), again=again).reused and len(engine.requests) == 56


def test_again_takes_nothing_from_an_unfinished_first_run(store, finish):
    with pytest.raises(Interrupted):
        finish(ScriptedEngine(), watch=stop_half_way)
    run, _ = finish(engine := changed(), again=True)
    assert len(engine.requests) == 96 and not list((store.root / "shards").iterdir())
    assert finish(engine) == (run, True)


def test_a_stored_run_with_faults_of_the_server_fails_verification_until_it_is_mended(store, finish, on_board):
    faulty, _ = finish(ScriptedEngine(faulting))
    errors = sum(note is not None for note in Runs(store).rows(faulty)["note"].to_pylist())
    assert [flag.code for flag in faulty.summary.flags if flag.unranked] == ["server_faults"]
    verification = verify_run(store, faulty, pytest.fail, 1)
    assert verification.verdict == "differs" and verification.faults[0].startswith(f"{errors} of its 96 items")

    mended, reused = finish(engine := ScriptedEngine())
    assert not reused and len(engine.requests) == errors > 0
    assert on_board() == [mended.id] and finish(engine) == (mended, True)
    assert verify_run(store, mended, lambda manifest: ScriptedEngine(), 96).verdict == "agrees"
    undisturbed, _ = finish(ScriptedEngine(name="other"))
    assert Runs(store).rows(mended) == Runs(store).rows(undisturbed) and mended.summary == undisturbed.summary


def test_a_saved_shard_with_faults_of_the_server_is_asked_again(finish):
    with pytest.raises(Interrupted):
        finish(ScriptedEngine(faulting), watch=stop_half_way)
    assert "error" not in finish(ScriptedEngine()).run.summary.outcomes


def test_completion_tokens_add_up_over_a_resumed_run(finish):
    engine = ScriptedEngine(reply=lambda request, decoding: Generation("ANSWER: A", 11, False))
    with pytest.raises(Interrupted):
        finish(engine, "generate", watch=stop_half_way)
    assert finish(engine, "generate").run.usage.completion_tokens == 96 * 11
