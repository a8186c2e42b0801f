"""Finds a run's outputs for another edition's items. What a model wrote depends only on what it was asked."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow.parquet as pq

from eval_backend.benchmarks.protocol import AsksInRounds, RereadsReplies
from eval_backend.running.publishing import Assignment
from submissions.hashing import digest
from submissions.records.run import Manifest, Run
from submissions.store.damage import reading_table
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import METHOD, Item, Row, row_from

# An item of the assignment, the stored item that was asked the same, and the stored row.
Match = tuple[Item, Item, Row]
_NO_PART_IN_ASKING = {"suite_hash", "split", "prompt_hash", "calibration", "repeat", "derived_from", "decoding"}


def matches_in(run: Run, assignment: Assignment) -> list[Match]:
    """For those of the assignment's items that the run answered, in their order."""
    store, manifest = assignment.store, run.manifest
    rows = {record["id"]: row_from(record) for record in Runs(store).rows(run).to_pylist()}
    if (manifest.suite_key, manifest.split) == (assignment.card.key, assignment.split):
        return [(item, item, rows[item.id]) for item in assignment.items if item.id in rows]
    then = Assignment.load(store, Suites(store).get(manifest.suite_key), manifest.split, manifest.mode)
    sent = _chats_sent(then, manifest.prompt_hash)
    by_question: dict[str, dict[str, Item]] = {}
    for item in (item for item in then.items if item.id in rows):
        by_question.setdefault(_question(assignment, item, sent[item.id]), {})[item.id] = item
    matches = []
    for item, (_, chat) in zip(assignment.items, assignment.chats(), strict=True):
        # Several items can ask the same, each with a reply of its own.
        if alike := by_question.get(_question(assignment, item, digest(chat))):
            earlier = alike.get(item.id) or next(iter(alike.values()))
            matches.append((item, earlier, rows[earlier.id]))
    return matches


def scored_again(assignment: Assignment, matches: Sequence[Match]) -> list[Row] | None:
    """The matches' rows under today's readers and the assignment's key. None if the benchmark cannot do that."""
    rows = [replace(row, id=item.id, extra=dict(row.extra)) for item, _, row in matches]
    if isinstance(assignment.benchmark, RereadsReplies):
        rows = assignment.benchmark.reread([item for item, _, _ in matches], assignment.mode, rows)
        for row, (_, _, stored) in zip(rows, matches, strict=True):
            if METHOD in stored.extra:  # a benchmark knows nothing of what a method recorded
                row.extra = row.extra | {
                    name: stored.extra[name] for name in stored.extra.keys() & {METHOD, "messages"}
                }
        return rows
    return rows if all(item == earlier for item, earlier, _ in matches) else None


def reader_of(assignment: Assignment) -> dict[str, str]:
    """The part of a manifest's `decoding` that says how replies are read, and not how they are written."""
    benchmark = assignment.benchmark
    return benchmark.reader_settings(assignment.mode) if isinstance(benchmark, RereadsReplies) else {}


def reusable_rows(assignment: Assignment, manifest: Manifest) -> list[Row]:
    """What a run need not ask: the rows that the same weights, engine and decoding gave on an earlier edition."""
    if manifest.revision is None or manifest.limit:  # a server's weights may have changed since
        return []
    runs, reader = Runs(assignment.store), reader_of(assignment)
    earlier = {card.key for card in Suites(assignment.store).earlier_editions(assignment.card)}

    def asking(of: Manifest) -> object:
        return of.model_dump(exclude=_NO_PART_IN_ASKING), of.decoding | reader

    same = [run for run in runs.all() if run.manifest.suite_key in earlier and asking(run.manifest) == asking(manifest)]
    best: list[Match] = []
    for run in filter(runs.has_rows, same):
        # An error is no output, and may not happen again.
        found = [match for match in matches_in(run, assignment) if match[2].outcome != "error"]
        if assignment.card.whole_clusters:
            answered = {item.id for item, _, _ in found}
            parted = {item.cluster for item in assignment.items if item.id not in answered}
            found = [match for match in found if match[0].cluster not in parted]
        best = max(best, found, key=len)
    return (best and scored_again(assignment, best)) or []


def _chats_sent(then: Assignment, prompt_hash: str | None) -> dict[str, str]:
    """Their hashes, by item. An import's prompts are unknown, so its items go by how we would ask them."""
    if prompt_hash is None:
        return {item_id: digest(chat) for item_id, chat in then.chats()}
    path = Suites(then.store).chats_path(then.card, prompt_hash)
    with reading_table(path), pq.ParquetFile(path) as file:
        records = (record for batch in file.iter_batches(1024) for record in batch.to_pylist())
        return {r["id"]: digest((turn["role"], turn["content"]) for turn in r["messages"]) for r in records}


def _question(assignment: Assignment, item: Item, chat_hash: str) -> str:
    benchmark = assignment.benchmark
    return digest([chat_hash, benchmark.earlier_input(item)]) if isinstance(benchmark, AsksInRounds) else chat_hash
