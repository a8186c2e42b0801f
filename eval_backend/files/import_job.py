"""What every importer is handed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from submissions.settings import Settings
from submissions.store.folder import Store

MAX_NAME = 80


@dataclass(frozen=True)
class ImportJob:
    store: Store
    settings: Settings
    format: str
    paths: Sequence[Path]
    suite: str | None
    model: str | None
    key: Path | None
    report: Callable[[str], None]
    uploaded_by: str | None = None
