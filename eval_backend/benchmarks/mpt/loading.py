"""Finds and reads the files of an MPT suite."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from eval_backend.benchmarks.mpt import release
from eval_backend.benchmarks.mpt.items import FREE
from eval_backend.benchmarks.mpt.splits import Files, make_splits
from eval_backend.files.data_files import read_json_records, read_json_values, read_text
from submissions.errors import InputError
from submissions.records.suite import TEST
from submissions.settings import Settings
from submissions.store.tables import Item

_COMPANIONS = (release.SHA256.keys() - {release.USERS}) | {release.LISTED_TEMPLATES}
_NOT_USERS = ("pref_", "query_", "schema_", "fixed_", ".")


class LoadedSplits(dict[str, Sequence[Item]]):
    """Splits that came from files."""

    is_release: bool  # every file has the release's hash


def load(path: Path, settings: Settings) -> LoadedSplits:
    """A folder like the release's, or a file of users, which becomes `test`. Its configs lie near it."""
    users = _users_in(path) if path.is_dir() else path
    values = {release.USERS: read_json_records(users, settings)}
    near = _files_in(users.parent.absolute().parent / "configs", users.parent / "configs", users.parent)
    paths = {name: near[name] for name in sorted(_COMPANIONS) if name in near}
    values |= {name: _one_value(file, settings) for name, file in paths.items()}
    paths[release.USERS] = users
    files = Files(values, {name: str(file) for name, file in paths.items()})
    splits = LoadedSplits(make_splits(files, only_test=not path.is_dir()))
    same = {
        name: _sha256(file, settings) == release.SHA256[name] for name, file in paths.items() if name in release.SHA256
    }
    if same[release.USERS]:
        _check_counts(splits[TEST], users)
    splits.is_release = all(same.values())
    return splits


def splits_of(generated: Mapping[str, Any], only_test: bool = False) -> dict[str, Sequence[Item]]:
    """Of JSON values under the paths that their files would have."""
    names = {path: name if (name := Path(path).name) in _COMPANIONS else release.USERS for path in generated}
    values = {names[path]: value for path, value in generated.items()}
    return make_splits(Files(values, {name: f"The generator's {path}" for path, name in names.items()}), only_test)


def _users_in(folder: Path) -> Path:
    files = _files_in(folder, folder / "data")
    if release.USERS in files:
        return files[release.USERS]
    others = [file for name, file in files.items() if not name.startswith(_NOT_USERS)]
    if len(others) != 1:
        found = f"{len(others)} other JSON files" if others else "no other file of users"
        raise InputError(
            f"{folder} has no data/{release.USERS}, and {found}. "
            "Give a copy of the release's folder, or one file of users."
        )
    return others[0]


def _files_in(*folders: Path) -> dict[str, Path]:
    """By name in lower case. A later folder's file comes before an earlier one's."""
    files = (file for folder in folders for file in sorted(folder.glob("*")))
    return {file.name.lower(): file for file in files if file.suffix.lower() in (".json", ".jsonl") and file.is_file()}


def _one_value(path: Path, settings: Settings) -> Any:
    values = read_json_values(path, settings)
    return values[0] if len(values) == 1 else values


def _sha256(path: Path, settings: Settings) -> str:
    """A BOM or CRLF alone does not count as other data."""
    return hashlib.sha256(read_text(path, settings).replace("\r\n", "\n").encode()).hexdigest()


def _check_counts(test: Sequence[Item], users: Path) -> None:
    found = Counter(item.family for item in test if item.facets["setting"] == FREE)
    if found != release.N_INSTANCES:
        counts = ", ".join(f"{found[tier]} {tier} (published: {n})" for tier, n in release.N_INSTANCES.items())
        raise InputError(
            f"{users} is the release's file, but with these configs its instances are {counts}. "
            f"Use the configs of commit {release.RELEASE.commit[:7]}."
        )
