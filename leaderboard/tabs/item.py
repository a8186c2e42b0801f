"""One item, opened: its chat, each run's answer and trace, and its twins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from leaderboard.passages import Piece, Span, cut, differing_lines, spans_of
from leaderboard.queries.calibration import stage_of
from leaderboard.queries.failures import failures_of
from leaderboard.queries.item_reading import Messages, listing_of, read_chats, read_items
from leaderboard.queries.options import spelled
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry
from leaderboard.queries.text_search import pattern_for
from leaderboard.queries.traces import traces_of
from leaderboard.tabs.page import Page
from submissions.records.judgement import Judgement
from submissions.records.run import Run
from submissions.records.suite import FailureKind
from submissions.store.judgements import Verdict
from submissions.store.tables import Item, Outcome, Panel, Row

MAX_MATCHES = 50
ShownChat = list[tuple[str, list[Piece]]]


@dataclass(frozen=True)
class Answer:
    entry: Entry
    row: Row | None
    texts: dict[str, list[Piece]]  # the trace and the reply, where there is one
    verdicts: list[tuple[Judgement, Verdict]]
    chat: ShownChat | None  # only where it differs from the first run's
    failure: FailureKind | None = None

    @property
    def probabilities(self) -> dict[str, Sequence[float]]:
        """Of the item's options, by stage: before the run's temperature and after it, where it has one."""
        run, row = self.entry.run, self.row
        if not (row and row.probs):
            return {}
        stages = {stage_of(run, scaled=False): row.probs}
        if run.calibration and row.logprobs:
            weights = np.exp((np.array(row.logprobs) - max(row.logprobs)) / run.calibration.temperature)
            stages[stage_of(run, scaled=True)] = (weights / weights.sum()).tolist()
        return stages

    @property
    def panels(self) -> list[Panel]:
        return self.row.panels if self.row else []


@dataclass(frozen=True)
class Twin:
    id: str
    value: str  # of the card's twin facet
    text: str
    gold: str
    results: list[tuple[str, Outcome | None]]  # each run's pick and outcome


@dataclass(frozen=True)
class OpenItem:
    item: Item
    chat: ShownChat
    answers: list[Answer]
    twins: list[Twin]
    beside: list[tuple[Twin, ShownChat]]  # this item and a twin, with what differs marked


def open_item(page: Page, position: int, entries: Sequence[Entry], search: str | None) -> OpenItem:
    scope, listing = page.scope, listing_of(page.scope)
    (item,) = read_items(scope, [position])
    chats = [messages_for(scope, entry.run, position, item) for entry in entries]
    answers = [
        _answer(scope, entry, position, search, None if chat == chats[0] else marked_chat(chat, item, search))
        for entry, chat in zip(entries, chats, strict=True)
    ]
    twins = {at: _twin(scope, at, entries) for at in listing.twins_of(position)} if scope.card.twin_facet else {}
    beside = []
    for at, twin in twins.items():
        if twin.id == page.address.text("twin") and at != position:
            other = messages_for(scope, entries[0].run, at, next(read_items(scope, [at])))
            beside = [(twins[position], _differences(chats[0], other)), (twin, _differences(other, chats[0]))]
    shown = marked_chat(chats[0], item, search)
    return OpenItem(item, shown, answers, list(twins.values()) if len(twins) > 1 else [], beside)


def messages_for(scope: Scope, run: Run | None, position: int, item: Item) -> Messages:
    """Where the prompt is not known, the item's own text stands in, and is labelled so."""
    sent = next(read_chats(scope, run, [position])) if run else []
    return sent or [{"role": "item (the prompt as sent is not known)", "content": item.text}]


def marked_chat(messages: Messages, item: Item, search: str | None = None) -> ShownChat:
    """Marks with the same label as the item's last are its evidence. Any others are context."""
    evidence = [mark for mark in item.marks if mark.label == item.marks[-1].label]
    context = [mark for mark in item.marks if mark not in evidence]
    shown = []
    for message in messages:
        text = message["content"]
        marks = [*spans_of(text, context, "context"), *spans_of(text, evidence, "evidence")]
        shown.append((message["role"], cut(text, [*marks, *_matches(text, search)])))
    return shown


def _answer(scope: Scope, entry: Entry, position: int, search: str | None, chat: ShownChat | None) -> Answer:
    results = scope.results(entry.run)
    if not results.present[position]:
        return Answer(entry, None, {}, [], None)
    (row,) = results.rows([position])
    verdicts = traces_of(scope, entry.run).verdicts.get(position, [])
    quoted = [span for judgement, verdict in verdicts if judgement.passed for span in verdict.spans]
    field, start, end = row.extra.get("answer_span") or (None, 0, 0)
    texts = {}
    for name, title, text in (("reasoning", "Trace", row.reasoning), ("reply", "Reply", row.reply)):
        # A chain of thought with no think tags is the beginning of the reply, and is shown once.
        if text and not (name == "reasoning" and field != name and text in (row.reply or "")):
            parsed = [Span(start, end, "answer", "Parsed answer")] if field == name else []
            texts[title] = cut(text, [*spans_of(text, quoted, "judge"), *parsed, *_matches(text, search)])
    return Answer(entry, row, texts, verdicts, chat, failures_of(scope, entry.run).at(position))


def _twin(scope: Scope, position: int, entries: Sequence[Entry]) -> Twin:
    facet, listed = str(scope.card.twin_facet), listing_of(scope).at(position)
    results = [scope.results(entry.run) for entry in entries]
    value = scope.index.values[facet][scope.index.codes[facet][position]]
    picks = [(spelled(side.answer_at(position) or "", listed.options), side.outcome_at(position)) for side in results]
    return Twin(listed.id, value, listed.text, spelled(listed.gold, listed.options), picks)


def _differences(messages: Messages, other: Messages) -> ShownChat:
    pairs = zip_longest(messages, other[: len(messages)], fillvalue={"content": ""})
    return [(m["role"], cut(m["content"], differing_lines(m["content"], theirs["content"]))) for m, theirs in pairs]


def _matches(text: str, search: str | None) -> Iterator[Span]:
    found = pattern_for(search).finditer(text) if search else []
    return (Span(*match.span(), "match", "") for match in islice(found, MAX_MATCHES))
