"""The documented API. Arguments may be added at the end, and none is ever renamed or moved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr

from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.queue_answers import changed, queue_entries, submitted
from leaderboard.web.sign_in import caller, check_operator
from submissions.errors import InputError, PrefboardError
from submissions.given_numbers import MAX_ON_BOARD, number, whole_number
from submissions.queue import moderation
from submissions.queue.submit import submit as submit_model

MAX_ITEMS = 1000


def add_api(board: Board) -> None:
    def scores(
        suite: str,
        split: str | None = None,
        mode: str | None = None,
        search: str | None = None,
        max_params: float | None = None,
    ) -> list[dict[str, Any]]:
        """Each run's score, 95% interval and rank range. Scores are fractions, and max_params is in billions."""
        with _refusing(suite=suite, split=split, mode=mode, search=search, max_params=max_params):
            return answers.scores(board, suite, split, mode, search, max_params)

    def overview(suites: str | None = None, split: str | None = None) -> list[dict[str, Any]]:
        """Each model's headline on every benchmark. `suites` is "open" or "official"."""
        with _refusing(collection=suites, split=split):
            return answers.overview(board, suites, split)

    def findings(suite: str | None = None, model: str | None = None) -> list[dict[str, Any]]:
        """Each paper's claims, tested on every model, with an interval and a verdict."""
        with _refusing(of_suite=suite, of_model=model):
            return answers.findings(board, suite, model)

    def compare(
        a: str, b: str, suite: str, split: str | None = None, seed: int | None = None, mode: str | None = None
    ) -> dict[str, Any]:
        """A minus B on the items that both have, with a paired interval. A and B are run IDs or model names."""
        with _refusing(a=a, b=b, suite=suite, split=split, seed=seed, mode=mode):
            return answers.compare(board, a, b, suite, split, mode, seed)

    def items(
        a: str,
        suite: str,
        split: str | None = None,
        outcome: str | None = None,
        mode: str | None = None,
        search: str | None = None,
        offset: int = 0,
        limit: int = MAX_ITEMS,
    ) -> list[dict[str, Any]]:
        """A run's items with their chats, answers and traces, up to 1,000 a call. Page on with offset."""
        with _refusing(
            a=a, suite=suite, split=split, outcome=outcome, mode=mode, search=search, offset=offset, limit=limit
        ):
            if limit > MAX_ITEMS:
                raise InputError(f"'limit' can be {MAX_ITEMS:,} at most. Page on with 'offset'.")
            return list(answers.items(board, a, suite, split, mode, outcome, search, offset, limit))

    def submit(
        model: str,
        revision: str | None = None,
        suites: list[str] | None = None,
        modes: list[str] | None = None,
        trained_on: list[str] | None = None,
        method: str | None = None,
        profile: gr.OAuthProfile | None = None,
        token: gr.OAuthToken | None = None,
    ) -> dict[str, Any]:
        """Checks a Hub model, pins its commit and queues it. On a Space, your token only tells who you are."""
        lists = {"suites": suites or [], "modes": modes or [], "trained_on": trained_on or []}
        with _refusing(model=model, revision=revision, method=method, **lists):
            user = caller(board.settings, profile, token)
            return submitted(
                submit_model(
                    board.queue, model, revision=revision, user=user, anonymous=not user, method=method, **lists
                )
            )

    def queue() -> list[dict[str, Any]]:
        """Every request, oldest first."""
        return queue_entries(board.queue, with_hidden=not board.for_visitors)

    def cancel(id: str, profile: gr.OAuthProfile | None = None, token: gr.OAuthToken | None = None) -> dict[str, Any]:
        """For operators: stops a pending or running entry."""
        with _refusing(id=id):
            check_operator(board, profile, token)
            return changed(board.queue.cancel(id))

    def retry(id: str, profile: gr.OAuthProfile | None = None, token: gr.OAuthToken | None = None) -> dict[str, Any]:
        """For operators: queues what a failed or cancelled entry did not finish."""
        with _refusing(id=id):
            check_operator(board, profile, token)
            return changed(moderation.retry(board.queue, id))

    def hide(
        id: str, undo: bool = False, profile: gr.OAuthProfile | None = None, token: gr.OAuthToken | None = None
    ) -> dict[str, Any]:
        """For operators: takes a run, or an entry and its runs, off the board. Undo puts them back."""
        with _refusing(id=id, undo=undo):
            check_operator(board, profile, token)
            return changed(moderation.hide(board.queue, id, hidden=not undo))

    for endpoint in (scores, compare, items, submit, queue, overview, cancel, retry, hide, findings):
        gr.api(endpoint, api_name=endpoint.__name__)


# An optional argument with one of these names is checked as `of_NAME`.
_REQUIRED = ("a", "b", "suite", "model", "id", "offset", "limit")
_NUMBERS = {"max_params": number, "seed": whole_number, "offset": whole_number, "limit": whole_number}


@contextmanager
def _refusing(**arguments: Any) -> Iterator[None]:
    """Gradio passes on whatever JSON it was sent, so types are checked here. A refusal keeps its message."""
    try:
        for name, value in arguments.items():
            if value is not None or name in _REQUIRED:
                _check(name.removeprefix("of_"), value)
        yield
    except PrefboardError as error:
        raise gr.Error(str(error), print_exception=False) from None


def _check(name: str, value: Any) -> None:
    if name in _NUMBERS:
        _NUMBERS[name](name, value, MAX_ON_BOARD)
        return
    if name in ("suites", "modes", "trained_on"):
        valid, kind = isinstance(value, list) and all(isinstance(entry, str) for entry in value), "a list of names"
    elif name == "undo":
        valid, kind = isinstance(value, bool), "true or false"
    else:
        valid, kind = isinstance(value, str), "text"
    if not valid:
        raise InputError(f"'{name}' must be {kind}.")
