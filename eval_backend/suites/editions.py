"""What makes two copies of a suite one edition, and how an edition gets its place among the others."""

from collections.abc import Iterator
from itertools import chain

from eval_backend.benchmarks.protocol import Splits, StoredSplits
from submissions.hashing import digest
from submissions.records.suite import SuiteCard
from submissions.store.suites import Suites

# The open suites of the first release keep the hashes that links and runs cite, for as long as their content stands.
_FIRST_HASHES = {
    "faeb5efacb8a8efc84f335de3248332f682c6db64935319cc5497a196c4ae9e0": (
        "3838618a620c52d34672c9942433a054fb8a6fa65cd5aee00dd4a93b054d5fa0"  # event-open
    ),
    "ee6972a4d7d8503743b12784ef200fe93dd08f99b46e22c1b609feb9bbd01d39": (
        "4b7d72d663eeb11821235f62e38e3cf74fc06c4fd0ef52221933f0f5009429bf"  # mpt-open
    ),
    "c0fba80286aaa40a3f22ab14c8ed8cebfbe551bff5d71c697c75be5ca3fb6ece": (
        "da932b7d3e98defd57549c5f6b3cb8f1f4664c4661abf0c34387651e41c60ec5"  # pev-open
    ),
    "c90aecd4a02732a66056266f57b4501463bea45bd3e7a5b00a4ccfb6605dea02": (
        "c885fce0e0def9620e17eddbf834caa155e2a4c7b7a6eabd7ab926ebf85c218c"  # rpr-open
    ),
}


def content_hash(card: SuiteCard, splits: Splits) -> str:
    """Of all that decides a score. Wording, such as labels and notes, and the modes on offer count for nothing."""
    rules = {
        **card.model_dump(
            include={"benchmark", "families", "chance", "default_mode", "fit_split", "fresh_of"}, exclude_defaults=True
        ),
        # Without defaults, so that a field added later leaves the hashes of unchanged suites alone.
        "headline": card.headline.model_dump(exclude={"label", "description"}, exclude_defaults=True),
        "metrics": {metric.name: metric.gap or metric.where for metric in card.metrics if metric.gap or metric.where},
        "chances": {split.name: [split.chance, split.family_chance] for split in card.splits},
    }
    return digest(chain([rules], _items(splits)))


def identify(suites: Suites, card: SuiteCard, splits: Splits) -> tuple[str, SuiteCard | None]:
    """The hash of this content, and the stored edition that has it."""
    content = content_hash(card, splits)
    known_as = _FIRST_HASHES.get(content, content)
    editions = suites.editions(card.name, card.fresh_of)
    same = next((edition for edition in editions if edition.hash == known_as), None)
    if same is None and (early := [edition for edition in editions if not edition.sequence]):
        same = _among_first_release(suites, early, content, splits)
    return same.hash if same else known_as, same


def stored_splits(suites: Suites, card: SuiteCard) -> StoredSplits:
    return StoredSplits({split: suites.items(card, split) for split in card.split_names}, card)


def next_sequence(suites: Suites, card: SuiteCard) -> int:
    return 1 + max((edition.sequence for edition in suites.editions(card.name, card.fresh_of)), default=0)


def _items(splits: Splits) -> Iterator[object]:
    for split, items in splits.items():
        facets, previous = sorted(items[0].facets), None
        yield split, facets
        for item in items:
            # Neighbours often share their record, which is most of the work.
            record = () if item.data == previous else (item.data,)
            yield item.id, item.family, item.cluster, [*map(item.facets.get, facets)], item.options, item.gold, *record
            previous = item.data


def _among_first_release(suites: Suites, editions: list[SuiteCard], content: str, splits: Splits) -> SuiteCard | None:
    """That release hashed only IDs and source records, so the stored items must show that the rest is the same too."""
    records = (chain([split], ((item.id, item.data) for item in items)) for split, items in splits.items())
    first_hash = digest(chain([editions[0].benchmark], *records))
    card = next((edition for edition in editions if edition.hash == first_hash), None)
    if card is None or not suites.has_items(card):  # its private store is elsewhere
        return card
    stored = splits if isinstance(splits, StoredSplits) and splits.card.key == card.key else stored_splits(suites, card)
    return card if content_hash(card, stored) == content else None
