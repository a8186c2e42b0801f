"""Whole runs against a server that misbehaves."""

import zlib

import pytest

from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from submissions.errors import ServerError
from submissions.records.request import PinnedModel
from submissions.store.runs import Runs
from tests.eval_backend.engines.openai_api.asking import connect
from tests.support.queueing import model_runs
from tests.support.scripted_openai import Fails, Says, ScriptedOpenAI

ITEMS = 24


def name_of(call):
    return zlib.crc32(f"{call.body['messages']}{call.body['seed']}".encode())


def answer(call):
    letter = "AB"[name_of(call) % 2]
    return Says(f"ANSWER: {letter}", top={f" {letter}": 0.7})


@pytest.fixture
def run(store, small_suite):
    def run(server, mode, again=False):
        runner = Runner(
            PinnedModel(id=server.model, revision=""), connect(server, max_retries=0, concurrency=2), 10, again=again
        )
        return runner.run(Assignment.load(store, small_suite, "lite", mode, limit=ITEMS))

    return run


@pytest.mark.parametrize(("status", "mode"), [(500, "probe"), (500, "generate"), (429, "generate"), (0, "probe")])
def test_a_passing_fault_leaves_the_run_unfinished_and_the_next_asks_only_for_what_is_missing(store, run, status, mode):
    def failing(call):
        hit = name_of(call) % 3 == 0 if status == 500 else len(server.item_calls) > 16
        if hit:
            return Fails(status)
        answered.add(name_of(call))
        return answer(call)

    answered = set()
    with ScriptedOpenAI(failing) as server:
        with pytest.raises(ServerError, match=r"(?i)run (it )?again"):
            run(server, mode)
        assert model_runs(Runs(store)) == []
        server.script, server.calls = answer, []
        resumed = run(server, mode)
        # When a run stops, the other request may be in flight.
        assert ITEMS - len(answered) <= len(server.item_calls) <= ITEMS - len(answered) + (status != 500)
        undisturbed = run(server, mode, again=True)
    assert Runs(store).rows(resumed) == Runs(store).rows(undisturbed) and "error" not in resumed.summary.outcomes
    assert resumed.usage.model_dump(exclude={"seconds"}) == undisturbed.usage.model_dump(exclude={"seconds"})


def test_a_run_that_several_providers_served_is_flagged_even_if_they_changed_while_it_was_unfinished(run):
    with ScriptedOpenAI(lambda call: Says(beside={"provider": "Ash"}) if name_of(call) % 2 else Fails(500)) as server:
        with pytest.raises(ServerError):
            run(server, "generate")
        server.script = lambda call: Says(headers={"x-inference-provider": "birch"})
        mixed, pure = run(server, "generate"), run(server, "generate", again=True)
    assert set(mixed.usage.served_by) == {"scripted-model at Ash", "scripted-model at birch"}
    assert sum(mixed.usage.served_by.values()) == ITEMS and pure.usage.served_by == {"scripted-model at birch": ITEMS}
    flags = [{flag.code: flag.reason for flag in each.summary.flags} for each in (mixed, pure)]
    assert "Ash" in flags[0]["mixed_providers"] and "mixed_providers" not in flags[1]


def test_a_run_is_flagged_where_the_server_refused_a_setting_that_the_mode_needs(run):
    with ScriptedOpenAI(refuses=("top_p", "min_p")) as server:
        flags = [{flag.code: flag.reason for flag in run(server, mode).summary.flags} for mode in ("generate", "probe")]
    assert "top_p" in flags[0]["own_sampling"] and "own_sampling" not in flags[1]
