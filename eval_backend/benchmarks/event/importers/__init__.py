"""Imports the event benchmark's published outputs and annotation, into one suite."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence

from eval_backend.benchmarks.event.importers.annotation import (
    PUBLISHERS_ANNOTATOR,
    SUBSETS,
    figures_of,
    names_no_option,
    read_annotation,
)
from eval_backend.benchmarks.event.importers.folders import read_paths
from eval_backend.benchmarks.event.importers.items import BENCHMARK
from eval_backend.benchmarks.event.importers.overlaps import KEPT, by_preference, resolve
from eval_backend.benchmarks.event.importers.sources import HUMAN, Source, Sources
from eval_backend.benchmarks.event.importers.suite import Plan
from eval_backend.files.import_job import ImportJob
from eval_backend.files.import_report import Fate, FileReport, ImportReport, RunReport, Tally
from eval_backend.suites.imported_versions import imported_suite_name, runs_of
from submissions.errors import InputError, counted
from submissions.store.folder import Store
from submissions.store.suites import Suites

PUBLISHED_SUITE = "event-published"
COPY = Fate("set_aside", "a copy of another of the files")
log = logging.getLogger(__name__)


def import_outputs(job: ImportJob) -> ImportReport:
    if job.key:
        raise InputError("--key goes with event-annotation. Leave it out for event-outputs.")
    name = imported_suite_name(job.store, job.suite or PUBLISHED_SUITE, BENCHMARK)
    given, notes = read_paths(job)
    if job.model and not any(answer.model == job.model for source in given for answer in source.answers):
        raise InputError("--model is for a file with no 'model' column, and these name their models. Leave it out.")
    report, _ = _add(job, name, given)
    report.notes += notes
    return report


def import_annotation(job: ImportJob) -> ImportReport:
    if job.key is None:
        raise InputError("An annotation needs its answer key. Add --key with the path of answer_key.json.")
    if len(job.paths) > 1 or job.paths[0].is_dir():
        raise InputError("event-annotation reads one completed form at a time. Give the path of its CSV file.")
    name = imported_suite_name(job.store, job.suite or PUBLISHED_SUITE, BENCHMARK)
    source = read_annotation(job.paths[0], job.key, job.settings, job.model or PUBLISHERS_ANNOTATOR)
    report, plan = _add(job, name, [source])
    report.figures = figures_of(source.answers, plan.items)
    if any(figure.subset for figure in report.figures):
        report.notes.insert(0, SUBSETS)
    if strays := sum(a.picked not in (None, *plan.items[a.item_id].options) for a in source.answers):
        report.notes.append(f"Counted as wrong: {counted(strays, 'answer')} naming neither option.")
    return report


def add_official_text(store: Store, report: Callable[[str], None] = log.info) -> None:
    """Gives the imported suites the text of official items that came later, and finishes any that was cut short."""
    for card in Suites(store).current():
        if card.imported and card.benchmark == BENCHMARK:
            with store.lock(f"suite-{card.name}"):
                Plan(store, card.name, _stored_sources(store, card.name)).carry_out(report)


def _add(job: ImportJob, name: str, given: Sequence[Source]) -> tuple[ImportReport, Plan]:
    with job.store.lock(f"suite-{name}"):
        stored = _stored_sources(job.store, name)
        by_hash = {source.info.hash: source for source in stored}
        new = [source for source in by_preference(given) if by_hash.setdefault(source.info.hash, source) is source]
        _check_annotators(stored, new)
        plan = Plan(job.store, name, _without_mended_forms([*stored, *new]))
        # Format checks give nothing to any version.
        new = [source for source in new if source.facts or source.readings]
        for source in new:
            Sources(job.store, name).add(source)
        changed = plan.carry_out(job.report) or bool(new)

    files, total, seen = [], Counter[Fate](), set()
    for source in by_preference(source for source in given if source.info.kind != "items"):
        fates = plan.resolution.fates[by_hash[source.info.hash]]
        fates = Counter({COPY: fates.total()} if source.info.hash in seen else fates)
        fates.update({Fate("set_aside", reason): count for reason, count in source.info.unused.items()})
        seen.add(source.info.hash)
        total += fates
        files.append(FileReport(name=source.info.name, kind=source.info.kind, new=source in new, rows=Tally.of(fates)))
    before, now = resolve(stored).fates if new else {}, plan.resolution.fates
    notes = list(plan.notes)
    if displaced := sum(fates[KEPT] - now.get(source, Counter())[KEPT] for source, fates in before.items()):
        notes.append(f"{counted(displaced, 'row')} of earlier imports gave way to these files.")
    report = ImportReport(
        format=job.format,
        suite=name,
        suite_hash=plan.card and plan.card.hash,
        changed=changed,
        rows=Tally.of(total),
        files=files,
        runs=_run_reports(job.store, plan),
        notes=notes,
    )
    return report, plan


def _stored_sources(store: Store, name: str) -> list[Source]:
    """A version built without some of the last one's files would hide their results."""
    sources = Sources(store, name)
    stored = sources.all()
    card = Suites(store).named().get(name)
    hashes = {source.info.hash for source in stored}
    for run in runs_of(store, card) if card else ():
        for file, file_hash in run.manifest.files.items():
            if file_hash not in hashes:
                raise InputError(
                    f"{sources.folder} no longer holds {file}, which {name} was built from. "
                    "Restore that folder, or import into a new suite with --suite."
                )
    return _without_mended_forms(stored)


def _without_mended_forms(sources: Sequence[Source]) -> list[Source]:
    """The first release stored forms that name no option. Each gives way to a proper form under its name."""
    forms = [source for source in sources if source.info.kind == "annotation"]
    proper = {form.answers[0].model for form in forms if not names_no_option(form)}
    mended = [form for form in forms if form.answers[0].model in proper and names_no_option(form)]
    return [source for source in sources if source not in mended]


def _check_annotators(stored: Sequence[Source], new: Sequence[Source]) -> None:
    taken = {s.answers[0].model for s in stored if s.info.kind == "annotation" and not names_no_option(s)}
    for source in new:
        if source.answers and source.answers[0].mode == HUMAN and source.answers[0].model in taken:
            raise InputError(
                f"The suite already has other answers or another key for '{source.answers[0].model}', and a run never "
                f"changes. Give {source.info.name} another name with --model."
            )


def _run_reports(store: Store, plan: Plan) -> list[RunReport]:
    return [
        RunReport.of(run, HUMAN if run.manifest.kind == "human" else None)
        for run in (runs_of(store, plan.card) if plan.card else ())
        if run.manifest.kind != "baseline"
    ]
