"""Takes a stored row apart into the judge's two answers, to read and score them again."""

from collections.abc import Sequence
from dataclasses import replace

from eval_backend.benchmarks.reading.stored import reread
from eval_backend.benchmarks.rpr.asking import Answer, rating_in, verdict_in
from eval_backend.benchmarks.rpr.rows import Judged, context_in, titles_of
from eval_backend.engines.protocol import Generation, Message
from submissions.store.tables import ANSWERED, Item, Outcome, Row


def judged_again(item: Item, row: Row, pairwise: bool, written: bool) -> Judged:
    # In the first release, an order that failed beside one that was right left only its note.
    outcome: Outcome = row.extra.get("failed_as", "error") if row.outcome in ANSWERED else row.outcome
    failed = Answer(None, outcome, (row.note or "").partition(" The other order")[0] or None)
    if written:
        replies = _replies(row, pairwise) if "replies" in row.extra else _older_replies(row, pairwise)
        first, second = ((verdict_in if pairwise else rating_in)(reply) if reply else failed for reply in replies)
    else:
        masses = iter(row.extra.get("label_mass", ()))
        scores = row.extra["scores"]
        first, second = (failed if score is None else Answer(score, label_mass=next(masses, None)) for score in scores)
    sent = tuple(Message(**message) for message in row.extra.get("messages", ()))
    return Judged(item, context_in(row.extra), (first, second), pairwise, sent)


def _replies(row: Row, pairwise: bool) -> list[Generation | None]:
    texts, thoughts = _untitled(row.reply, pairwise), _untitled(row.reasoning, pairwise)
    replies: list[Generation | None] = []
    for known, text, thought in zip(row.extra["replies"], texts, thoughts, strict=True):
        if known is None:
            replies.append(None)
            continue
        if pairwise:
            end = known.get("thought_length", 0)
            thought, text = thought[:end], thought[end:]
        reply = reread(text, thought, known.get("n_tokens", 0), known.get("cut_off", False))
        replies.append(replace(reply, read_from=known.get("read_from", "")))
    return replies


def _older_replies(row: Row, pairwise: bool) -> list[Generation | None]:
    """Such a row tells only why its first unread reply was not read. In pairwise mode it runs thought into text."""
    texts, thoughts = _untitled(row.reply, pairwise), _untitled(row.reasoning, pairwise)
    cut_off = "cut off" in (row.note or "")
    replies: list[Generation | None] = []
    for text, thought, was_read in zip(texts, thoughts, _were_read(row, pairwise), strict=True):
        if pairwise and not was_read:
            # Only the last paragraph of a finished reply is sure to be no thought.
            thought, _, text = (thought, "", "") if cut_off else thought.rpartition("\n\n")
        elif pairwise:
            thought, text = "", thought
        replies.append(reread(text, thought, 0, cut_off and not was_read) if text or thought else None)
    return replies


def _were_read(row: Row, pairwise: bool) -> Sequence[bool]:
    first, second = row.extra["scores"]
    named = row.extra.get("named_first", [])
    if not pairwise or len(named) != 1:
        return first is not None, second is not None
    forward = bool(first) == bool(named[0])
    return forward, not forward


def _untitled(both: str | None, pairwise: bool) -> Sequence[str]:
    one, other = titles_of(pairwise)
    first, _, second = f"\n\n{both or ''}".partition(f"\n\n{other}:\n")
    return first.removeprefix(f"\n\n{one}:\n").strip(), second
