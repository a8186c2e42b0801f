"""Finds the rows in which a server's passing fault was stored as a result, as the first release did."""

import re

import pyarrow as pa

# That release's words for a request which got HTTP 500, something that is no completion, or an aborted one.
_NOTE = re.compile(r"The server refused this item \((HTTP 5\d\d|not a chat completion|the reply was aborted)")


def faulted_items(rows: pa.Table) -> set[str]:
    """The IDs of the items that the model never got to answer."""
    noted = rows.select(["id", "note"]).drop_null().to_pylist()
    return {row["id"] for row in noted if _NOTE.search(row["note"])}
