"""The Space's entry: the board, with no worker."""

from prefboard.cli.serving import serve_space

if __name__ == "__main__":
    serve_space()
