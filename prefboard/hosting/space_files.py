"""The files of a Space: the packages, and the few that tell the Hub how to run them."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import PurePosixPath

from prefboard.hosting.product import Product
from submissions.errors import PrefboardError
from submissions.settings import SETTINGS_FILE
from submissions.store.layout import MARKER

PYTHON_VERSION = "3.11"
WORKER_REQUIREMENTS = "requirements-worker.txt"
_NEVER_SENT = (MARKER, SETTINGS_FILE.name, ".env")
# A wheel has no app.py.
_APP = '''"""The Space's entry: the board, with no worker."""

from prefboard.cli.serving import serve_space

if __name__ == "__main__":
    serve_space()
'''
_README = """---
title: Prefboard
emoji: 🧭
short_description: Does an assistant notice what its user wants?
sdk: gradio
sdk_version: "{gradio}"
python_version: "{python}"
app_file: app.py
hf_oauth: true
license: apache-2.0
datasets:
- {dataset}
---

A leaderboard and results explorer: does an LLM assistant notice what its user wants? Its results are in the dataset
`{dataset}`.

`prefboard deploy` writes every file of this Space, and removes any other.
"""


def space_files(product: Product, dataset: str, secrets: Iterable[str | None] = ()) -> dict[str, bytes]:
    """Refuses if a file is part of a store, or holds one of `secrets`."""
    for_worker = [*product.requirements, *product.extras.get("vllm", [])]
    written = {
        "README.md": _README.format(gradio=version("gradio"), python=PYTHON_VERSION, dataset=dataset),
        "app.py": _APP,
        "requirements.txt": "\n".join([*product.requirements, ""]),
        WORKER_REQUIREMENTS: "\n".join([*for_worker, ""]),
    }
    files = {name: path.read_bytes() for name, path in product.files.items()}
    hidden = [secret.encode() for secret in secrets if secret]
    for name, content in files.items():
        if PurePosixPath(name).name in _NEVER_SENT:
            raise PrefboardError(f"{name} belongs to a store or to your settings, and a Space is public. Move it out.")
        if any(secret in content for secret in hidden):
            raise PrefboardError(f"{name} holds your token or your fresh seed, and a Space is public. Take it out.")
    return files | {name: text.encode() for name, text in written.items()}
