"""Settles which of several rows for one model, mode, item and order counts. The order of imports plays no part."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from eval_backend.benchmarks.event.importers.sources import Answer, Source, letters_of
from eval_backend.files.import_report import Fate

KEPT = Fate("kept", "answers")
BY_RESCORED = Fate("replaced", "by the rescored copy of their file")
BY_JUDGED = Fate("replaced", "by the choice judge's reading of the same reply")
NOT_JUDGED = Fate("set_aside", "a natural reply that the choice judge did not read, in a run that it judged")
SAME_OVERLAP = Fate("set_aside", "a preferred file has the same model, item and order, with the same pick")
OTHER_OVERLAP = Fate("set_aside", "a preferred file has the same model, item and order, with another pick")

# The experiments that the paper's figures come from, the preferred first. The main table's file beats the ablations
# that repeat its items, and whole traces beat the clipped ones of phase3_thinkon.
_PREFERRED = (
    *("phase1_main", "phase6_incidental", "phase2_turns", "phase2_pos"),
    *("phase1_gen", "phase1_gen_ladder", "phase5_gen_req", "phase5_gen_inc", "phase5xl_req", "phase5xl_inc"),
    *("phase7_ask_firstperson", "phase7_natural_qwen", "phase7_natural_gemma", "phase5_gen_cot", "phase5_cotneu"),
    *("phase3_t2_full", "phase3_thinkon"),
)
_REVISIONS = ("choice-judged", "rescored")


class Kept(NamedTuple):
    answer: Answer
    source: Source


@dataclass
class Resolution:
    runs: dict[tuple[str, str], dict[str, Kept]] = field(default_factory=lambda: defaultdict(dict))  # model, mode
    fates: dict[Source, Counter[Fate]] = field(default_factory=lambda: defaultdict(Counter))


def original_of(name: str) -> str:
    """What a file's name shares with its rescored and judged copies."""
    return re.sub(r"(_rescored|_judged)+$", "", PurePosixPath(name.lower()).stem)


def by_preference(sources: Iterable[Source]) -> list[Source]:
    def rank(source: Source) -> tuple[int, int, str, str]:
        info = source.info
        experiment = original_of(info.name).rpartition("__")[2]
        return _place(experiment, _PREFERRED), _place(info.kind, _REVISIONS), info.name.lower(), info.hash

    return sorted(sources, key=rank)


def resolve(sources: Sequence[Source]) -> Resolution:
    resolution = Resolution()
    rescored: set[tuple[str, tuple[str, str]]] = set()
    # A revised file goes before any plain one that holds the same replies, whatever the two are called.
    for source in sorted(by_preference(sources), key=lambda source: _place(source.info.kind, _REVISIONS)):
        fates = resolution.fates[source]
        judged = {run for run, rows in resolution.runs.items() if next(iter(rows.values())).answer.judged}
        original = original_of(source.info.name)
        for answer in source.answers:
            run = answer.model, answer.mode
            if source.info.kind == "rescored":
                rescored.add((original, run))
            rows = resolution.runs[run]
            if rival := rows.get(answer.item_id):
                fates[_loss(Kept(answer, source), rival)] += 1
            elif source.info.kind == "generate" and (original, run) in rescored:
                fates[BY_RESCORED] += 1
            elif run in judged and not answer.judged:
                fates[NOT_JUDGED] += 1
            else:
                rows[answer.item_id] = Kept(answer, source)
                fates[KEPT] += 1
    return resolution


def needed_files(names: Sequence[str]) -> list[str]:
    """Of the dataset's files, the outputs that are neither format checks nor replaced by a copy."""
    outputs = [PurePosixPath(name) for name in names if name.startswith("model_outputs/") and name.endswith(".csv")]
    stems = {path.stem for path in outputs}
    return [
        str(path)
        for path in outputs
        if "format_checks" not in path.parts
        and f"{path.stem}_rescored" not in stems
        and not ("natural" in path.stem and f"{path.stem}_judged" in stems)
    ]


def _place(value: str, order: Sequence[str]) -> int:
    return order.index(value) if value in order else len(order)


def _loss(loser: Kept, winner: Kept) -> Fate:
    mine, theirs = loser.source.info, winner.source.info
    if theirs.kind in _REVISIONS and theirs.kind != mine.kind:
        same_reply = loser.answer.reply and letters_of(loser.answer.reply) == letters_of(winner.answer.reply)
        if same_reply or original_of(mine.name) == original_of(theirs.name):
            return BY_JUDGED if winner.answer.judged else BY_RESCORED
    return SAME_OVERLAP if loser.answer.picked == winner.answer.picked else OTHER_OVERLAP
