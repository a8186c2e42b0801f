"""Turns what a submitter typed into a request in the queue."""

from collections.abc import Sequence

from submissions.errors import PrefboardError, pick_name
from submissions.model_check import check_model
from submissions.model_ids import parse_model_id
from submissions.planning import pick_modes, plan_tasks
from submissions.queue import Queue
from submissions.records.request import PinnedModel, Request
from submissions.records.suite import BENCHMARK_NAMES
from submissions.suites import Suites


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
    user: str | None = None,
) -> Request:
    """With no suites, every suite at hand. With no modes, each suite's default and a trace mode."""
    model_id, revision = parse_model_id(model, revision)
    queue.check_quota(user)  # before the Hub is asked anything
    shelf = Suites(queue.store)
    cards = [shelf.get(name) for name in suites] or shelf.runnable()
    cards += filter(None, map(shelf.fresh_of, list(cards)))
    modes = pick_modes(cards, modes)
    declared = {pick_name(name, declarable_benchmarks(shelf), "There is no benchmark") for name in trained_on}

    # Not every mirror of the Hub forgives letter case, so prefer a spelling that it has confirmed.
    spellings = {request.model.id.casefold(): request.model.id for request in queue.all()}
    pinned = check_model(spellings.get(model_id.casefold(), model_id), revision, queue.settings.hub_timeout_seconds)
    _check_size(pinned, queue)
    return queue.add(pinned, plan_tasks(cards, modes, pinned), sorted(declared), user)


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
