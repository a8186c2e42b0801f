"""Times one workload on each side in turn, and checks that the answers agree."""

import math
import time
from collections import defaultdict

from eval_backend.engines.hf.prefix_tree import PrefixTree
from eval_backend.engines.protocol import Failure

OURS, PEER = "transformers", "lm-eval"
# The peer's cost for a token grows with the prompt, so its sample has batches from at least this many lengths.
FEWEST_BATCHES = 4
SEARCH_TOKENS = 1000
# The search for a batch size ends at the first that is slower than the best by this factor.
CLEARLY_SLOWER = 1.03


class Race:
    def __init__(self, workload, work, engines, peer, clock, peer_tokens):
        self.workload, self.work = workload, work
        self._engines, self._peer, self._clock, self._peer_tokens = engines, peer, clock, peer_tokens
        passes = [peer.passes(request) for request in work.requests]
        self._sizes = [sum(map(len, each)) for each in passes]
        self._longest_first = sorted(range(len(passes)), key=lambda index: -self._sizes[index])
        distinct = set().union(*passes)
        self.plain_tokens, self.tree_tokens = sum(map(len, distinct)), len(PrefixTree(distinct))
        self.passes = len(distinct)
        self.seconds, self.answers = defaultdict(list), defaultdict(dict)
        self.batch_size = self.batch = self.turn_seconds = self._searched_seconds = None

    def choose_batch_size(self):
        """Labels try ever larger batches of middling prompts. Replies try ever smaller ones, on all the prompts."""
        count = len(self.work.requests)
        if self.work.decoding:
            trials = [(math.ceil(count / 2**power), range(count)) for power in range(count.bit_length())]
        else:
            middle = self._sizes[self._longest_first[count // 2]]
            most = min(count, max(2, self._peer_tokens // middle))
            sizes = [2**power for power in range(most.bit_length())]
            trials = [(size, self._middling(size * max(1, SEARCH_TOKENS // (middle * size)))) for size in sizes]
        best = math.inf
        for size, indices in trials:
            seconds = self._time_peer(indices, size)
            if seconds < best:
                best, self.batch_size = seconds, size
            elif seconds > best * CLEARLY_SLOWER:
                break
        if not self.work.decoding and self.batch_size > 1:
            # Prompts of one length hide what padding costs, so the winner must also beat no batching on real batches.
            sample = self._sample(0.5)
            self.batch_size = min((1, self.batch_size), key=lambda size: self._time_peer(sample, size))
        self._searched_seconds = best if self.work.decoding else None

    def take_turns(self, turn, turns):
        """Leaves in `turn_seconds` how long another turn would take."""
        began = time.monotonic()
        for name, engine in self._engines.items():
            if turn and name != OURS:
                continue  # vLLM would find the prompts of the first turn in its cache
            start = self._clock()
            batch = ask(engine, self.work)
            self.seconds[name].append(self._clock() - start)
            self.answers[name] = dict(enumerate(map(self._answer_in, batch.results)))
            if name == OURS:
                self.batch = batch
        if turn == 0 and self._searched_seconds:
            # The search has just timed all of this work. Keeping the fastest of its trials can only favour the peer.
            self.seconds[PEER].append(self._searched_seconds)
            began -= self._searched_seconds
        else:
            self.seconds[PEER].append(self._time_peer(self._sample((turn + 0.5) / turns), self.batch_size))
        self.turn_seconds = time.monotonic() - began

    def ratios(self, rival):
        return [theirs / ours for ours, theirs in zip(self.seconds[OURS], self.seconds[rival], strict=False)]

    def compared(self, rival):
        """Our answer and the rival's, for each request that it answered."""
        return [(self.answers[OURS][index], theirs) for index, theirs in self.answers[rival].items()]

    def _middling(self, count):
        start = max(0, (len(self._sizes) - count) // 2)
        return self._longest_first[start : start + count]

    def _sample(self, offset):
        """Some of the very batches that the peer would make of all the requests, evenly spaced by length."""
        if self.work.decoding or self.plain_tokens <= self._peer_tokens:
            return self._longest_first
        starts = range(0, len(self._sizes), self.batch_size)
        count = min(len(starts), max(FEWEST_BATCHES, round(len(starts) * self._peer_tokens / self.plain_tokens)))
        chosen = [starts[int((step + offset) * len(starts) / count)] for step in range(count)]
        return [index for start in chosen for index in self._longest_first[start : start + self.batch_size]]

    def _time_peer(self, indices, batch_size):
        """Seconds for the whole work. The peer shares nothing between prompts, so a sample scales by its tokens."""
        work = self.work.only(indices)
        start = self._clock()
        answers = self._peer.answer(work, batch_size)
        seconds = self._clock() - start
        self.answers[PEER] |= {index: self._tidy(answer) for index, answer in zip(indices, answers, strict=True)}
        if self.work.decoding:
            return seconds
        return seconds * self.plain_tokens / sum(map(len, set().union(*map(self._peer.passes, work.requests))))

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
