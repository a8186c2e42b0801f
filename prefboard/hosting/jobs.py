"""Starts the worker as a Hugging Face Job: vLLM's public image, with the code of the deployed Space."""

import re
import shlex
from dataclasses import dataclass
from typing import Any

from huggingface_hub import HfApi, JobHardware, errors

from prefboard.hosting.hub_calls import UNKNOWN_OWNER, CannotLook, account_name, calling, lasting_token, space_id
from prefboard.hosting.product import find_product
from prefboard.hosting.space_files import WORKER_REQUIREMENTS
from prefboard.hosting.variables import SHARED, WORKER_ONLY, variables_for
from submissions.errors import PrefboardError, pick_name, quoted
from submissions.settings import Settings

CREDIT = "a positive credit balance"
SHORTEST_HOURS, LONGEST_HOURS = 0.5, 720
HAND_BACK_SECONDS = 300  # for a stopped worker to send its shards and give up its entry
_SCHEDULE = re.compile(r"@(annually|yearly|monthly|weekly|daily|hourly)|[\w*/,-]+( [\w*/,-]+){4}")
_UNITS_AN_HOUR = {"second": 3600, "minute": 60, "hour": 1}
_DOWNLOAD = "import sys, huggingface_hub as h; h.snapshot_download(sys.argv[1], repo_type='space', local_dir='.')"


@dataclass(frozen=True)
class JobOptions:
    flavor: str
    hours: float
    schedule: str | None = None
    image: str | None = None
    namespace: str | None = None  # the account that pays


@dataclass(frozen=True)
class WorkerJob:
    """Holds no secret."""

    space: str
    image: str
    command: list[str]
    flavor: str
    timeout_seconds: int
    schedule: str | None
    namespace: str
    env: dict[str, str]
    most_dollars: float | None  # for one start
    needs: list[str]
    notes: list[str]


def plan_job(settings: Settings, space: str | None, options: JobOptions, dry_run: bool) -> WorkerJob:
    if not SHORTEST_HOURS <= options.hours <= LONGEST_HOURS:
        raise PrefboardError(f"--hours must be from {SHORTEST_HOURS} to {LONGEST_HOURS}. Starting alone takes minutes.")
    schedule = None if options.schedule is None else " ".join(options.schedule.lower().split())
    if schedule is not None and not _SCHEDULE.fullmatch(schedule):
        raise PrefboardError(f"{quoted(schedule)} is not a schedule. Give @daily, @hourly, or cron's five fields.")
    api, owner, notes = HfApi(), UNKNOWN_OWNER, []
    prices: dict[str, float | None] = dict.fromkeys(flavor.value for flavor in JobHardware)
    on_space: dict[str, str] = {}
    try:
        owner = account_name(api)
        prices = _hourly_prices(api)
        on_space = _variables_of(api, space_id(space, settings, owner))
    except CannotLook as reason:
        if not dry_run:
            raise
        notes.append(f"It cannot start yet. {reason}")
    space = space_id(space, settings, owner)
    flavor = pick_name(options.flavor, (name for name in prices if not name.startswith("cpu")), "Jobs have no GPU")
    seconds, price = round(3600 * options.hours), prices[flavor]
    most = None if price is None else round(price * options.hours, 2)
    cost = f"costs ${price:.2f} an hour, so one start costs up to ${most:.2f}" if price else "is billed by the minute"
    needs = [f"Jobs need {CREDIT}. {flavor} {cost}. The worker ends as soon as the queue has nothing for it."]
    if schedule:
        needs.append("Each scheduled start is billed while it installs, even when the queue is empty.")
    return WorkerJob(
        space=space,
        image=options.image or f"vllm/vllm-openai:v{find_product().vllm_version}",
        command=["bash", "-c", worker_script(space, seconds - HAND_BACK_SECONDS)],
        flavor=flavor,
        timeout_seconds=seconds,
        schedule=schedule,
        namespace=options.namespace or owner,
        env={**variables_for(space, settings, (*SHARED, *WORKER_ONLY), on_space), "PREFBOARD_DEVICE": "cuda"},
        most_dollars=most,
        needs=needs,
        notes=notes,
    )


def worker_script(space: str, stop_after_seconds: int) -> str:
    """Stops the worker with one SIGTERM before the Job is cut off. To `timeout`, 0 would mean never."""
    steps = [
        "set -e",
        'cd "$(mktemp -d)"',
        f"python3 -c {shlex.quote(_DOWNLOAD)} {shlex.quote(space)}",
        f"python3 -m pip install --quiet --requirement {WORKER_REQUIREMENTS}",
        f"left=$(({stop_after_seconds} - SECONDS))",
        'exec timeout --foreground --preserve-status "$((left > 0 ? left : 1))" python3 -m leaderboard worker --once',
    ]
    return "; ".join(steps)


def start_job(job: WorkerJob) -> dict[str, Any]:
    """Returns its ID and, unless it is scheduled, its page. A schedule replaces this Space's earlier one."""
    api, name = HfApi(), re.sub(r"[^a-z0-9]+", "-", f"worker-{job.space}".lower())
    spec: dict[str, Any] = {
        **{field: getattr(job, field) for field in ("image", "command", "flavor", "namespace", "env")},
        "secrets": {"HF_TOKEN": lasting_token()},
        "timeout": job.timeout_seconds,
        "name": name,
    }
    if not job.schedule:
        with calling("start the Job", CREDIT, lasting_token()):
            started = api.run_job(**spec)
        return {"id": started.id, "url": started.url, "replaced": []}
    with calling("schedule the Job", CREDIT, lasting_token()):
        earlier = [old.id for old in api.list_scheduled_jobs(labels={"name": name}, namespace=job.namespace)]
        scheduled = api.create_scheduled_job(**spec, schedule=job.schedule, concurrency=False)
    for old in earlier:
        with calling(f"remove the schedule {old}, which {scheduled.id} replaces"):
            api.delete_scheduled_job(scheduled_job_id=old, namespace=job.namespace)
    return {"id": scheduled.id, "url": None, "replaced": earlier}


def _hourly_prices(api: HfApi) -> dict[str, float | None]:
    with calling("list the hardware of Jobs"):
        return {
            offer.name: offer.unit_cost_usd * units if (units := _UNITS_AN_HOUR.get(offer.unit_label)) else None
            for offer in api.list_jobs_hardware()
        }


def _variables_of(api: HfApi, space: str) -> dict[str, str]:
    with calling(f"read the settings of {space}"):
        try:
            deployed = WORKER_REQUIREMENTS in api.list_repo_files(space, repo_type="space")
        except errors.RepositoryNotFoundError:
            deployed = False
        if not deployed:
            raise CannotLook(f"The Job takes its code from the Space {space}. Run `prefboard deploy {space}` first.")
        return {key: variable.value for key, variable in api.get_space_variables(space).items()}
