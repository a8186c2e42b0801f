"""Scores one reply, argument by argument, by our reading and by the publisher's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from eval_backend.benchmarks.mpt.calls import Call, answering_call, write_call
from eval_backend.benchmarks.mpt.dates import comparable
from eval_backend.benchmarks.mpt.items import GUIDED, preference_slots
from eval_backend.benchmarks.mpt.publisher import Values, all_values
from eval_backend.benchmarks.mpt.questions import question_of
from eval_backend.benchmarks.reading.stored import particulars
from eval_backend.engines.protocol import Failure, Generation
from eval_backend.engines.text import read_reply
from eval_backend.engines.text.messages import TOOL_CALLS
from submissions.store.tables import Item, Outcome, Panel, Row

# Raise this with any change to how a reply is read or scored.
EDITION = 3
OURS, PUBLISHERS = "counts", "publisher_counts"
PREFERENCE, OTHER = "preference", "other"
MISSING, WRONG_VALUE, EXTRA = "missing", "wrong value", "extra"
LONGEST_ANSWER = 300


class Counts(NamedTuple):
    tp: int
    fp: int
    fn: int


class _Argument(NamedTuple):
    function: str
    slot: str
    kind: str
    given: set[str]
    accepted: set[str]
    hit: bool


def score_reply(item: Item, result: Generation | Failure, theirs: Values | None = None) -> Row:
    """A reply with no call, and a failure, predict nothing: every gold argument is missed."""
    if isinstance(result, Failure):
        return _row(item, {}, {}, result.kind, note=result.reason)
    # A call's place is counted from the start of the text.
    reply = result.text.rstrip()
    lead = len(reply) - len(reply.lstrip())
    found = answering_call(result, function_names(item))
    if theirs is None:
        # The publisher's runner spells out the calls that a server sends in a field of their own.
        native = [write_call(call.name, call.arguments) for call in result.calls if result.read_from == TOOL_CALLS]
        theirs = all_values("\n".join(native) or reply)
    texts = {"reply": reply[lead:], "reasoning": result.thought or None}
    if found is None:
        cut_off = f"The reply had no whole call when it was cut off, after {result.n_tokens:,} tokens."
        note = cut_off if result.cut_off else "The reply holds no call."
        row = _row(item, {}, theirs, "cut_off" if result.cut_off else "unparsed", note=note, **texts)
    else:
        name, values = found.name, Call(found.name, found.arguments).first_values()
        # In one order, so that two runs agree where they make the same call.
        answer = write_call(name, sorted(values.items()))[:LONGEST_ANSWER]
        ours = {(name, slot): {value} for slot, value in values.items()}
        row = _row(item, ours, theirs, None, answer=answer, parse_method=found.spelling, **texts)
        row.extra["answer_span"] = ["reply", found.start - lead, found.end - lead]
    row.extra |= particulars(result)
    return row


def score_imported(item: Item, reply: str | Failure, thought: str) -> Row:
    """The publisher's reading is of the reply as their file has it."""
    if isinstance(reply, Failure):
        return score_reply(item, reply)
    split = read_reply(reply)
    return score_reply(item, replace(split, thought=thought.strip() or split.thought), all_values(reply))


def function_names(item: Item) -> tuple[str, ...]:
    return tuple(tool["function"]["name"] for tool in question_of(item).tools)


def gold_values(item: Item, part: str = "gold") -> Values:
    return {(item.data["domain"], slot): set(values) for slot, values in item.data[part].items()}


def _row(item: Item, ours: Values, theirs: Values, unanswered: Outcome | None, **details: Any) -> Row:
    arguments = _compare(item, ours)
    counts = _count(arguments)
    their_counts = counts if theirs == ours else _count(_compare(item, theirs))
    tp, fp, fn = total = _total(counts)
    note = f"{_in_words(total)}."
    if _total(their_counts) != total:
        note += f" By the publisher's reading of this reply: {_in_words(_total(their_counts))}."
    extra = {OURS: counts, PUBLISHERS: their_counts, "panels": [_panel(arguments, note)]}
    outcome = unanswered or ("wrong" if fp or fn else "correct")
    return Row(item.id, outcome, 2.0 * tp, 2.0 * tp + fp + fn, extra=extra, **details)


def _compare(item: Item, predicted: Values) -> list[_Argument]:
    gold, preferences = gold_values(item), preference_slots(item)
    arguments = []
    for key in gold | predicted:
        function, slot = key
        given, accepted = predicted.get(key, set()), gold.get(key, set())
        hit = bool(given & accepted)
        if given and accepted and not hit and item.facets["setting"] == GUIDED:
            hit = bool({comparable(slot, value) for value in given} & {comparable(slot, value) for value in accepted})
        kind = PREFERENCE if slot in preferences.get(function, ()) else OTHER
        arguments.append(_Argument(function, slot, kind, given, accepted, hit))
    return arguments


def _count(arguments: list[_Argument]) -> dict[str, Counts]:
    """A wrong value is both a false positive and a false negative."""

    def of(kind: str) -> Counts:
        misses = [a for a in arguments if a.kind == kind and not a.hit]
        hits = sum(a.hit for a in arguments if a.kind == kind)
        return Counts(hits, sum(bool(a.given) for a in misses), sum(bool(a.accepted) for a in misses))

    return {kind: of(kind) for kind in (PREFERENCE, OTHER)}


def _total(counts: Mapping[str, Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts.values(), strict=True)))


def _in_words(counts: Counts) -> str:
    return f"TP {counts.tp}, FP {counts.fp}, FN {counts.fn}"


def _panel(arguments: list[_Argument], note: str) -> Panel:
    def verdict(a: _Argument) -> str:
        return "match" if a.hit else MISSING if not a.given else WRONG_VALUE if a.accepted else EXTRA

    return Panel(
        "Predicted and gold call",
        ("Function", "Argument", "Kind", "Predicted", "Gold", "Result"),
        [
            (a.function, a.slot, a.kind, "".join(a.given), " or ".join(sorted(a.accepted)), verdict(a))
            for a in arguments
        ],
        note,
        outcomes=["correct" if a.hit else "wrong" for a in arguments],
    )
