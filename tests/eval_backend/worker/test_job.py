"""Jobs carried out in this process, mostly by a scripted engine."""

import itertools
from types import SimpleNamespace

import pytest
from huggingface_hub import get_session, set_client_factory
from huggingface_hub.utils._http import default_client_factory

from eval_backend.engines.protocol import Failure
from eval_backend.engines.selection import open_engine
from eval_backend.running import runner
from eval_backend.worker import job
from submissions.hub import limit_hub_waits
from submissions.queue.submit import submit
from submissions.store.runs import Runs
from tests.support.queueing import GPU, let_lease_lapse, model_runs, run_next, states, with_settings
from tests.support.scripted_engine import ScriptedEngine, by_chance

LOW_MASS = [-5.0, -6.0]


@pytest.fixture(autouse=True)
def owl(hub, small_suite):
    return hub.add_model("acme/owl")


@pytest.fixture
def slow_clock(monkeypatch):
    """Each item takes ten seconds, so `lite` takes 16 minutes and `test` 64."""
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=itertools.count(step=10).__next__))


def raising(error):
    def load(*_):
        raise error

    return load


def test_a_default_request_publishes_probes_and_traces_and_carries_every_declaration(queue):
    submit(queue, "acme/owl")
    submit(queue, "acme/owl", modes=["cot"], trained_on=["event"])
    ended, runs = run_next(queue), model_runs(Runs(queue.store))
    assert (ended.status, ended.reason, ended.done, ended.total) == ("finished", None, 960, 960)
    assert [task.run for task in ended.tasks] == [run.id for run in reversed(runs)]
    assert {(run.provenance.request, *run.provenance.trained_on) for run in runs} == {(ended.id, "event")}


def test_low_label_mass_queues_generate_and_its_lite_is_never_left_out(queue, slow_clock):
    submit(queue, "acme/owl", modes=["probe"])
    queue, engine = with_settings(queue, cpu_run_minutes=1), ScriptedEngine(lambda request: LOW_MASS)
    ended = run_next(queue, engine)
    assert states(ended) == {("lite", "probe"): "done", ("lite", "generate"): "done", ("test", "probe"): "left_out"}
    assert "lite (generate) was added because the probe run has the flag 'low label mass'" in ended.reason
    assert "test (probe) was left out. It would take about" in ended.reason
    assert list(states(run_next(queue, engine, GPU)).values()) == ["done"] * 4
    assert "left out" not in queue.get(ended.id).reason


def test_a_stand_in_that_was_asked_for_anyway_runs_once(queue, slow_clock):
    submit(queue, "acme/owl", modes=["generate", "probe"])
    ended = run_next(with_settings(queue, cpu_run_minutes=1), ScriptedEngine(lambda request: LOW_MASS))
    assert [task.state for task in ended.tasks] == ["done", "done", "left_out", "left_out"]


def test_a_cpu_worker_takes_a_run_up_once_the_limit_is_raised(queue, slow_clock):
    submit(queue, "acme/owl", modes=["probe"])
    assert states(run_next(queue))["test", "probe"] == "left_out"
    patient = GPU.model_copy(update={"device": "cpu", "max_run_seconds": 60_000})
    assert run_next(with_settings(queue, cpu_run_minutes=1000), worker=patient).done == 480


def test_progress_never_falls_over_a_resume_and_a_late_stop(queue, monkeypatch):
    monkeypatch.setattr(job, "REPORT_SECONDS", 0)
    request, seen, clock = submit(queue, "acme/owl", modes=["probe"]), [], SimpleNamespace(now=0)
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def score(asked):
        shown = queue.get(request.id)
        seen.append(shown.done)
        clock.now += 0.1 if len(seen) < 170 else 100
        if len(seen) == 30:
            let_lease_lapse(queue, shown)
            queue.stop(queue.claim(GPU), "pending", None)
        return by_chance(asked)

    assert run_next(queue, ScriptedEngine(score)).status == "pending"
    ended = run_next(queue, ScriptedEngine(score))
    assert [*seen, ended.done] == sorted([*seen, ended.done]) and len(set(seen)) > 100
    assert states(ended)["test", "probe"] == "left_out" and ended.done == ended.total > 96


def test_a_worker_that_lost_its_request_publishes_nothing(queue, monkeypatch):
    monkeypatch.setattr(job, "REPORT_SECONDS", 10**9)
    request, engine = submit(queue, "acme/owl", modes=["probe"]), ScriptedEngine()
    engine.score = lambda asked: (len(engine.requests) == 95 and queue.cancel(request.id), by_chance(asked))[1]
    assert run_next(queue, engine).status == "cancelled" and model_runs(Runs(queue.store)) == []


