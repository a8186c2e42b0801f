"""Runs a sample of a stored run again, and reports how well the two agree. It writes nothing."""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from eval_backend.engines.protocol import Embedder, Engine, ModelSource, Progress
from eval_backend.engines.selection import open_embedder
from eval_backend.methods.finding import find_method
from eval_backend.methods.method import Method
from eval_backend.running.agreement import EXACT, Finding, Standard, compare_rows, largest_gap
from eval_backend.running.passing_faults import faulted_items
from eval_backend.running.publishing import Assignment
from eval_backend.running.rounds import Rounds
from eval_backend.running.stored_outputs import reader_of
from eval_backend.running.subjects import resolve_subject
from submissions.errors import InputError, NotFoundError
from submissions.models.ids import looks_like_path
from submissions.records.decoding import changed_settings
from submissions.records.run import IN_MEMORY, Manifest, Run
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Item, Row, row_from, rows_table

_COMMIT = re.compile(r"[0-9a-f]{40}")
_NOT_RUN_HERE = {
    "imported": "holds outputs that were made elsewhere",
    "reported": "holds only a publication's totals",
    "human": "holds a person's answers",
}


@dataclass(frozen=True)
class Verification:
    run: Run
    stored: Sequence[Row]
    again: Sequence[Row]
    findings: Sequence[Finding]
    tolerance: float
    caveats: Sequence[str]  # why the two need not be identical
    faults: Sequence[str]  # in the stored run as a whole

    @property
    def verdict(self) -> Literal["agrees", "inconclusive", "differs"]:
        kinds = {finding.kind for finding in self.findings}
        if self.faults or "mismatch" in kinds:
            return "differs"
        return "inconclusive" if "diverged" in kinds else "agrees"

    @property
    def largest_gap(self) -> float | None:
        return max((gap for gap in map(largest_gap, self.stored, self.again) if gap is not None), default=None)

    def count_equal(self, field: str) -> int:
        return sum(getattr(a, field) == getattr(b, field) for a, b in zip(self.stored, self.again, strict=True))


def verify_run(
    store: Store,
    run: Run,
    open_model: Callable[[Manifest], Engine],
    n_items: int,
    seed: int = 0,
    progress: Progress = lambda share: None,
    open_embedder: Callable[[ModelSource], Embedder] = open_embedder,
    method: Method | None = None,
) -> Verification:
    """`open_model` is called only once the run is known to be one that can be made again, and never for a baseline."""
    manifest = run.manifest
    if fault := _server_fault(store, run):
        return Verification(run, [], [], [], EXACT.tolerance, [], [fault])
    assignment = replace(_assignment_of(store, run), method=method)
    stored = {row.id: row for row in map(row_from, Runs(store).rows(run).to_pylist())}
    caveats: list[str] = []
    if manifest.kind == "baseline":
        standard, rows = EXACT, _baseline_rows(assignment, manifest.model)
        expected, written = {row.id for row in rows}, 0
    else:
        _check_same_questions(assignment, run)
        engine = open_model(manifest)
        standard, caveats = Standard.between(manifest.engine, engine.settings), _caveats(manifest, engine.settings)
        if added := _differing(manifest.decoding, assignment.benchmark.decoding(manifest.mode)):
            caveats.append(f"Mode {manifest.mode} has gained settings since the run, in {', '.join(added)}.")
        # Without a cache, so that every round is asked again and none is saved.
        rounds = Rounds(engine, None, open_embedder)
        sample = sample_items(assignment, n_items, seed)
        rows, _ = assignment.evaluate(sample, rounds, progress)
        expected, written = {item.id for item in assignment.items}, rounds.take_written().completion_tokens
    # Through the table that stored the others, so that both have the same types.
    again = [row for row in map(row_from, rows_table(rows).to_pylist()) if row.id in stored]
    before = [stored[row.id] for row in again]
    findings, faults = compare_rows(before, again, standard, written), _faults(assignment, run, stored, expected)
    return Verification(run, before, again, findings, standard.tolerance, caveats, faults)


def sample_items(assignment: Assignment, size: int, seed: int) -> list[Item]:
    """In the order of the split. Where clusters must stay whole, the last one may take it past `size`."""
    groups: dict[str, list[int]] = {}
    for at, item in enumerate(assignment.items):
        groups.setdefault(item.cluster if assignment.card.whole_clusters else item.id, []).append(at)
    chosen: list[int] = []
    for group in random.Random(seed).sample(list(groups.values()), min(size, len(groups))):
        if len(chosen) < size:
            chosen += group
    return [assignment.items[at] for at in sorted(chosen)]


def weights_of(manifest: Manifest, folder: str | None, settings: Settings) -> ModelSource:
    """The manifest's commit on the Hub, or else `folder`, provided that it holds the very files that were run."""
    hub_base = None
    if manifest.base_model and _COMMIT.fullmatch(manifest.base_revision or ""):
        hub_base = ModelSource(manifest.base_model, manifest.base_revision)
    if _COMMIT.fullmatch(manifest.revision or ""):
        if folder:
            raise InputError(f"This run names a commit of {manifest.model} on the Hub. Leave out --folder.")
        return ModelSource(manifest.source or manifest.model, manifest.revision, hub_base)
    if not folder:
        raise InputError(f"{manifest.model} was run from a local folder. Give that folder with --folder.")
    subject = resolve_subject(folder if looks_like_path(folder) else f"./{folder}", None, settings)
    if subject.model.revision != manifest.revision:
        raise InputError(
            f"{folder} does not hold the files that were run: their hash was {(manifest.revision or '')[:12]}, "
            f"and its hash is {subject.model.revision[:12]}. Give an unchanged copy."
        )
    if not hub_base and subject.model.base and subject.model.base.revision != manifest.base_revision:
        raise InputError(f"The base model of {folder} has changed since the run. Restore its folder.")
    return replace(subject.source, base=hub_base or subject.source.base)


