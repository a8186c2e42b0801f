"""Commands that run a model in this process, with no queue and no time limit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from prefboard.cli.opening import BaseUrl, Dtype, EngineOption, Revision, find_run, reporter
from prefboard.cli.session import Json, Mode, Session, StoreOption, tell
from submissions.durations import describe_duration
from submissions.errors import counted
from submissions.records.suite import TEST

if TYPE_CHECKING:
    from eval_backend.running.estimating import Estimate
    from eval_backend.running.runner import Finished, Pace


def run(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A Hub ID, a checkpoint or adapter folder, or a server's model name.")],
    suite: Annotated[list[str], typer.Option(help="A suite's name, or all. It may repeat.")],
    split: str = TEST,
    mode: Mode = None,
    method: Annotated[str | None, typer.Option(help="A method's file or name: `prefboard methods` lists them.")] = None,
    system: Annotated[str | None, typer.Option(help="A system prompt, which is ranked as a method.")] = None,
    name: Annotated[str | None, typer.Option(help="What the board calls the model.")] = None,
    limit: Annotated[int | None, typer.Option(help="A trial on so many items. It is never ranked.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count items, requests, tokens and time.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Ask anew, even if the store has this very run.")] = False,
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
    """Run a model on one split of each suite, and publish the results. Run it again to resume."""
    from eval_backend.running.candidates import engine_setting
    from eval_backend.running.evaluation import Evaluation, Options
    from prefboard.evaluating import run_answer

    options = Options(
        model,
        suite,
        split,
        mode,
        name=name,
        limit=limit,
        again=again,
        fit=fit,
        trained_on=trained_on or (),
        revision=revision,
        base_url=base_url,
        ray=ray,
        actors=actors,
        method=method,
        system=system,
    )
    session = Session(context, json, store, dtype=dtype, engine=engine_setting(engine, base_url))
    session.prepare(*([] if options.wants_all else suite))
    evaluation = Evaluation(options, session.store, session.settings, tell)
    if dry_run:
        estimates = evaluation.estimates()
        session.answer([estimate._asdict() for estimate in estimates], *_estimate_lines(estimates))
        return
    answers = []
    for finished in evaluation.run(_reporting):
        answers.append(run_answer(*finished))
        if not session.json:
            session.answer(None, _run_line(session, finished), *_gain_lines(session, finished))
    if session.json:
        session.answer(answers)


@contextmanager
def _reporting(label: str) -> Iterator[Callable[["Pace"], None]]:
    report = reporter(label)
    yield lambda pace: report(pace.share, pace.seconds_left)


def _run_line(session: Session, finished: "Finished") -> str:
    from leaderboard.tables.model import metric_text, percent
    from submissions.store.suites import Suites

    run = finished.run
    card, summary, usage = Suites(session.store).get(run.manifest.suite_key), run.summary, run.usage
    scores = [] if summary.score is None else [f"{card.headline.label} {percent(summary.score)}%"]
    scores += [metric_text(m, v) for m in card.metrics if m.pinned and (v := summary.metrics.get(m.name)) is not None]
    written = f", and wrote {usage.completion_tokens:,}" if usage.completion_tokens else ""
    work = f"Computed {usage.computed_tokens:,} of {usage.prompt_tokens:,} prompt tokens{written}."
    work += f" The method's own calls took {usage.build_tokens:,} tokens." if usage.build_tokens else ""
    return (
        f"Run {run.id} of {run.entrant.name()} on {card.name} {run.manifest.split}: "
        f"{', '.join(scores) or 'no headline item'}. {'The model was asked nothing.' if finished.reused else work}"
    )


def _gain_lines(session: Session, finished: "Finished") -> list[str]:
    if not finished.run.manifest.method:
        return []
    from leaderboard.queries.board import Board
    from leaderboard.queries.gains import gains_in
    from leaderboard.queries.scope import open_scope
    from leaderboard.tables.gains import gain_sentence

    made = finished.run.manifest
    scope = open_scope(Board(session.store, session.settings), made.suite_key, made.split, made.mode)
    return [gain_sentence(scope, gain)] if (gain := gains_in(scope).get(finished.run.id)) else []


def _estimate_lines(estimates: "list[Estimate]") -> Iterator[str]:
    for each in estimates:
        written = f" and {each.completion_tokens:,} written (at most {each.max_completion_tokens:,})"
        yield (
            f"{each.suite} {each.split} ({each.mode}): {counted(each.items, 'item')}, "
            f"{counted(each.requests, 'request')}, "
            f"about {each.prompt_tokens:,} prompt tokens{written if each.max_completion_tokens else ''}. "
            f"Time expected: {describe_duration(each.seconds)}, from {each.basis}."
        )
    if len(estimates) > 1:
        requests, seconds = sum(each.requests for each in estimates), sum(each.seconds for each in estimates)
        yield f"In all: {requests:,} requests and {describe_duration(seconds)}."
    yield "Nothing was run. Work that the store already has is counted too."


def methods(context: typer.Context, json: Json = False, store: StoreOption = None) -> None:
    """List the methods that this machine has installed."""
    from eval_backend.methods.finding import working_methods

    session = Session(context, json, store)
    found = working_methods(session.settings)
    listed = [{"name": m.name, "description": m.description, "needs_history": m.needs_history} for m in found]
    session.answer(listed, *(f"{method.name}: {method.description}" for method in found))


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
    from eval_backend.running.candidates import engine_setting, find_candidate

    session = Session(context, json, store, engine=engine_setting(engine, base_url))
    judged = find_run(session, a, suite, split, mode)
    candidate = find_candidate(judge, session.settings, revision=revision, base_url=base_url)
    pinned = candidate.model
    name = f"{pinned.id}@{pinned.revision[:12]}" if pinned.revision else pinned.id
    tell(f"Loading {pinned.id}")
    with candidate.opened() as opened:
        result = judge_run(session.store, judged, opened, name, reporter("Judging"))
    session.answer(
        {**result.model_dump(mode="json"), "passed": result.passed},
        f"The {result.task} judge {'passed' if result.passed else 'failed, and moves no score'}.",
        *(f"{'Passed' if gate.passed else 'Failed'}: {gate.name}. {gate.detail}" for gate in result.gates),
        *result.notes,
        *([f"Its scores are in run {result.derived_run}."] if result.derived_run else []),
    )
