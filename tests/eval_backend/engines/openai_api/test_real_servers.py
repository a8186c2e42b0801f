"""SmolLM2-135M-Instruct behind real servers. TEST_LLAMA_SERVER and TEST_SMOLLM2_GGUF opt in to llama.cpp."""

import os
import socket
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import urlopen

import psutil
import pytest

from eval_backend.engines.openai_api.engine import OpenAIEngine
from eval_backend.engines.protocol import Decoding, GenerationRequest
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import probe, prompts, reply_to
from tests.eval_backend.engines.reference import load

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITAL = "What is the capital of France?"


@contextmanager
def serving(command, log):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with log.open("w") as output:
        process = psutil.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while not is_healthy(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                member.kill()
        process.wait()


def is_healthy(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def check_generation(engine):
    greedy = reply_to(engine, CAPITAL, max_new_tokens=12)
    assert "Paris" in greedy.text
    stopped = reply_to(engine, CAPITAL, max_new_tokens=4, stop=("capital",))
    assert (stopped.text, stopped.cut_off) == ("The capital", False)

    requests = [request for seed in (1, 2, 1) for request in prompts("Invent a story.", seed=seed)]
    first, other, again = engine.generate(requests, Decoding(5, temperature=1.5)).results
    assert first == again and first.text != other.text
    assert (first.n_tokens, first.cut_off) == (5, True)

    assert reply_to(engine, "tea " * 2000).kind == "too_long"
    with pytest.raises(PrefboardError, match="no thought"):
        reply_to(engine, thinking=True)


def test_transformers_serve(tmp_path):
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    with serving(
        [*command, "--device", "cpu", "--dtype", "float32", "--max-model-len", "1024"], tmp_path / "log"
    ) as url:
        engine = OpenAIEngine(MODEL, url)
        check_generation(engine)
        assert "top_k" in engine.settings["refused_parameters"]
        assert engine.settings["prefill"] == "not-continued"
        with pytest.raises(PrefboardError, match="no log-probabilities"):
            engine.score_labels([probe()])
        with pytest.raises(PrefboardError, match="requested 'owl'"):
            OpenAIEngine("owl", url)


@pytest.mark.skipif("TEST_LLAMA_SERVER" not in os.environ, reason="needs llama-server and the model as GGUF")
def test_llama_server_agrees_with_the_transformers_engine(tmp_path):
    command = [os.environ["TEST_LLAMA_SERVER"], "--model", os.environ["TEST_SMOLLM2_GGUF"]]
    probes = [
        probe(f"I love {loved}. Which do I love?\nA. {first}\nB. {second}\nReply with one letter.")
        for first, second in [("tea", "coffee"), ("cats", "dogs"), ("jazz", "rock"), ("hiking", "chess")]
        for loved in (first, second)
    ]
    with serving([*command, "--threads", "1", "--ctx-size", "1024", "--parallel", "1"], tmp_path / "log") as url:
        engine = OpenAIEngine(MODEL, url)
        check_generation(engine)
        prefilled = GenerationRequest(probe(CAPITAL, "The capital of France is").messages, 0)
        assert engine.generate([prefilled], Decoding(1)).results[0].text == " Paris"
        batch = engine.score_labels(probes)
    reference = load(MODEL).score_labels(probes)
    assert batch.computed_tokens < batch.prompt_tokens
    for ours, theirs in zip(batch.results, reference.results, strict=True):
        assert ours.logprobs == pytest.approx(theirs.logprobs, abs=0.05)
