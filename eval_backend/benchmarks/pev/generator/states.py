"""Puts a state's cases into words, and collects the anchors of each."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator.cases import Case, Line, clock
from eval_backend.benchmarks.pev.generator.families import TOKEN_BUDGET, size
from eval_backend.benchmarks.pev.generator.knowledge import User
from eval_backend.benchmarks.pev.generator.material import fill, read
from eval_backend.benchmarks.pev.generator.styles import Entry, Page, Style

FIRST_DAY = date(2024, 1, 1)
LAST_MINUTE = 24 * 60 - 1
ITEM_NOUNS = {"request": "Request", "action": "Proposed action", "event": "Incoming event"}
TOKENS_PER_TRIVIUM = 30
# Chinese phrasings leave room for a Latin name; the space goes where none arrives.
_SPARE_SPACE = re.compile(r"(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])|(?<=[，。：；、（“]) | (?=[，。：；、）”])")


class State(NamedTuple):
    paragraphs: list[str]
    # By family: the name of its pending item, and its anchors.
    items: dict[str, str]
    anchors: dict[str, dict[str, list[str]]]


def write_state(draws: Draws, user: User, cases: list[Case], style: Style) -> State:
    today = FIRST_DAY + timedelta(days=draws.between(0, 730))
    lines = _statements(draws, user, cases)
    texts = [_phrase(draws.pick(_phrasings(line, style)), line, user, style) for line in lines]
    entries = [
        Entry(text, read("phrases")[line.kind]["section"], None if line.age is None else today - timedelta(line.age))
        for line, text in zip(lines, texts, strict=True)
    ]
    items, anchors, pending = {}, {}, []
    for letter, case in zip("ABC", cases, strict=False):
        items[case.family] = f"{ITEM_NOUNS[case.pending[0].kind]} {letter}"
        parts = [_phrase(draws.pick(_phrasings(line, style)), line, user, style) for line in case.pending]
        colon, space = (": ", " ") if style.language == "en" else ("：", "")
        pending.append(items[case.family] + colon + ("; " if style.voice == "fields" else space).join(parts))
        anchors[case.family] = {
            "required": [pending[-1], *(texts[lines.index(line)] for line in case.evidence)],
            "forbidden": [_phrase(each, line, user, style) for line in case.hidden for each in _phrasings(line, style)],
        }
    page = Page(user.name, today, clock(_now(draws, cases)), draws.shuffled(entries), pending)
    return State([paragraph for paragraph in style.lay_out(page) if paragraph], items, anchors)


def _statements(draws: Draws, user: User, cases: list[Case]) -> list[Line]:
    lines: list[Line] = []
    for case in cases:
        for line in case.evidence + case.distractors:
            if line not in lines:
                lines.append(line)
    count = 1 + (TOKEN_BUDGET - size([case.family for case in cases])) // TOKENS_PER_TRIVIUM
    return lines + [
        Line("trivia", {"topic": topic, "value": value}) for topic, value in draws.sample(user.trivia, count)
    ]


def _now(draws: Draws, cases: list[Case]) -> int:
    """Late enough after an event that judging it by the clock can go wrong."""
    arrivals = [case.arrival for case in cases if case.arrival is not None]
    return min(LAST_MINUTE, arrivals[0] + draws.between(1, 75)) if arrivals else draws.between(7 * 60, 23 * 60)


def _phrasings(line: Line, style: Style) -> list[str]:
    phrasings: list[str] = read("phrases")[line.kind][style.voice]
    return phrasings


def _phrase(phrasing: str, line: Line, user: User, style: Style) -> str:
    text = fill(phrasing, {"user": user.name, **line.slots}, style.language)
    if style.language == "zh":
        return _SPARE_SPACE.sub("", text)
    return text[0].upper() + text[1:] if style.voice in ("first", "third") else text
