import os
import shutil
import socket
from dataclasses import replace
from functools import partial

import pytest

from eval_backend.running.cluster.actor import Order, ShardMaker, load_subject, questions_hash
from eval_backend.running.cluster.connection import Pool, connected, plan_pool
from eval_backend.running.runner import Runner
from eval_backend.running.subjects import resolve_subject
from submissions.errors import PrefboardError
from submissions.records.request import PinnedModel
from submissions.store.folder import Store
from submissions.store.runs import Runs
from tests.support.boards import assignment_of
from tests.support.ray_cluster import load_scripted, ray_on_loopback
from tests.support.scripted_engine import ScriptedEngine

OWL = PinnedModel(id="acme/owl", revision="a" * 40)
SHARD = 12


def test_a_cluster_resumes_and_gives_the_answers_of_one_process_though_an_actor_is_killed(
    store, settings, small_suite, tmp_path
):
    alone = Store(shutil.copytree(store.root, tmp_path / "alone"))
    expected = Runner(OWL, ScriptedEngine(), SHARD).run(assignment_of(alone, split="lite"))
    assignment = assignment_of(store, split="lite")

    def stop_after_two_shards(pace):
        if pace.share >= 2 * SHARD / 96:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        Runner(OWL, ScriptedEngine(), SHARD, watch=stop_after_two_shards).run(assignment)
    saved_before = len(list(store.root.glob("shards/*/*.parquet")))
    (notes := tmp_path / "notes").mkdir()
    load = partial(load_scripted, notes, assignment.benchmark.chat(assignment.items[4 * SHARD + 4], "probe"))
    saved = []

    def watch(pace):
        saved.append(len(list(store.root.glob("shards/*/*.parquet"))))

    with ray_on_loopback() as address, connected(address) as nodes:
        from eval_backend.running.cluster.driver import ClusterEngine

        assert address.startswith("127.0.0.1:")
        engine = ClusterEngine(load, plan_pool(nodes, settings, actors=2), SHARD)
        run = Runner(OWL, engine, SHARD, make_shards=partial(engine.make_shards, watch=watch)).run(assignment)

    assert (run.id, run.summary, run.provenance) == (expected.id, expected.summary, expected.provenance)
    assert run.usage.prompt_tokens == expected.usage.prompt_tokens
    assert Runs(store).rows(run) == Runs(alone).rows(expected)
    assert saved_before > 0 and saved == list(range(saved_before + 1, 9))
    assert (notes / "killed").exists() and not (notes / f"loaded-{os.getpid()}").exists()
    # Only the five items that the killed actor had reached were asked twice.
    assert sum(len(file.read_text()) for file in notes.glob("asked-*")) == 96 - saved_before * SHARD + 5


def test_an_actor_with_other_libraries_or_prompts_refuses(store, small_suite):
    items = assignment_of(store, split="lite").items[:2]
    settings = ScriptedEngine(torch="2.13").settings
    order = Order("event", "probe", 0, items, settings, questions_hash("event", "probe", items))
    alike = ShardMaker(partial(ScriptedEngine, torch="2.13"))
    assert alike.answer(order).rows.num_rows == 2
    assert "prompts differently" in str(alike.answer(replace(order, questions="0")))
    newer = ShardMaker(partial(ScriptedEngine, torch="2.14"))
    assert "Its torch is 2.14, where the run's is 2.13" in str(newer.answer(order))


def test_a_node_whose_folder_holds_other_weights_refuses(settings, tmp_path):
    (tmp_path / "model.safetensors").write_text("one")
    subject = resolve_subject(str(tmp_path), None, settings)
    (tmp_path / "model.safetensors").write_text("another")
    with pytest.raises(PrefboardError, match="holds other files here"):
        load_subject(subject, settings)


@pytest.mark.parametrize(
    ("nodes", "changes", "actors", "pool"),
    [
        ([{"CPU": 8, "GPU": 4}, {"CPU": 8, "GPU": 3}, {"CPU": 2}], {}, None, Pool(7, 0, 1)),
        ([{"CPU": 8, "GPU": 4}, {"CPU": 8, "GPU": 3}], {"tensor_parallel": 2}, 9, Pool(3, 0, 2)),
        ([{"CPU": 8, "GPU": 4}], {"device": "cpu"}, None, Pool(1, 8, 0)),
        ([{}, {"CPU": 8}, {"CPU": 6}], {}, None, Pool(2, 6, 0)),
        ([{"CPU": 8}, {"CPU": 6}], {}, 4, Pool(4, 3, 0)),
        ([{"CPU": 2}], {}, 5, Pool(2, 1, 0)),
    ],
)
def test_the_pool_fits_the_cluster(settings, nodes, changes, actors, pool):
    assert plan_pool(nodes, settings.model_copy(update={"device": "auto", **changes}), actors) == pool


def test_a_pool_that_could_never_start_is_refused(settings):
    with pytest.raises(PrefboardError, match="has 4 GPUs"):
        plan_pool([{"GPU": 2}, {"GPU": 2}], settings.model_copy(update={"device": "auto", "tensor_parallel": 4}))


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        silent = f"127.0.0.1:{unanswered.getsockname()[1]}"
        cases = {silent: "Nothing answers", f"ray://{silent}": "ray://", "local": "not a Ray", "": "not a Ray"}
        for address, message in cases.items():
            with pytest.raises(PrefboardError, match=message), connected(address):
                pass
