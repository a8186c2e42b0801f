"""What stands above the form for submitting a model."""

from leaderboard.tabs.page import Content, Page
from leaderboard.tabs.queue import worker_values
from submissions.queue.requests import OPEN
from submissions.space import needs_sign_in


def build(page: Page) -> Content:
    waiting = sum(request.status in OPEN for request in page.board.queue.all())
    return Content("submit", {"waiting": waiting, "needs_sign_in": needs_sign_in(), **worker_values(page)})
