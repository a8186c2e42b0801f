"""MiniLM at its pinned commit, downloaded from the Hub."""

import numpy as np
import pytest

from eval_backend.engines.selection import open_embedder
from eval_backend.memory import Request, Session
from eval_backend.memory.methods import rag
from eval_backend.running.rounds import Rounds
from tests.support.scripted_engine import ScriptedEngine


@pytest.fixture(scope="module")
def rounds():
    return Rounds(ScriptedEngine(), open_embedder=open_embedder)


def test_similarities_are_those_in_the_quickstart_of_sentence_transformers(rounds):
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    vectors = np.array(rounds.embedder(rag.EMBEDDER).embed(texts))
    published = [[1, 0.6660, 0.1046], [0.6660, 1, 0.1411], [0.1046, 0.1411, 1]]
    np.testing.assert_allclose(vectors @ vectors.T, published, atol=1e-4)


def test_a_vector_depends_on_its_own_text_alone(rounds):
    embed = rounds.embedder(rag.EMBEDDER).embed
    together = embed(["A boat.", "word " * 600, "", "A boat."])
    np.testing.assert_allclose([together[0], together[3]], embed(["A boat."]) * 2, atol=1e-5)
    assert embed([]) == []


def test_retrieval_goes_by_meaning(rounds):
    said = ["Order tulips.", "Get me on the ferry.", "Wash my shirts.", "Rent a desk.", "A sauna.", "Tea, please."]
    request = Request(tuple(Session([("User", text)]) for text in said), "I need a boat across the water.")
    (recalled,) = rag.recall([request], rounds, lambda share: None)
    assert recalled.context.splitlines()[1] == "Session 2, User: Get me on the ferry."
