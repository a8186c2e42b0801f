"""The public queue. Nothing leaves it, but for what an operator hides from visitors."""

from typing import Any

from leaderboard.queue_answers import queue_positions
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Content, Page
from submissions.durations import describe_duration
from submissions.errors import PrefboardError
from submissions.queue.requests import OPEN
from submissions.records.base import now
from submissions.records.request import Request, Task

PAGE_ROWS = 20


def build(page: Page) -> Content:
    requests = page.board.queue.all()
    positions = queue_positions(requests)
    wanted, search = page.address.text("request"), (page.address.text("search") or "").casefold()
    if wanted:
        requests, search = [page.board.queue.get(wanted)], ""  # one entry has no search box
    if page.board.for_visitors:
        requests = [request for request in requests if not request.hidden]
        if wanted and not requests:
            raise PrefboardError("An operator has hidden this entry.")
    # A running entry has no position, and so comes first.
    live = sorted((r for r in requests if r.status in OPEN), key=lambda request: positions.get(request.id, 0))
    ended = [request for request in reversed(requests) if request.status not in OPEN]
    window = page.window([r for r in live + ended if search in r.model.id.casefold()], PAGE_ROWS)
    values = {"window": window, "positions": positions, "single": bool(wanted), **worker_values(page)}
    hidden = page.board.hidden_runs()
    runs = (page.board.runs.get(task.run) for request in window.members for task in request.tasks if task.run)
    values["hidden_runs"] = {run.id for run in runs if run and run in hidden}
    return Content("queue", {**values, "result_link": _result_link, "again_link": _again_link})


def worker_values(page: Page) -> dict[str, Any]:
    """Live workers, or failing that the one seen last."""
    live = page.board.queue.live_workers()
    shown = live or page.board.queue.workers()[:1]
    ages = [(worker, describe_duration((now() - worker.seen_at).total_seconds())) for worker in shown]
    return {"workers": ages, "any_live": bool(live)}


def _result_link(task: Task) -> str:
    return str(Address({"tab": "run", "run": task.run}))


def _again_link(request: Request) -> str:
    suites, modes = ([*dict.fromkeys(getattr(task, name) for task in request.tasks)] for name in ("suite", "mode"))
    model = {"model": request.model.id, "revision": request.model.revision, "trained_on": request.trained_on}
    model["method"] = request.method or []
    return str(Address({"tab": "submit", **model, "suites": suites, "modes": modes}))
