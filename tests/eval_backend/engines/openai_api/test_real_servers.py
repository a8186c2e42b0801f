"""SmolLM2-135M-Instruct behind real servers. TEST_LLAMA_SERVER, the path of llama-server, opts in to llama.cpp."""

import os
import socket
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from urllib.request import urlopen

import psutil
import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.engines.openai_api.engine import OpenAIEngine
from eval_backend.engines.protocol import Decoding
from eval_backend.running.rounds import Rounds
from submissions.errors import PrefboardError
from tests.eval_backend.engines.openai_api.asking import probe, prompts, reply_to
from tests.eval_backend.engines.reference import load
from tests.support.real_models import SMOLLM2, folder_of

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
    folder = folder_of(SMOLLM2)
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", folder]
    with serving(
        [*command, "--device", "cpu", "--dtype", "float32", "--max-model-len", "1024"], tmp_path / "log"
    ) as url:
        engine = OpenAIEngine(folder, url)
        check_generation(engine)
        assert "top_k" in engine.settings["refused_parameters"]
        assert engine.settings["prefill"] == "not-continued"
        with pytest.raises(PrefboardError, match="no log-probabilities"):
            engine.score_labels([probe()])
        with pytest.raises(PrefboardError, match="requested 'owl'"):
            OpenAIEngine("owl", url)


@pytest.mark.skipif("TEST_LLAMA_SERVER" not in os.environ, reason="needs llama-server, and the gguf package")
def test_llama_server_agrees_with_the_transformers_engine(tmp_path):
    from tests.support.gguf_files import convert

    command = [os.environ["TEST_LLAMA_SERVER"], "--model", convert(folder_of(SMOLLM2), tmp_path / "model.gguf")]
    with serving([*command, "--threads", "1", "--ctx-size", "1024", "--parallel", "1"], tmp_path / "log") as url:
        engine, local = OpenAIEngine("smollm2", url), load(folder_of(SMOLLM2))
        check_generation(engine)
        for served, expected in zip(*(rows_of(each, "event", "probe", 6) for each in (engine, local)), strict=True):
            assert served.probs == pytest.approx(expected.probs, abs=0.02)
        for benchmark, mode in (("pev", "generate"), ("mpt", "none")):
            (served,), (expected,) = (rows_of(each, benchmark, mode, 1) for each in (engine, local))
            # Greedy text may part at a near tie, so only its opening must be the same.
            assert served.reply[:20] == expected.reply[:20] != ""


def rows_of(engine, name, mode, count):
    items = shortest_items(name, mode)[:count]
    return get_benchmark(name).evaluate(items, mode, Rounds(engine), lambda share: None)[0]


@cache
def shortest_items(name, mode):
    benchmark = get_benchmark(name)
    return sorted(benchmark.generate()["lite"], key=lambda item: len(str(benchmark.chat(item, mode))))
