"""This copy of Prefboard: its own files and what it requires, from a clone or from an installed wheel."""

import re
import subprocess
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path

from submissions.errors import PrefboardError

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("submissions", "eval_backend", "leaderboard", "prefboard")
_EXTRA = re.compile(r"""(?P<requirement>[^;]+)(?:;.*\bextra == ["'](?P<extra>[^"']+)["'].*)?""")


@dataclass(frozen=True)
class Product:
    files: dict[str, Path]  # the packages and the licence, by their paths from the top
    requirements: list[str]
    extras: dict[str, list[str]]
    untracked: list[str] = field(default_factory=list)  # in the packages of a clone, and left out

    @property
    def vllm_version(self) -> str:
        for requirement in self.extras.get("vllm", []):
            if pinned := re.fullmatch(r"vllm\s*==\s*([\w.]+)", requirement.partition(";")[0].strip()):
                return pinned[1]
        raise PrefboardError("The vllm extra pins no version of vLLM, so no image follows from it. Give --image.")


def find_product(root: Path | None = None) -> Product:
    root = root or ROOT
    installed = next(root.glob("prefboard-*.dist-info"), None)
    return _from_wheel(root, installed) if installed else _from_clone(root)


def _from_wheel(root: Path, info: Path) -> Product:
    distribution = Distribution.at(info)
    names = [path.as_posix() for path in distribution.files or [] if path.parts[0] in PACKAGES]
    files = _plain_files(root, (name for name in names if not name.endswith(".pyc")))
    if licence := next(info.rglob("LICENSE"), None):
        files["LICENSE"] = licence
    extras: dict[str, list[str]] = {}
    for line in distribution.requires or []:
        parts = _EXTRA.fullmatch(line)
        extras.setdefault((parts and parts["extra"]) or "", []).append(parts["requirement"].strip() if parts else line)
    return Product(files, extras.pop("", []), extras)


def _from_clone(root: Path) -> Product:
    files = _plain_files(root, _git_files(root, "--cached", "--", *PACKAGES, "LICENSE"))
    if "leaderboard/__init__.py" not in files:
        raise PrefboardError(
            f"git does not list the files of {root}, so Prefboard's own cannot be told from others. "
            "Deploy from a git clone, or after `pip install .`."
        )
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = map(str.strip, (root / "requirements.txt").read_text(encoding="utf-8").splitlines())
    requirements = [line for line in lines if line and not line.startswith("#")]
    untracked = _git_files(root, "--others", "--exclude-standard", "--", *PACKAGES)
    return Product(files, requirements, project["optional-dependencies"], untracked)


def _git_files(root: Path, *options: str) -> list[str]:
    try:
        listed = subprocess.run(["git", "ls-files", "-z", *options], cwd=root, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [name for name in listed.stdout.decode().split("\0") if name]


def _plain_files(root: Path, names: Iterable[str]) -> dict[str, Path]:
    """A link could lead to anything on this machine."""
    return {name: root / name for name in names if (root / name).is_file() and not (root / name).is_symlink()}
