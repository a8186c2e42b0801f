"""Keeps the runs of earlier editions in view of the newest."""

from collections.abc import Sequence

from leaderboard.queries.board import Board
from submissions.records.entrant import names_of
from submissions.records.run import Run
from submissions.records.suite import SuiteCard

MAX_NAMED = 3


def edition_note(board: Board, card: SuiteCard, split: str, runs: Sequence[Run]) -> str | None:
    """Names the entrants whose results on this split stayed on an earlier edition. `runs` are of every suite."""
    earlier = [] if card.imported else [edition.key for edition in board.suites.earlier_editions(card)]
    if not earlier:
        return None
    own = [r for r in runs if r.manifest.split == split and r.manifest.kind not in ("baseline", "reported")]
    here = {run.seat for run in own if run.manifest.suite_key == card.key}
    left = [run for run in own if run.manifest.suite_key in earlier and run.seat not in here and not run.manifest.limit]
    if not left:
        return None
    names = sorted(set(names_of(run.entrant for run in left).values()))
    who = ", ".join(names[:MAX_NAMED]) + (f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else "")
    where = " or ".join(key for key in reversed(earlier) if any(run.manifest.suite_key == key for run in left))
    return f"Some runs of {who} are only on an earlier edition: choose the suite {where}."
