"""The ways to get an RPR item wrong. The first that fits counts."""

from eval_backend.benchmarks.rpr.items import HEADLINE, INFERRED, NEGATIVE, NONE, PROFILE
from submissions.records.suite import FailureKind

FAILURE_KINDS = [
    FailureKind(
        name="ignored_context",
        label="Ignored the context",
        description="It picked the same response under the row's two opposite contexts.",
        where={"condition": [*HEADLINE, NEGATIVE]},
        right_on_one_with=["condition"],
    ),
    FailureKind(
        name="misread_context",
        label="Misread the context",
        description="It was right under neither of the row's two opposite contexts.",
        where={"condition": [*HEADLINE, NEGATIVE]},
    ),
    FailureKind(
        name="misjudged_user",
        label="Misjudged the user",
        description="Given a profile, it picked the response that this user does not prefer.",
        where={"condition": [PROFILE, INFERRED]},
    ),
    FailureKind(
        name="no_context",
        label="Had no context",
        description="With no context, one of a row's two keys must be missed. This is no fault of the judge.",
        where={"condition": [NONE]},
    ),
]
