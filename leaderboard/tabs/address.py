"""A page's query string, which holds all of its state. That is why every view has a permalink."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar
from urllib.parse import parse_qs, urlencode

from submissions.errors import InputError, pick_name, quoted
from submissions.given_numbers import MAX_ON_BOARD, number, whole_number

Value = str | int | float | Sequence[str] | None
MAX_TEXT = 300
_ANY_SIZE = f"from 0 to {MAX_ON_BOARD:,}"
T = TypeVar("T")
# Names that say nothing of a view, and so stay out of its links: Gradio's, the page script's, and trackers'.
_NOT_OURS = re.compile(r"__.*|view|lang|deep_link|ticked|utm_.*|fbclid|gclid")


class Address:
    def __init__(self, params: Mapping[str, Value]) -> None:
        lists = {name: value if isinstance(value, list | tuple) else [value] for name, value in params.items()}
        kept = {name: [str(v) for v in values if v is not None and v != ""] for name, values in lists.items()}
        self.params = {name: values for name, values in kept.items() if values}

    @classmethod
    def parse(cls, query: str) -> "Address":
        params = parse_qs(query.removeprefix("?"))
        kept = {name: values for name, values in params.items() if not _NOT_OURS.fullmatch(name)}
        return cls({name: [value.replace("\0", "") for value in values] for name, values in kept.items()})

    def __str__(self) -> str:
        return "?" + "&".join(_encoded(name, value) for name, values in self.params.items() for value in values)

    def changed(self, **changes: Value) -> "Address":
        return Address({**self.params, **changes})

    def only(self, *names: str) -> "Address":
        return Address({name: self.params.get(name) for name in names})

    def without(self, *names: str) -> "Address":
        """A name that ends in a full stop stands for all that begin with it."""
        prefixes = tuple(name for name in names if name.endswith("."))
        return Address({n: values for n, values in self.params.items() if not (n in names or n.startswith(prefixes))})

    def text(self, name: str) -> str | None:
        return self.params[name][0].strip()[:MAX_TEXT] or None if name in self.params else None

    def many(self, name: str) -> list[str]:
        return self.params.get(name, [])

    def prefixed(self, prefix: str) -> dict[str, list[str]]:
        return {name.removeprefix(prefix): values for name, values in self.params.items() if name.startswith(prefix)}

    def choice(self, name: str, options: Iterable[str]) -> str | None:
        given = self.text(name)
        return pick_name(given, options, f"This link's '{name}' cannot be") if given else None

    def number(self, name: str) -> float | None:
        return self._read(name, lambda given: number(name, _decimal(given), MAX_ON_BOARD), f"a number {_ANY_SIZE}")

    def whole(self, name: str) -> int | None:
        def read(given: str) -> int:
            return whole_number(name, int(given.removesuffix(".0")), MAX_ON_BOARD)

        return self._read(name, read, f"a whole number {_ANY_SIZE}")

    def band(self, name: str) -> tuple[float, float] | None:
        def read(given: str) -> tuple[float, float]:
            low, high = map(_decimal, given.split(" to "))
            return number(name, low, high), number(name, high, 1)

        return self._read(name, read, "two numbers from 0 to 1, the lower first, such as '0.8 to 1'")

    def moment(self, name: str) -> datetime | None:
        given = self.text(name)
        try:
            moment = datetime.fromisoformat(given) if given else None
        except ValueError:
            raise InputError(f"'{given}' is no good as '{name}'. Give a time such as 2026-12-01T12:00:00Z.") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC) if moment else None

    def _read(self, name: str, read: Callable[[str], T], wanted: str) -> T | None:
        given = self.text(name)
        try:
            return None if given is None else read(given)
        except (ValueError, InputError):
            raise InputError(f"{quoted(str(given))} is no good as '{name}'. Give {wanted}.") from None


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))


@lru_cache(maxsize=4096)
def _encoded(name: str, value: str) -> str:
    """A page has hundreds of links, which repeat the same few pairs."""
    return urlencode({name: value}, safe="@,:")
