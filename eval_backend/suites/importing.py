"""Turns other people's result files into runs. None of this needs torch."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from eval_backend.benchmarks import get_benchmark, part_of_benchmark, working_benchmarks
from eval_backend.benchmarks.protocol import HasImportFormats, TakesUploads
from eval_backend.files.import_job import MAX_NAME, ImportJob
from eval_backend.files.import_report import ImportReport
from submissions.errors import InputError, NotFoundError, PrefboardError, pick_name, quoted
from submissions.records.suite import SuiteCard
from submissions.settings import Settings
from submissions.sizes import describe_bytes, describe_excess
from submissions.store.folder import Store
from submissions.store.suites import Suites

log = logging.getLogger(__name__)


def find_importer(format: str) -> tuple[str, Callable[[ImportJob], ImportReport]]:
    """The format as its benchmark spells it, and what reads it."""
    offered = {
        known: (name, reference)
        for name, benchmark in working_benchmarks().items()
        if isinstance(benchmark, HasImportFormats)
        for known, reference in benchmark.import_formats.items()
    }
    format = pick_name(format, offered, "There is no import format")
    return format, part_of_benchmark(*offered[format])


def import_files(
    store: Store,
    settings: Settings,
    format: str,
    paths: Sequence[Path],
    *,
    suite: str | None = None,
    model: str | None = None,
    key: Path | None = None,
    report: Callable[[str], None] = log.info,
) -> ImportReport:
    """Nothing is stored until every file has been checked. `report` hears of the progress."""
    format, importer = find_importer(format)
    files = [path.expanduser() for path in paths]
    if not files:
        raise InputError("There is nothing to import. Give a file or a folder.")
    for path in files:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
    name = " ".join((model or "").split()) or None
    return importer(ImportJob(store, settings, format, files, suite, name, key and key.expanduser(), report))


def import_upload(
    store: Store, settings: Settings, suite: str, paths: Sequence[Path], model: str, uploaded_by: str
) -> ImportReport:
    """A visitor's own predictions. They carry the visitor's name and take no rank. No error shows a folder."""
    card = Suites(store).get(suite)
    if card.upload_format is None:
        raise InputError(f"{card.name} takes no uploads. Submit a model ID instead.")
    card.check_runnable()
    model, uploaded_by = _checked_name(model, "the model's name"), _checked_name(uploaded_by, "your name")
    if not 0 < len(paths) <= len(card.splits):
        raise InputError(f"Upload a file of predictions, and at most one for each split of {card.name}.")
    try:
        _check_size(paths, settings)
        job = ImportJob(store, settings, card.upload_format, paths, card.key, model, None, log.info, uploaded_by)
        return find_importer(card.upload_format)[1](job)
    except PrefboardError as error:
        message = str(error)
        for path in sorted(paths, key=lambda path: -len(str(path))):
            message = message.replace(str(path), quoted(path.name))
        raise InputError(message) from None


def upload_lines(store: Store, card: SuiteCard, split: str, kind: str) -> Iterator[dict[str, Any]]:
    """A split's "questions", or an "example" of predictions for them."""
    benchmark = get_benchmark(card.benchmark)
    if not isinstance(benchmark, TakesUploads):
        raise NotFoundError(f"{card.name} offers no file of {kind}.")
    return map(part_of_benchmark(card.benchmark, benchmark.upload_files)[kind], Suites(store).items(card, split))


def _checked_name(given: str, what: str) -> str:
    name = " ".join(given.split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"Give {what}, in up to {MAX_NAME} printable characters.")
    return name


def _check_size(paths: Sequence[Path], settings: Settings) -> None:
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} did not arrive as a file. Upload it again.")
    size, limit = sum(path.stat().st_size for path in paths), settings.max_upload_megabytes * 1e6
    if size > limit:
        raise InputError(
            f"The upload is {describe_excess(size, limit, describe_bytes)}, over the limit of {describe_bytes(limit)}. "
            "Send only the predictions, or ask the operator to import them."
        )
