"""The command that runs a sample of a stored run again."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from prefboard.cli.opening import EngineName, find_run, reporter
from prefboard.cli.session import Json, Mode, Session, Split, StoreOption, tell
from submissions.errors import InputError
from submissions.records.run import Manifest

if TYPE_CHECKING:
    from eval_backend.engines.protocol import Engine
    from eval_backend.running.verifying import Verification

DIFFERS_STATUS = 3
FINDINGS_SHOWN = 10
_VERDICTS = {
    "agrees": "agrees",
    "inconclusive": "is not contradicted, but some text diverged, as rounding can make it do",
    "differs": "differs",
}


def verify(
    context: typer.Context,
    a: Annotated[str, typer.Argument(metavar="RUN", help="A run ID, or a model's name with --suite and --mode.")],
    suite: Annotated[str | None, typer.Option(help="Needed unless RUN is an ID.")] = None,
    split: Split = None,
    mode: Mode = None,
    items: Annotated[int, typer.Option(min=1, help="How many to run again. A baseline is redone whole.")] = 24,
    seed: Annotated[int, typer.Option(help="Picks the items.")] = 0,
    folder: Annotated[str | None, typer.Option(help="For a run of a local model: its folder.")] = None,
    base_url: Annotated[str | None, typer.Option(help="For a run on a server: its address, ending in /v1.")] = None,
    engine: Annotated[EngineName | None, typer.Option(help="Another engine than the run's own.")] = None,
    method: Annotated[str | None, typer.Option(help="For a method that is not installed: its file.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Run a sample of a run again and report agreement. Nothing is stored, and a real mismatch gives status 3."""
    from eval_backend.running.verifying import method_of, verify_run
    from submissions.store.suites import Suites

    session = Session(context, json, store)
    if not Suites(session.store).named():
        session.prepare()  # a new store has yet to get its baselines and starter runs
    run = find_run(session, a, suite, split, mode)

    def reopen(manifest: Manifest) -> "Engine":
        return _reopen(session, manifest, folder, base_url, engine)

    used = method_of(run.manifest, method, session.settings)
    result = verify_run(session.store, run, reopen, items, seed, reporter("Running again"), method=used)
    session.answer(_answer(result, seed), *_lines(result))
    if result.verdict == "differs":
        raise typer.Exit(DIFFERS_STATUS)


def _reopen(
    session: Session, manifest: Manifest, folder: str | None, base_url: str | None, engine: EngineName | None
) -> "Engine":
    from eval_backend.engines.selection import open_engine, open_server, settings_like
    from eval_backend.running.verifying import weights_of
    from submissions.hub import lengthen_hub_timeout

    if manifest.revision is None:
        if base_url is None or folder or engine not in (None, EngineName.openai):
            raise InputError(f"{manifest.model} was run on a server. Give only its address, with --base-url.")
        return open_server(
            manifest.source or manifest.model, base_url, os.environ.get("OPENAI_API_KEY"), session.settings
        )
    if base_url is not None or engine == EngineName.openai:
        raise InputError("This run pins its weights, which a server cannot do. Leave out --base-url and --engine.")
    lengthen_hub_timeout(session.settings)
    source = weights_of(manifest, folder, session.settings)
    settings = settings_like(manifest.engine, session.settings)
    tell(f"Loading {manifest.model}")
    return open_engine(source, settings.model_copy(update={"engine": engine.value}) if engine else settings)


def _answer(result: "Verification", seed: int) -> dict[str, object]:
    return {
        "run": result.run.id,
        "verdict": result.verdict,
        "seed": seed,
        "n_items": len(result.findings),
        "same_answers": result.count_equal("answer"),
        "same_outcomes": result.count_equal("outcome"),
        "largest_gap": result.largest_gap,
        "tolerance": result.tolerance,
        "caveats": list(result.caveats),
        "faults": list(result.faults),
        "differences": [finding._asdict() for finding in result.findings if finding.kind != "same"],
    }


def _lines(result: "Verification") -> list[str]:
    manifest, gap = result.run.manifest, result.largest_gap
    differences = sorted((f for f in result.findings if f.kind != "same"), key=lambda f: f.kind != "mismatch")
    unshown = len(differences) - FINDINGS_SHOWN
    return [
        f"Run {result.run.id} ({manifest.model}, {manifest.suite} {manifest.split}, {manifest.mode}) "
        f"{_VERDICTS[result.verdict]}.",
        f"Of {len(result.findings):,} items run again, {result.count_equal('answer'):,} have the same answer "
        f"and {result.count_equal('outcome'):,} the same outcome.",
        *([] if gap is None else [f"Scores moved by at most {gap:.2g}. The tolerance is {result.tolerance:g}."]),
        *(f"Not exact: {caveat}" for caveat in result.caveats),
        *(f"Fault: {fault}" for fault in result.faults),
        *(f"{f.kind.replace('_', ' ').capitalize()} on {f.id}: {f.detail}" for f in differences[:FINDINGS_SHOWN]),
        *([f"--json lists the other {unshown:,}."] if unshown > 0 else []),
    ]
