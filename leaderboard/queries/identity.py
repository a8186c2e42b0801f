"""Which runs the operator stands behind, and what a name means among runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from submissions.records.run import Run


def is_ours(run: Run) -> bool:
    """A result that the operator stands behind. Only these decide where the board opens, or what a name means."""
    return run.manifest.kind not in ("baseline", "reported") and not (run.manifest.uploaded_by or run.manifest.limit)


def meant_by(name: str, runs: Sequence[Run], mode: str) -> list[Run]:
    """The best claims to a name among runs listed newest first. Of an entrant's modes, `mode` comes first."""
    matches = [run for run in runs if run.entrant.answers_to(name)]
    preferences: tuple[Callable[[Run], bool], ...] = (
        lambda run: not run.manifest.uploaded_by,  # a visitor may give an upload any name
        is_ours,
        lambda run: run.manifest.mode == mode,
    )
    for preferred in preferences:
        matches = list(filter(preferred, matches)) or matches
    # A name that leaves only the precision open, or the version of a method, means the newest.
    otherwise = {(replace(run.entrant, precision=None, method_version=None), run.manifest.mode) for run in matches}
    return matches[:1] if len(otherwise) == 1 else matches
