"""Sends what a mirror has piled up, in as few commits as fit. A folder is never split between two."""

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from submissions.store import drafts
from submissions.store.hub.mirror import Mirror, Snapshot, Unsent, hashes_of, is_under
from submissions.store.hub.repo import Repo

FILES_PER_COMMIT = 99  # and the commit's token


@dataclass
class Parcel:
    """The files of one commit, None for one to delete, and the notes that it settles."""

    files: dict[str, Path | None] = field(default_factory=dict)
    notes: list[Unsent] = field(default_factory=list)


def pack(mirror: Mirror, aside: Path, staged: Mapping[str, Path]) -> list[Parcel]:
    """Links the files into `aside`, so that writers can go on. The caller holds `writing`.

    Requests come last, since they name runs, and with them the `staged` change to the queue.
    """
    on_hub, units, last = mirror.snapshot(), [], Parcel()
    taken = set(staged)
    for note in mirror.unsent().values():
        files: dict[str, Path | None]
        if note.kind == "removal":
            files = dict.fromkeys(name for name in on_hub.under(note.name) if not (mirror.root / name).exists())
        else:
            names = (name for name in mirror.files_under(note.name) if name not in taken)
            files = {name: _linked(mirror.root / name, aside / name) for name in names}
        files = {name: file for name, file in files.items() if name not in taken}
        taken.update(files)
        if is_under(note.name, "requests"):
            last.files |= files
            last.notes.append(note)
        elif note.kind == "removal":
            units += [*(Parcel({name: None}) for name in files), Parcel(notes=[note])]
        else:
            units.append(Parcel(files, [note]))
    last.files |= staged

    parcels = [Parcel()]
    for unit in (*units, last):
        if parcels[-1].files and len(parcels[-1].files) + len(unit.files) > FILES_PER_COMMIT:
            parcels.append(Parcel())
        parcels[-1].files |= unit.files
        parcels[-1].notes += unit.notes
    return parcels


def push(repo: Repo, mirror: Mirror, parcel: Parcel, staged: Mapping[str, Path], outage_seconds: float) -> None:
    """On top of the mirror's snapshot, or not at all. The caller holds `talking`."""
    on_hub = mirror.snapshot()
    hashes = {name: hashes_of(file) for name, file in parcel.files.items() if file}
    news = {name: file for name, file in parcel.files.items() if not (file and on_hub.has(name, hashes[name]))}
    if news:
        sha = repo.commit(on_hub.sha or "", news, _title(news), outage_seconds)
        kept = {name: known for name, known in on_hub.files.items() if name not in news}
        on_hub = Snapshot(sha=sha, files=kept | {name: hashes[name] for name in news if name in hashes})
    with mirror.writing():
        mirror.forget(parcel.notes)
        for name in staged.keys() & parcel.files.keys():
            drafts.put_in_place(staged[name], mirror.root / name)
        with suppress(OSError):  # the commit stands, and the next look finds it
            if news:
                mirror.save(on_hub)
            mirror.just("sent")


def _linked(file: Path, link: Path) -> Path:
    link.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, link)
    except OSError:  # a file system without links
        shutil.copyfile(file, link)
    return link


def _title(files: Mapping[str, object]) -> str:
    folders = Counter(name.partition("/")[0] for name in files)
    return "Update " + ", ".join(f"{folder} ({count})" for folder, count in sorted(folders.items()))
