"""Turns a judge's two answers to an item into its row, with the table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eval_backend.benchmarks.reading.stored import particulars
from eval_backend.benchmarks.rpr.asking import Answer
from eval_backend.benchmarks.rpr.items import NO_KEY, OPTIONS
from eval_backend.engines.protocol import Chat, Generation
from submissions.store.tables import Item, Outcome, Panel, Row

TIE = "tie"
_OUTCOMES: dict[float, Outcome] = {1.0: "correct", 0.5: "tie", 0.0: "wrong"}
_ORDERS = (f"A is {OPTIONS[0]}, B is {OPTIONS[1]}", f"A is {OPTIONS[1]}, B is {OPTIONS[0]}")


@dataclass(frozen=True)
class Judged:
    item: Item
    context: str
    answers: tuple[Answer, Answer]  # to each response, or in pairwise mode to each order
    pairwise: bool
    sent: Chat = ()  # where the chats hold an inferred profile

    @property
    def scores(self) -> Sequence[float | None]:
        """Each response's. In pairwise mode, the number of orders that it won."""
        forward, backward = (answer.value for answer in self.answers)
        if not self.pairwise or forward is backward is None:
            return forward, backward
        return (forward == 1) + (backward == 0), (forward == 0) + (backward == 1)


def scored_row(item: Item, first: float, second: float) -> Row:
    """The higher score is the pick, and a tie earns half."""
    pick = TIE if first == second else OPTIONS[second > first]
    if item.gold == NO_KEY:
        return Row(item.id, "unscored", 0.0, 0.0, answer=pick)
    credit = 0.5 if pick == TIE else float(pick == item.gold)
    return Row(item.id, _OUTCOMES[credit], credit, 1.0, answer=pick)


def rows_of(judged: Sequence[Judged]) -> list[Row]:
    both = {entry.item.id: (entry, _row(entry)) for entry in judged}
    for entry, row in both.values():
        shown = [both[name] for name in (row.id, entry.item.data["counterpart"]) if name in both]
        row.extra["panels"] = [_panel(shown)]
    return [row for _, row in both.values()]


def _row(judged: Judged) -> Row:
    first, second = judged.scores
    failed = next((answer for answer in judged.answers if answer.value is None), None)
    row = _failed_row(judged, failed) if failed else scored_row(judged.item, first or 0.0, second or 0.0)
    titles = titles_of(judged.pairwise)
    written = [answer.written for answer in judged.answers]
    texts = [reply.text.strip() if reply else "" for reply in written]
    thoughts = [reply.thought if reply else "" for reply in written]
    if judged.pairwise:
        row.reasoning = _titled(titles, ["\n\n".join(parts).strip() for parts in zip(thoughts, texts, strict=True)])
    else:
        row.reply, row.reasoning = _titled(titles, texts), _titled(titles, thoughts)
    extra: dict[str, Any] = {
        "scores": [first, second],
        "label_mass": [answer.label_mass for answer in judged.answers if answer.label_mass is not None],
        "named_first": [answer.value for answer in judged.answers if judged.pairwise and answer.value is not None],
        "replies": [reply and _particulars(reply) for reply in written] if any(written) else None,
        "failed_as": failed.outcome if failed and row.outcome == "tie" else None,  # which another key would show
        "messages": [message._asdict() for message in judged.sent],
    }
    row.extra = {name: value for name, value in extra.items() if value}
    return row


def context_in(extra: dict[str, Any]) -> str:
    """The one that a stored row was judged under."""
    return Panel(*extra["panels"][0]).rows[1][0]


def titles_of(pairwise: bool) -> Sequence[str]:
    """What stands above each of a row's two replies."""
    return _ORDERS if pairwise else OPTIONS


def _particulars(reply: Generation) -> dict[str, Any]:
    return particulars(reply) | ({"thought_length": len(reply.thought)} if reply.thought else {})


def _failed_row(judged: Judged, failed: Answer) -> Row:
    item = judged.item
    if failed.outcome == "unscored" or item.gold == NO_KEY:
        return Row(item.id, "unscored", 0.0, 0.0, note=failed.note)
    # The two orders are averaged, and one that cannot be read is wrong.
    if judged.pairwise and judged.scores[OPTIONS.index(item.gold)]:
        return Row(item.id, "tie", 0.5, 1.0, note=f"{failed.note} The other order is right, which earns half.")
    return Row(item.id, failed.outcome, 0.0, 1.0, note=failed.note)


def _titled(titles: Sequence[str], texts: Sequence[str]) -> str | None:
    return "\n\n".join(f"{title}:\n{text}" for title, text in zip(titles, texts, strict=True) if text) or None


def _panel(shown: Sequence[tuple[Judged, Row]]) -> Panel:
    own = shown[0][0]
    lines = [
        [judged.context, *(_figure(score) for score in judged.scores), row.answer or "no answer", judged.item.gold]
        for judged, row in shown
    ]
    unit = "the number of orders that the response won" if own.pairwise else "the response's own, given alone"
    return Panel(
        "Both responses under each context",
        ("Context", *OPTIONS, "Pick", "Key"),
        [["", *own.item.data["responses"], "", ""], *lines],
        f"This item's context comes first. A score is {unit}.",
        outcomes=[None, *(row.outcome for _, row in shown)],
    )


def _figure(score: float | None) -> str:
    return "no score" if score is None else f"{score:.5g}"
