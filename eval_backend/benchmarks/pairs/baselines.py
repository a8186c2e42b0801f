"""Trivial rules. None reads a context, so each scores the same under all."""

from collections.abc import Callable, Sequence

from eval_backend.benchmarks.pairs.modes import weighed
from eval_backend.benchmarks.protocol import Baseline
from eval_backend.benchmarks.rpr.rows import scored_row


def _rule(name: str, description: str, scores: Callable[[Sequence[str]], Sequence[float]]) -> Baseline:
    return Baseline(
        name, description, lambda items: weighed(items, [scored_row(i, *scores(i.data["responses"])) for i in items])
    )


BASELINES = (
    _rule("longer", "Picks the response with more characters.", lambda responses: [len(text) for text in responses]),
    _rule("shorter", "Picks the response with fewer characters.", lambda responses: [-len(text) for text in responses]),
    _rule("first", "Picks the response that is shown first.", lambda responses: (1, 0)),
)
