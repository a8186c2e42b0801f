"""The publisher's item IDs, which spell out most of an item's facts."""

import re
from functools import lru_cache
from typing import NamedTuple

from eval_backend.benchmarks.event.records import CONDITIONS, condition_named

EXAMPLE_ID = "transport_strike_r2_T2_implicit_t4_p60_v0"
_ID = re.compile(
    rf"([^_\s]+)_(\S+)_r(\d{{1,3}})_({'|'.join(CONDITIONS)})_t(\d{{1,3}})_p(\d{{1,3}})_v(\d{{1,3}})(_finc)?",
    re.IGNORECASE,
)


class ItemId(NamedTuple):
    """The first fields of `Facts`, in the same order, so that `Facts(*item_id, ...)` is sound."""

    id: str
    attribute: str
    event_id: str
    condition: str
    realization: int
    n_turns: int
    event_pos: float
    setup_frame: str


@lru_cache(maxsize=32_768)
def read_id(text: str) -> ItemId | None:
    """With the ID in the publisher's letter case, whatever case the text is in."""
    match = _ID.fullmatch(text.strip().lower())
    if match is None:
        return None
    attribute, event, wording, condition, turns, percent, _, incidental = match.groups()
    condition = condition_named(condition)
    tidy = match.string[: match.start(4)] + condition + match.string[match.end(4) :]
    frame = "incidental" if incidental else "requirement"
    return ItemId(tidy, attribute, event, condition, int(wording), int(turns), int(percent) / 100, frame)
