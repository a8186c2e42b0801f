"""Prefboard: does an LLM assistant notice what its user wants?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from submissions.errors import InputError, ModelError, NotFoundError, PrefboardError, ServerError, StoreError

if TYPE_CHECKING:
    from prefboard.authoring import *  # noqa: F403
    from prefboard.callback import ValCallback as ValCallback
    from prefboard.evaluating import evaluate
    from prefboard.reading import Board
    from prefboard.suites import load_suite
    from prefboard.training import train

__all__ = [
    "Board",
    "InputError",
    "ModelError",
    "NotFoundError",
    "PrefboardError",
    "ServerError",
    "StoreError",
    "evaluate",
    "load_suite",
    "train",
]
# Each is imported on first use, since every command imports this package and the light ones must start at once.
_HOMES = {
    "Board": "prefboard.reading",
    "evaluate": "prefboard.evaluating",
    "load_suite": "prefboard.suites",
    "train": "prefboard.training",
    # Not in __all__, since it needs transformers, and `import *` must work without.
    "ValCallback": "prefboard.callback",
}
_FOR_AUTHORS = (
    *("Item", "Mark", "Panel", "Row", "Baseline", "Assessment", "Usage", "History", "Session"),
    *("SuiteCard", "About", "Facet", "Headline", "Metric", "Mode", "Claim", "Side", "FailureKind"),
    *("Message", "LabelRequest", "LabelScores", "GenerationRequest", "Decoding", "Ballot"),
    *("choices", "describe_split", "read_json_records"),
)


def __getattr__(name: str) -> Any:
    home = _HOMES.get(name, "prefboard.authoring" if name in _FOR_AUTHORS else None)
    if home is None:
        raise AttributeError(f"module 'prefboard' has no attribute {name!r}")
    return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return __all__
