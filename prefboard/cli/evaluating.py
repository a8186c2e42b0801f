"""Commands that run a model in this process, with no queue and no time limit."""

from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from prefboard.cli.opening import (
    BaseUrl,
    Dtype,
    EngineOption,
    Revision,
    engine_setting,
    open_model,
    open_on_cluster,
    reporter,
)
from prefboard.cli.session import Json, Mode, Session, StoreOption, Suite, tell
from submissions.errors import InputError, pick_name
from submissions.queue.planning import mode_for
from submissions.records.base import now
from submissions.records.run import Provenance, Run
from submissions.records.suite import TEST, SuiteCard


def run(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A Hub ID, a checkpoint or adapter folder, or a server's model name.")],
    suite: Suite,
    split: str = TEST,
    mode: Mode = None,
    engine: EngineOption = None,
    base_url: BaseUrl = None,
    revision: Revision = None,
    dtype: Dtype = None,
    fit: Annotated[bool, typer.Option(help="Where a suite fits a temperature, first run the split for that.")] = True,
    trained_on: Annotated[list[str] | None, typer.Option(help="A benchmark that it was trained on.")] = None,
    ray: Annotated[str | None, typer.Option(help="Spread the run over the Ray cluster at HOST:PORT, or auto.")] = None,
    actors: Annotated[int | None, typer.Option(min=1, help="With --ray: by default one per GPU, or per node.")] = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Run a model on one split and publish the result. Run it again to resume."""
    from eval_backend.running.publishing import Assignment
    from eval_backend.running.runner import Runner
    from submissions.queue.submit import declarable_benchmarks
    from submissions.store.suites import Suites

    if ray is None and actors:
        raise InputError("--actors counts the actors on a Ray cluster. Give --ray too, or leave it out.")
    if ray is not None and base_url is not None:
        raise InputError("--ray loads the model on a cluster's nodes, and cannot use a server. Give one of them.")
    session = Session(context, json, store, dtype=dtype, engine=engine_setting(engine, base_url))
    session.prepare(suite)
    suites = Suites(session.store)
    card = suites.get(suite, split)
    card.check_runnable()
    split, asked = card.split(split).name, mode and card.mode(mode)
    declared = {pick_name(name, declarable_benchmarks(suites), "There is no benchmark") for name in trained_on or []}
    check = partial(mode_for, card, asked)
    with ExitStack() as stack:
        cluster = None
        if ray is None:
            pinned, opened = open_model(session, model, revision, base_url, check)
        else:
            pinned, cluster = stack.enter_context(open_on_cluster(session, model, revision, ray, actors, check))
            opened = cluster
        mode = mode_for(card, asked, pinned) if base_url is None else card.mode(asked)
        declared |= set(session.queue.trained_on(pinned))

        def run_on(name: str) -> Run:
            report = reporter(f"{card.name} {name} ({mode})")
            runner = Runner(pinned, opened, session.settings.shard_items, Provenance(trained_on=sorted(declared)))
            runner.watch = lambda pace: report(pace.share, pace.seconds_left)
            if cluster:
                runner.make_shards = partial(cluster.make_shards, watch=runner.watch)
            return runner.run(Assignment.load(session.store, card, name, str(mode)))

        fit_first = [card.fit_split] if fit and card.fit_split and mode == card.default_mode else []
        began = now()
        runs = [run_on(name) for name in dict.fromkeys([*fit_first, split])]
    if runs[-1].created_at < began:
        tell(f"The store already had this very run. `prefboard verify {runs[-1].id}` runs a sample of it again.")
    if not declared <= set(runs[-1].provenance.trained_on):
        tell("This run was published before and never changes. Declare --trained-on with `prefboard submit` instead.")
    for flag in runs[-1].summary.flags:
        tell(f"Flag: {flag.label}. {flag.reason}")
    session.answer([_run_answer(done) for done in runs], *(_run_line(card, done) for done in runs))


def _run_answer(run: Run) -> dict[str, object]:
    tokens = run.usage.model_dump(include={"prompt_tokens", "computed_tokens"})
    return {"run": run.id, "split": run.manifest.split, "mode": run.manifest.mode, **tokens, "score": run.summary.score}


def _run_line(card: SuiteCard, run: Run) -> str:
    from leaderboard.tables.model import metric_text, percent

    summary, usage = run.summary, run.usage
    scores = [] if summary.score is None else [f"{card.headline.label} {percent(summary.score)}%"]
    scores += [metric_text(m, v) for m in card.metrics if m.pinned and (v := summary.metrics.get(m.name)) is not None]
    return (
        f"Run {run.id} on {run.manifest.split}: {', '.join(scores) or 'no headline item'}. "
        f"Computed {usage.computed_tokens:,} of {usage.prompt_tokens:,} prompt tokens."
    )


def judge(
    context: typer.Context,
    a: Annotated[str, typer.Argument(metavar="RUN", help="A run ID, or a model's name with --suite and --mode.")],
    judge: Annotated[str, typer.Option(help="The judging model, named as for `prefboard run`.")],
    suite: Annotated[str | None, typer.Option(help="Needed unless RUN is an ID.")] = None,
    split: str | None = None,
    mode: Mode = None,
    engine: EngineOption = None,
    base_url: BaseUrl = None,
    revision: Revision = None,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Have a blinded judge read a run's traces or free replies. A judge that fails a gate moves no score."""
    from eval_backend.judges.judging import judge_run
    from leaderboard.queries.board import Board
    from leaderboard.queries.scope import open_scope

    session = Session(context, json, store, engine=engine_setting(engine, base_url))
    judged = open_scope(Board(session.store, session.settings), suite, split, mode, near=a).find(a, mode is None)
    pinned, opened = open_model(session, judge, revision, base_url)
    name = f"{pinned.id}@{pinned.revision[:12]}" if pinned.revision else pinned.id
    result = judge_run(session.store, judged, opened, name, reporter("Judging"))
    session.answer(
        {**result.model_dump(mode="json"), "passed": result.passed},
        f"The {result.task} judge {'passed' if result.passed else 'failed, and moves no score'}.",
        *(f"{'Passed' if gate.passed else 'Failed'}: {gate.name}. {gate.detail}" for gate in result.gates),
        *result.notes,
        *([f"Its scores are in run {result.derived_run}."] if result.derived_run else []),
    )
