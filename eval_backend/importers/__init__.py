"""Turns other people's result files into runs. None of this needs torch."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from eval_backend.importers.event import add_official_text, import_annotation, import_outputs
from eval_backend.importers.job import ImportJob
from eval_backend.importers.report import ImportReport
from submissions.errors import PrefboardError, pick_name
from submissions.settings import Settings
from submissions.store import Store

__all__ = ["FORMATS", "ImportReport", "add_official_text", "import_files"]

FORMATS: dict[str, Callable[[ImportJob], ImportReport]] = {
    "event-outputs": import_outputs,
    "event-annotation": import_annotation,
}
log = logging.getLogger(__name__)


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
    format = pick_name(format, FORMATS, "There is no import format")
    files = [path.expanduser() for path in paths]
    if not files:
        raise PrefboardError("There is nothing to import. Give a file or a folder.")
    for path in files:
        if not path.exists():
            raise PrefboardError(f"{path} does not exist. Check the path.")
    name = " ".join((model or "").split()) or None
    return FORMATS[format](ImportJob(store, settings, format, files, suite, name, key and key.expanduser(), report))
