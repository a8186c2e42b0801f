"""Mem0's open-source `Memory`, with a store of its own for each user that lives only in RAM."""

import atexit
import json
import logging
import os
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

from langchain_core.embeddings import Embeddings
from langsmith import tracing_context

from eval_backend.memory.methods.rag import TOP
from eval_backend.methods.libraries.chat_model import ChatModel
from eval_backend.methods.libraries.remembering import remember
from eval_backend.methods.model import Model
from eval_backend.methods.question import Messages, Question

USER = {"user_id": "user"}


def prepare(questions: Sequence[Question], model: Model) -> list[Messages]:
    with tracing_context(enabled=False):
        return remember(_Memory(model), questions, model)


@cache
def _library() -> Any:
    """It reads its switches as it is imported, and writes an ID into its folder."""
    folder = tempfile.mkdtemp(prefix="prefboard-mem0-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(MEM0_TELEMETRY="false", MEM0_DIR=folder)
    import mem0
    from mem0.memory import telemetry
    from mem0.utils import spacy_models

    if telemetry.MEM0_TELEMETRY:
        raise RuntimeError("mem0 was imported earlier with its telemetry on. Set MEM0_TELEMETRY=false, and restart.")
    # Where spaCy happens to be installed, Mem0 would download a model for it, and rank differently.
    spacy_models._load_failed_full = spacy_models._load_failed_lemma = True
    logging.getLogger("mem0").setLevel(logging.CRITICAL)  # failed extractions are counted, and shown with each item
    warnings.filterwarnings("ignore", "Payload indexes have no effect in the local Qdrant")
    return mem0


class _Embeddings(Embeddings):
    def __init__(self, model: Model) -> None:
        self._model = model

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._model.embed(texts)

    def embed_query(self, text: str) -> list[float]:
        return self._model.embed([text])[0]


class _Memory:
    def __init__(self, model: Model) -> None:
        from qdrant_client import QdrantClient

        self._chat_model = ChatModel(model=model)
        store = {"client": QdrantClient(":memory:"), "embedding_model_dims": len(model.embed(["a text"])[0])}
        self._memory = _library().Memory.from_config(
            {
                "llm": {"provider": "langchain", "config": {"model": self._chat_model}},
                "embedder": {"provider": "langchain", "config": {"model": _Embeddings(model)}},
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": ":memory:",
            }
        )
        self._memory.vector_store._bm25_encoder = False  # as with spaCy

    def add(self, messages: Messages) -> list[str] | None:
        stored = [entry["memory"] for entry in self._memory.add(messages, **USER)["results"]]
        return stored if stored or _is_a_list_of_memories(str(self._chat_model.replies[-1].text)) else None

    def search(self, query: str) -> list[str]:
        return [entry["memory"] for entry in self._memory.search(query, top_k=TOP, filters=USER)["results"]]


def _is_a_list_of_memories(reply: str) -> bool:
    """Mem0 stores nothing, and says nothing, both where there was nothing new and where it could not read the reply."""
    from mem0.memory.utils import extract_json

    try:
        memories = json.loads(extract_json(reply), strict=False)["memory"]
        return isinstance(memories, list) and all(entry["text"] for entry in memories)
    except (ValueError, KeyError, TypeError):
        return False
