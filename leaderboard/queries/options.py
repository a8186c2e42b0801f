"""How an item's options are spelled for a reader: as the model was asked, whatever the data calls them."""

from collections.abc import Sequence

# A yes-or-no question is stored, and given to programs, with the options false and true.
_STORED = ("false", "true")
_ASKED = {"false": "No", "true": "Yes", "false or true": "No or Yes"}


def spelled(text: str, options: Sequence[str]) -> str:
    """`text` is one of the item's options, a pick or its gold answer."""
    return _ASKED.get(text, text) if tuple(options) == _STORED else text
