"""What other packages register under the entry points `prefboard.benchmarks` and `prefboard.methods`."""

import logging
import re
import sys
from collections.abc import Collection
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from submissions.errors import NotFoundError

BENCHMARKS, METHODS = "prefboard.benchmarks", "prefboard.methods"
log = logging.getLogger(__name__)


class BrokenPlugin(NotFoundError):
    def __init__(self, entry: EntryPoint, problem: str | BaseException) -> None:
        cause = problem if isinstance(problem, str) else f"{type(problem).__name__}: {problem}"
        super().__init__(f"The plug-in '{entry.name}' of {package_of(entry)} cannot be used. {cause}")


def package_of(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def registered(group: str, taken: Collection[str]) -> dict[str, EntryPoint]:
    """By name. None takes the place of a built-in, or of another that has its name."""
    found: dict[str, EntryPoint] = {}
    for entry in _entries(group):
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,49}", entry.name):
            warn_once(str(BrokenPlugin(entry, "Name it with up to 50 small letters, digits, dots, - and _.")))
        elif entry.name in taken or entry.name in found:
            warn_once(str(BrokenPlugin(entry, "Its name is taken. Give it another.")))
        else:
            found[entry.name] = entry
    return found


def load(entry: EntryPoint) -> Any:
    try:
        # Standard output belongs to `--json`.
        with redirect_stdout(sys.stderr):
            return entry.load()
    except (Exception, SystemExit) as error:
        raise BrokenPlugin(entry, error) from error


@cache
def _entries(group: str) -> list[EntryPoint]:
    return sorted(entry_points(group=group), key=lambda entry: (entry.name, package_of(entry)))


@cache
def warn_once(problem: str) -> None:
    log.warning("%s", problem)
