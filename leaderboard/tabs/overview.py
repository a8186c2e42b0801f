"""The opening page: every model across the benchmarks."""

from leaderboard.plots.overview import MAX_LINES, profile_plot
from leaderboard.queries.overview import COLLECTIONS, SPLITS, open_overview
from leaderboard.queries.standings import Entry
from leaderboard.tables.overview import overview_table
from leaderboard.tabs.address import Address
from leaderboard.tabs.page import Content, Page, timestamp

PAGE_ROWS = 30


def build(page: Page) -> Content:
    address = page.address = page.address.changed(tab="overview")  # the bare address names no tab
    # The tab bar brings along another tab's split, which need not be one that all suites have.
    split = (address.text("split") or "").casefold()
    overview = open_overview(
        page.board, address.text("suites"), split if split in SPLITS else None, page.as_of, address.many("version")
    )
    scopes = list(overview.present.values())
    page.pins = {
        "suites": overview.collection,
        "split": overview.split,
        "version": [scope.card.key for scope in scopes],
        "asof": timestamp([run for scope in scopes for run in scope.runs]),
    }

    def link(entry: Entry) -> str:
        return str(Address({"tab": "run", "run": entry.run.id, "asof": address.text("asof")}))

    words = (address.text("search") or "").casefold().split()
    found = [profile for profile in overview.profiles if all(w in overview.name(profile).casefold() for w in words)]
    window = page.window(found, PAGE_ROWS)
    values = {
        "overview": overview,
        "window": window,
        "collections": COLLECTIONS,
        "splits": SPLITS,
        "profile": profile_plot(overview, window.members, link),
        "max_lines": MAX_LINES,
        "notices": page.notices(),
    }
    return Content("overview", values, [overview_table(overview, window.members, link)], scopes)
