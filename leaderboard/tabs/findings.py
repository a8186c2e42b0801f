"""What the board found: each paper's claims, and how they fare on every model."""

from collections import Counter
from functools import partial

from leaderboard.queries.claim_trials import where_of
from leaderboard.queries.findings import VERDICTS, Finding, findings_on, suites_with_results
from leaderboard.queries.item_search import SHARED
from leaderboard.tables.findings import findings_table
from leaderboard.tabs.page import Content, Page

PAGE_ROWS = 30


def build(page: Page) -> Content:
    address, board = page.address, page.board
    offered = suites_with_results(board)
    named = address.many("version") or list(filter(None, [address.text("suite")]))
    cards = [board.suites.get(name) for name in named] or offered
    page.pins = {"version": [card.key for card in cards]}
    suites = [suite for suite in findings_on(board, cards, page.as_of) if suite.findings]
    claims = {claim.name: claim.statement for suite in suites for claim in suite.card.claims}
    if address.text("claim") not in claims:
        page.drop("claim", "The filter on a claim is off, since these suites do not have it.")
    claim, verdict = page.address.text("claim"), address.choice("verdict", VERDICTS)
    words = (address.text("search") or "").casefold().split()
    found = [
        finding
        for suite in suites
        for finding in suite.findings
        if claim in (None, finding.claim.name)
        and (finding.verdict == verdict if verdict else finding.measured)
        and all(word in (finding.name or "").casefold() for word in words)
    ]
    window = page.window(found, PAGE_ROWS)
    links = partial(links_of, page)
    values = {
        "suites": [suite for suite in suites if claim is None or claim in suite.by_claim],
        "offered": [card.name for card in offered],
        "chosen": cards[0].name if len(named) == 1 else None,
        "claims": list(claims.items()),
        "claim": claim,
        "verdicts": VERDICTS,
        "verdict": verdict,
        "tally": lambda findings: Counter(finding.verdict for finding in findings if finding.name),
        "links": links,
        "window": window,
    }
    scopes = {id(f.placed.scope): f.placed.scope for f in window.members if f.placed}
    return Content("findings", values, [findings_table(window.members, links)], list(scopes.values()))


def links_of(page: Page, finding: Finding) -> dict[str, str]:
    """By column: to the model's page, and to the items behind each score where those may be shown."""
    if finding.placed is None:
        return {}
    scope, links = finding.placed.scope, {"model": page.model_link(finding.placed.run)}
    if finding.measured is None:
        return links
    sides, runs = [finding.claim.first, finding.claim.second], finding.measured.runs
    for at, name in enumerate(("first", "second")):
        side = sides[1 - at] if sides[at].of == "chance" else sides[at]
        beside = {} if runs[0] is runs[1] else {"other": runs[1 - at].id, "cell": SHARED}
        links[name] = page.items_of(scope.card, runs[at], where_of(scope, side), **beside)
    lower = "second" if finding.measured.pair.second < finding.measured.pair.first else "first"
    return links | {"sentence": links[lower]}
