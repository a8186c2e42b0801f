"""What every engine that loads weights must do. The `vllm` cases need vLLM and a GPU; the stand-in runs anywhere."""

import gc
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file, save_file

from eval_backend.engines.protocol import Decoding, Failure, ModelSource
from eval_backend.engines.selection import open_engine
from submissions.errors import PrefboardError
from submissions.settings import Settings
from tests.eval_backend.engines.reference import Reference, ask, assert_scores, branching_requests, say
from tests.support.decisive_model import THINKING_TEMPLATE
from tests.support.tiny_models import build_tokenizer, save_adapter, save_chat_model, save_model
from tests.support.vllm_stand_in import standing_in

WINDOW = 512
# vLLM's attention kernels take no narrower head.
SIZES = {"hidden_size": 64, "head_dim": 32, "max_position_embeddings": WINDOW, "tie_word_embeddings": False}
GREEDY = Decoding(max_new_tokens=8)
needs_gpu = pytest.mark.skipif(not (find_spec("vllm") and torch.cuda.is_available()), reason="needs vLLM and a GPU")


@pytest.fixture(scope="module", params=["transformers", "stand-in", pytest.param("vllm", marks=needs_gpu)])
def kind(request):
    with standing_in() if request.param == "stand-in" else nullcontext():
        yield request.param


@pytest.fixture
def load(kind):
    def load(path, base=None):
        # An adapter takes half precision on vLLM.
        engine = {"engine": kind, "device": "cpu"} if kind == "transformers" else {"engine": "vllm"}
        dtype = "float16" if base and kind != "transformers" else "float32"
        return open_engine(
            ModelSource(str(path), base=base and ModelSource(str(base))), Settings(dtype=dtype, **engine)
        )

    yield load
    if kind == "vllm":
        gc.collect()  # an engine holds all the GPU's memory


@pytest.fixture
def tolerance(kind):
    return 0.1 if kind == "vllm" else 1e-4


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("model"), chat_template=THINKING_TEMPLATE, **SIZES)


def test_labels_score_as_a_plain_pass_does_and_shared_openings_are_computed_once(load, model, tolerance):
    requests = [*branching_requests(6), ask("Which one?", labels=("A", "dinner train", "dinner week"))]
    engine, reference, shares = load(model), Reference(model), []
    batch = engine.score_labels(requests, shares.append)
    assert_scores(batch, [reference.scores(request) for request in requests], tolerance)
    assert 0 < batch.computed_tokens < 0.7 * batch.prompt_tokens
    assert shares == sorted(shares) and shares[-1] == 1
    assert engine.parameters == reference.model.num_parameters()
    assert engine.settings.items() >= {"dtype": "float32", "context_window": str(WINDOW)}.items()
    assert engine.score_labels([]).results == engine.generate([], GREEDY).results == []


def test_a_base_model_gets_one_bos_and_a_fused_label_is_scored_from_before_it(load, tmp_path, tolerance):
    sizes = {"n_embd": 64, "n_layer": 1, "n_head": 2, "initializer_range": 0.2}
    path = save_model(tmp_path, "gpt2", build_tokenizer(starts_with="<s>"), **sizes)
    engine, reference = load(path), Reference(path)
    plain, fusing = ask("Which one?"), ask("Which one?", prefill="f(", labels=(")", "B"))
    opening = "<s>User: Which one?\n\nAssistant: f"
    assert len(reference.encode("()")) == 1
    expected = [reference.scores(plain, "<s>"), reference.after(opening, ["()", "(B"])]
    assert_scores(engine.score_labels([plain, fusing]), expected, tolerance)
    with pytest.raises(PrefboardError, match="cannot tell the labels"):
        engine.score_labels([ask("Which one?", labels=("A", "A B"))])
    with pytest.raises(PrefboardError, match="no thinking switch"):
        engine.generate([say("Hello")], replace(GREEDY, thinking=True))


