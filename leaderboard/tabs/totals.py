"""What a tab shows in place of its own view, when only totals are known of the run."""

from collections.abc import Callable

from leaderboard.queries.soundness import damage_note
from leaderboard.tables.differences import published_gaps_table
from leaderboard.tables.standings import default_columns, standings_table
from leaderboard.tabs.page import Content, Page


def needing_rows(build: Callable[[Page], Content]) -> Callable[[Page], Content]:
    def build_or_totals(page: Page) -> Content:
        scope, subject = page.scope, page.subject()
        if scope.has_rows(subject.run):
            return build(page)
        why = (
            damage_note(page.board, scope.card, scope.split)
            or "This board has only the totals of this gated suite, since it lacks its private store."
            if subject.run.has_rows
            else f"Only the totals of {subject.name} were published."
        )
        entries = [entry for entry in page.entries if not scope.has_rows(entry.run)]
        tables = [
            standings_table(scope, entries, default_columns(scope.card, entries)),
            published_gaps_table(scope, entries),
        ]
        return Content("totals", {"subject": subject, "why": why}, tables)

    return build_or_totals
