"""Turns LLMBar's published evaluators into runs: each folder is a model, and each strategy its method."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eval_backend.benchmarks.pairs.evaluators import (
    RESULT,
    STATISTICS,
    Result,
    UnknownShape,
    disagreement,
    read_results,
)
from eval_backend.benchmarks.pairs.modes import PUBLISHED, published_row
from eval_backend.benchmarks.pairs.sets import CREDITS, LLMBAR, LLMBAR_FAMILIES
from eval_backend.benchmarks.rpr.asking import Answer
from eval_backend.engines.protocol import Generation
from eval_backend.files.import_job import ImportJob
from eval_backend.files.import_report import Fate, FileReport, ImportReport, RunReport, Tally
from eval_backend.files.tables import files_under
from eval_backend.running.local_names import checked_label
from eval_backend.running.publishing import Assignment, publish
from submissions.errors import InputError, counted
from submissions.hashing import digest
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.records.suite import TEST, SuiteCard
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Item, Panel, Row, rows_table

KEPT = Fate("kept", "a verdict in both orders")
UNKNOWN = Fate("set_aside", "the suite has no such pair")
Name = tuple[str, str]  # a model and a strategy


@dataclass
class _Evaluator:
    results: dict[str, tuple[Path, Result]] = field(default_factory=dict)  # by item
    fates: dict[Path, Counter[Fate]] = field(default_factory=dict)
    n_checked: int = 0


def import_evaluators(job: ImportJob) -> ImportReport:
    card = _card(job)
    items = Suites(job.store).items(card, TEST)
    by_text = defaultdict(list)
    for item in items:
        by_text[item.data["prompt"], frozenset(item.data["responses"])].append(item)
    read, refusals = dict[Name, _Evaluator](), []
    for name, files in _files(job).items():
        try:
            read[name] = _read(files, by_text, job)
        except UnknownShape as refusal:
            refusals.append(f"{'+'.join(name)} is not imported. {refusal}")
    usable = {name: evaluator for name, evaluator in read.items() if evaluator.results}
    if not usable:
        raise InputError(" ".join(refusals) or f"No row is a pair of {card.name}. Name LLMBar's suite with --suite.")

    before = {run.id for run in Runs(job.store).all()}
    with job.store.batch():
        runs = {name: _publish(job, card, items, name, evaluator) for name, evaluator in usable.items()}
    new = {name for name, run in runs.items() if run.id not in before}
    n_checked = sum(evaluator.n_checked for evaluator in usable.values())
    partial = [
        f"{'+'.join(name)} answers {len(evaluator.results):,} of the {len(items):,} pairs, and takes no rank. "
        "Give the files of all its families in one command."
        for name, evaluator in read.items()
        if len(evaluator.results) < len(items)
    ]
    return ImportReport(
        format=job.format,
        suite=card.name,
        suite_hash=card.hash,
        changed=bool(new),
        rows=Tally.of(sum((fates for each in read.values() for fates in each.fates.values()), Counter())),
        files=[
            FileReport(name="/".join(path.parts[-5:]), kind="+".join(name), new=name in new, rows=Tally.of(fates))
            for name, evaluator in read.items()
            for path, fates in evaluator.fates.items()
        ],
        runs=[RunReport.of(run) for run in runs.values()],
        notes=[f"The rows give the counts of {counted(n_checked, 'file')} named {STATISTICS}.", *partial, *refusals],
    )


def _card(job: ImportJob) -> SuiteCard:
    card = Suites(job.store).get(job.suite or LLMBAR)
    if PUBLISHED not in card.mode_names or card.benchmark != "pairs":
        raise InputError(f"{card.name} is not a suite of pairs. Add LLMBar first, and name it with --suite.")
    if job.key or job.model:
        raise InputError(f"{job.format} takes no --key or --model: the suite has the keys, and the folders the names.")
    return card


def _files(job: ImportJob) -> dict[Name, list[Path]]:
    found = []
    for path in (path.absolute() for path in job.paths):
        inside = [path / name for name in files_under(path)] if path.is_dir() else []
        results = [file for file in inside if file.name.lower() == RESULT] if path.is_dir() else [path]
        # The repository also has its evaluators' results on other data sets.
        found += [file for file in results if _family(file)] or results
    if not found:
        raise InputError(f"{job.paths[0]} has no {RESULT}. Give LLMBar's folder, or any folder in it.")
    files = defaultdict(list)
    for file in dict.fromkeys(found):
        files[checked_label(file.parent.parent.name), checked_label(file.parent.name)].append(file)
    return dict(sorted(files.items()))


def _family(file: Path) -> str | None:
    """From FAMILY/evaluators/MODEL/STRATEGY/result.json."""
    return LLMBAR_FAMILIES.get(file.parts[-5].lower()) if len(file.parts) >= 5 else None


def _read(
    files: Sequence[Path], by_text: Mapping[tuple[str, frozenset[str]], list[Item]], job: ImportJob
) -> _Evaluator:
    evaluator = _Evaluator()
    for file in files:
        results, fates = read_results(file, job.settings), evaluator.fates.setdefault(file, Counter())
        if (statistics := file.with_name(STATISTICS)).is_file():
            if problem := disagreement(results, statistics, job.settings):
                raise UnknownShape(problem)
            evaluator.n_checked += 1
        for number, result in enumerate(results, start=1):
            alike = by_text.get((result.prompt, frozenset(result.outputs)), [])
            fates[KEPT if alike else UNKNOWN] += 1
            if not alike:
                continue
            item = min(alike, key=lambda item: (item.id in evaluator.results, item.family != _family(file)))
            if item.id in evaluator.results:
                raise InputError(f"{file}, record {number}: {evaluator.results[item.id][0]} answers this pair too.")
            if result.outputs[result.label - 1] != item.data["responses"][item.options.index(item.gold)]:
                raise InputError(f"{file}, record {number}: its label is not the suite's key for {item.id}.")
            evaluator.results[item.id] = file, result
    return evaluator


def _row(item: Item, result: Result) -> Row:
    answers = []
    # The order that they call unswapped shows output 1 first, and ours may not.
    for shown_first in (1, 2) if result.outputs[0] == item.data["responses"][0] else (2, 1):
        winner, text, cut_off = result.verdicts[shown_first - 1]
        value = None if winner is None else float(winner == shown_first)
        note = "Its authors read no verdict in a reply."
        answers.append(Answer(value, "cut_off" if cut_off else "unparsed", note, Generation(text, 0, cut_off)))
    row = published_row(item, answers)
    if result.steps:
        row.extra["panels"].append(Panel("What it wrote first", ("Step", "Text"), result.steps))
    return row


def _publish(job: ImportJob, card: SuiteCard, items: Sequence[Item], name: Name, evaluator: _Evaluator) -> Run:
    job.report(f"Scoring {'+'.join(name)}")
    answered = [(item, evaluator.results[item.id][1]) for item in items if item.id in evaluator.results]
    manifest = Manifest(
        kind="imported",
        model=name[0],
        method=name[1],
        suite=card.name,
        suite_hash=card.hash,
        split=TEST,
        mode=PUBLISHED,
        # Of the content, so that the same results saved another way are the same run.
        files={"results": digest((item.id, result.verdicts, result.steps) for item, result in answered)},
    )
    description = f"Published with LLMBar, with its authors' prompts and reading. {CREDITS[LLMBAR].citation}"
    rows = rows_table([_row(item, result) for item, result in answered])
    assignment = Assignment(job.store, card, TEST, PUBLISHED, items)
    return publish(assignment, manifest, rows, Provenance(description=description), Usage())
