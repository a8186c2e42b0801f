"""What a run is a run of, and which names it answers to."""

from collections.abc import Hashable

from submissions.records.run import Run

# None is prompted by us, so each stands in every mode.
MODELESS = ("baseline", "human", "reported")


def subject_of(run: Run) -> Hashable:
    """What was tested, whatever the suite and mode."""
    manifest = run.manifest
    return manifest.kind, commit_of(run), manifest.base_revision, manifest.uploaded_by, manifest.engine.get("server")


def identity_of(run: Run) -> Hashable:
    """Of the runs that share this on one split, the newest is the current one."""
    return subject_of(run), None if run.manifest.kind in MODELESS else run.manifest.mode


def commit_of(run: Run) -> tuple[str, str | None]:
    return run.manifest.model.casefold(), run.manifest.revision


def is_ours(run: Run) -> bool:
    """A result that the operator stands behind. Only these decide where the board opens, or what a name means."""
    return run.manifest.kind not in ("baseline", "reported") and not run.manifest.uploaded_by


def answers_to(run: Run, wanted: str) -> bool:
    model, commit = commit_of(run)
    name, at, prefix = wanted.rpartition("@")
    return wanted == model or bool(at and prefix and name == model and (commit or "").startswith(prefix))
