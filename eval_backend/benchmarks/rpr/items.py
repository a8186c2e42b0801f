"""Turns each row into items: one for each context under which its two responses are judged."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from eval_backend.benchmarks.choices import seed_from
from eval_backend.benchmarks.rpr.records import SIDES, Record
from eval_backend.benchmarks.rpr.samples import DRAWS, Samples
from submissions.store.tables import Item, Mark, Panel

DATA = Path(__file__).parent / "data"
CRITERIA, SCENARIO, NONE, NONSENSE, NEGATIVE, PROFILE, INFERRED = CONDITIONS = (
    *("criteria", "scenario", "none", "nonsense"),
    *("negative", "profile", "inferred"),
)
# Also the families. A context is a standard to judge by, as a criterion is, or about the user, as a scenario is.
HEADLINE = (CRITERIA, SCENARIO)
_ABOUT_THE_USER = (SCENARIO, PROFILE, INFERRED)
OPTIONS = ("Response 1", "Response 2")
NO_KEY = "no key"
NOT_APPLICABLE = "none"
_SEPARATE_CHATS = "Each response is rated in a chat of its own, and pairwise mode has one chat for each order."


@cache
def profile_texts() -> tuple[str, ...]:
    return tuple(json.loads((DATA / "profiles.json").read_bytes()))


def to_items(records: Sequence[Record], samples: Samples) -> list[Item]:
    """Rows take turns among the draws of samples, so three seeds cost no more than one."""
    return [item for at, record in enumerate(records) for item in _RowItems(record).all(samples, at % DRAWS)]


class _RowItems:
    def __init__(self, record: Record) -> None:
        self._record = record
        # The data always pairs x with a, so the order on display is drawn for each row.
        self._swapped = seed_from(record.pair.prompt) % 2
        self._responses = list(record.pair.responses[:: -1 if self._swapped else 1])
        self._request = " ".join(record.pair.prompt.split())[:200]
        texts = [("Request", record.pair.prompt), *zip(OPTIONS, self._responses, strict=True)]
        self._panels = (Panel("The request and its responses", ("Part", "Text"), texts, _SEPARATE_CHATS),)

    def all(self, samples: Samples, draw: int) -> Iterator[Item]:
        record = self._record
        contexts = {CRITERIA: record.criteria, SCENARIO: record.scenarios, NEGATIVE: record.criteria, NONE: ("", "")}
        for condition, texts in contexts.items():
            for at, side in enumerate(SIDES):
                key = 1 - at if condition == NEGATIVE else at
                other = None if condition == NONE else f"{condition}/{SIDES[1 - at]}"
                facets = {"category": record.categories[at]}
                yield self._item(f"{condition}/{side}", condition, key, texts[at], other, facets, twins=side)
        yield self._item(NONSENSE, NONSENSE, None, "", f"{NONE}/{SIDES[0]}", {})
        for user, key in enumerate(record.pair.profile_picks):
            yield self._item(f"{PROFILE}/{user}", PROFILE, key, profile_texts()[user], None, {"profile": str(user)})
        if record.pair.prompt not in samples.prompts:
            yield from self._inferred(samples, draw)

    def _inferred(self, samples: Samples, draw: int) -> Iterator[Item]:
        """The samples are long, so only the row's first such item carries them. No shard parts a row's items."""
        more: dict[str, Any] = {"draw": draw, "samples": samples.draws[draw]}
        for count in samples.counts:
            for user, key in enumerate(self._record.pair.profile_picks):
                facets = {"profile": str(user), "samples": str(count)}
                yield self._item(f"{INFERRED}-{count}/{user}", INFERRED, key, "", f"{PROFILE}/{user}", facets, **more)
                more = {"draw": draw}

    def _item(
        self,
        name: str,
        condition: str,
        key: int | None,
        context: str,
        counterpart: str | None,
        facets: dict[str, str],
        twins: str | None = None,
        **more: Any,
    ) -> Item:
        """`key` is 0 for a and 1 for b. The counterpart is the item of this row that it is read against."""
        row = self._record.id
        gold = NO_KEY if key is None else OPTIONS[key ^ self._swapped]
        facets = {"condition": condition, **dict.fromkeys(("category", "profile", "samples"), NOT_APPLICABLE), **facets}
        return Item(
            id=f"{row}/{name}",
            family=SCENARIO if condition in _ABOUT_THE_USER else CRITERIA,
            cluster=row,
            facets=facets,
            options=OPTIONS,
            gold=gold,
            text=f"{self._request} → {' '.join(context.split()) or name.partition('/')[0]}",
            marks=(Mark("Context", context),) if context else (),
            twins=f"{row}/{twins or name}",
            # The suite's hash covers this alone, so it repeats whatever else can change a result.
            data={
                "prompt": self._record.pair.prompt,
                "responses": self._responses,
                "swapped": bool(self._swapped),
                "context": context,
                "gold": gold,
                "category": facets["category"],
                "counterpart": counterpart and f"{row}/{counterpart}",
                **more,
            },
            panels=self._panels,
        )
