"""Turns what a submitter typed into a request in the queue."""

from collections.abc import Sequence

from submissions.errors import PrefboardError, pick_name
from submissions.model_check import check_model
from submissions.model_ids import parse_model_id
from submissions.queue import Queue
from submissions.records.request import PinnedModel, Request, Task
from submissions.records.suite import LITE, SuiteCard
from submissions.suites import Suites

# A declaration follows the model, so it may name a benchmark that this store has no suite of.
BENCHMARK_NAMES = ("event", "pev", "rpr", "mpt")


def declarable_benchmarks(suites: Suites) -> list[str]:
    return list(dict.fromkeys([*BENCHMARK_NAMES, *(card.benchmark for card in suites.current())]))


def submit(
    queue: Queue,
    model: str,
    *,
    revision: str | None = None,
    suites: Sequence[str] = (),
    modes: Sequence[str] = (),
    trained_on: Sequence[str] = (),
) -> Request:
    """With no suites, every suite at hand. With no modes, each suite's default."""
    model_id, revision = parse_model_id(model, revision)
    shelf = Suites(queue.store)
    tasks = _plan_tasks([shelf.get(name) for name in suites] or shelf.runnable(), modes)
    declared = {pick_name(name, declarable_benchmarks(shelf), "There is no benchmark") for name in trained_on}

    # Not every mirror of the Hub forgives letter case, so prefer a spelling that it has confirmed.
    spellings = {request.model.id.casefold(): request.model.id for request in queue.all()}
    pinned = check_model(spellings.get(model_id.casefold(), model_id), revision, queue.settings.hub_timeout_seconds)
    _check_size(pinned, queue)
    return queue.add(pinned, tasks, sorted(declared))


def _plan_tasks(cards: Sequence[SuiteCard], modes: Sequence[str]) -> list[Task]:
    if not cards:
        raise PrefboardError("This store has no suite to run. Add one with `prefboard suites add`.")
    for card in cards:
        card.check_runnable()
    offered = dict.fromkeys(mode for card in cards for mode in card.mode_names)
    chosen = [pick_name(mode, offered, "These suites have no mode") for mode in modes]
    tasks = [
        Task(
            suite=card.name,
            suite_hash=card.hash,
            split=split.name,
            mode=mode,
            total=split.n_items,
            never_left_out=split.name == LITE and mode == card.default_mode,
        )
        for card in cards
        for mode in chosen or [card.default_mode]
        if mode in card.mode_names
        for split in card.splits
    ]
    unique = {task.key: task for task in tasks}.values()
    return sorted(unique, key=lambda task: (task.split != LITE, not task.never_left_out))


def _check_size(model: PinnedModel, queue: Queue) -> None:
    has_gpu = any(worker.device != "cpu" for worker in queue.workers())
    limit = queue.settings.max_parameters("cuda" if has_gpu else "cpu")
    if (model.parameters or 0) <= limit:
        return
    cure = (
        "raise PREFBOARD_GPU_MAX_BILLIONS"
        if has_gpu
        else f"start a GPU worker, which takes up to {queue.settings.gpu_max_billions:g}B, "
        "or raise PREFBOARD_CPU_MAX_BILLIONS"
    )
    raise PrefboardError(
        f"{model.id} is too large: it has {(model.parameters or 0) / 1e9:.3g}B parameters, and this board's "
        f"{'GPU' if has_gpu else 'CPU'} workers take up to {limit / 1e9:g}B. The operator can {cure}."
    )
