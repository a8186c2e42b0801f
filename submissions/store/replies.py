"""A model's replies, kept in a folder of the store so that none is paid for twice."""

import json
import logging
from pathlib import Path
from typing import Any

from submissions.hashing import digest
from submissions.store.folder import Store

log = logging.getLogger(__name__)


class ReplyCache:
    """Holds one JSON object for each hash of a request. A file that is damaged or refused only means asking again."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder

    def save(self, replies: dict[str, dict[str, Any]]) -> None:
        try:
            with self._store.new_file(self._folder / f"replies-{digest(replies)[:16]}.json") as draft:
                draft.write_text(json.dumps(replies), encoding="utf-8")
        except OSError as error:
            log.warning("The store refused some replies (%s). A resumed run would ask for them again.", error)

    def load(self) -> dict[str, dict[str, Any]]:
        replies = {}
        for path in sorted(self._folder.glob("replies-*.json")):
            try:
                replies.update(json.loads(path.read_bytes()))
            except (OSError, ValueError, TypeError):
                log.warning("Asking again for the replies in the damaged file %s", path)
        return replies
