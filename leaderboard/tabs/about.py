"""What each benchmark measures, drawn from its suites' cards, and how to read the board."""

from typing import Any

from leaderboard.queries.item_reading import listing_of, read_items
from leaderboard.queries.scope import open_scope
from leaderboard.tabs.item import marked_chat, messages_for
from leaderboard.tabs.page import Content, Page
from submissions.records.suite import SuiteCard


def build(page: Page) -> Content:
    cards = sorted(page.board.suites.current(), key=lambda card: (card.benchmark, card.recipe is None, card.name))
    return Content("about", {"suites": [_with_example(page, card) for card in cards], "notices": page.notices()})


def _with_example(page: Page, card: SuiteCard) -> dict[str, Any]:
    if page.board.withholds(card) or not page.board.suites.has_items(card):
        return {"card": card, "item": None}
    scope = open_scope(page.board, card.key, card.splits[0].name, card.default_mode)
    position = listing_of(scope).position_of(card.about.example_item)
    (item,) = read_items(scope, [position])
    prompted = next((run for run in scope.in_mode if run.manifest.prompt_hash), None)
    return {"card": card, "item": item, "chat": marked_chat(messages_for(scope, prompted, position, item), item)}
