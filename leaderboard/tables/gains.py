"""Each method beside its plain model."""

from collections.abc import Callable, Sequence

from leaderboard.queries.gains import Gain, tokens_per_item, what_moved
from leaderboard.queries.scope import Scope
from leaderboard.tables.model import Column, Table, TableRow, interval, points

_COLUMNS = [
    Column("run", "Model and method", "run"),
    Column("plain", "Without", "score"),
    Column("score", "With", "score"),
    Column("gain", "Gain", "difference", "On the same items, with a paired 95% interval."),
    Column("verdict", "Verdict", "remark"),
    Column("moved", "What moved", "remark"),
    Column("build_tokens", "Tokens to build", "count"),
    Column("answer_tokens", "Tokens to answer", "count"),
    Column("plain_tokens", "Tokens without", "count"),
]
_NOTE = (
    "A verdict allows for the number of methods tried on this split, and what moved for the number of conditions "
    "(Holm). Tokens are those read and written, as a mean for each item. A memory that items share counts once."
)


def gains_table(scope: Scope, gains: Sequence[Gain], link: Callable[[Gain], str]) -> Table:
    rows = [
        TableRow(gain.entry.run.id, _cells(scope, gain), {"gain": link(gain)} if gain.paired else {}) for gain in gains
    ]
    return Table("gains", "Did the method help?", _COLUMNS, rows, notes=[_NOTE])


def gain_sentence(scope: Scope, gain: Gain) -> str:
    if not gain.paired:
        return f"There is no gain to show for the method: {gain.lacking}."
    gap = gain.paired.difference
    against = f"Against the plain model: {points(gap.delta)} points, {interval('difference', gap)}, {gain.verdict}."
    against += f" {gap.warning}" if gap.warning else ""
    return f"{against} What moved: {moved}." if (moved := _moved(scope, gain)) else against


def _cells(scope: Scope, gain: Gain) -> dict[str, object]:
    build, answer = tokens_per_item(gain.entry.run) or (None, None)
    plain = tokens_per_item(gain.plain.run) if gain.plain else None
    return {
        "run": gain.entry,
        "plain": gain.paired.second if gain.paired else None,
        "score": gain.paired.first if gain.paired else gain.entry.value,
        "gain": gain.paired and gain.paired.difference,
        "verdict": gain.verdict,
        "moved": _moved(scope, gain) or ("nothing clearly" if gain.paired else None),
        **{"build_tokens": build, "answer_tokens": answer, "plain_tokens": plain and plain[1]},
    }


def _moved(scope: Scope, gain: Gain) -> str:
    return ", ".join(f"{metric.label} {points(pair.difference.delta)}" for metric, pair in what_moved(scope, gain))
