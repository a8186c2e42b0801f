"""What a worker has written counts only while the request is still its own."""

import json
from pathlib import Path

from submissions.store import drafts
from submissions.store.hub.mirror import Mirror, Unsent

# Anyone else who changes one of these also takes the lease away.
WORKERS_FIELDS = ("status", "tasks", "lease", "reason", "activity", "seconds_left", "hub_outages", "retry_at")


def token_in(request: Path) -> str | None:
    try:
        return str(json.loads(request.read_bytes())["lease"]["token"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def with_our_progress(theirs: Path, ours: Path) -> bytes:
    """The Hub's copy of a request that we hold, which may have gained a declaration."""
    try:
        progress = json.loads(ours.read_bytes())
        merged = json.loads(theirs.read_bytes()) | {field: progress[field] for field in WORKERS_FIELDS}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return theirs.read_bytes()
    return json.dumps(merged, indent=1).encode()


def drop_late_work(mirror: Mirror) -> None:
    """Undoes what was written under a lease that has been lost. The caller holds `writing`."""
    unsent, on_hub = mirror.unsent(), mirror.snapshot()
    late = [note for note in unsent.values() if not _is_held(mirror, note, unsent)]
    for note in late:
        if not on_hub.under(note.name):
            drafts.remove_whole(mirror.root, mirror.root / note.name)
    mirror.forget(late)


def _is_held(mirror: Mirror, note: Unsent, unsent: dict[str, Unsent]) -> bool:
    if note.request is None:
        return True
    # A request that has ended here has no lease any more, but its note tells which one the Hub has.
    changed = unsent.get(note.request)
    return note.token == (changed.token if changed else token_in(mirror.root / note.request))
