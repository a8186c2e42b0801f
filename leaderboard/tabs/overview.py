"""The opening page: who leads, what the board found, and every model across the benchmarks."""

from leaderboard.plots.overview import MAX_LINES, profile_plot
from leaderboard.queries.findings import findings_on, strongest
from leaderboard.queries.front_page import example_of, lead_of
from leaderboard.queries.overview import COLLECTIONS, SPLITS, open_overview
from leaderboard.queries.scope import Scope
from leaderboard.queries.standings import Entry
from leaderboard.tables.overview import overview_table
from leaderboard.tables.sentences import lead_sentences
from leaderboard.tabs.findings import links_of
from leaderboard.tabs.page import PLAIN_ONLY, Content, Page

PAGE_ROWS = 30
N_FINDINGS = 3


def build(page: Page) -> Content:
    address = page.address = page.address.changed(tab="overview")  # the bare address names no tab
    # The tab bar brings along another tab's split, which need not be one that all suites have.
    split = (address.text("split") or "").casefold()
    if split not in SPLITS:
        page.drop("split", f"The overview has only {' and '.join(SPLITS)}, since all suites have those.")
    overview = open_overview(
        page.board, address.text("suites"), page.address.text("split"), page.as_of, address.many("version")
    )
    scopes = list(overview.present.values())
    page.pins = {
        "suites": overview.collection,
        "split": overview.split,
        "version": [scope.card.key for scope in scopes],
    }

    def link(entry: Entry) -> str:
        return page.goto("run", run=entry.run.id)

    def board_link(scope: Scope) -> str:
        suite = scope.card.key if address.many("version") else scope.card.name
        return page.goto("leaderboard", suite=suite, split=scope.split)

    words = (address.text("search") or "").casefold().split()
    found = [profile for profile in overview.profiles if all(w in overview.name(profile).casefold() for w in words)]
    has_methods = any(profile.first.run.manifest.method for profile in overview.profiles)
    if address.text("methods") == PLAIN_ONLY:
        found = [profile for profile in found if not profile.first.run.manifest.method]
    if page.chosen_rows:
        found = [profile for profile in found if profile.first.run.id in page.chosen_rows]
    window = page.window(found, PAGE_ROWS)
    lead = lead_of(overview)
    findings = strongest(findings_on(page.board, [scope.card for scope in scopes], page.as_of), N_FINDINGS)
    values = {
        "has_methods": has_methods,
        "lead": lead,
        "lead_sentences": lead and lead_sentences(lead, overview),
        "findings": findings,
        "links": lambda finding: links_of(page, finding),
        "example": example_of(findings, lead, overview),
        "overview": overview,
        "window": window,
        "collections": COLLECTIONS,
        "splits": SPLITS,
        "board_link": board_link,
        "profile": profile_plot(overview, window.members, link),
        "max_lines": MAX_LINES,
        "notices": page.notices(),
    }
    return Content("overview", values, [overview_table(overview, window.members, link, page.model_link)], scopes)
