"""Who a run is a run of, and what people call them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

SHORT_COMMIT = 7


@dataclass(frozen=True, slots=True)
class Entrant:
    """A model at a commit, in a precision, with an optional method. Each has a row, a page and a rank of its own.

    A baseline, a person and an import are entrants too, with most of these left empty.
    """

    kind: str
    model: str  # in one letter case
    spelling: str = field(compare=False)
    revision: str | None = None
    precision: str | None = None  # unknown for a server's model
    method: str | None = None
    base_revision: str | None = None
    server: str | None = None
    uploaded_by: str | None = None
    trial: bool = False  # on a few items, so that it never takes the place of a whole run
    method_version: str | None = None

    @property
    def commit(self) -> tuple[str, str | None]:
        return self.model, self.revision

    @property
    def without_method(self) -> "Entrant":
        return replace(self, method=None, method_version=None)

    def name(self, commit: bool = False, precision: bool = False, version: bool = False) -> str:
        """`MODEL[@COMMIT][:PRECISION][+METHOD[@VERSION]]`."""
        at = f"@{self.revision[:SHORT_COMMIT]}" if commit and self.revision else ""
        held_in = f":{self.precision}" if precision and self.precision else ""
        edit = f"@{self.method_version[:SHORT_COMMIT]}" if version and self.method_version else ""
        return f"{self.spelling}{at}{held_in}{f'+{self.method}{edit}' if self.method else ''}"

    def answers_to(self, name: str) -> bool:
        """A commit or version may be cut short or left out, and the precision left out. A method may not."""
        rest = name.strip().casefold()
        if self.method:
            rest, found, version = rest.rpartition(f"+{self.method.casefold()}")
            if not found or not _starts(version, self.method_version):
                return False
        if not rest.startswith(self.model):
            return False
        rest = rest.removeprefix(self.model)
        rest = rest.removesuffix(f":{self.precision}") if self.precision else rest
        return _starts(rest, self.revision)


def _starts(given: str, whole: str | None) -> bool:
    return not given or (len(given) > 1 and f"@{whole or ''}".startswith(given))


def names_of(entrants: Iterable[Entrant]) -> dict[Entrant, str]:
    """Each one's name, with its commit, precision and method's version only where those tell it from another."""
    listed = list(entrants)
    commits, precisions, versions = defaultdict(set), defaultdict(set), defaultdict(set)
    for entrant in listed:
        commits[entrant.model].add(entrant.revision)
        precisions[entrant.commit].add(entrant.precision)
        versions[entrant.model, entrant.method].add(entrant.method_version)
    return {
        e: e.name(
            len(commits[e.model] - {None}) > 1, len(precisions[e.commit]) > 1, len(versions[e.model, e.method]) > 1
        )
        for e in listed
    }
