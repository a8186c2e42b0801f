"""The ways a state is laid out. Each has a voice, which selects the phrasings, and its own dates and order."""

from collections.abc import Callable
from datetime import date
from itertools import groupby
from typing import NamedTuple

from eval_backend.benchmarks.pev.generator.material import Language

# Spelt out because `strftime` follows the locale.
MONTHS = "January February March April May June July August September October November December"
HEADINGS = {"profile": "Profile", "memory": "Remembered", "rules": "Rules", "settings": "Settings"}
ZH_HEADINGS = {"rules": "规则", "settings": "设置记录", "profile": "个人资料", "memory": "记忆"}


class Entry(NamedTuple):
    text: str
    section: str
    day: date | None


class Page(NamedTuple):
    """A state's sentences, with the entries in random order."""

    user: str
    today: date
    time: str
    entries: list[Entry]
    pending: list[str]

    def standing(self, *sections: str) -> list[str]:
        return [e.text for e in self.entries if e.day is None and (not sections or e.section in sections)]

    def days(self, newest_first: bool = False) -> list[tuple[date, list[str]]]:
        dated = sorted(((e.day, e.text) for e in self.entries if e.day), key=lambda pair: pair[0], reverse=newest_first)
        return [(day, [text for _, text in pairs]) for day, pairs in groupby(dated, key=lambda pair: pair[0])]

    def sections(self, headings: dict[str, str]) -> list[tuple[str, list[Entry]]]:
        grouped = [(heading, [e for e in self.entries if e.section == key]) for key, heading in headings.items()]
        return [(heading, entries) for heading, entries in grouped if entries]


class Style(NamedTuple):
    voice: str
    language: Language
    lay_out: Callable[[Page], list[str]]


def _month(day: date) -> str:
    return MONTHS.split()[day.month - 1]


def _briefing(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{_month(day)} {day.day}, {day.year}"

    paragraphs = [f"# Briefing on {page.user}\nAs of {written(page.today)}, {page.time}"]
    for heading, entries in page.sections(HEADINGS):
        bullets = [f"- {written(e.day)}: {e.text}" if e.day else f"- {e.text}" for e in entries]
        paragraphs.append("\n".join([f"## {heading}", *bullets]))
    return [*paragraphs, "\n".join(["## Pending", *(f"- {item}" for item in page.pending)])]


def _chat(page: Page) -> list[str]:
    pinned = "\n".join([f"Pinned by {page.user} (the user):", *page.standing()])
    turns = [f"[{day}] user: {' '.join(texts)}" for day, texts in page.days()]
    speakers = {"Request": "user", "Proposed": "assistant", "Incoming": "system"}
    now = [f"{speakers[item.split()[0]]}: {item}" for item in page.pending]
    return [pinned, *turns, "\n".join([f"[{page.today} {page.time}, now]", *now])]


def _email_thread(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{day.day} {_month(day)[:3]} {day.year}"

    header = f"From: {page.user}\nTo: Assistant\nDate: {written(page.today)} {page.time}\nSubject: Re: open items"
    body = "\n".join(["Still open:", *page.pending])
    quoted = [f"On {written(day)} I wrote:\n> {' '.join(texts)}" for day, texts in page.days(newest_first=True)]
    return [header, body, "As a reminder: " + " ".join(page.standing()), *quoted]


def _kv_log(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{day.day:02d}/{day.month:02d}/{day.year}"

    rows = [f"{written(e.day)} {e.text}" if e.day else e.text for e in page.entries]
    blocks = ["\n".join(rows[start : start + 4]) for start in range(0, len(rows), 4)]
    header = f"user={page.user} now={written(page.today)} {page.time} dates=day-first"
    return [header, *blocks, "\n".join(f"pending={item}" for item in page.pending)]


def _diary(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{day.day} {_month(day)} {day.year}"

    cover = f"{page.user}'s diary, kept for my assistant. Inside the cover: " + " ".join(page.standing())
    days = [f"{written(day)}. {' '.join(texts)}" for day, texts in page.days()]
    return [cover, *days, f"Today, {written(page.today)}, {page.time}. Not settled yet. " + " ".join(page.pending)]


def _memory_notes(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{day.year}.{day.month:02d}.{day.day:02d}"

    dated = [f"{text} ({written(day)})" for day, texts in page.days(newest_first=True) for text in texts]
    notes = [f"{number}) {note}" for number, note in enumerate([*dated, *page.standing()], 1)]
    blocks = ["\n".join(notes[start : start + 5]) for start in range(0, len(notes), 5)]
    return ["\n".join([f"TODO for {page.user}, now {written(page.today)} {page.time}", *page.pending]), *blocks]


def _handover(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{_month(day)[:3]} {day.day}, {day.year}"

    opening = f"I am handing {page.user} over to you at {page.time} on {written(page.today)}."
    record = [f"Noted on {written(e.day)}: {e.text}" for e in page.entries if e.day]
    return [
        " ".join([opening, *page.standing("profile", "memory")]),
        " ".join(["Here is what I have not finished.", *page.pending]),
        " ".join(record),
        " ".join(page.standing("rules", "settings")),
    ]


def _zh_notes(page: Page) -> list[str]:
    def written(day: date) -> str:
        return f"{day.year}年{day.month}月{day.day}日"

    paragraphs = [f"用户：{page.user}\n当前时间：{written(page.today)} {page.time}"]
    for heading, entries in page.sections(ZH_HEADINGS):
        notes = [f"{written(e.day)}：{e.text}" if e.day else e.text for e in entries]
        paragraphs.append("\n".join([f"【{heading}】", *(f"{n}. {note}" for n, note in enumerate(notes, 1))]))
    return [*paragraphs, "\n".join(["【待处理】", *page.pending])]


STYLES = {
    "open-briefing": Style("third", "en", _briefing),
    "open-chat": Style("first", "en", _chat),
    "open-email-thread": Style("first", "en", _email_thread),
    "open-kv-log": Style("fields", "en", _kv_log),
    "open-diary": Style("first", "en", _diary),
    "open-memory-notes": Style("terse", "en", _memory_notes),
    "open-handover": Style("third", "en", _handover),
    "open-zh-notes": Style("zh", "zh", _zh_notes),
}
