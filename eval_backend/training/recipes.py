"""The settings of a training. Where Pev's model card gives one, it is the default."""

import math
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

from eval_backend.engines.devices import can_run_models
from submissions.errors import InputError
from submissions.records.suite import BRADLEY_TERRY, LABEL_TOKEN, TRAIN, SuiteCard

# The RPR paper gives none, so Bradley-Terry takes the default of TRL's reward trainer.
LEARNING_RATES = {LABEL_TOKEN: 5e-5, BRADLEY_TERRY: 1e-4}
LORA_DROPOUT = 0.05
ALPHA_PER_RANK = 2
WARM_UP_SHARE = 24 / 776
SCORINGS = 4  # of val, after the one of the base
_LEAST = {"steps": 1, "batch_size": 1, "rank": 1, "seed": 0, "val_every": 0}


@dataclass(frozen=True)
class Choices:
    """Under the names of the flags of `prefboard train`. None leaves one to the recipe."""

    split: str = TRAIN
    steps: int | None = None
    batch_size: int = 8
    learning_rate: float | None = None
    rank: int = 16
    seed: int = 0
    val_every: int | None = None

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if value is not None and (type(value) is not int or not least <= value < 2**31):
                raise InputError(f"--{name.replace('_', '-')} must be a whole number, {least} or more.")
        rate = self.learning_rate
        if rate is not None and not (isinstance(rate, int | float) and 0 < rate <= 1):
            raise InputError("--learning-rate must be a number above 0, and at most 1.")


@dataclass(frozen=True)
class Recipe:
    """The choices, with nothing left open."""

    split: str
    steps: int
    batch_size: int
    learning_rate: float
    rank: int
    seed: int
    val_every: int

    @classmethod
    def settle(cls, choices: Choices, kind: str, n_examples: int) -> "Recipe":
        steps = choices.steps or math.ceil(n_examples / choices.batch_size)
        defaults: dict[str, Any] = {
            "steps": steps,
            "learning_rate": LEARNING_RATES[kind],
            "val_every": math.ceil(steps / SCORINGS),
        }
        return cls(**defaults | {name: value for name, value in asdict(choices).items() if value is not None})

    @property
    def flags(self) -> dict[str, str]:
        return {name.replace("_", "-"): str(value) for name, value in asdict(self).items()}


def recipe_kind(card: SuiteCard) -> str:
    card.check_runnable()
    if card.training is None:
        raise InputError(
            f"{card.name} has no training recipe. Choose another suite. Or, where `prefboard.load_suite` gives it a "
            "train split, hand those rows to a trainer of your own."
        )
    return card.training


def check_installed() -> None:
    if not (can_run_models() and find_spec("trl")):
        raise InputError("Training needs the train extra. In a clone of Prefboard run `pip install '.[train]'`.")
