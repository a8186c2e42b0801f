"""One file for each tab. Its `build` turns a page's address into what its template shows."""

from collections.abc import Callable
from typing import NamedTuple

from leaderboard.tabs import (
    about,
    breakdown,
    calibration,
    compare,
    failures,
    findings,
    items,
    leaderboard,
    model,
    overview,
    queue,
    run,
    shortcuts,
    submit,
)
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Content, Page
from leaderboard.tabs.totals import needing_rows


class Tab(NamedTuple):
    label: str
    build: Callable[[Page], Content]
    under: str | None = None  # for a page with no place of its own in the tab bar
    refresh_seconds: int = 5


LEADERBOARD = "leaderboard"
_LEADERBOARD_PARAMS = ("suite", "split", "mode", "run", "runs", "search", "kind", "size", "columns", "page", "asof")
TABS = {
    "overview": Tab("Overview", overview.build),
    "model": Tab("Model", model.build, under="overview"),
    "findings": Tab("Findings", findings.build),
    "leaderboard": Tab("Leaderboard", leaderboard.build),
    "run": Tab("Run", run.build, under="leaderboard"),
    "compare": Tab("Compare", needing_rows(compare.build)),
    "shortcuts": Tab("Shortcuts", needing_rows(shortcuts.build)),
    "breakdown": Tab("Breakdown", needing_rows(breakdown.build)),
    "calibration": Tab("Calibration", needing_rows(calibration.build)),
    "failures": Tab("Failures", needing_rows(failures.build)),
    "items": Tab("Items", needing_rows(items.build)),
    "submit": Tab("Submit", submit.build, refresh_seconds=2),
    "queue": Tab("Queue", queue.build, refresh_seconds=2),
    "about": Tab("About", about.build),
}


def tab_of(address: Address) -> str:
    """With no tab named it is the overview, unless the address sets something that only the leaderboard has."""
    is_leaderboard = address.only(*_LEADERBOARD_PARAMS).params and not address.only("suites", "version").params
    return address.choice("tab", TABS) or (LEADERBOARD if is_leaderboard else "overview")
