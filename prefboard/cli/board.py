"""`Board` as the reading commands use it."""

import pandas as pd

from prefboard.cli.session import Session, tell
from prefboard.frames import rows_of
from prefboard.reading import Board


class CommandBoard(Board):
    """Speaks on standard error, and opens up what printed tables and streamed items need."""

    opened = Board._opened
    named = Board._named
    each_item = Board._each_item

    def __init__(self, session: Session) -> None:
        super().__init__(session.settings.store)
        self._session = session

    def print_json(self, frame: pd.DataFrame) -> None:
        self._session.answer(rows_of(frame))

    def _prepare(self, suite: str | None) -> None:
        self._session.prepare(*filter(None, [suite]))

    def _tell(self, note: str) -> None:
        tell(note)
