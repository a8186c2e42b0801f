"""What a model's folder says about its own training. On the Hub, anyone may have written it."""

from typing import Annotated

from pydantic import Field, StringConstraints, ValidationError

from submissions.errors import ModelError
from submissions.records.base import Record

TRAINING_FILE = "prefboard_training.json"
Name = Annotated[str, StringConstraints(pattern=r"^[\w.@+-]{1,100}$")]
Share = Annotated[float, Field(ge=0, le=1)]


class ValScore(Record):
    """The suite's headline after so many steps, with its 95% interval."""

    step: int = Field(ge=0)
    score: Share
    low: Share | None = None
    high: Share | None = None


class Training(Record):
    suite: Name  # the edition that `curve` is on
    trained_on: list[Name] = Field([], max_length=20)  # benchmarks
    flags: dict[Name, Name] = Field({}, max_length=20)  # of `prefboard train`. Another trainer has none
    # Of the card's `unseen_facet`: the values that the training items had.
    seen: list[Annotated[str, StringConstraints(max_length=200)]] = Field([], max_length=200)
    val_split: Name = "val"
    curve: list[ValScore] = Field([], max_length=2000)
    step: int = Field(0, ge=0)  # that these weights are from

    @property
    def best_step(self) -> int | None:
        """Of equals, the last. Step 0 is the base itself."""
        trained = [point for point in reversed(self.curve) if point.step]
        return max(trained, key=lambda point: point.score).step if trained else None


def read_training(content: bytes | None, model: str) -> Training | None:
    if content is None:
        return None
    try:
        return Training.model_validate_json(content.decode("utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise ModelError(f"The {TRAINING_FILE} of {model} is not as Prefboard wrote it. Restore that file.") from None
