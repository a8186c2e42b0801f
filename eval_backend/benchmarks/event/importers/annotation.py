"""Reads a completed annotation form with its key, and scores it as the publisher does."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from eval_backend.benchmarks.event.importers.item_ids import EXAMPLE_ID, read_id
from eval_backend.benchmarks.event.importers.output_files import REPEATED, item_id_in
from eval_backend.benchmarks.event.importers.sources import HUMAN, Answer, Facts, Source
from eval_backend.benchmarks.event.records import CONDITIONS, T2
from eval_backend.files.data_files import read_json_values, tidy_fields
from eval_backend.files.import_report import Figure
from eval_backend.files.sheets import Cells, open_sheet
from submissions.errors import InputError, PrefboardError, quoted
from submissions.settings import Settings
from submissions.store.tables import Item

PUBLISHERS_ANNOTATOR = "annotator A"
SUBSETS = (
    "The gated figures are subsets of T2, picked by the annotator's own answers to follow-up questions. "
    "They are not the human score."
)
_COLUMNS = ("item_id", "option_1", "option_2", "answer", "question", "confidence", "old_ok", "best_pick", "notes")


def read_annotation(path: Path, key_path: Path, settings: Settings, annotator: str) -> Source:
    key = _read_key(key_path, settings)
    answers: dict[str, tuple[int, Answer]] = {}
    unused: Counter[str] = Counter()
    with open_sheet(path, settings, _COLUMNS) as sheet:
        sheet.require("item_id", "option_1", "option_2", "answer")
        for row in sheet:
            item = key.get(item_id_in(row, "item_id").id)
            if item is None:
                raise row.error("item_id", f"{key_path.name} has no such item. Give the key that goes with this form")
            answer = _answer(row, item, annotator)
            number, first = answers.setdefault(item.id, (row.number, answer))
            if first != answer:
                raise row.error("item_id", f"row {number} answers the same item differently. Keep one")
            unused.update([REPEATED] * (number != row.number))
    given = [answer for _, answer in answers.values()]
    if not any(answer.picked for answer in given):
        raise InputError(f"{path}, column 'answer': no row has one. Give the completed form, not the blank one.")
    source = Source.of(path.name, "annotation", [key[item_id] for item_id in answers], given, unused=unused)
    if names_no_option(source):
        number, answer = next(entry for entry in answers.values() if entry[1].picked)
        raise InputError(
            f"{path}, column 'answer': none names one of its row's options. Row {number}, for one, has "
            f"{quoted(str(answer.picked), 40)}. Write each answer as option_1 or option_2 spells it."
        )
    return source


def names_no_option(source: Source) -> bool:
    """Such a form was filled in some other way, as with numbers or letters, and measures nobody."""
    options = {item.id: (item.correct, item.distractor) for item in source.facts}
    return not any(answer.picked and answer.picked in options[answer.id] for answer in source.answers)


def figures_of(answers: Sequence[Answer], items: Mapping[str, Item]) -> list[Figure]:
    """Plain shares of all items, T4's push events included, so they match the publisher's and not the headline."""

    def figure(name: str, label: str, counts: Callable[[str, dict[str, str]], bool], subset: bool) -> Figure | None:
        marks = [
            answer.picked == item.gold
            for answer in answers
            if counts((item := items[answer.item_id]).facets["condition"], json.loads(answer.extra or "{}"))
        ]
        if not marks:
            return None
        correct, n = sum(marks), len(marks)
        return Figure(name=name, label=label, correct=correct, n=n, value=correct / n, subset=subset)

    def on(wanted: str, **gates: str) -> Callable[[str, dict[str, str]], bool]:
        return lambda condition, checks: condition == wanted and gates.items() <= checks.items()

    first_gate = "T2 subset where the annotator found the original choice no longer appropriate"
    found = [
        figure("overall", "Overall", lambda *_: True, False),
        *(figure(condition[:2], condition[:2], on(condition), False) for condition in CONDITIONS),
        figure("T2_old_ok_no", first_gate, on(T2, old_ok="no"), True),
        figure(
            "T2_both_gates",
            "T2 subset where they also found their answer clearly the better one",
            on(T2, old_ok="no", best_pick="yes"),
            True,
        ),
    ]
    return [entry for entry in found if entry]


def describe_annotator(name: str, figures: Sequence[Figure]) -> str:
    who = "The publisher's human annotator (Zarreen Reza, 2026)" if name == PUBLISHERS_ANNOTATOR else "A person"
    return " ".join(
        [
            f"{who}, on a sample of items in one option order each.",
            "These plain shares include T4's push events, which the board leaves unscored.",
            *(f"{figure}." for figure in figures),
            *([SUBSETS] if any(figure.subset for figure in figures) else []),
        ]
    )


def _answer(row: Cells, item: Facts, annotator: str) -> Answer:
    options = [row.needed("option_1").lower(), row.needed("option_2").lower()]
    if set(options) != {item.correct, item.distractor}:
        column = "option_2" if options[0] in (item.correct, item.distractor) else "option_1"
        raise row.unexpected(column, f"the key's two options, '{item.correct}' and '{item.distractor}'")
    checks = {
        "confidence": row.whole("confidence", 1, 5),
        "old_ok": _yes_or_no(row, "old_ok"),
        "best_pick": _yes_or_no(row, "best_pick"),
    }
    extra = json.dumps({name: str(value) for name, value in checks.items() if value is not None})
    order = options.index(item.correct)
    return Answer(annotator, HUMAN, item.id, order, row.word("answer"), reasoning=row.text("notes"), extra=extra)


def _yes_or_no(row: Cells, column: str) -> str | None:
    if row.word(column) in (None, "unclear"):
        return row.word(column)
    try:
        return "yes" if row.truth(column) else "no"
    except PrefboardError:
        raise row.unexpected(column, "yes, no or unclear") from None


def _read_key(path: Path, settings: Settings) -> dict[str, Facts]:
    values = read_json_values(path, settings)
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{path} is not an answer key: expected one JSON object with an entry for each item ID.")
    key: dict[str, Facts] = {}
    repeated = list(getattr(values[0], "conflicts", []))
    for item_id, entry in values[0].items():
        item = _key_entry(f"{path}, entry '{item_id[:80]}'", item_id, entry)
        repeated += [item_id] if key.setdefault(item.id, item) != item else []
    if repeated:
        raise InputError(f"{path}, entry '{repeated[0][:80]}': it is given twice, with different values.")
    return key


def _key_entry(place: str, item_id: str, entry: Any) -> Facts:
    item = read_id(item_id)
    if item is None:
        raise InputError(f"{place}: expected an item ID like {EXAMPLE_ID}.")
    fields = tidy_fields(entry, place)

    def text(name: str) -> str | None:
        value = fields.get(name)
        if value is not None and not isinstance(value, str):
            raise InputError(f"{place}, field '{name}': expected text.")
        return None if value == "NA" else (value or "").strip() or None  # as R writes a missing value

    def word(name: str) -> str | None:
        return (text(name) or "").lower() or None

    correct, other, force = word("expected"), word("other"), word("event_force")
    if correct is None or other in (None, correct):
        raise InputError(f"{place}, fields 'expected' and 'other': they must name two different options.")
    if force not in (None, "push", "pull"):
        raise InputError(f"{place}, field 'event_force': expected push or pull.")
    if word("condition") not in (None, item.condition.lower(), item.condition[:2].lower()):
        raise InputError(f"{place}, field 'condition': expected {item.condition}, as in the ID.")
    facts = Facts(*item, correct, other, word("family"), force)
    return facts._replace(old=word("old"), setup_text=text("setup"), event_text=text("event"))
