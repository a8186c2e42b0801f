"""Who a run is a run of, and what people call them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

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

    @property
    def commit(self) -> tuple[str, str | None]:
        return self.model, self.revision

    def name(self, commit: bool = False, precision: bool = False) -> str:
        """`MODEL[@COMMIT][:PRECISION][+METHOD]`."""
        at = f"@{self.revision[:SHORT_COMMIT]}" if commit and self.revision else ""
        held_in = f":{self.precision}" if precision and self.precision else ""
        return f"{self.spelling}{at}{held_in}{f'+{self.method}' if self.method else ''}"

    def answers_to(self, name: str) -> bool:
        """The commit may be cut short or left out, and so may the precision be left out. A method may not."""
        rest = name.strip().casefold()
        if self.method and not rest.endswith(f"+{self.method.casefold()}"):
            return False
        rest = rest.removesuffix(f"+{self.method.casefold()}") if self.method else rest
        if not rest.startswith(self.model):
            return False
        rest = rest.removeprefix(self.model)
        rest = rest.removesuffix(f":{self.precision}") if self.precision else rest
        return not rest or (len(rest) > 1 and f"@{self.revision or ''}".startswith(rest))


def names_of(entrants: Iterable[Entrant]) -> dict[Entrant, str]:
    """Each one's name, with its commit and its precision only where those tell it from another."""
    listed = list(entrants)
    commits, precisions = defaultdict(set), defaultdict(set)
    for entrant in listed:
        commits[entrant.model].add(entrant.revision)
        precisions[entrant.commit].add(entrant.precision)
    return {e: e.name(len(commits[e.model] - {None}) > 1, len(precisions[e.commit]) > 1) for e in listed}
