"""The errors that users see."""

from collections.abc import Iterable


class PrefboardError(Exception):
    """A failure whose message names the cause and the cure. It is shown as it is, with no traceback."""


class InputError(PrefboardError):
    """An argument, a setting or a file cannot be used as it is."""


class NotFoundError(PrefboardError):
    """There is no such suite, split, mode, run or item, or it may not be shown."""


class ModelError(PrefboardError):
    """A model is refused, does not load, or cannot do what is asked of it."""


class ServerError(ModelError):
    """A model's server cannot be reached, or refuses."""


class StoreError(PrefboardError):
    """The store cannot be read or written."""


def quoted(given: str, length: int = 80) -> str:
    """What a user typed, cut short and kept to one line of printable text."""
    return "'" + "".join(letter if letter.isprintable() else " " for letter in given[:length]) + "'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pick_name(given: str, known: Iterable[str], complaint: str) -> str:
    """The known name that `given` spells, in any letter case, or an error that lists them."""
    names = list(known)
    if given in names:
        return given
    for name in names:
        if name.casefold() == given.strip().casefold():
            return name
    choices = f"Choose from: {', '.join(names)}." if names else "There are none."
    raise NotFoundError(f"{complaint} {quoted(given)}. {choices}")
