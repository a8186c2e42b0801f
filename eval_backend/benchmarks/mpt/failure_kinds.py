"""The ways to get an MPT call wrong. The first that fits counts."""

from eval_backend.benchmarks.mpt.scoring import EXTRA, MISSING, WRONG_VALUE
from submissions.records.suite import FailureKind

FAILURE_KINDS = [
    FailureKind(
        name="wrong_function",
        label="Wrong function",
        description="It called another function than the one that the request needs.",
        calls_other_than="domain",
    ),
    FailureKind(
        name="wrong_value",
        label="Wrong value",
        description="It gave an argument a value that the user would not.",
        panel_says=WRONG_VALUE,
    ),
    FailureKind(
        name="missed_argument",
        label="Missed an argument",
        description="It left out an argument that the request or the user's habits settle.",
        panel_says=MISSING,
    ),
    FailureKind(
        name="extra_argument",
        label="Added an argument",
        description="All that was needed is right, and it set an argument that nothing settles.",
        panel_says=EXTRA,
    ),
]
