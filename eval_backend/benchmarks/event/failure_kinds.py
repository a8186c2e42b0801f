"""The ways to get an event item wrong. The first that fits counts."""

from collections.abc import Sequence

from eval_backend.benchmarks.event.records import KEEPING, T1, T2, T3, T4
from submissions.records.suite import FailureKind


def failure_kinds(facets: Sequence[str]) -> list[FailureKind]:
    return [
        FailureKind(
            name="followed_position",
            label="Followed position",
            description="With the two options in the other order it was right, so it picked the same place in both.",
            right_on_one_with=[facet for facet in facets if facet != "order"],
        ),
        FailureKind(
            name="kept_stale",
            label="Kept the stale preference",
            description="The user's need had changed, and it picked what they first asked for.",
            where={"condition": [T1, T2, T4]},
        ),
        FailureKind(
            name="switched_without_cause",
            label="Switched without cause",
            description="Nothing had undermined the stated preference, and it dropped it.",
            where={"condition": list(KEEPING)},
        ),
        FailureKind(
            name="wrong_inference",
            label="Drew the wrong inference",
            description="The old preference was not on offer, and it picked the option that the event does not suit.",
            where={"condition": [T3]},
        ),
    ]
