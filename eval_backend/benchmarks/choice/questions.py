"""Reads a user's table of questions. A row that could mean two things is refused."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase

from eval_backend.engines.protocol import Chat
from eval_backend.files.tables import TableRow, read_tables, tables_at
from eval_backend.methods.question import as_chat
from submissions.errors import InputError, quoted
from submissions.settings import Settings

LISTS = ("options", "choices")
COLUMNS = ("question", "answer", *LISTS, *ascii_lowercase, "context", "messages", "family", "cluster", "id")
KEY_POSITION, N_OPTIONS = "key_position", "n_options"
ONE_FAMILY, NOT_GIVEN = "all", "not given"
MOST_FAMILIES, MOST_FACETS, MOST_VALUES, LONGEST_NAME = 100, 10, 20, 100
MOST_ITEMS = 1_000_000
_LETTER = re.compile(r"[(\[]?([a-z])[)\].:]?", re.IGNORECASE)


@dataclass(slots=True)
class Question:
    id: str
    family: str
    cluster: str
    text: str
    options: tuple[str, ...]
    key: int
    context: str
    messages: Chat
    facets: dict[str, str]


def read_questions(path: Path, settings: Settings) -> list[Question]:
    rows = read_tables(tables_at(path), settings, COLUMNS)
    columns = {name for row in rows for name in row.fields}
    # A column such as `n` or `x` is no option unless the letters lead up to it.
    letters = ascii_lowercase[: next((at for at, letter in enumerate(ascii_lowercase) if letter not in columns), 26)]
    if (after := ascii_lowercase[len(letters) + 1 :][:1]) in columns and not columns & set(LISTS):
        raise InputError(f"{path} has a column {after.upper()}, but none {ascii_lowercase[len(letters)].upper()}.")
    ids, families = _column(rows, "id"), _column(rows, "family")
    families = _spelled_alike(families or [ONE_FAMILY] * len(rows))
    if len(set(families)) > MOST_FAMILIES:
        raise InputError(f"{path} has more than the limit of {MOST_FAMILIES} families. Call that column cluster.")
    facets = _facets(rows, sorted(columns - {*COLUMNS} | (columns & set(ascii_lowercase)) - set(letters)))
    questions, places, n_items = [], dict[str, str](), 0
    for at, row in enumerate(rows):
        name, options = ids[at] if ids else str(at + 1), _options(row, letters)
        if places.setdefault(name, row.place) != row.place:
            raise row.error("id", f"{quoted(name)} is also the ID of {places[name].rpartition(', ')[2]}")
        if (n_items := n_items + len(options)) > MOST_ITEMS:
            raise InputError(f"{path} has more than the limit of {MOST_ITEMS:,} options in all. Add a sample.")
        own = {facet: values[at] for facet, values in facets.items()}
        asked = row.needed("question"), options, _key(row, options), row.text("context"), _messages(row)
        questions.append(Question(name, families[at], row.text("cluster") or name, *asked, own))
    return questions


def _column(rows: Sequence[TableRow], name: str) -> list[str]:
    """Of a column that every row must fill, or none."""
    values = [row.needed(name) for row in rows] if any(row.text(name) for row in rows) else []
    for row, value in zip(rows, values, strict=False):
        if len(value) > LONGEST_NAME or not value.isprintable():
            raise row.error(name, f"expected one line of at most {LONGEST_NAME} characters")
    return values


def _spelled_alike(values: Sequence[str]) -> list[str]:
    """Values that differ only in letter case get their commonest spelling."""
    usual = {value.casefold(): value for value, _ in reversed(Counter(values).most_common())}
    usual |= {"true": "true", "false": "false"}
    return [usual[value.casefold()] for value in values]


def _facets(rows: Sequence[TableRow], columns: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for column in columns:
        name = re.sub(r"\W+", "_", column).strip("_")[:40]
        # pandas writes its index as a column with no name, and reads that back as Unnamed.
        taken = (
            not name or name.startswith("unnamed_") or name in (*found, *COLUMNS[:2], "family", KEY_POSITION, N_OPTIONS)
        )
        if taken or any(isinstance(row.fields.get(column), list | dict | bytes) for row in rows):
            continue
        values = _spelled_alike([" ".join(row.text(column).split()) or NOT_GIVEN for row in rows])
        distinct = set(values)
        if 2 <= len(distinct) <= min(MOST_VALUES, len(rows) / 2) and max(map(len, distinct)) <= LONGEST_NAME:
            found[name] = values
    return dict(list(found.items())[:MOST_FACETS])


def _options(row: TableRow, letters: str) -> tuple[str, ...]:
    texts = [row.text(letter) for letter in letters]
    while texts and not texts[-1]:
        texts.pop()
    column = next((name for name in LISTS if row.nested(name) is not None), None)
    if column:
        if not isinstance(given := row.nested(column), list | tuple):
            raise row.error(column, 'expected a list, such as ["tea", "coffee"]')
        listed = [row.as_text(column, option).strip() for option in given]
        if texts and texts != listed:
            raise row.error(column, "the columns A, B and so on give other options. Keep one of the two")
        texts = listed
    if len(texts) > len(ascii_lowercase):
        raise row.error(column or "A", f"it has {len(texts)} options, and the limit is {len(ascii_lowercase)}")
    for at, text in enumerate([*texts, "", ""][: max(2, len(texts))]):
        letter = ascii_lowercase[at].upper()
        if not text:
            raise row.error(column or letter, f"option {letter} is missing")
        if (first := texts.index(text)) < at:
            raise row.error(column or letter, f"options {ascii_lowercase[first].upper()} and {letter} are the same")
    return tuple(texts)


def _key(row: TableRow, options: Sequence[str]) -> int:
    answer = row.needed("answer")
    meant = {at for at, option in enumerate(options) if option == answer}
    meant = meant or {at for at, option in enumerate(options) if option.casefold() == answer.casefold()}
    letter = _LETTER.fullmatch(answer)
    if letter and (at := ascii_lowercase.find(letter[1].lower())) in range(len(options)):
        meant.add(at)
    if len(meant) > 1:
        either = " or ".join(ascii_lowercase[at].upper() for at in sorted(meant))
        raise row.error("answer", f"{quoted(answer)} is ambiguous, since it could mean option {either}")
    if not meant:
        why = "A number could count from 0 or from 1. " if answer.isdecimal() else ""
        problem = f"option {letter[1].upper()} is missing" if letter else f"{quoted(answer)} is none of the options"
        raise row.error(
            "answer",
            f"{problem}. {why}Give a letter up to {ascii_lowercase[len(options) - 1].upper()}, or the option's text",
        )
    return meant.pop()


def _messages(row: TableRow) -> Chat:
    if not (given := row.nested("messages")):
        return ()
    try:
        return as_chat(given)
    except ValueError as error:
        raise row.error("messages", str(error)) from None
