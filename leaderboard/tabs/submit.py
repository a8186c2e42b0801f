"""What stands above the form for submitting a model."""

from leaderboard.tabs.page import Content, Page
from leaderboard.tabs.queue import worker_values


def build(page: Page) -> Content:
    waiting = sum(request.status in ("pending", "running") for request in page.board.queue.all())
    return Content("submit", {"waiting": waiting, **worker_values(page)})
