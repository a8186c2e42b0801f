"""An in-process engine whose answers are functions of the request."""

import math
import random

from eval_backend.engines.protocol import Batch, Failure, Generation, LabelScores
from eval_backend.engines.text import ReplyReader


def favouring(position, request, probability=0.9):
    """Log-probabilities that put `probability` on one label, and share most of the rest among the others."""
    rest = 0.9 * (1 - probability) / (len(request.labels) - 1)
    return [math.log(probability if at == position else rest) for at in range(len(request.labels))]


def by_chance(request, seed=0):
    """Depends on the prompt and the seed alone."""
    draw = random.Random(f"{seed}/{request.messages}")
    return favouring(draw.randrange(len(request.labels)), request, draw.uniform(0.6, 0.99))


def reply_by_chance(request, decoding):
    return f"I weighed both.\nANSWER: {random.Random(str(request.messages)).choice('AB')}"


class ScriptedEngine:
    """`score(request)` gives log-probabilities, `reply(request, decoding)` text or a Generation; either, a Failure.

    `requests` lists all that it was asked. Keyword arguments join its `settings`, and so change a run's ID.
    """

    parameters = 1000

    def __init__(self, score=by_chance, reply=reply_by_chance, **settings):
        self.score, self.reply = score, reply
        self.settings = {"engine": "scripted", **settings}
        self.diagnostics = {}
        self.requests = []

    def score_labels(self, requests, progress=None):
        def answer(request):
            scores = self.score(request)
            return scores if isinstance(scores, Failure) else LabelScores(tuple(scores))

        return self._batch(requests, answer, progress)

    def generate(self, requests, decoding, progress=None):
        def answer(request):
            reply = self.reply(request, decoding)
            words = sum(len(message.content.split()) for message in request.messages)
            if isinstance(reply, Generation) and not reply.thought:
                return ReplyReader().read(reply.text, reply.n_tokens, reply.cut_off, reply.prompt_tokens)
            return ReplyReader().read(reply, len(reply.split()), False, words) if isinstance(reply, str) else reply

        return self._batch(requests, answer, progress)

    def _batch(self, requests, answer, progress):
        results = []
        for request in requests:
            results.append(answer(request))
            self.requests.append(request)
            if progress:
                progress(len(results) / len(requests))
        words = sum(len(message.content.split()) for request in requests for message in request.messages)
        return Batch(results, words, words)
