"""Reliability before and after the temperature, and risk against coverage, for any run that has probabilities."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from leaderboard.plots.calibration import reliability_plot, risk_plot
from leaderboard.queries.calibration import Bin, cutoff, reliability, risk_curve, stage_of
from leaderboard.queries.item_search import NOT_CORRECT
from leaderboard.queries.small_groups import left_out, sift
from leaderboard.queries.standings import Entry
from leaderboard.tables.model import Column, Table, TableRow, percent
from leaderboard.tables.standings import standings_table
from leaderboard.tabs.page import Content, Page


def build(page: Page) -> Content:
    scope, subject = page.scope, page.subject()
    run, calibration = subject.run, subject.run.calibration
    stages = {"As the model gave it": False}
    if calibration:
        stages = {"As the model gave it, before the temperature": False, "After the temperature": True}
    every_bin = {title: reliability(scope, run, scaled) for title, scaled in stages.items()}
    bins = {title: sift(scope, found, "bin").shown for title, found in every_bin.items()}
    hidden = left_out(scope, sum(len(every_bin[title]) - len(bins[title]) for title in stages), "bin")
    values: dict[str, Any] = {"subject": subject, "calibration": calibration, "diagrams": {}, "hidden": hidden}
    if not any(bins.values()):
        return Content("calibration", values)

    link, last_stage = partial(_wrong_items_link, page, subject), stage_of(run, scaled=True)
    threshold = calibration.threshold if calibration else None
    # It is some item's own confidence, which rounding may put just below it here.
    fitted = None if threshold is None else cutoff(scope, run, threshold - 1e-12)
    curve, chosen = sift(scope, risk_curve(scope, run), "threshold"), sift(scope, filter(None, [fitted]), "threshold")
    values |= {
        "diagrams": {
            title.partition(",")[0]: reliability_plot(bins[title], partial(link, scaled), stage_of(run, scaled))
            for title, scaled in stages.items()
        },
        "risk": risk_plot(curve.shown, chosen.shown, partial(link, bool(calibration)), last_stage),
        "risk_notes": curve.notes or chosen.notes,
        "accepts_none": threshold is not None and fitted is None,
        "last_stage": last_stage,
        "most_confident": link(bool(calibration), 0, 1),
    }
    rows = [row for title, scaled in stages.items() for row in _bin_rows(page, subject, title, scaled, bins[title])]
    columns = [
        *(Column("stage", "Confidence"), Column("bin", "Bin"), Column("confidence", "Mean confidence", "score")),
        *(Column("accuracy", "Accuracy", "estimate"), Column("n_items", "Items", "count")),
        Column("n_wrong", "Wrong", "count"),
    ]
    n_binned, n_scored = sum(found.n_items for found in next(iter(every_bin.values()))), scope.results(run).scored.sum()
    among = f"{n_binned:,} of the {n_scored:,} scored items: the rest have no probabilities"
    among = among if n_binned < n_scored else f"the {n_scored:,} scored items"
    note = f"Pooled over {among}. The leaderboard's figures are means over families."
    metrics = [metric.name for metric in scope.card.metrics if metric.calibration]
    tables = [Table("reliability", "Reliability by bin", columns, rows, [subject], [note, *hidden])]
    return Content("calibration", values, [*tables, *([standings_table(scope, [subject], metrics)] if metrics else [])])


def _wrong_items_link(page: Page, subject: Entry, scaled: bool, low: float, high: float) -> str:
    if not page.shows_items:
        return ""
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
