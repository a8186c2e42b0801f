"""A run's logits as arrays: its losses at any temperature, and the fit of a temperature and a threshold."""

from collections.abc import Sequence

import numpy as np

from eval_backend.benchmarks.pev.items import is_scorable
from submissions.records.run import Calibration
from submissions.store.split_index import Floats, Mask
from submissions.store.tables import Item

TEMPERATURES = tuple(0.05 * 1000 ** (step / 480) for step in range(481))
ERROR_BUDGET = 0.05
PROBABILITY_FLOOR = 1e-12
ECE_BINS = 15


class Predictions:
    """A row for each question, padded to the most options. A question with no logits gets equal ones."""

    def __init__(self, items: Sequence[Item], logits: Sequence[Sequence[float] | None]) -> None:
        self.answered = np.array([given is not None for given in logits])
        self.scorable = np.array([is_scorable(item) for item in items])
        self._logits = np.full((len(items), max(len(item.options) for item in items)), -np.inf)
        self._target = np.zeros_like(self._logits)
        for at, (item, given) in enumerate(zip(items, logits, strict=True)):
            self._logits[at, : len(item.options)] = 0.0 if given is None else given
            self._target[at, : len(item.options)] = item.data["target"]
        picks = self._logits.argmax(axis=1)
        self.mass_on_pick: Floats = self._target[np.arange(len(items)), picks]
        self.wrong: Mask = picks != self._target.argmax(axis=1)

    def probabilities(self, temperature: float) -> Floats:
        with np.errstate(over="ignore"):
            weights = np.exp((self._logits - self._logits.max(axis=1, keepdims=True)) / temperature)
        # Summed in sorted order, so that confidences which are equal do not differ in their last bit.
        return np.asarray(weights / np.sort(weights).cumsum(axis=1)[:, -1:])

    def confidence(self, temperature: float) -> Floats:
        return np.asarray(self.probabilities(temperature).max(axis=1))

    def brier(self, temperature: float) -> Floats:
        return np.asarray(((self.probabilities(temperature) - self._target) ** 2).sum(axis=1))

    def nll(self, temperature: float) -> Floats:
        floored = np.maximum(self.probabilities(temperature), PROBABILITY_FLOOR)
        return np.asarray(-(self._target * np.log(floored)).sum(axis=1))

    def fit(self) -> Calibration:
        temperature = min(TEMPERATURES, key=lambda candidate: float(self.nll(candidate)[self.answered].mean()))
        usable = self.answered & self.scorable
        threshold = lowest_threshold(self.confidence(temperature)[usable], self.wrong[usable])
        return Calibration(temperature=temperature, threshold=threshold)


def lowest_threshold(confidence: Floats, wrong: Mask) -> float | None:
    """Errors are not monotone in the threshold, so every observed confidence is tried."""
    values, groups = np.unique(confidence, return_inverse=True)
    accepted = np.bincount(groups)[::-1].cumsum()[::-1]
    errors = np.bincount(groups, weights=wrong)[::-1].cumsum()[::-1]
    within_budget = values[errors <= ERROR_BUDGET * accepted]
    return float(within_budget[0]) if len(within_budget) else None


def calibration_error(confidence: Floats, mass_on_pick: Floats) -> float:
    bins = np.searchsorted(np.arange(1, ECE_BINS) / ECE_BINS, confidence, side="right")
    return float(np.abs(np.bincount(bins, weights=confidence - mass_on_pick)).sum() / len(confidence))
