"""Times one workload on each side in turn, and checks that the answers agree."""

import math
from collections import defaultdict

from eval_backend.engines.hf.prefix_tree import PrefixTree
from eval_backend.engines.protocol import Failure

OURS, PEER = "transformers", "lm-eval"


class Race:
    def __init__(self, workload, work, engines, peer, clock):
        self.workload, self.work = workload, work
        self._engines, self._peer, self._clock = engines, peer, clock
        distinct = set().union(*map(peer.passes, work.requests))
        self.plain_tokens, self.tree_tokens = sum(map(len, distinct)), len(PrefixTree(distinct))
        self.passes = len(distinct)
        self.seconds, self.answers = defaultdict(list), defaultdict(dict)
        self.batch_size = 1  # the peer's default
        self.batch = self.turn_seconds = self._searched_seconds = None

    def choose_batch_size(self):
        """Each trial is of all the work. Labels try ever larger batches, and replies ever smaller ones."""
        count = len(self.work.requests)
        sizes = [math.ceil(count / 2**power) for power in range(count.bit_length())]
        for size in sizes if self.work.decoding else [4**power for power in range((count.bit_length() + 1) // 2)]:
            seconds = self._time_peer(range(count), size)
            if seconds < (self._searched_seconds or math.inf):
                self._searched_seconds, self.batch_size = seconds, size
            else:
                break

    def take_turns(self, turn):
        """Leaves in `turn_seconds` how long another turn would take."""
        self._engines[OURS].forget_prefix()
        for name, engine in self._engines.items():
            if turn and name != OURS:
                continue  # vLLM would find the prompts of the first turn in its cache
            start = self._clock()
            batch = ask(engine, self.work)
            self.seconds[name].append(self._clock() - start)
            self.answers[name] = dict(enumerate(map(self._answer_in, batch.results)))
            if name == OURS:
                self.batch = batch
        # Keeping the fastest of the search's trials can only favour the peer.
        searched = None if turn else self._searched_seconds
        self.seconds[PEER].append(searched or self._time_peer(range(len(self.work.requests)), self.batch_size))
        self.turn_seconds = self.seconds[OURS][-1] + self.seconds[PEER][-1]

    def ratios(self, rival):
        return [theirs / ours for ours, theirs in zip(self.seconds[OURS], self.seconds[rival], strict=False)]

    def compared(self, rival):
        """Our answer and the rival's, for each request that it answered."""
        return [(self.answers[OURS][index], theirs) for index, theirs in self.answers[rival].items()]

    def _time_peer(self, indices, batch_size):
        start = self._clock()
        answers = self._peer.answer(self.work.only(indices), batch_size)
        seconds = self._clock() - start
        self.answers[PEER] |= {index: self._tidy(answer) for index, answer in zip(indices, answers, strict=True)}
        return seconds

    def _answer_in(self, result):
        if isinstance(result, Failure):
            raise SystemExit(f"{self.workload.title}: a request failed, so there is nothing to time. {result.reason}")
        return self._tidy(result.text if self.work.decoding else result.logprobs)

    def _tidy(self, answer):
        """An engine keeps the stop that ends a reply, and the peer drops it."""
        if not self.work.decoding:
            return answer
        for stop in self.work.decoding.stop:
            answer = answer.partition(stop)[0]
        return answer.strip()


def ask(engine, work):
    """With a listener for progress, which a run has too."""
    if work.decoding:
        return engine.generate(work.requests, work.decoding, lambda share: None)
    return engine.score_labels(work.requests, lambda share: None)
