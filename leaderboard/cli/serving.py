"""Starts a board with the backend's functions for fetching suites and importing files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eval_backend.fetching import OfficialFetcher
from eval_backend.importers import import_upload
from eval_backend.preparing import prepare_store
from leaderboard.web.app import start_board
from submissions.settings import Settings
from submissions.store import Store


def start_serving(settings: Settings) -> Any:
    """Returns the running Gradio app."""
    store = Store.of(settings)
    prepare_store(store, settings)
    store.keep_fresh()
    fetcher = OfficialFetcher(store, settings)

    def upload(suite: str, paths: Sequence[Path], model: str, visitor: str) -> list[str]:
        return [run.run for run in import_upload(store, settings, suite, paths, model, visitor).runs]

    app = start_board(store, settings, fetcher.notices, upload)
    fetcher.start()
    return app
