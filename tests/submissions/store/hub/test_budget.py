"""The commits and requests that docs/reference/store.md counts on."""

import time
from collections import Counter
from types import SimpleNamespace

import pyarrow as pa

from eval_backend.judges.asking import SAVE_EVERY, Judge
from eval_backend.suites.catalog import prepare_suites
from submissions.records.run import Usage
from submissions.store.shards import Shards
from submissions.store.suites import Suites
from tests.support.queueing import CPU, run_next
from tests.support.scripted_engine import ScriptedEngine
from tests.support.sites import RUN_FILES, add, partial_runs
from tests.support.small_suites import SMALL_SUITE, add_small_suite


def test_eight_busy_workers_make_one_commit_each_in_ten_minutes(site, monkeypatch):
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now, time_ns=time.time_ns)
    for module in ("link", "mirror"):
        monkeypatch.setattr(f"submissions.store.hub.{module}.time", clock)
    queues = [site.queue(f"worker-{number}") for number in range(8)]
    jobs = [(queue, add(queue, f"owl-{number}") and queue.claim(CPU)) for number, queue in enumerate(queues)]
    before = site.commits
    site.hub.calls.clear()
    for beat in range(10):
        clock.now += 60.01
        for number, (queue, claimed) in enumerate(jobs):
            with queue.on_lease(claimed):
                if beat % 4 == 0:
                    Shards(queue.store, f"run{number}").save(beat, pa.table({"id": ["x"]}), Usage())
            queue.renew(claimed)
            queue.announce(CPU.model_copy(update={"id": f"cpu-{number}"}))
    carried = [Counter(name.split("/")[0] for name in commit.changed) for commit in site.dataset.history[before:]]
    assert carried == [{"requests": 1, "workers": 1, "shards": 3, ".last-commit": 1}] * 8
    calls = site.hub.calls
    assert (calls["info"], calls["preupload"], calls["commit"]) == (80, 8, 8) and calls["tree"] <= 16


def test_a_jobs_runs_go_with_the_next_claim(site):
    queue = site.queue()
    add(queue, modes=["probe", "generate"]), add(queue, "wren")
    before = site.commits
    run_next(queue), queue.claim(CPU)
    last = site.dataset.history[-1].changed
    assert site.commits == before + 2 and sum(name.startswith("runs/") for name in last) == 2 * len(RUN_FILES)


def test_a_suite_with_its_baselines_is_one_commit_and_opening_it_again_none(empty_site):
    queue = empty_site.queue()
    add_small_suite(queue.store, queue.settings, empty_site.folder / "data", events=1)
    other = empty_site.queue("other").store
    prepare_suites(other, SMALL_SUITE)
    assert empty_site.commits == 2 and Suites(other).get(SMALL_SUITE) and list(other.root.glob("runs/*"))


def test_a_large_batch_is_cut_between_runs(site):
    store = site.queue().store
    with store.batch():
        for number in range(30):
            with store.new_folder(store.root / "runs" / f"run{number}") as draft:
                for name in RUN_FILES:
                    (draft / name).write_text(f"{number} {name}")
    assert [len(commit.changed) for commit in site.dataset.history[2:]] == [97, 25]
    assert not any(partial_runs(commit.files) for commit in site.dataset.history)


def test_a_judges_cache_waits_for_company_and_then_serves_another_machine(site):
    store, prompts = site.queue("a").store, [f"Question {number}" for number in range(4 * SAVE_EVERY)]
    replies = Judge(store, ScriptedEngine(), "judge").ask(prompts)
    store.send()
    engine = ScriptedEngine()
    assert Judge(site.queue("b").store, engine, "judge").ask(prompts) == replies and not engine.requests
    assert site.commits == 4
