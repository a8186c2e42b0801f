"""Keeps one visitor's upload from taking the place of another's."""

from collections.abc import Sequence
from unicodedata import normalize

from eval_backend.files.import_job import ImportJob
from submissions.errors import InputError, quoted
from submissions.records.run import Manifest
from submissions.records.suite import SuiteCard
from submissions.space import needs_sign_in
from submissions.store.runs import Runs


def check_names_are_free(job: ImportJob, card: SuiteCard, uploads: Sequence[Manifest]) -> None:
    """A row belongs to its model's name and its sender's. Without a sign-in, anyone can type those two again.

    The very same upload passes, since it changes nothing. `uploads` are not yet calibrated.
    """
    if needs_sign_in():
        return
    taken = [run.manifest for run in Runs(job.store).all() if run.manifest.uploaded_by]
    fit = next((upload.new_run_id() for upload in uploads if upload.split == card.fit_split), None)
    for upload in uploads:
        earlier = next((other for other in taken if _row_of(other) == _row_of(upload)), None)
        if earlier is None:
            continue
        same_fit = upload.split == card.fit_split or (earlier.calibration and earlier.calibration.run) == fit
        if not (same_fit and earlier.model_copy(update={"calibration": None}) == upload):
            row = f"{quoted(earlier.model)} by {quoted(str(earlier.uploaded_by))}"
            raise InputError(
                f"{card.name} {upload.split} already has {row}. "
                "This board has no sign-in, so it cannot tell that the row is yours, and never replaces it. "
                "Give the model another name, such as one with a version number."
            )


def _row_of(manifest: Manifest) -> tuple[str, ...]:
    return manifest.suite, manifest.split, _letters(manifest.model), _letters(manifest.uploaded_by or "")


def _letters(name: str) -> str:
    """The same for names that differ only in case, spacing, dashes or the way that a letter is encoded."""
    folded = normalize("NFKC", name).casefold()
    return "".join(letter for letter in folded if not (letter.isspace() or letter in "-_–—")).strip(".")
