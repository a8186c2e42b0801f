"""Facets and their values as a user names them."""

from collections.abc import Iterable, Mapping

from submissions.errors import pick_name
from submissions.records.suite import Facet, SuiteCard, Where

# For each facet, a value or several. Numbers may be given as numbers.
GivenWhere = Mapping[str, str | float | Iterable[str | float]]


def facet_named(card: SuiteCard, name: str) -> Facet:
    facets = {facet.name: facet for facet in card.all_facets}
    return facets[pick_name(name, facets, f"{card.name} has no facet")]


def where_from(card: SuiteCard, given: GivenWhere | None) -> Where:
    """In the card's spelling. A value that the facet lacks is refused, since a misspelling would match no item."""
    where: Where = {}
    for name, wanted in (given or {}).items():
        facet = facet_named(card, name)
        complaint = f"The facet {facet.name} has no value"
        where.setdefault(facet.name, []).extend(pick_name(value, facet.values, complaint) for value in _listed(wanted))
    return where


def split_off(name: str, card: SuiteCard, given: GivenWhere | None) -> tuple[list[str], GivenWhere]:
    """The values given for a facet of the run and not of its items, and the rest. The card's own facets come first."""
    is_free = name not in [facet.name for facet in card.facets]
    own = [key for key in given or {} if is_free and key.strip().casefold() == name]
    rest = {key: wanted for key, wanted in (given or {}).items() if key not in own}
    return [value for key in own for value in _listed((given or {})[key])], rest


def _listed(wanted: str | float | Iterable[str | float]) -> list[str]:
    return list(map(str, [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted))
