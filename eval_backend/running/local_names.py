"""What the board calls a model that has no Hub ID, and which run a folder stands for."""

import re
from collections.abc import Sequence
from pathlib import Path

from eval_backend.running.subjects import content_hash, folder_named, holds_weights
from submissions.errors import InputError, NotFoundError, quoted
from submissions.hashing import digest
from submissions.models.ids import looks_like_path
from submissions.records.run import Run

LONGEST_LABEL = 100
# What trainers and people call the folders of any experiment.
_GENERIC = re.compile(
    r"(?:checkpoint|ckpt|global|step|epoch|iter|final|best|last|latest|model|merged|adapter|lora|output|out|result"
    r"|save|saved|weight|hf|run|seed|trial|version|v)s?|\d+|[-_. ]",
    re.IGNORECASE,
)


def checked_label(label: str) -> str:
    label = " ".join(label.split())
    if not 0 < len(label) <= LONGEST_LABEL or not label.isprintable() or set(label) & set("@+"):
        raise InputError(
            f"{quoted(label)} cannot name a model. Give --name up to {LONGEST_LABEL} printable characters, "
            "with no @ or +, which mark a commit and a method."
        )
    return label


def place_of(folder: Path) -> str:
    """Tells folders apart without publishing their paths."""
    return digest([str(folder)])[:12]


def name_of(folder: Path, revision: str, runs: Sequence[Run]) -> str:
    """The end of its path: as much as says which experiment it is, and as no other folder's model has taken."""
    parts, place = folder.parts[1:] or (folder.name,), place_of(folder)
    telling = next((n for n, part in enumerate(reversed(parts), 1) if _GENERIC.sub("", part)), len(parts))
    names = ["/".join(parts[-n:]) for n in range(telling, len(parts) + 1)]
    for name in names:
        holders = [run for run in runs if run.manifest.model.casefold() == name.casefold()]
        if not any(map(_is_placed, holders)) or any(
            run.provenance.place == place or run.manifest.revision == revision for run in holders
        ):
            return name
    return names[-1]


def run_name(given: str, runs: Sequence[Run]) -> str:
    """For the operator only: the name under which a model's folder was run. Any other name is returned as it is."""
    folder = folder_named(given)
    if folder is None or not holds_weights(folder):
        return _lengthened(given, runs)
    revision = content_hash(folder)
    if made := [run for run in runs if run.manifest.revision == revision]:
        return f"{max(made, key=lambda run: run.created_at).manifest.model}@{revision}"
    if looks_like_path(given):
        raise NotFoundError(f"No run was made with the files that {given} holds now. Run it, or give a run's name.")
    return _lengthened(given, runs)


def _lengthened(given: str, runs: Sequence[Run]) -> str:
    """A folder's last name still means it, as long as that means nothing else."""
    longer = {run.manifest.model for run in runs if run.provenance.place and run.manifest.model.endswith(f"/{given}")}
    return longer.pop() if len(longer) == 1 and not any(run.entrant.answers_to(given) for run in runs) else given


def _is_placed(run: Run) -> bool:
    """A baseline or a Hub model holds its name too. Only the first release's local runs do not say whose it is."""
    return run.provenance.place is not None or len(run.manifest.revision or "") != len(digest([]))
