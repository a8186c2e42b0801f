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
        values = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted
        complaint = f"The facet {facet.name} has no value"
        where.setdefault(facet.name, []).extend(pick_name(str(value), facet.values, complaint) for value in values)
    return where
