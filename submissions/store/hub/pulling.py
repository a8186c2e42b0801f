"""Brings a mirror up to a commit. Every step can be repeated, so a kill or a full disk spoils nothing."""

import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath

from submissions.errors import StoreError
from submissions.store import drafts
from submissions.store.damage import damaged_files
from submissions.store.hub.leases import drop_late_work, token_in, with_our_progress
from submissions.store.hub.mirror import Mirror, Snapshot, hashes_of, is_under, short_hash
from submissions.store.hub.repo import Repo
from submissions.store.layout import FIRST_FILES, MARKER

ON_DEMAND = "shards"  # only a worker that resumes a run needs them
DOWNLOAD_THREADS = 8
# So that nothing arrives before what it names.
_ARRIVAL = {"suites": 0, "runs": 1, "requests": 3}


def pull(repo: Repo, mirror: Mirror, sha: str) -> None:
    """The caller holds `talking`."""
    old = mirror.snapshot()
    spoilt = _spoilt_here(mirror, old)
    if sha == old.sha and not spoilt:
        return
    new = old if sha == old.sha else Snapshot(sha=sha, files=repo.files(sha) if sha else {})
    _check_is_store(repo, mirror, old, new)
    changed = {name for name, oid in new.files.items() if not old.has(name, oid)}
    wanted = {
        name: new.files[name]
        for name in changed | (spoilt & new.files.keys())
        if not is_under(name, ON_DEMAND) and not new.has(name, hashes_of(mirror.root / name))
    }
    arrived = download(repo, mirror, sha, wanted)
    with mirror.writing():
        gone = _settle_with_unsent(mirror, arrived, old.files.keys() - new.files.keys())
        install(mirror, arrived)
        _remove(mirror, gone)
        mirror.save(new)
        drop_late_work(mirror)
    shutil.rmtree(mirror.incoming, ignore_errors=True)


def download(repo: Repo, mirror: Mirror, sha: str, wanted: Mapping[str, str]) -> dict[str, Path]:
    """Puts the files aside, where a later try finds those that came."""
    mirror.incoming.mkdir(parents=True, exist_ok=True)
    targets = {name: mirror.incoming / short_hash(f"{name} {hashes}") for name, hashes in wanted.items()}

    def get(name: str) -> None:
        part = targets[name].with_suffix(".part")
        repo.download(sha, name, part)
        if set(wanted[name].split()).isdisjoint(hashes_of(part).split()):
            raise repo.away(f"{name} arrived damaged")
        drafts.flush(part)
        part.replace(targets[name])

    pool = ThreadPoolExecutor(DOWNLOAD_THREADS)
    try:
        list(pool.map(get, [name for name, target in targets.items() if not target.exists()]))
    finally:
        pool.shutdown(cancel_futures=True)
    return targets


def install(mirror: Mirror, arrived: Mapping[str, Path]) -> None:
    """A folder that is new here appears whole, by one rename."""
    units: dict[PurePosixPath, list[str]] = {}
    for name in sorted(arrived, key=lambda name: (_ARRIVAL.get(name.partition("/")[0], 2), name)):
        path = PurePosixPath(name)
        new_folders = (folder for folder in reversed(path.parents) if not (mirror.root / folder).exists())
        units.setdefault(next(new_folders, path), []).append(name)
    with drafts.draft_folder(mirror.root) as folder:
        for unit, names in units.items():
            for name in names:
                drafts.put_in_place(arrived[name], folder / name)
            drafts.put_in_place(folder / unit, mirror.root / unit)


def _settle_with_unsent(mirror: Mirror, arrived: dict[str, Path], gone: set[str]) -> set[str]:
    """Where both sides changed, takes out of `arrived` and `gone` whatever ours wins against."""
    lost = []
    for note in mirror.unsent().values():
        theirs = arrived.get(note.name)
        if note.name == note.request:
            if theirs and token_in(theirs) == note.token:
                drafts.write_whole(mirror.root, theirs, with_our_progress(theirs, mirror.root / note.name))
            elif theirs or note.name in gone:
                lost.append(note)
        elif note.kind == "folder":
            # As in a folder store, the first to publish stays.
            if any(is_under(name, note.name) for name in arrived):
                lost.append(note)
            else:
                gone = {name for name in gone if not is_under(name, note.name)}
        elif note.kind == "file" and (mirror.root / note.name).exists():
            arrived.pop(note.name, None)
            gone = gone - {note.name}
    mirror.forget(lost)
    return gone


def _remove(mirror: Mirror, gone: set[str]) -> None:
    for name in sorted(gone, key=lambda name: not name.endswith(".json")):  # a record goes before its tables
        path = mirror.root / name
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            path.unlink()
        with suppress(OSError):  # it holds more
            path.parent.rmdir()


def _spoilt_here(mirror: Mirror, on_hub: Snapshot) -> set[str]:
    """Damaged files of which the Hub has another copy."""
    names = (path.relative_to(mirror.root).as_posix() for path in damaged_files() if path.is_relative_to(mirror.root))
    return {
        name
        for name in names
        if name in on_hub.files and not is_under(name, ON_DEMAND)
        if not on_hub.has(name, hashes_of(mirror.root / name))
    }


def _check_is_store(repo: Repo, mirror: Mirror, old: Snapshot, new: Snapshot) -> None:
    if MARKER in new.files:
        return
    if MARKER in old.files:
        raise StoreError(
            f"{repo.location} has lost its {MARKER}, and {mirror.root} may be the last copy of the store. "
            "Upload that folder again, or delete it to start afresh."
        )
    if new.files.keys() - FIRST_FILES.keys():
        raise StoreError(
            f"{repo.location} holds other files and is not a Prefboard store. Name a store, or an empty repository."
        )
