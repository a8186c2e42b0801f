"""Finds and reads the output files among the paths that someone gives."""

from pathlib import Path

from eval_backend.benchmarks.event import ITEMS_FILE
from eval_backend.benchmarks.event.importers.items import read_items_file
from eval_backend.benchmarks.event.importers.output_files import read_output_file
from eval_backend.benchmarks.event.importers.sources import Source
from eval_backend.files.data_files import WORKBOOKS
from eval_backend.files.import_job import ImportJob
from eval_backend.files.sheets import AS_CSV, NoHeaderError
from submissions.errors import InputError

_TABLES = (".csv", ".tsv")


def read_paths(job: ImportJob) -> tuple[list[Source], list[str]]:
    """The files' contents, and a note on each table in a folder that is something else."""
    files: dict[Path, Path] = {}  # by where they really are, so that one named twice is read once
    for path in job.paths:
        for file in _files_in(path) if path.is_dir() else [path]:
            files.setdefault(file.parent.resolve() / file.name, file)
    # A shell's * also names the settings beside each output.
    wanted = sorted(file for file in files.values() if not file.name.lower().endswith(".meta.json"))
    sources, notes = [], [f"Skipped {book.name}, which is a workbook. {AS_CSV}" for book in _unsaved_workbooks(job)]
    for number, file in enumerate(wanted, start=1):
        job.report(f"Reading {file.name} (file {number} of {len(wanted)})")
        try:
            if file.suffix.lower() == ".json":
                sources.append(read_items_file(file, job.settings))
            else:
                sources.append(read_output_file(file, job.settings, job.model))
        except NoHeaderError:
            if file in job.paths or file.name.lower().startswith(("probe", "generate")):
                raise
            cure = " Add it with `prefboard import event-annotation`." if "annotat" in file.name.lower() else ""
            notes.append(f"Skipped {file.name}, which holds no model outputs.{cure}")
    if not sources:
        raise InputError(
            f"{job.paths[0]} has no CSV file of model outputs. "
            + (notes[0] if notes else "Give a copy of the dataset, or its model_outputs folder.")
        )
    return sources, notes


def _files_in(folder: Path) -> list[Path]:
    items = [file for file in (folder / ITEMS_FILE, folder / "items.json") if file.is_file()]
    return _ending_in(folder, _TABLES) + items[:1]


def _unsaved_workbooks(job: ImportJob) -> list[Path]:
    books = (book for path in job.paths if path.is_dir() for book in _ending_in(path, WORKBOOKS))
    return sorted(book for book in books if not book.with_suffix(".csv").exists())


def _ending_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Without the hidden files that downloads, archives and open spreadsheets leave."""
    return [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in suffixes
        and not file.is_dir()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    ]
