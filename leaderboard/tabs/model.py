"""One model's page."""

from leaderboard.plots.training import curve_plot
from leaderboard.queries.findings import suites_with_results
from leaderboard.queries.model_profile import profile_of
from leaderboard.queries.overview import open_overview
from leaderboard.queries.standings import Entry
from leaderboard.rerunning import commands_for
from leaderboard.tables.findings import findings_table
from leaderboard.tables.model import cell_text
from leaderboard.tables.model_profile import effects_table, place_name, places_table, runs_table, slices_table
from leaderboard.tabs.findings import links_of
from leaderboard.tabs.page import Content, Page
from submissions.records.entrant import Entrant


def build(page: Page) -> Content:
    board = page.board
    cards = [board.suites.get(key) for key in page.address.many("version")] or suites_with_results(board)
    name = page.address.text("model") or page.address.text("run")
    if (named := board.run_with_id(name)) and named.manifest.suite_key not in {card.key for card in cards}:
        earlier = board.suites.get(named.manifest.suite_key)  # an edition that takes the newest one's place
        cards = [earlier, *(card for card in cards if card.name != earlier.name)]
    profile = profile_of(board, name, page.as_of, cards)
    runs = {entry.run.entrant: entry.run for _, entry in profile.runs}
    page.pins = {"version": [card.key for card in cards], "model": runs[profile.entrant].id if runs else None}

    def link(entry: Entry, tab: str) -> str:
        return page.goto(tab, run=entry.run.id)

    tested = sorted((finding for finding in profile.findings if finding.measured), key=lambda f: -f.strength)
    tables = [
        places_table(profile, link),
        effects_table(profile, lambda effect: page.goto("compare", run=effect.entry.run.id, other=effect.base.run.id)),
        findings_table(tested, lambda finding: links_of(page, finding), named=False),
        slices_table(profile, lambda place, part: page.items_of(place.scope.card, place.entry.run, part.where)),
        runs_table(profile, link),
    ]
    own = [entry for _, entry in profile.runs if entry.run.entrant == profile.entrant]
    facts = own[0].run.provenance if own else None
    values = {
        "profile": profile,
        "overall": _overall(page, profile.entrant),
        "entrants": runs,
        "facts": facts,
        "curve": facts and facts.training and curve_plot(facts.training),
        "untested": [finding for finding in profile.findings if not finding.measured],
        "place_name": place_name,
        "commands": commands_for(profile),
    }
    return Content("model", values, tables, [place.scope for place in profile.places])


def _overall(page: Page, entrant: Entrant) -> str | None:
    overview = open_overview(page.board, None, None, page.as_of, page.address.many("version"))
    found = next((p.overall for p in overview.profiles if p.first.run.entrant == entrant), None)
    where = f"the open suites' {overview.split} splits, where 0 is chance and 100 is perfect"
    return f"Its Overall is {cell_text('estimate', found).removesuffix(' †')} on {where}." if found else None
