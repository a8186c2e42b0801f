"""The architectures built into transformers, listed in files because the Space has no transformers."""

import json
from functools import cache
from importlib.resources import files

# The lists are those of this release. vLLM holds its workers at 5.25, which lacks the types below.
LISTED_RELEASE = (5, 27)
NEWEST_TYPES = frozenset({"molmo3", "qwen4", "qwen4_moe", "qwen4_moe_text", "qwen4_text"})


@cache
def known_model_types() -> frozenset[str]:
    """The text generators."""
    return frozenset(json.loads(files(__package__).joinpath("model_types.json").read_text()))


@cache
def known_classifier_types() -> frozenset[str]:
    """The sequence classifiers."""
    return frozenset(json.loads(files(__package__).joinpath("classifier_types.json").read_text()))


def release_needed(model_type: object) -> tuple[int, int] | None:
    """The transformers that a worker must have for this type. None if every worker's will do."""
    return LISTED_RELEASE if str(model_type) in NEWEST_TYPES else None
