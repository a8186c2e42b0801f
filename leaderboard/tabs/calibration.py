"""Reliability before and after the temperature, and risk against coverage, for any run that has probabilities."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from leaderboard.plots.calibration import reliability_plot, risk_plot
from leaderboard.queries.calibration import Bin, cutoff, reliability, risk_curve
from leaderboard.queries.item_search import NOT_CORRECT
from leaderboard.queries.standings import Entry
from leaderboard.tables.model import Column, Table, TableRow, percent
from leaderboard.tables.standings import standings_table
from leaderboard.tabs.page import Content, Page


def build(page: Page) -> Content:
    scope, subject = page.scope, page.subject()
    run, calibration = subject.run, subject.run.calibration
    stages = {"As the model gave it": False, **({"After the temperature": True} if calibration else {})}
    bins = {title: scope.shown(reliability(scope, run, scaled)) for title, scaled in stages.items()}
    values: dict[str, Any] = {"subject": subject, "calibration": calibration, "diagrams": {}}
    if not any(bins.values()):
        return Content("calibration", values)

    link = partial(_wrong_items_link, page, subject)
    curve = scope.shown(risk_curve(scope, run))
    threshold = calibration.threshold if calibration else None
    # It is some item's own confidence, which rounding may put just below it here.
    threshold = threshold and threshold - 1e-12
    chosen = scope.shown([found] if threshold is not None and (found := cutoff(scope, run, threshold)) else [])
    values |= {
        "diagrams": {title: reliability_plot(bins[title], partial(link, scaled)) for title, scaled in stages.items()},
        "risk": risk_plot(curve, chosen, partial(link, bool(calibration))),
        "most_confident": link(bool(calibration), 0, 1),
    }
    rows = [row for title, scaled in stages.items() for row in _bin_rows(page, subject, title, scaled, bins[title])]
    columns = [
        *(Column("stage", "Confidence"), Column("bin", "Bin"), Column("confidence", "Mean confidence", "score")),
        *(Column("accuracy", "Accuracy", "estimate"), Column("n_items", "Items", "count")),
        Column("n_wrong", "Wrong", "count"),
    ]
    note = "Pooled over the scored items that have probabilities. The leaderboard's figures are means over families."
    metrics = [metric.name for metric in scope.card.metrics if metric.calibration]
    tables = [Table("reliability", "Reliability by bin", columns, rows, [subject], [note])]
    return Content("calibration", values, [*tables, *([standings_table(scope, [subject], metrics)] if metrics else [])])


def _wrong_items_link(page: Page, subject: Entry, scaled: bool, low: float, high: float) -> str:
    band = f"{low!r} to {high!r}"
    scale = "1" if scaled else None
    return page.run_link(subject, "items", outcome=NOT_CORRECT, confidence=band, scaled=scale, order="confident")


def _bin_rows(page: Page, subject: Entry, stage: str, scaled: bool, bins: Sequence[Bin]) -> list[TableRow]:
    return [
        TableRow(
            f"{'scaled' if scaled else 'raw'}-{percent(found.low)}",
            {**vars(found), "stage": stage, "bin": f"{percent(found.low)} to {percent(found.high)}"},
            {"n_wrong": _wrong_items_link(page, subject, scaled, found.low, found.high)},
        )
        for found in bins
    ]