def method_of(manifest: Manifest, file: str | None, settings: Settings) -> Method | None:
    """The installed method that the run names, or else the one in `file`."""
    if manifest.method is None:
        if file:
            raise InputError("This run has no method. Leave out --method.")
        return None
    name, system = manifest.method_parts
    try:
        return find_method(file or name, settings, system)
    except NotFoundError:
        raise InputError(f"This run used the method '{name}', which is not installed. Give --method FILE.") from None


def _server_fault(store: Store, run: Run) -> str | None:
    """No sample is needed to fail such a run, nor the release that made it."""
    runs = Runs(store)
    if run.manifest.kind != "model" or not runs.has_rows(run) or not (faulted := faulted_items(runs.rows(run))):
        return None
    return (
        f"{len(faulted):,} of its {run.summary.n_items:,} items hold a passing fault of the server, and no reply of "
        "the model. Give the same `prefboard run` command again to replace it."
    )


def _assignment_of(store: Store, run: Run) -> Assignment:
    manifest = run.manifest
    if manifest.kind in _NOT_RUN_HERE:
        raise InputError(
            f"Run {run.id} {_NOT_RUN_HERE[manifest.kind]}, so it cannot be run again. "
            "Verify a model's run or a baseline."
        )
    if manifest.judgement:
        raise InputError(f"A judge rescored run {run.id}. Verify its original, {manifest.derived_from}.")
    if run.provenance.place == IN_MEMORY:
        raise InputError(f"Run {run.id} was made with a model in memory. Save the model, and run its folder.")
    suites = Suites(store)
    card = suites.get(manifest.suite_key)
    if not (suites.has_items(card) and Runs(store).has_rows(run)):
        raise InputError(f"The items of run {run.id} are private. Set PREFBOARD_PRIVATE_STORE to their store.")
    return Assignment.load(store, card, manifest.split, manifest.mode, manifest.limit)


def _check_same_questions(assignment: Assignment, run: Run) -> None:
    manifest = run.manifest
    cure = "Verify it with the release of Prefboard that made it, or run the model again."
    if manifest.method and (assignment.method is None or assignment.method.settings != manifest.method_settings):
        raise InputError(f"Run {run.id} used another version of the method '{manifest.method}'. Give that one.")
    if assignment.prompt_hash != manifest.prompt_hash:
        raise InputError(f"The prompts have changed since run {run.id} was made. {cure}")
    if changed := changed_settings(manifest.decoding, assignment.benchmark.decoding(manifest.mode)):
        if reader_of(assignment).keys() >= set(changed):
            cure = "Only the reading of replies differs: run `prefboard rescore`, and verify the run that it makes."
        raise InputError(f"Mode {manifest.mode} has changed since run {run.id}, in {', '.join(changed)}. {cure}")


def _baseline_rows(assignment: Assignment, name: str) -> list[Row]:
    """All of them: they cost little, and a rule may look at the whole split."""
    for baseline in assignment.benchmark.baselines:
        if baseline.name == name:
            return baseline.answer(assignment.items)
    raise InputError(f"This release has no baseline '{name}'. Verify it with the release that made it.")


def _differing(stored: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*stored, *now} if stored.get(name) != now.get(name))


def _caveats(manifest: Manifest, now: Mapping[str, str]) -> list[str]:
    stored = manifest.engine
    caveats = [
        f"{name} was {stored.get(name, 'not set')}, and is {now.get(name, 'not set')} here."
        for name in _differing(stored, now)
    ]
    if manifest.revision is None:
        caveats.append("A server does not prove which weights it holds, or promise the same reply twice.")
    elif stored.get("dtype", "float32") != "float32":
        caveats.append(f"In {stored['dtype']}, rounding depends on what else is in the batch.")
    return caveats


def _faults(assignment: Assignment, run: Run, stored: Mapping[str, Row], expected: set[str]) -> list[str]:
    """A sample vouches for the rows. These checks tie the rows to what the board shows."""
    if set(stored) != expected:
        return [f"It has rows for {len(stored):,} items, {len(set(stored) ^ expected):,} of them missing or unknown."]
    index, card = assignment.index, assignment.card
    sums = [(row.num, row.den) if (row := stored.get(name)) else (0.0, 0.0) for name in index.ids.to_pylist()]
    num, den = np.array(sums).T
    shown = [run.summary.score, *(run.summary.families.get(family) for family in card.families)]
    summed = [index.score(num, den, index.headline), *index.family_scores(num, den, index.headline)]
    faults = []
    if not np.allclose(np.array(shown, float), np.array(summed, float), rtol=0, atol=EXACT.tolerance, equal_nan=True):
        faults.append("Its stored scores are not those of its rows.")
    tallies = Runs(assignment.store).tallies(run, index)
    if not np.allclose(tallies, [index.sums(num, index.headline), index.sums(den, index.headline)]):
        faults.append("The sums from which it is ranked are not those of its rows.")
    return faults
