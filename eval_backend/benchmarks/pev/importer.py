"""Imports Pev-Bench prediction files as runs. No error names an option, since the suite may be gated."""

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from eval_backend.benchmarks.choices import probe_row
from eval_backend.benchmarks.pev.items import is_scorable
from eval_backend.benchmarks.pev.modes import PROBE
from eval_backend.benchmarks.pev.records import NOUL_KEYS
from eval_backend.engines.protocol import LabelScores
from eval_backend.files.data_files import read_json_records, tidy_fields
from eval_backend.files.import_job import MAX_NAME, ImportJob
from eval_backend.files.import_report import Fate, FileReport, ImportReport, RunReport, Tally
from eval_backend.files.uploads import check_names_are_free
from eval_backend.running.publishing import Assignment, publish
from submissions.errors import InputError, counted, quoted
from submissions.hashing import digest
from submissions.records.run import Manifest, Provenance, Run, Usage
from submissions.records.suite import TEST, SuiteCard
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Item, Row, rows_table

BENCHMARK = "pev"
NAMED_IN_ERRORS = 3
KEPT = Fate("kept", "a prediction")
_FIELDS = {
    "id": "the ID of the record, which several questions share",
    "qid": "the name of the question within its record",
    "options": "the question's options, in the record's order",
    "logits": "one number for each option, the highest for the answer",
    "predictor": "the model's name, unless --model gives it",
}

# A record's ID and a question's.
Key = tuple[str, str]


class _Line(NamedTuple):
    key: Key
    predictor: str
    template: str
    options: list[Any]
    logits: list[Any]


@dataclass(frozen=True)
class _Predictions:
    """One checked file."""

    path: Path
    assignment: Assignment
    manifest: Manifest
    rows: list[Row]


def import_predictions(job: ImportJob) -> ImportReport:
    card = _card(job)
    assignments = [Assignment.load(job.store, card, split, PROBE) for split in card.split_names]
    paths = [file for path in job.paths for file in sorted(path.glob("*.jsonl")) or [path]]
    files = [_read(job, path, assignments) for path in paths]
    _check_together(job, files)
    if job.uploaded_by:
        check_names_are_free(job, card, [file.manifest for file in files])
    before, runs = {run.id for run in Runs(job.store).all()}, dict[Path, Run]()
    description = "Predictions made elsewhere, with prompts that Prefboard has not seen."
    for file in sorted(files, key=lambda file: file.assignment.split != card.fit_split):
        job.report(f"Scoring {file.path.name}")
        manifest = file.assignment.calibrated(file.manifest, given=list(runs.values()))
        provenance = Provenance(description=description)
        runs[file.path] = publish(file.assignment, manifest, rows_table(file.rows), provenance, Usage())
    uncalibrated = card.fit_split and not all(run.calibration for run in runs.values())
    return ImportReport(
        format=job.format,
        suite=card.name,
        suite_hash=card.hash,
        changed=any(run.id not in before for run in runs.values()),
        rows=_tally(sum(len(file.rows) for file in files)),
        files=[
            FileReport(
                name=f.path.name, kind=f.assignment.split, new=runs[f.path].id not in before, rows=_tally(len(f.rows))
            )
            for f in files
        ],
        runs=[RunReport.of(run) for run in runs.values()],
        notes=[f"To calibrate a run, give its file together with one for {card.fit_split}."] if uncalibrated else [],
    )


def _card(job: ImportJob) -> SuiteCard:
    card = Suites(job.store).get(job.suite or BENCHMARK)
    if card.benchmark != BENCHMARK:
        raise InputError(f"{card.name} is not a {BENCHMARK} suite. Name one with --suite.")
    card.check_runnable()
    if not Suites(job.store).has_items(card):
        raise InputError(f"The items of {card.name} are not in the private store, so nothing can be scored on it.")
    if job.key:
        raise InputError(f"{job.format} takes no --key: the labels come from the suite.")
    return card


def _read(job: ImportJob, path: Path, assignments: Sequence[Assignment]) -> _Predictions:
    records = read_json_records(path, job.settings)
    keys = {item.id: _key(item) for assignment in assignments for item in assignment.items}
    lines = [_line(record, f"{path}, row {n}", job.model, keys) for n, record in enumerate(records, start=1)]
    if not lines:
        raise InputError(f"{path} holds no predictions.")
    subjects = list(dict.fromkeys((line.predictor, line.template) for line in lines))
    if len(subjects) > 1:
        others = [line.key for line in lines if (line.predictor, line.template) != subjects[0]]
        raise InputError(
            f"{path} mixes {len(subjects)} predictors or templates. "
            f"{_count(others, 'row', 'unlike the first')}. Give each a file of its own."
        )
    assignment = _likeliest_split(path, {line.key for line in lines}, assignments)
    items = {_key(item): item for item in assignment.items}
    if problems := _problems(lines, items):
        raise InputError(
            f"{path} does not fit {assignment.card.name} {assignment.split}. {'. '.join(problems)}. "
            "Give one row for each question, with its options in the record's order and a finite logit for each."
        )
    logits = {line.key: tuple(line.logits) for line in lines}
    predictor, template = subjects[0]
    manifest = Manifest(
        kind="imported",
        model=job.model or predictor,
        suite=assignment.card.name,
        suite_hash=assignment.card.hash,
        split=assignment.split,
        mode=PROBE,
        decoding={"predictor": predictor, **({"template": template} if template else {})},
        # Of the content, so that the same predictions saved another way are the same run.
        files={"predictions": digest(logits[key] for key in items)},
        uploaded_by=job.uploaded_by,
    )
    rows = [probe_row(item, LabelScores(logits[key]), is_scorable(item)) for key, item in items.items()]
    return _Predictions(path, assignment, manifest, rows)


