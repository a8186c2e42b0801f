"""Starts a board with the backend's functions for fetching suites and importing files."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from eval_backend.logs import configure_logs
from eval_backend.suites.fetching import OfficialFetcher
from eval_backend.suites.importing import import_upload, upload_lines
from eval_backend.suites.preparing import prepare_store
from leaderboard.health import reporting_health
from leaderboard.web.app import start_board
from prefboard.cli.failing import reporting_errors
from submissions.queue.requests import Queue
from submissions.settings import Settings, load_settings
from submissions.store.folder import Store
from submissions.store.opening import open_store

log = logging.getLogger(__name__)


def start_serving(settings: Settings, store: Store) -> Any:
    """Returns the running Gradio app."""
    prepare_store(store, settings)
    store.keep_fresh()
    fetcher = OfficialFetcher(store, settings)

    def upload(suite: str, paths: Sequence[Path], model: str, visitor: str) -> list[str]:
        return [run.run for run in import_upload(store, settings, suite, paths, model, visitor).runs]

    app = start_board(store, settings, fetcher.notices, upload, partial(upload_lines, store))
    configure_logs(settings.log_format, settings.fresh_seed)  # the server has just set up its own
    if not store.read_only:
        fetcher.start()
    return app


def serve_space() -> None:
    """The board with no worker, where a Space says that it should listen."""
    with reporting_errors():
        settings = load_settings(host=os.environ.get("GRADIO_SERVER_NAME"), port=os.environ.get("GRADIO_SERVER_PORT"))
        if host := os.environ.get("SPACE_HOST", "").partition(",")[0].strip():
            settings = settings.model_copy(update={"public_url": settings.public_url or f"https://{host}"})
        configure_logs(settings.log_format, settings.fresh_seed)
        store = open_store(settings)
        app = start_serving(settings, store)
        log.info("Prefboard is at %s", settings.board_url)
        with reporting_health(Queue(store, settings)):
            app.block_thread()
