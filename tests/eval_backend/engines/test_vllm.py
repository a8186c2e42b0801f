"""What is particular to the vllm engine, on the stand-in. test_contract.py has what it shares with the others."""

import inspect
import json
import os
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from eval_backend.engines.protocol import Decoding, ModelSource
from eval_backend.engines.selection import open_engine
from submissions.errors import PrefboardError
from submissions.settings import Settings
from tests.eval_backend.engines.reference import ask, load, say
from tests.support import vllm_signatures, vllm_stand_in
from tests.support.tiny_models import save_adapter, save_chat_model, save_hybrid_model
from tests.support.vllm_stand_in import standing_in

WORKER = dict.fromkeys(("torch", "transformers", "peft"), True)


def opened(path, base=None, **settings):
    return open_engine(ModelSource(str(path), base=base and ModelSource(str(base))), Settings(**settings))


def test_it_is_chosen_on_a_gpu_and_counts_and_ends_replies_as_transformers_does(decisive_model):
    requests, other = [say("the train"), say("my friend")], load(decisive_model)
    expected = other.generate(requests, Decoding(9))
    with standing_in() as machine:
        engine = opened(decisive_model)
        batch = engine.generate(requests, Decoding(9))
        assert engine.settings.items() >= {"engine": "vllm", "dtype": "bfloat16", "tensor_parallel": "1"}.items()
        assert engine.score_labels([ask("Hm?")]).prompt_tokens == other.score_labels([ask("Hm?")]).prompt_tokens
    assert (batch.results, batch.prompt_tokens) == (expected.results, expected.prompt_tokens)
    assert not batch.results[0].cut_off
    (llm,) = machine.loaded
    assert (llm.trust_remote_code, llm.load_format, llm.generation_config) == (False, "safetensors", "vllm")
    assert not llm.llm_engine.unfinished


@pytest.mark.parametrize(
    ("machine", "settings", "dtype", "gpus"),
    [
        ({"bfloat16": False}, {}, "float32", 1),
        ({"gpus": 4}, {"tensor_parallel": 2, "dtype": "float16"}, "float16", 2),
        ({"gpus": 5, "memory": 2e9 + 1.5e5}, {}, "bfloat16", 4),  # each holds 65,000 of its 210,000 parameters
    ],
)
def test_precision_and_gpus_follow_the_machine(chat_model, machine, settings, dtype, gpus):
    with standing_in(**machine) as machine:
        opened(chat_model, **settings)
    assert (machine.loaded[0].dtype, machine.loaded[0].tensor_parallel_size) == (dtype, gpus)


def test_what_it_cannot_serve_goes_to_transformers_unless_vllm_was_named(
    chat_model, seq2seq_model, tmp_path, monkeypatch
):
    adapter, dora = save_adapter(tmp_path / "lora", chat_model), save_adapter(tmp_path / "dora", chat_model)
    config = dora / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"use_dora": True}))
    cases = {
        "encoder-decoder": (seq2seq_model, None, "auto"),
        "does not know the architecture": (save_chat_model(tmp_path / "other", model_type="mistral"), None, "auto"),
        "do not take float32": (adapter, chat_model, "float32"),
        "more than plain LoRA": (dora, chat_model, "auto"),
    }
    monkeypatch.setattr("eval_backend.engines.hf.engine.TransformersEngine", lambda *_, device, dtype: device)
    with standing_in() as machine:
        for message, (path, base, dtype) in cases.items():
            assert opened(path, base, dtype=dtype) == "cuda"
            with pytest.raises(PrefboardError, match=message):
                opened(path, base, dtype=dtype, engine="vllm")
        assert opened(chat_model, engine="transformers") == "cuda"
    assert machine.loaded == []


def test_a_hybrid_runs_as_many_sequences_as_memory_holds_states_for_and_never_in_float32(tmp_path, monkeypatch):
    path = save_hybrid_model(tmp_path)
    with standing_in(memory=85e9, state_blocks=100) as machine, monkeypatch.context() as patch:
        patch.setattr("eval_backend.engines.hf.checkpoint.Checkpoint.count_parameters", lambda _: 27e9)
        assert opened(path).diagnostics["max_num_seqs"] == str(machine.loaded[0].max_num_seqs) == "92"
    monkeypatch.setattr("eval_backend.engines.hf.engine.TransformersEngine", lambda *_, device, dtype: "transformers")
    with standing_in(memory=16e9, bfloat16=False):
        assert opened(path) == "transformers"
        with pytest.raises(PrefboardError, match="linear-attention kernels do not take float32"):
            opened(path, engine="vllm")
        assert opened(path, dtype="float16").settings["engine"] == "vllm"


def test_an_adapter_that_vllm_passes_over_is_refused(chat_model, tmp_path):
    with standing_in() as machine, pytest.raises(PrefboardError, match="changes no score"):
        machine.ignores_adapters = True
        opened(save_adapter(tmp_path, chat_model), chat_model)


def test_a_gpu_too_small_for_an_item_stops_the_run_and_marks_nothing_too_long(chat_model):
    with standing_in(room=64), pytest.raises(PrefboardError, match="has room for 64"):
        opened(chat_model).score_labels([ask(" train" * 100)])


def test_an_abandoned_batch_leaves_nothing_running(chat_model):
    with standing_in() as machine, pytest.raises(ZeroDivisionError):
        opened(chat_model).generate([say("the train")] * 7, Decoding(2), lambda share: share and 1 / 0)
    assert not machine.loaded[0].llm_engine.unfinished


def test_naming_it_without_it_or_without_a_gpu_says_which(chat_model, monkeypatch):
    for installed, message in ((None, r"pip install '\.\[vllm\]'"), (True, "needs a GPU")):
        monkeypatch.setattr("eval_backend.engines.devices.find_spec", {"vllm": installed, **WORKER}.get)
        with pytest.raises(PrefboardError, match=message):
            opened(chat_model, engine="vllm", device="cpu")


def test_the_stand_in_is_of_the_pinned_release():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert f"vllm=={vllm_stand_in.VERSION}" in project["optional-dependencies"]["vllm"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (vllm_stand_in.LLM, ["LLM.__init__", "EngineArgs"]),
        (vllm_stand_in.SamplingParams, ["SamplingParams"]),
        (vllm_stand_in.LoRARequest, ["LoRARequest"]),
        (vllm_stand_in.tokens_input, ["tokens_input"]),
        (vllm_stand_in.LLMEngine.add_request, ["LLMEngine.add_request"]),
        (vllm_stand_in.LLMEngine.abort_request, ["LLMEngine.abort_request"]),
        (vllm_stand_in.LLMEngine.step, ["LLMEngine.step"]),
    ],
)
def test_the_stand_in_takes_only_what_vllm_takes(ours, theirs):
    taken = list(inspect.signature(ours).parameters)
    known = [name for place in theirs for name in vllm_signatures.recorded()[place]]
    assert set(taken) <= set(known)
    assert ours in (vllm_stand_in.LLM, vllm_stand_in.SamplingParams) or taken == known[: len(taken)]


def test_the_recorded_signatures_are_vllms():
    spec = find_spec("vllm")
    source = os.environ.get("VLLM_SOURCE") or (spec and spec.submodule_search_locations[0])
    if not source:
        pytest.skip("VLLM_SOURCE does not name the `vllm` folder of the unpacked wheel")
    assert vllm_signatures.read_from(source) == vllm_signatures.recorded()
