"""Turns what a submitter typed into a request in the queue."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from submissions.errors import ModelError, PrefboardError, pick_name
from submissions.models.checks import check_model
from submissions.models.ids import parse_model_id
from submissions.models.reference import REFERENCE_MODELS, ReferenceModel
from submissions.queue.planning import in_running_order, pick_modes, plan_tasks, unplanned, with_method
from submissions.queue.requests import AlreadySubmitted, Queue
from submissions.records.request import PinnedModel, Request
from submissions.records.suite import BENCHMARK_NAMES
from submissions.sizes import describe_excess, describe_parameters
from submissions.store.methods import Methods
from submissions.store.suites import Suites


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
    anonymous: bool = False,
    method: str | None = None,
) -> Request:
    """With no suites, every suite at hand. With no modes, each suite's default and a trace mode.

    With no `user` the operator submits, unless it is an `anonymous` visitor.
    """
    model_id, revision = parse_model_id(model, revision)
    queue.check_quota(user)  # before the Hub is asked anything
    shelf = Suites(queue.store)
    cards = [shelf.get(name) for name in suites] or shelf.runnable()
    cards += filter(None, map(shelf.fresh_of, list(cards)))
    modes = pick_modes(cards, modes)
    chosen = Methods(queue.store).get(method) if method else None
    declared = {pick_name(name, declarable_benchmarks(shelf), "There is no benchmark") for name in trained_on}

    # Not every mirror of the Hub forgives letter case, so prefer a spelling that it has confirmed.
    spellings = {request.model.id.casefold(): request.model.id for request in queue.all()}
    pinned = check_model(spellings.get(model_id.casefold(), model_id), revision, queue.settings.hub_timeout_seconds)
    _check_size(pinned, queue, has_gpu=any(worker.device != "cpu" for worker in queue.workers()))
    tasks = plan_tasks(cards, modes, pinned)
    notes = unplanned(cards, modes, tasks) if suites else []
    if chosen:
        tasks, refusals = with_method(tasks, cards, chosen)
        notes += refusals
    return queue.add(pinned, tasks, sorted(declared), user, anonymous=anonymous, notes=notes)


class ReferenceOutcome(NamedTuple):
    model: str
    request: Request | None  # None if it was refused
    reason: str | None  # why nothing new was queued


def submit_reference(queue: Queue) -> Iterator[ReferenceOutcome]:
    """Queues each published model that can be run. Doing it again adds only what has become possible since."""
    for model in REFERENCE_MODELS:
        try:
            yield ReferenceOutcome(model.id, _queue_reference(queue, model), None)
        except AlreadySubmitted as error:
            yield ReferenceOutcome(model.id, error.request, error.without_link)
        except PrefboardError as error:
            yield ReferenceOutcome(model.id, None, str(error))


def _queue_reference(queue: Queue, model: ReferenceModel) -> Request:
    """On its publications' suites, and on every generated one, which gives it a place in the overview."""
    shelf = Suites(queue.store)
    cards = [card for card in shelf.runnable() if card.benchmark in model.benchmarks or card.recipe is not None]
    first = [card for card in cards if card.benchmark == model.benchmarks[0]]
    cards += filter(None, map(shelf.fresh_of, list(cards)))
    pick_modes(cards, ())
    pinned = check_model(model.id, None, queue.settings.hub_timeout_seconds)
    _check_size(pinned, queue, has_gpu=True)  # the operator who asks for these means to start one
    published = plan_tasks(first, model.modes, pinned) if model.modes else []
    tasks = {task.key: task for task in (*plan_tasks(cards, (), pinned), *published)}
    return queue.add(pinned, in_running_order(tasks.values()), model.trained_on)


def _check_size(model: PinnedModel, queue: Queue, has_gpu: bool) -> None:
    limit = queue.settings.max_parameters("cuda") if has_gpu else queue.cpu_limit_for(model)
    if (model.parameters or 0) <= limit:
        return
    cure = (
        "raise PREFBOARD_GPU_MAX_BILLIONS"
        if has_gpu
        else f"start a GPU worker, which takes up to {describe_parameters(queue.settings.max_parameters('cuda'))}, "
        "or raise PREFBOARD_CPU_MAX_BILLIONS"
    )
    size = describe_excess(model.parameters or 0, limit, describe_parameters)
    raise ModelError(
        f"{model.id} is too large: it has {size} parameters, and this board's "
        f"{'GPU' if has_gpu else 'CPU'} workers take up to {describe_parameters(limit)}. The operator can {cure}."
    )
