"""Imports the result files of MPT's publisher as runs. Each reply is scored here, against the suite's gold."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from eval_backend.benchmarks.mpt.modes import reader_settings
from eval_backend.benchmarks.mpt.result_files import FULL, Method, Output, OutputFile, plain, read_outputs
from eval_backend.benchmarks.mpt.scoring import gold_values, score_imported
from eval_backend.benchmarks.mpt.splits import UNSEEN
from eval_backend.files.import_job import ImportJob
from eval_backend.files.import_report import Fate, FileReport, ImportReport, RunReport, Tally
from eval_backend.running.publishing import Assignment, publish
from submissions.errors import InputError
from submissions.hashing import digest
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.records.suite import TEST, SuiteCard
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Item, rows_table

BENCHMARK = "mpt"
KEPT = Fate("kept", "a reply")
REPLACED = Fate("replaced", "a later row of the file answers the same item")
UNKNOWN = Fate("set_aside", "no item has this user, request and gold call")


class _Cell(NamedTuple):
    """What one of the publisher's files covers."""

    split: str
    tier: str
    setting: str


class _Subject(NamedTuple):
    model: str
    method: Method
    split: str


# By user and request.
_Candidates = Mapping[tuple[str, str], list[tuple[_Cell, Item]]]


def import_replies(job: ImportJob) -> ImportReport:
    card = _card(job)
    splits = {split: Suites(job.store).items(card, split) for split in (TEST, UNSEEN) if split in card.split_names}
    candidates = defaultdict(list)
    for split, items in splits.items():
        for item in items:
            candidates[plain(item.cluster), plain(item.text)].append(
                (_Cell(split, item.family, item.facets["setting"]), item)
            )

    answers: dict[_Subject, dict[str, tuple[Path, Output]]] = defaultdict(dict)
    read = []
    for file in read_outputs(job):
        matched, fates = _match(file, candidates, card)
        for (cell, item_id), output in matched.items():
            subject = _Subject(file.model, file.method or FULL, cell.split)
            other, _ = answers[subject].setdefault(item_id, (file.path, output))
            if other != file.path:
                raise InputError(
                    f"{other} and {file.path} both answer {item_id} for one model and method. "
                    "Import them separately, each with its own --model."
                )
        read.append((file.path, file.method, {cell for cell, _ in matched}, fates))

    before = {run.id for run in Runs(job.store).all()}
    runs = {subject: _publish(job, card, subject, splits[subject.split], given) for subject, given in answers.items()}
    new = {path for subject, given in answers.items() if runs[subject].id not in before for path, _ in given.values()}
    return ImportReport(
        format=job.format,
        suite=card.name,
        suite_hash=card.hash,
        changed=bool(new),
        rows=Tally.of(sum((fates for *_, fates in read), Counter())),
        files=[
            FileReport(
                name=path.name, kind="; ".join(sorted(map(" ".join, cells))), new=path in new, rows=Tally.of(fates)
            )
            for path, _, cells, fates in read
        ],
        runs=[RunReport.of(run) for run in runs.values()],
        notes=_notes(card, runs, guessed=any(method is None for _, method, *_ in read)),
    )


def _card(job: ImportJob) -> SuiteCard:
    card = Suites(job.store).get(job.suite or BENCHMARK)
    if card.benchmark != BENCHMARK:
        raise InputError(f"{card.name} is not an {BENCHMARK} suite. Name one with --suite.")
    card.check_runnable()
    if job.key:
        raise InputError(f"{job.format} takes no --key: the gold calls come from the suite.")
    return card


def _match(
    file: OutputFile, candidates: _Candidates, card: SuiteCard
) -> tuple[dict[tuple[_Cell, str], Output], Counter[Fate]]:
    """By content, since the publisher's IDs change between runs. Some of their files leave stated arguments out."""
    fitting = [
        [
            (cell, item.id)
            for cell, item in candidates.get((output.user, output.request), ())
            if output.gold in (gold_values(item), gold_values(item, "habit"))
        ]
        for output in file.outputs
    ]
    if not any(fitting):
        raise InputError(
            f"No row of {file.path} has the user, request and gold call of an item in {card.name}. "
            "Choose the suite that the replies were made for."
        )
    tiers = _tiers_of(file, [{cell.tier for cell, _ in places} for places in fitting if places])
    matched: dict[tuple[_Cell, str], Output] = {}
    fates = Counter[Fate]()
    for output, places in zip(file.outputs, fitting, strict=True):
        places = [place for place in places if place[0].tier in tiers]
        free = [place for place in places if place not in matched]
        fates[KEPT if free else REPLACED if places else UNKNOWN] += 1
        if places:
            matched[(free or places)[0]] = output
    return matched, fates


def _tiers_of(file: OutputFile, possible: Sequence[set[str]]) -> set[str]:
    """Items of two tiers can be the same question, so the rows that fit only one say which tiers a file holds."""
    certain = {tier for tiers in possible if len(tiers) == 1 for tier in tiers}
    found = certain or set.intersection(*possible)
    if not certain and len(found) != 1:
        found &= {file.tier}
    if not found:
        raise InputError(
            f"The rows of {file.path} fit more than one tier. Put easy, medium or hard in the file's name."
        )
    return found


def _publish(
    job: ImportJob, card: SuiteCard, subject: _Subject, items: Sequence[Item], given: Mapping[str, tuple[Path, Output]]
) -> Run:
    job.report(f"Scoring {subject.model} on {subject.split}")
    method = subject.method
    replies = [(item, given[item.id][1]) for item in items if item.id in given]
    assignment = Assignment(job.store, card, subject.split, method.mode, items)
    manifest = Manifest(
        kind="imported",
        model=subject.model if method.is_ours else f"{subject.model} ({method.label})",
        suite=card.name,
        suite_hash=card.hash,
        split=subject.split,
        mode=method.mode,
        decoding={"method": method.label, **reader_settings(method.mode)},
        # Of the content, so that the same replies saved another way are the same run.
        files={"replies": digest((item.id, str(output.result), output.thought) for item, output in replies)},
    )
    rows = rows_table([score_imported(item, output.result, output.thought) for item, output in replies])
    description = f"Replies made elsewhere ({method.label}), with prompts that Prefboard has not seen."
    return publish(assignment, manifest, rows, Provenance(description=description), Usage())


def _notes(card: SuiteCard, runs: Mapping[_Subject, Run], guessed: bool) -> list[str]:
    notes = [
        f"{run.manifest.model} answers {run.summary.n_items:,} of the {total:,} items of {subject.split}. "
        "Give the files of all its tiers and both settings in one command."
        for subject, run in runs.items()
        if run.summary.n_items < (total := card.split(subject.split).n_items)
    ]
    if guessed:
        notes.append(
            f"Files whose path names no method are taken as mode '{FULL.mode}'. "
            "Otherwise put prefine, rag, mem0 or langmem in the name of the file or its folder."
        )
    return notes