def _line(record: Any, place: str, model: str | None, keys: Mapping[str, Key]) -> _Line:
    """`keys` is by the IDs that the board shows, each of which names a record and a question at once."""
    if not isinstance(record, dict):
        raise InputError(f"{place}: expected an object with id, qid, options and logits.")
    fields = tidy_fields(record, place)
    if fields.get("template") == "NA":  # as R writes a missing value
        del fields["template"]
    if (key := keys.get(str(fields.get("id")))) and fields.get("qid") in (None, "", key[1]):
        fields["id"], fields["qid"] = key
    fields["predictor"] = fields.get("predictor") or model
    for name, meaning in _FIELDS.items():
        if fields.get(name) in (None, ""):
            raise InputError(f"{place}, field '{name}': it is missing. It holds {meaning}.")
    words = {name: "" if fields.get(name) is None else fields[name] for name in ("id", "qid", "predictor", "template")}
    for name, word in words.items():
        if type(word) not in (str, int):
            raise InputError(f"{place}, field '{name}': expected text.")
    predictor, template = (normalize("NFC", str(words[name]).strip()) for name in ("predictor", "template"))
    if not predictor or not (predictor + template).isprintable() or max(len(predictor), len(template)) > MAX_NAME:
        raise InputError(f"{place}: 'predictor' and 'template' take up to {MAX_NAME} printable characters.")
    key = str(words["id"]).strip(), str(words["qid"])
    return _Line(key, predictor, template, _listed(fields["options"], _option), _listed(fields["logits"], _logit))


def _listed(value: Any, read: Callable[[Any], Any]) -> list[Any]:
    """A list that has been through a table is saved as its own text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return list(map(read, value)) if isinstance(value, list) else []


def _option(value: Any) -> Any:
    """`true` and `0` stand for the options of those names."""
    return json.dumps(value) if isinstance(value, int) else value


def _logit(value: Any) -> float | None:
    """None for what is no number, in quotes or out of them."""
    try:
        return float(value) if type(value) in (int, float, str) else None
    except OverflowError:
        return math.inf
    except ValueError:
        return None


def _key(item: Item) -> Key:
    return item.data["record"], item.data["qid"]


def _likeliest_split(path: Path, given: set[Key], assignments: Sequence[Assignment]) -> Assignment:
    def likeness(assignment: Assignment) -> tuple[float, bool]:
        wanted = set(map(_key, assignment.items))
        return len(given & wanted) / len(given | wanted), assignment.split == TEST

    best = max(assignments, key=likeness)
    if not likeness(best)[0]:
        record, qid = _key(best.items[0])
        example = "" if best.card.private else f", such as {quoted(record)} and {quoted(qid)}"
        raise InputError(
            f"{path} has {_count(sorted(given), 'question', f'that no split of {best.card.name} has')}. "
            f"`id` names a record of the suite and `qid` one of its questions{example}. "
            "Check them, and that this is the suite that the predictions were made for."
        )
    return best


def _problems(lines: Sequence[_Line], items: dict[Key, Item]) -> list[str]:
    times = Counter(line.key for line in lines)
    known = [(line, items[line.key].options) for line in lines if line.key in items]
    found = {
        "missing": [key for key in items if key not in times],
        "extra": [line.key for line in lines if line.key not in items],
        "repeated": [key for key, count in times.items() for _ in range(count - 1)],
        "with reordered or other options": [line.key for line, options in known if not _same(line.options, options)],
        "without a list of one logit for each option": [
            line.key for line, options in known if len(line.logits) != len(options)
        ],
        "with a logit that is not a number such as -1.38": [line.key for line, _ in known if None in line.logits],
        "with non-finite logits (write -1e9 for an option that is ruled out)": [
            line.key for line, _ in known if not all(math.isfinite(logit or 0) for logit in line.logits)
        ],
    }
    return [_count(keys, "row", what) for what, keys in found.items() if keys]


def _same(given: list[Any], options: Sequence[str]) -> bool:
    """The board shows the two options of a yes/no question as No and Yes."""
    in_words = tuple(options) == NOUL_KEYS and [str(word).lower() for word in given] in (["no", "yes"], [*NOUL_KEYS])
    return in_words or given == list(options)


def _count(keys: Sequence[Key], noun: str, what: str) -> str:
    distinct = list(dict.fromkeys(keys))
    named = ", ".join(f"{quoted(record)} {quoted(qid)}" for record, qid in distinct[:NAMED_IN_ERRORS])
    return f"{counted(len(keys), noun)} {what}: {named}{' and more' * (len(distinct) > NAMED_IN_ERRORS)}"


def _check_together(job: ImportJob, files: Sequence[_Predictions]) -> None:
    for number, file in enumerate(files):
        for other in files[:number]:
            if job.model and file.manifest.decoding != other.manifest.decoding:
                raise InputError(
                    f"{other.path} and {file.path} have different predictors or templates, so they cannot be one "
                    "model's. Give them separately."
                )
            if (file.manifest.model, file.manifest.split) == (other.manifest.model, other.manifest.split):
                raise InputError(
                    f"{other.path} and {file.path} both hold {file.manifest.split} for one model. Give only one."
                )


def _tally(kept: int) -> Tally:
    return Tally.of(Counter({KEPT: kept}))
