"""The run that takes the place of one that a visitor chose, on a suite, split or mode where that one is not."""

from typing import NamedTuple

from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry, entry_for
from submissions.records.run import MODELESS, Run


class Choice(NamedTuple):
    entry: Entry | None
    change: str | None = None  # what the visitor must be told, where this is not who they chose


def follow(scope: Scope, run: Run, mode: str, default: Entry | None, beside: bool) -> Choice:
    """The run itself, or its entrant's run here in `mode`, or else the nearest to it, or else the default.

    A run that stands `beside` another may be in any mode, and needs rows to be paired with.
    """
    wanted, own = run.entrant, run.manifest
    is_here = any(member.id == run.id for member in scope.runs)
    if is_here and (own.kind in MODELESS or own.mode == mode):
        return Choice(entry_for(scope, run))

    def distance(other: Run) -> tuple[bool, ...]:
        found, its_mode = other.entrant, other.manifest.mode
        apart = found.method != wanted.method, found.revision != wanted.revision, found != wanted
        return *apart, its_mode != mode, its_mode != scope.mode

    # An upload stands in for nobody else's run.
    namesakes = [
        other
        for other in (filter(scope.has_rows, scope.current) if beside else scope.in_mode)
        if (other.entrant.model, other.entrant.uploaded_by) == (wanted.model, wanted.uploaded_by)
    ]
    nearest = min(namesakes, key=distance, default=None)
    entry = entry_for(scope, nearest) if nearest else default
    place = f"{scope.card.name} {scope.split}" + ("" if own.kind in MODELESS else f" in mode {mode}")
    if (own.suite_key, own.split) == (scope.card.key, scope.split) and not is_here:
        lack = f"Run {run.id} of {wanted.name()} is newer than this link"
    elif nearest and nearest.entrant == wanted and (own.kind in MODELESS or nearest.manifest.mode == mode):
        return Choice(entry)
    else:
        lack = f"{wanted.name(commit=bool(nearest), precision=bool(nearest))} has no run on {place}"
    return Choice(entry, f"{lack}, so {instead(entry, beside, in_full=bool(nearest))}.")


def instead(entry: Entry | None, beside: bool, in_full: bool = False) -> str:
    if entry is None:
        return "there is no run B"
    name = entry.name
    if in_full and entry.kind not in MODELESS:
        name = f"{entry.run.entrant.name(commit=True, precision=True)} in mode {entry.run.manifest.mode}"
    return f"B is now {name}" if beside else f"this shows {name}"
