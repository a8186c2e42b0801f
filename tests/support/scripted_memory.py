"""Stand-ins for the models that memory methods ask."""

import re
import zlib

import numpy as np

STEPS = {"Work out": "generate", "Check a hypothesis": "verify", "A hypothesis": "refine"}


def step_of(request):
    """One of PRefine's steps, or else "answer"."""
    return next((step for opening, step in STEPS.items() if request.messages[0].content.startswith(opening)), "answer")


class WordEmbedder:
    """Texts are as near as the words that they share."""

    def __init__(self, source=None):
        self.source = source

    def embed(self, texts):
        vectors = np.zeros((len(texts), 512))
        for row, text in enumerate(texts):
            for word in re.findall(r"\w+", text.lower()):
                vectors[row, zlib.crc32(word.encode()) % 512] += 1
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).tolist()
