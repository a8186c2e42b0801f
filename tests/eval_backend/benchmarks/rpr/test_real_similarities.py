"""The shipped cosines against MiniLM itself."""

import random

import pytest

from eval_backend.benchmarks.rpr import BENCHMARK, similarities
from eval_backend.engines.heads.embedding import MeanPoolingEmbedder
from eval_backend.memory.methods.rag import EMBEDDER


def test_they_are_of_todays_texts_and_the_embedder_gives_them_again():
    items = [item for item in BENCHMARK.generate()["test"] if item.data["context"]]
    assert similarities.stored().keys() == set(map(similarities.key_of, items)), "run `make similarities`"
    measured = similarities.measure(random.Random(0).sample(items, 12), MeanPoolingEmbedder(EMBEDDER).embed)
    assert measured == {key: pytest.approx(similarities.stored()[key], abs=2e-4) for key in measured}
