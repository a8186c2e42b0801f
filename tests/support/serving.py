"""A real board on a free loopback port."""

import socket
from contextlib import contextmanager

from leaderboard.web.app import start_board
from submissions.store.opening import open_store


@contextmanager
def serving(settings, import_upload=None, **changes):
    """Yields its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = settings.model_copy(update={"port": port, **changes})
    app = start_board(open_store(settings), settings, import_upload=import_upload)
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        app.close(verbose=False)