def test_a_prompt_that_is_too_long_or_gives_nan_fails_alone(load, tmp_path):
    path = save_chat_model(tmp_path, **SIZES)
    weights = load_file(path / "model.safetensors")
    weights["model.embed_tokens.weight"][Reference(path).encode(" dinner")] = float("nan")
    save_file(weights, path / "model.safetensors", {"format": "pt"})
    engine, questions = load(path), ["the train", " train" * WINDOW, "the dinner"]
    scored = engine.score_labels([ask(question) for question in questions])
    written = engine.generate([say(question) for question in questions], GREEDY)
    for fine, too_long, not_finite in (scored.results, written.results):
        assert not isinstance(fine, Failure)
        assert (too_long.kind, f"window is {WINDOW}" in too_long.reason) == ("too_long", True)
        assert not_finite == Failure("error", "The model gave NaN or infinite scores in float32.")


def test_greedy_replies_are_the_librarys_and_end_at_a_stop_or_the_window(load, model):
    engine, reference = load(model), Reference(model)
    question = [{"role": "user", "content": "the quiet train"}]
    prompt = reference.tokenizer.apply_chat_template(question, add_generation_prompt=True, return_tensors="pt")
    tokens = reference.model.generate(**prompt, max_new_tokens=20, do_sample=False)[0, prompt["input_ids"].shape[1] :]
    expected = reference.tokenizer.decode(tokens).removeprefix(" ")
    (whole,) = engine.generate([say("the quiet train")], Decoding(20)).results
    assert (whole.text, whole.n_tokens, whole.cut_off) == (expected, 20, True)
    assert whole.prompt_tokens == prompt["input_ids"].shape[1]

    stop = expected[12:16]
    (stopped,) = engine.generate([say("the quiet train")], Decoding(20, stop=(stop,))).results
    assert (stopped.text, stopped.cut_off) == (expected[: expected.index(stop) + len(stop)], False)
    (last,) = engine.generate([say(" train" * (WINDOW - 12))], Decoding(100)).results
    assert (last.prompt_tokens + last.n_tokens, last.cut_off) == (WINDOW, True)
    (thought,) = engine.generate([say("the quiet train")], replace(GREEDY, thinking=True, thought_tokens=12)).results
    assert (thought.text, thought.n_tokens) == ("", 13)
    assert thought.thought and thought.cut_off and thought.ends_in_thought


def test_a_sampled_reply_follows_its_seed_and_the_decoding(load, model):
    engine, sampled = load(model), replace(GREEDY, temperature=1.0, top_p=0.9, top_k=20)
    first, second, again = engine.generate([say("the train", seed) for seed in (1, 2, 1)], sampled).results
    assert first == again != second
    assert engine.generate([say("the train", 2)], sampled).results == [second]
    greedy = engine.generate([say("the train")], GREEDY).results
    for narrowed in ({"top_k": 1}, {"top_p": 1e-6}):
        assert engine.generate([say("the train", 2)], replace(sampled, **narrowed)).results == greedy


def test_an_adapter_scores_as_peft_does(load, model, tmp_path, tolerance):
    adapter, request, reference = save_adapter(tmp_path, model), ask("Which one?"), Reference(model)
    of_base = reference.scores(request)
    reference.model = PeftModel.from_pretrained(reference.model, adapter)
    assert reference.scores(request) != pytest.approx(of_base, abs=2 * tolerance)
    assert_scores(load(adapter, model).score_labels([request]), [reference.scores(request)], tolerance)


def test_a_batch_can_be_abandoned(load, model):
    def stop(share):
        if share > 0:
            raise InterruptedError

    engine, requests = load(model), [say("the train", seed) for seed in range(7)]
    with pytest.raises(InterruptedError):
        engine.generate(requests, GREEDY, stop)
    assert [reply.n_tokens for reply in engine.generate(requests[:2], GREEDY).results] == [8, 8]
