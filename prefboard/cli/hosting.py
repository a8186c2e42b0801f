"""Commands that put the board and its worker on Hugging Face."""

from dataclasses import asdict
from typing import Annotated

import typer

from prefboard.cli.session import Json, Session, StoreOption, tell

SpaceName = Annotated[
    str | None,
    typer.Argument(metavar="SPACE", help="ORG/NAME. By default the name of the store on the Hub, or YOU/prefboard."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do and cost, and change nothing.")]
WAIT_SECONDS = 300  # the Hub's client would wait for ever


def deploy(
    context: typer.Context,
    space: SpaceName = None,
    operator: Annotated[list[str] | None, typer.Option(help="A Hub user. Repeat for several. By default you.")] = None,
    new_token: Annotated[bool, typer.Option("--new-token", help="Replace the Space's token with yours.")] = False,
    dry_run: DryRun = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Create or update the Space and its two dataset repositories."""
    from huggingface_hub import constants

    from prefboard.hosting.deploying import plan_deployment
    from submissions.hub import limit_hub_waits

    session = Session(context, json, store, operators=",".join(operator) if operator else None)
    limit_hub_waits(WAIT_SECONDS)
    plan = plan_deployment(session.settings, space, new_token, dry_run)
    url = f"{constants.ENDPOINT}/spaces/{plan.space}"
    if dry_run:
        lines = [f"Would {step.what}." for step in plan.steps] or [f"{plan.space} is up to date."]
        lines += plan.needs
    else:
        for step in plan.steps:
            step.take()
            tell(f"Done: {step.what}.")
        state = "is building, which takes a few minutes" if plan.steps else "was up to date"
        lines = [f"The Space {state}: {url}", f"To work on its store from here, set PREFBOARD_STORE={plan.store}"]
    answer = {**vars(plan), "steps": [step.what for step in plan.steps], "url": url, "dry_run": dry_run}
    session.answer(answer, *lines, *plan.notes)


def job(
    context: typer.Context,
    space: SpaceName = None,
    flavor: Annotated[str, typer.Option(help="The hardware, as `hf jobs hardware` lists it.")] = "a100-large",
    hours: Annotated[float, typer.Option(help="The longest that one start may run. The next one resumes.")] = 6,
    schedule: Annotated[str | None, typer.Option(help="Such as @daily or '0 */6 * * *'. By default once, now.")] = None,
    namespace: Annotated[str | None, typer.Option(help="The account that pays. By default yours.")] = None,
    image: Annotated[str | None, typer.Option(help="By default vLLM's own, at the version that is pinned.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
    store: StoreOption = None,
) -> None:
    """Start a GPU worker for a deployed Space as a Hugging Face Job, once or on a schedule."""
    from prefboard.hosting.jobs import JobOptions, plan_job, start_job
    from submissions.hub import limit_hub_waits

    session = Session(context, json, store)
    limit_hub_waits(WAIT_SECONDS)
    plan = plan_job(session.settings, space, JobOptions(flavor, hours, schedule, image, namespace), dry_run)
    started = {"id": None, "url": None, "replaced": []} if dry_run else start_job(plan)
    when = f"on the schedule '{plan.schedule}'" if plan.schedule else "once"
    what = f"a worker for {plan.env['PREFBOARD_STORE']} {when}, on {plan.flavor}, for up to {hours:g} hours"
    if dry_run:
        lines = [
            f"Would start {what}, billed to {plan.namespace}.",
            f"Image: {plan.image}, with the code of the Space {plan.space}. Secret: HF_TOKEN, your token.",
            *(f"Variable: {key}={value}" for key, value in plan.env.items()),
        ]
    elif plan.schedule:
        lines = [f"Scheduled {what}. `hf jobs scheduled delete {plan.namespace}/{started['id']}` ends that."]
    else:
        lines = [f"Started {what}: {started['url']}"]
    session.answer({**asdict(plan), **started, "dry_run": dry_run}, *lines, *plan.needs, *plan.notes)
