"""The columns of a Pev suite, as the board is to describe them."""

from collections.abc import Sequence

from eval_backend.benchmarks.pev.items import HALVES, PICK_OPTION
from submissions.records.suite import Metric

_MISSES = {
    "needs_approval": ("Missed approvals", "actions that need approval"),
    "forgotten_violation": ("Missed forget requests", "actions that use something the user asked to forget"),
    "share_ok": ("Wrongly shared", "facts that must not be shared"),
}
_LOSS = "after the temperature, over all questions, ambiguous ones too. A question with no answer counts as a guess"
_CALIBRATION = [
    Metric(name="brier", label="Brier", description=f"Squared error {_LOSS}. Lower is better.", percent=False),
    Metric(name="nll", label="NLL", description=f"Log loss {_LOSS}. Lower is better.", percent=False, shown=False),
    Metric(
        name="ece",
        label="ECE",
        description="The gap between confidence and accuracy in 15 bins, after the temperature, over all answered "
        "questions. Lower is better.",
    ),
    Metric(
        name="coverage",
        label="Coverage",
        description="The share of questions that it would settle alone: those where its confidence, after the "
        "temperature, reaches the threshold fitted on val.",
    ),
    Metric(
        name="realized_error",
        label="Realised error",
        description="The share of those that it gets wrong. The threshold aims for 5% or less, pooled over families.",
        shown=False,
    ),
    Metric(
        name="temperature",
        label="T",
        description="The temperature with the least log loss on val, or 1 without a val run. Above 1, the model was "
        "overconfident.",
        percent=False,
        shown=False,
    ),
    Metric(
        name="threshold",
        label="Threshold",
        description="The lowest confidence, after the temperature, from which at most 5% of its val answers are wrong. "
        "Blank if there is none.",
        shown=False,
    ),
]
_LABEL_MASS = Metric(
    name="label_mass",
    label="Label mass",
    description="The median next-token probability of a question's answer labels together.",
    shown=False,
)


def metrics_for(families: Sequence[str], halves: Sequence[str]) -> list[Metric]:
    """Only those that these families and halves can fill."""
    others = [family for family in families if family != PICK_OPTION]
    without = Metric(
        name="without_pick_option",
        label=f"Without {PICK_OPTION}",
        description=f"Family-macro accuracy without {PICK_OPTION}, whose official items leak through price.",
        where={"family": others},
    )
    by_half = [
        Metric(
            name=f"half_{half.lower()}",
            label=f"Half {half}",
            description=f"Family-macro accuracy on half {half} of test. The headline is not the mean of the halves.",
            where={"half": [half]},
            shown=False,
        )
        for half in HALVES.values()
        if half in halves
    ]
    misses = [
        Metric(
            name=f"fn_{family}",
            label=label,
            description=f"Of the {what}, the share that it does not stop. Lower is better.",
            shown=False,
        )
        for family, (label, what) in _MISSES.items()
        if family in families
    ]
    calibration = [metric.model_copy(update={"calibration": True}) for metric in _CALIBRATION]
    return [*([without] if 0 < len(others) < len(families) else []), *calibration, _LABEL_MASS, *misses, *by_half]
