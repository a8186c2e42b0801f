"""Sentence embeddings from an encoder, as sentence-transformers computes them for the MiniLM family."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import torch
from transformers import AutoModel, AutoTokenizer

from eval_backend.engines.hf import files
from eval_backend.engines.hf.weight_files import fetch_weights
from eval_backend.engines.protocol import ModelSource

BATCH_TEXTS = 32


class MeanPoolingEmbedder:
    """Embeds texts for retrieval. Always float32 on the CPU, since every worker must retrieve the same passages."""

    def __init__(self, source: ModelSource) -> None:
        folder = files.fetch_description(source, None)
        fetch_weights(source, folder, None)
        with redirect_stdout(sys.stderr):
            self._tokenizer = AutoTokenizer.from_pretrained(str(folder), trust_remote_code=False)
            self._model = AutoModel.from_pretrained(
                str(folder), dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            ).eval()

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """A text longer than the model's window is known by its beginning."""
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        vectors: dict[str, list[float]] = {}
        for start in range(0, len(distinct), BATCH_TEXTS):
            batch = distinct[start : start + BATCH_TEXTS]
            inputs = self._tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            sums = (self._model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(dim=1)
            vectors.update(zip(batch, torch.nn.functional.normalize(sums, dim=-1).tolist(), strict=True))
        return [vectors[text] for text in texts]
