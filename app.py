"""The Space's entry: the board, with no worker."""

import logging
import os

from eval_backend.catalog import prepare_suites
from eval_backend.fetching import OfficialFetcher
from leaderboard.web.app import start_board
from submissions.errors import PrefboardError
from submissions.settings import load_settings
from submissions.store import Store


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("eval_backend").setLevel(logging.INFO)
    # A Space says where to listen through Gradio's variables.
    settings = load_settings(host=os.environ.get("GRADIO_SERVER_NAME"), port=os.environ.get("GRADIO_SERVER_PORT"))
    store = Store.of(settings)
    prepare_suites(store)
    fetcher = OfficialFetcher(store, settings)
    fetcher.start()
    board = start_board(store, settings, fetcher.notices)
    print(f"Prefboard is at {settings.board_url}", flush=True)
    board.block_thread()


if __name__ == "__main__":
    try:
        main()
    except PrefboardError as error:
        raise SystemExit(str(error)) from None
