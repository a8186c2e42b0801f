"""What a method spent and lost over a whole run, from the work that its rows record."""

import json
from typing import Any

import pyarrow as pa

from submissions.records.run import Flag
from submissions.store.tables import METHOD


class Totals:
    """Work that several items share counts once, however the run was cut into shards or resumed."""

    def __init__(self, rows: pa.Table) -> None:
        extras = map(json.loads, rows["extra"].drop_null().to_pylist())
        every = (work for extra in extras for work in extra.get(METHOD, {}).get("work", ()))
        self._work: list[dict[str, Any]] = list({tuple(work["calls"]): work for work in every}.values())

    @property
    def tokens(self) -> int:
        return sum({key: tokens for work in self._work for key, tokens in work["calls"].items()}.values())

    def flags(self) -> list[Flag]:
        failed, tried = (sum(work[name] for work in self._work) for name in ("failed", "extractions"))
        if not failed:
            return []
        reason = (
            f"The model gave nothing that the method could store for {failed:,} of {tried:,} sessions. "
            "Those are missing from its memory, so the score is in part that of having none."
        )
        return [Flag(code="failed_extractions", label=f"{failed:,} of {tried:,} extractions failed", reason=reason)]
