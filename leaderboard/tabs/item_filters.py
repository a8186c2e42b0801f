"""The filters of the Items tab, and their menus. A filter acts only while the page shows it."""

from dataclasses import replace

import numpy as np

from leaderboard.queries.failures import FAILURE, failures_of, kinds_of
from leaderboard.queries.item_search import NOT_CORRECT, ORDERS, SCORED, SHARED, ItemFilter, find_items
from leaderboard.queries.results import Results
from leaderboard.queries.standings import Entry
from leaderboard.queries.traces import traces_of
from leaderboard.tabs.page import FACET_PARAM, TRACE_PARAM, Options, Page
from submissions.errors import quoted
from submissions.store.tables import OUTCOMES

CONFIDENCE_BANDS = [(0.0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1.0)]
CELL_LABELS = {
    "only_a": "A right, B wrong",
    "only_b": "B right, A wrong",
    "both": "Both right",
    "neither": "Both wrong",
    SHARED: "Scored in both",
}


def read_filter(page: Page, a: Entry, b: Entry | None) -> ItemFilter:
    _drop_those_without_a_control(page, a, b)
    address = page.address
    cell = address.choice("cell", CELL_LABELS)
    return ItemFilter(
        outcome=address.choice("outcome", [*OUTCOMES, NOT_CORRECT, SCORED]),
        where=address.prefixed(FACET_PARAM),
        confidence=address.band("confidence"),
        scaled=address.text("scaled") is not None,
        text=address.text("search"),
        versus=(b.run, cell) if b and cell else None,
        every_model_fails=address.text("all_fail") is not None,
        trace={facet: values[0] for facet, values in address.prefixed(TRACE_PARAM).items()},
        lost_at=address.whole("lost"),
        order=address.choice("order", ORDERS) or "suite",
        failures=tuple(filter(None, [address.text(FAILURE)])),
        cluster=address.text("cluster"),
    )


def _drop_those_without_a_control(page: Page, a: Entry, b: Entry | None) -> None:
    scope, traces = page.scope, traces_of(page.scope, a.run)
    for facet, values in page.address.prefixed(FACET_PARAM).items():
        if not set(values) & set(scope.index.values.get(facet, ())):
            named = quoted(f"{facet}: {' or '.join(values)}")
            page.drop(FACET_PARAM + facet, f"The filter {named} is off, since {scope.card.name} has no such items.")
    for facet in page.address.prefixed(TRACE_PARAM):
        if facet not in traces.facets:
            page.drop(TRACE_PARAM + facet, f"The filter {quoted(facet)} is off, since this run's replies have none.")
    if not has_confidence(scope.results(a.run)):
        page.drop("confidence", "The confidence filter is off, since this run gives no probabilities.")
        page.drop("order", "The items are in the suite's order, since this run gives no probabilities.")
    if not any(entry.run.calibration for entry in (a, b) if entry):
        page.drop("scaled", "No temperature is applied, since none was fitted for this run.")
    if (step := page.address.whole("lost")) is not None and not (traces.funnel and traces.funnel.loss(step)):
        page.drop("lost", "The filter on a step of the funnel is off, since this run has no such step.")
    if page.address.text(FAILURE) not in [kind.name for kind in kinds_of(scope.card)]:
        page.drop(FAILURE, f"The filter on a kind of failure is off, since {scope.card.name} has no such kind.")
    if page.address.text("cluster") not in scope.index.clusters:
        page.drop("cluster", f"The filter on one {scope.card.cluster_unit} is off, since this split does not have it.")
    if b is None:
        page.drop("cell", "The filter 'A against B' is off, since there is no run B.")


def outcome_options(page: Page, a: Entry, wanted: ItemFilter) -> Options:
    """Each count is that of the list which the option opens, with the other filters as they are."""
    others, results = find_items(page.scope, a.run, replace(wanted, outcome=None)), page.scope.results(a.run)
    offered = {*a.run.summary.outcomes, wanted.outcome}
    counts = {name: int(results.having(name)[others].sum()) for name in OUTCOMES if name in offered}
    outcomes = [(name, f"{name.replace('_', ' ')} ({count:,})") for name, count in counts.items()]
    scored = [(SCORED, "all that are scored")] if offered & {"unscored", SCORED} else []
    return [*outcomes, (NOT_CORRECT, "anything but correct"), *scored]


def failure_options(page: Page, a: Entry, wanted: ItemFilter) -> Options:
    others, failures = find_items(page.scope, a.run, replace(wanted, failures=())), failures_of(page.scope, a.run)
    counts = {kind.name: count for kind, count in failures.counts(others)}
    offered = [kind for kind in failures.kinds if kind.name in counts or kind.name in wanted.failures]
    return [(kind.name, f"{kind.label} ({counts.get(kind.name, 0):,})") for kind in offered]


def trace_options(page: Page, a: Entry, wanted: ItemFilter, facet: str) -> Options:
    trace = {name: value for name, value in wanted.trace.items() if name != facet}
    others, traces = find_items(page.scope, a.run, replace(wanted, trace=trace)), traces_of(page.scope, a.run)
    offered = dict.fromkeys([*traces.facets[facet], *filter(None, [wanted.trace.get(facet)])])
    return [(value, f"{value} ({traces.mask(facet, value)[others].sum():,})") for value in offered]


def band_options(wanted: ItemFilter) -> Options:
    bands = dict.fromkeys([*CONFIDENCE_BANDS, *filter(None, [wanted.confidence])])
    return [(f"{low!r} to {high!r}", f"{100 * low:.3g}% to {100 * high:.3g}%") for low, high in bands]


def has_confidence(results: Results) -> bool:
    return not np.isnan(results.confidence).all()