def test_one_failed_run_does_not_stop_the_others_and_only_it_is_run_again(queue):
    submit(queue, "acme/owl", modes=["generate", "probe"])
    ended = run_next(queue, ScriptedEngine(lambda request: Failure("error", "NaN in float16.")))
    assert ended.status == "failed" and "lite (probe) failed: Every item" in ended.reason
    assert [task.state for task in ended.tasks] == ["failed", "done", "failed", "done"]
    submit(queue, "acme/owl", modes=["generate", "probe"])
    engine = ScriptedEngine()
    assert run_next(queue, engine).status == "finished" and len(engine.requests) == 480


def test_lack_of_memory_is_a_reason_and_the_model_can_be_submitted_again(queue):
    submit(queue, "acme/owl")
    ended = run_next(queue, load=raising(MemoryError()))
    assert "ran out of memory" in ended.reason and set(states(ended).values()) == {"not_run"}
    submit(queue, "acme/owl")
    assert [request.status for request in queue.all()] == ["failed", "pending"]


def test_secrets_reach_no_file_of_the_store(queue, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "open-sesame-1\n")
    text = f"open-sesame-1 hf_{'sesame' * 5} Bearer sesame https://me:sesame@host.invalid/x?signature=sesame\nend"
    submit(queue, "acme/owl")
    ended = run_next(queue, ScriptedEngine(raising(RuntimeError(text))))
    assert "crashed with RuntimeError" in ended.reason and ended.tasks[0].reason == ended.reason
    assert not [path for path in queue.store.root.rglob("*.json") if "sesame" in path.read_text()]


@pytest.mark.parametrize(("outage", "step"), [(503, "tree"), ("down", "tree"), (503, "model.safetensors")])
def test_an_outage_during_the_download_is_retried_a_bounded_number_of_times(
    queue, hub, decisive_model, monkeypatch, outage, step
):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client's own retries
    hub.add_model("acme/owl", decisive_model)
    submit(queue, "acme/owl", modes=["probe"])
    queue, hub.outage, hub.outage_on = with_settings(queue, hub_retry_seconds=0), outage, step
    ends = [run_next(queue, load=open_engine) for _ in range(3)]
    assert [ended.status for ended in ends] == ["pending", "pending", "failed"]
    assert all("no fault of the model" in ended.reason for ended in ends)


def test_a_hub_that_never_answers_does_not_hold_a_job_for_ever(queue, hub, monkeypatch, request):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    submit(queue, "acme/owl")
    request.addfinalizer(lambda: set_client_factory(default_client_factory))
    limit_hub_waits(60)
    limit_hub_waits(0.05)
    assert [hook.seconds for hook in get_session().event_hooks["request"] if hasattr(hook, "seconds")] == [0.05]
    hub.outage, hub.outage_on = "stalled", "tree"
    assert "The Hub could not be reached" in run_next(queue, load=open_engine).reason


@pytest.mark.parametrize(
    ("fate", "reason"), [("deleted", "not on the Hub"), ("re-created", "no longer has commit"), ("gated", "is gated")]
)
def test_a_commit_that_is_gone_fails_at_once_with_the_reason(queue, hub, owl, fate, reason):
    submit(queue, "acme/owl")
    if fate == "gated":
        owl.gated = True
    else:
        hub.delete("acme/owl")
    if fate == "re-created":
        hub.add_model("acme/owl")
    ended = run_next(queue, load=open_engine)
    assert ended.status == "failed" and reason in ended.reason


def test_the_pinned_commits_run_after_a_rename_and_new_weights(queue, hub, decisive_model, tmp_path):
    from tests.support.tiny_models import save_adapter

    base = hub.add_model("acme/owl", decisive_model).sha
    adapter = hub.add_adapter("acme/owl-lora", "acme/owl", save_adapter(tmp_path / "lora", decisive_model)).sha
    request = submit(queue, "acme/owl-lora", modes=["probe"])
    hub.add_model("acme/owl")
    hub.rename("acme/owl", "acme/owl-2")

    def load_then_script(source, settings):
        return ScriptedEngine(**open_engine(source, settings).settings)

    run = Runs(queue.store).get(run_next(queue, load=load_then_script).tasks[0].run)
    assert (run.manifest.model, run.manifest.revision, run.manifest.base_revision) == (request.model.id, adapter, base)
