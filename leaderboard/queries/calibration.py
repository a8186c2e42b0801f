"""How well a run's confidence matches its accuracy. Everything here is pooled over the scored items."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from leaderboard.queries.scope import Scope
from leaderboard.stats import Estimate, Tally, estimates
from submissions.records.run import Run
from submissions.store.split_index import Floats, Mask

BINS = 15
CURVE_POINTS = 60


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    n_items: int
    n_wrong: int
    confidence: float
    accuracy: Estimate


@dataclass(frozen=True)
class Cutoff:
    """What comes of accepting the answers whose confidence is at least `threshold`."""

    threshold: float
    coverage: float
    risk: float
    n_items: int
    n_wrong: int


def confidences(scope: Scope, run: Run, scaled: bool) -> Floats:
    """The probability of each item's pick, or NaN. `scaled` applies the run's temperature, where it has one."""
    results = scope.results(run)
    if not scaled or run.calibration is None:
        return results.confidence
    temperature = run.calibration.temperature

    def compute() -> Floats:
        logprobs = results.table.columns(["logprobs"])["logprobs"].combine_chunks()
        owners, values = pc.list_parent_indices(logprobs).to_numpy(), logprobs.flatten().to_numpy() / temperature
        top = np.full(len(logprobs), -np.inf)
        np.maximum.at(top, owners, values)
        totals = np.bincount(owners, weights=np.exp(values - top[owners]), minlength=len(logprobs))
        spread = np.full(results.index.size, np.nan)
        spread[results.positions[totals > 0]] = 1 / totals[totals > 0]
        return spread

    return scope.board.medium.get(("scaled", run.id), compute)


def stage_of(run: Run, scaled: bool) -> str:
    """What follows the word "confidence" wherever it is shown. A run with no temperature has only one."""
    return f" {'after' if scaled else 'before'} the temperature" if run.calibration else ""


def in_band(confidence: Floats, low: float, high: float) -> Mask:
    """From `low` up to but not including `high`, except that 1 is included."""
    return (confidence >= low) & ((confidence < high) | (high >= 1))


def reliability(scope: Scope, run: Run, scaled: bool) -> list[Bin]:
    """The bins that hold an item."""

    def compute() -> list[Bin]:
        results, confidence = scope.results(run), confidences(scope, run, scaled)
        bins = []
        for low, high in ((number / BINS, (number + 1) / BINS) for number in range(BINS)):
            members = np.flatnonzero(results.scored & in_band(confidence, low, high))
            if len(members):
                tally = results.tally(members, evenly=True)
                (accuracy,) = estimates([Tally(tally.num.sum(1, keepdims=True), tally.den.sum(1, keepdims=True))])
                n_wrong = int((~results.having("correct")[members]).sum())
                bins.append(Bin(low, high, len(members), n_wrong, float(confidence[members].mean()), accuracy))
        return bins

    return scope.board.small.get(("reliability", run.id, scaled), compute)


def risk_curve(scope: Scope, run: Run) -> list[Cutoff]:
    """From the strictest threshold to the loosest. Equal confidences are accepted together."""

    def compute() -> list[Cutoff]:
        results, confidence = scope.results(run), confidences(scope, run, scaled=True)
        ordered = np.sort(confidence[results.scored & ~np.isnan(confidence)])[::-1]
        steps = np.ceil(np.arange(1, CURVE_POINTS + 1) * len(ordered) / CURVE_POINTS).astype(int) - 1
        thresholds = np.unique(ordered[steps])[::-1] if len(ordered) else ordered
        return [found for threshold in thresholds if (found := cutoff(scope, run, float(threshold)))]

    return scope.board.small.get(("risk", run.id), compute)


def cutoff(scope: Scope, run: Run, threshold: float) -> Cutoff | None:
    results = scope.results(run)
    accepted = results.scored & (confidences(scope, run, scaled=True) >= threshold)
    n_items, n_wrong = int(accepted.sum()), int((accepted & ~results.having("correct")).sum())
    if not n_items:
        return None
    return Cutoff(threshold, n_items / int(results.scored.sum()), n_wrong / n_items, n_items, n_wrong)
