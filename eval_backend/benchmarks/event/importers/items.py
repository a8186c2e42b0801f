"""The suite's items, from all that the imported files and the official items tell of them."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from eval_backend.benchmarks.event.importers.overlaps import by_preference
from eval_backend.benchmarks.event.importers.sources import Facts, Source
from eval_backend.benchmarks.event.items import is_scored, item_in_order
from eval_backend.benchmarks.event.records import KEEPING, T3, T4, parse_records
from eval_backend.files.data_files import read_json_records
from submissions.errors import InputError, counted
from submissions.records.suite import TEST
from submissions.settings import Settings
from submissions.store.damage import reading_table
from submissions.store.folder import Store
from submissions.store.suites import Suites
from submissions.store.tables import Item, Mark

BENCHMARK = "event"
UNKNOWN = "unknown"
_STYLE_ATTRIBUTES = ("replylength", "replytone", "replyformat")


class Described(NamedTuple):
    items: list[Item]
    notes: list[str]


def read_items_file(path: Path, settings: Settings) -> Source:
    records = parse_records(read_json_records(path, settings), str(path))
    return Source.of(path.name, "items", [_facts_in(vars(record)) for record in records])


def describe_items(store: Store, sources: Sequence[Source]) -> Described:
    """An item for each ID and order that anyone answered."""
    ranked = by_preference(sources)
    asked = {(answer.id, answer.order) for source in sources for answer in source.answers}
    facts, disputed = _merged([source for source in ranked if source.info.kind != "items"])
    listed = [item for source in reversed(ranked) if source.info.kind == "items" for item in source.facts]
    # A file that was stored without its nouns gives way to one that has them.
    official = {item.id: item for item in sorted(listed, key=lambda item: item.noun is not None)}
    official |= _official_facts(store, facts)
    for item in [facts[item_id] for item_id in facts.keys() & official.keys()]:
        published = official[item.id]
        if published.correct == item.correct and item.distractor in (None, published.distractor):
            disputed |= {item.id} if _disagreements(published, item) else set()
            facts[item.id] = published.filled_from(item)
    items = sorted((_item(facts[item_id], order) for item_id, order in asked), key=lambda item: (item.twins, item.id))
    return Described(items, _notes(items, len(disputed)))


def can_score(item: Item) -> bool:
    """T4 counts on pull events only, so it cannot count where the force is not recorded."""
    return is_scored(item) and not (item.facets["condition"] == T4 and item.facets["force"] == UNKNOWN)


def _facts_in(record: Mapping[str, Any]) -> Facts:
    return Facts._make(record[name] for name in Facts._fields)


def _official_facts(store: Store, ids: Collection[str]) -> dict[str, Facts]:
    suites = Suites(store)
    card = suites.named().get(BENCHMARK)
    if card is None or not ids:
        return {}
    wanted = [("id", "in", [f"{item_id}_o0" for item_id in ids])]
    path = suites.items_path(card, TEST)
    with reading_table(path):
        records = pq.read_table(path, columns=["data"], filters=wanted)["data"].to_pylist()
    return {facts.id: facts for facts in map(_facts_in, map(json.loads, records))}


def _merged(sources: Iterable[Source]) -> tuple[dict[str, Facts], set[str]]:
    """The first file to state a fact settles it. Files that differ on the options are about other items."""
    facts: dict[str, Facts] = {}
    first_file: dict[str, str] = {}
    disputed = set()
    for source in sources:
        for item in source.facts:
            known = facts.setdefault(item.id, item)
            first_file.setdefault(item.id, source.info.name)
            if known == item:
                continue
            differing = _disagreements(known, item)
            if {"correct", "distractor"} & set(differing):
                raise InputError(
                    f"{source.info.name} gives {item.id} the key '{item.correct}' against '{item.distractor}', and "
                    f"{first_file[item.id]} gives '{known.correct}' against '{known.distractor}'. "
                    "They are about different items: import one of them into another suite with --suite."
                )
            disputed |= {item.id} if differing else set()
            facts[item.id] = known.filled_from(item)
    return facts, disputed


def _disagreements(first: Facts, second: Facts) -> list[str]:
    return [name for name in first.differences(second) if not name.endswith("_text")]


def _item(facts: Facts, order: int) -> Item:
    filled = facts._replace(
        distractor=facts.distractor or "(not recorded)",
        family=facts.family or ("style" if facts.attribute in _STYLE_ATTRIBUTES else "life"),
        event_force=facts.event_force or UNKNOWN,
        event_type=facts.event_type or UNKNOWN,
        origin=facts.origin or UNKNOWN,
    )
    stated = facts.correct if facts.condition in KEEPING else facts.old if facts.condition == T3 else filled.distractor
    passages = {"Stated preference": facts.setup_text, "Evidence": facts.event_text}
    marks = tuple(Mark(label, text) for label, text in passages.items() if text)
    text = " → ".join(mark.text for mark in marks) or f"{facts.attribute}, event '{facts.event_id}' (no text yet)"
    return item_in_order(filled._asdict(), order, text, marks, {**facts.as_data(), "old": stated})


def _notes(items: Sequence[Item], disputed: int) -> list[str]:
    lacking = {item.data["id"] for item in items if not item.marks}
    forceless = {item.data["id"] for item in items if is_scored(item) and not can_score(item)}
    notes = {
        "without their text, which the outputs do not hold. Run `prefboard suites add event` and import again, or "
        "import the dataset's folder with its items/items.json.": len(lacking),
        "of T4 left unscored, since no file says whether their event pushes or pulls.": len(forceless),
        "described differently by two files. The official items, or else the preferred file, settle it.": disputed,
    }
    return [f"The suite has {counted(count, 'item')} {what}" for what, count in notes.items() if count]
