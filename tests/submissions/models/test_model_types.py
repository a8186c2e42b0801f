"""A model of an architecture that only some workers know waits for one of those."""

import pytest

from eval_backend.worker import loop
from submissions.models.model_types import NEWEST_TYPES, known_model_types
from submissions.queue.submit import submit


@pytest.mark.parametrize("name", ["acme/new", "acme/new-lora"])
def test_a_worker_that_vllm_holds_back_leaves_the_newest_types(hub, queue, small_suite, monkeypatch, name):
    assert known_model_types() > NEWEST_TYPES
    hub.add_model("acme/new", files={"config.json": {"model_type": "qwen4_text"}})
    hub.add_adapter("acme/new-lora", "acme/new")
    hub.add_model("acme/owl")
    new, usual = submit(queue, name), submit(queue, "acme/owl")
    current = loop.Worker(queue, "cpu").info
    monkeypatch.setattr(loop, "version", lambda library: "5.25.1")
    held_back = loop.Worker(queue, "cuda").info
    assert queue.claim(held_back).id == usual.id and queue.claim(held_back) is None
    monkeypatch.setattr(queue, "live_workers", lambda: [held_back])
    assert "needs transformers 5.27" in queue.get(new.id).reason
    assert queue.claim(current).id == new.id
