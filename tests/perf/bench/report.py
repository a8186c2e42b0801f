"""The Markdown tables of docs/reference/speed.md."""

from statistics import median

from tests.perf.bench.ceiling import operations
from tests.perf.bench.race import OURS, PEER

# The largest gap allowed in a log-probability.
TOLERANCES = {"float32": 1e-3, "float16": 0.1, "bfloat16": 0.5}
# Rounding can tip a near tie between two tokens, after which the replies part. In half precision that is common.
EQUAL_SHARES = {"float32": 0.8, "float16": 0.5, "bfloat16": 0.25}


def agreement(race, rival, dtype):
    """Whether the rival gave our answers, and how nearly."""
    pairs = race.compared(rival)
    if race.work.decoding:
        equal = sum(ours == theirs for ours, theirs in pairs)
        return equal >= EQUAL_SHARES[dtype] * len(pairs), f"{equal} of {len(pairs)} replies equal"
    gaps = [abs(one - other) for ours, theirs in pairs for one, other in zip(ours, theirs, strict=True)]
    return all(gap <= TOLERANCES[dtype] for gap in gaps), f"{len(pairs)} prompts, to {max(gaps):.0e}"


def ratios_table(races, dtype):
    rows = [
        (
            race.workload.title,
            len(race.work.requests),
            _spread(race.ratios(PEER)),
            f"{target:g}" + ("" if median(race.ratios(PEER)) >= target else ", missed") if target else "",
            race.batch_size,
            agreement(race, PEER, dtype)[1],
        )
        for race in races
        for target in [race.workload.target]
    ]
    return _table(("Work", "Prompts", "Times as fast", "Target", "Peer's batch", "Agreement"), rows)


def ceiling_table(races, costs, rate):
    rows = []
    for race in races:
        (their_tokens, theirs), (our_tokens, ours) = operations(race, costs)
        their_share, our_share = theirs / median(race.seconds[PEER]) / rate, ours / median(race.seconds[OURS]) / rate
        tokens = their_tokens / our_tokens
        rows.append(
            (
                race.workload.title,
                f"{race.plain_tokens:,}",
                f"{race.tree_tokens:,}",
                f"{race.batch.computed_tokens:,}",
                f"{tokens:.2f}",
                f"{theirs / ours / tokens:.2f}",
                f"{our_share:.0%}",
                f"{their_share:.0%}",
                f"{theirs / ours / their_share:.1f}",
            )
        )
    counts = ("Prompt tokens", "Tree's minimum", "Computed")
    return _table(("Work", *counts, "Token gain", "Logit gain", "Our share", "Peer's share", "Ceiling"), rows)


def defaults_table(races, ours, theirs):
    rows = [(race.workload.title, len(race.work.requests), f"{race.ratios(PEER)[0]:.2f}") for race in races]
    return _table(("Work", "Prompts", f"Times as fast: our default, {ours}, against the peer's, {theirs}"), rows)


def engines_table(races, rival, dtype):
    rows = [
        (race.workload.title, f"{1 / race.ratios(rival)[0]:.2f}", agreement(race, rival, dtype)[1]) for race in races
    ]
    return _table(("Work", f"`{rival}`, times as fast as `{OURS}`", "Agreement"), rows)


def _spread(ratios):
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def _table(header, rows):
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])
