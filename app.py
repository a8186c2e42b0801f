"""The Space's entry: the board, with no worker."""

import os

from leaderboard.cli import reporting_errors
from leaderboard.cli.serving import start_serving
from submissions.settings import load_settings

if __name__ == "__main__":
    with reporting_errors():
        # A Space says where to listen through Gradio's variables.
        settings = load_settings(host=os.environ.get("GRADIO_SERVER_NAME"), port=os.environ.get("GRADIO_SERVER_PORT"))
        app = start_serving(settings)
        print(f"Prefboard is at {settings.board_url}", flush=True)
        app.block_thread()
