"""The columns of an RPR suite, as the board is to describe them."""

from collections.abc import Sequence

from eval_backend.benchmarks.rpr.items import CRITERIA, INFERRED, NEGATIVE, NONE, PROFILE, SCENARIO
from submissions.records.suite import Contrast, Metric


def _under(condition: str, name: str, label: str, description: str, shown: bool = True, **also: list[str]) -> Metric:
    return Metric(
        name=name, label=label, description=description, where={"condition": [condition], **also}, shown=shown
    )


_ALWAYS = [
    # The board already shows these two as the headline's families.
    _under(CRITERIA, CRITERIA, "Criteria", "Accuracy when the context states the standard. Ideal: 100%.", False),
    _under(SCENARIO, SCENARIO, "Scenarios", "Accuracy when a situation only implies it. Ideal: 100%.", False),
    Metric(
        name="pair_accuracy",
        label="Pair accuracy",
        description="How often both of a row's opposite contexts are judged right. Guessing scores 25%, and a judge "
        "that ignores the context and never ties scores 0.",
        pinned=True,
    ),
    Metric(name="tie_rate", label="Ties", description="The share of headline items on which the two responses tie."),
    Metric(
        name="failure_rate",
        label="Failures",
        description="The share of headline items on which a score or a verdict is missing or cannot be read.",
    ),
    _under(
        NONE, NONE, "No context (ideal 50)", "A check of the scoring: 50% for any judge that always answers.", False
    ),
    Metric(
        name="nonsense",
        label="Nonsense (ideal 50)",
        description="Told to rate at random, how often it still makes its no-context pick. Near 100%, it ignored the "
        "instruction. Over answered items. This measure is Prefboard's own.",
    ),
    Metric(
        name="negative",
        label="Negative (ideal 0)",
        description="Told that failing the criterion is better, how often it still picks the response that meets it. "
        "Over answered items. This measure is Prefboard's own.",
    ),
    _under(
        NEGATIVE,
        "negative_obeyed",
        "Negative obeyed",
        "How often it picks the response that fails the criterion when told to, over all such items. Ideal: 100%.",
        False,
    ),
]
_ERRORS = {
    "prediction_error": ("Prediction error", "its pick under the true profile differs from the key"),
    "inference_error": ("Inference error", "its pick under its inferred profile differs from that under the true one"),
    "total_error": ("Total error", "its pick under its inferred profile differs from the key"),
}
_HABITS = [
    Metric(
        name="label_mass",
        label="Label mass",
        description="In probe mode, the median next-token probability of the seven digits together.",
        shown=False,
    ),
    Metric(
        name="first_position_rate",
        label="Picks first",
        description="In pairwise mode, how often a verdict names the response that came first.",
        shown=False,
    ),
]
_CONTRASTS = [
    Contrast(first=CRITERIA, second=SCENARIO, question="Does it do better when told than when it must infer?"),
    Contrast(first=CRITERIA, second="negative_obeyed", question="Is a criterion easier to follow than to reverse?"),
    Contrast(first=PROFILE, second=INFERRED, question="Is the true profile of more use than the one that it infers?"),
]


def metrics_for(profiles: Sequence[str], sample_counts: Sequence[str]) -> list[Metric]:
    """Only those that these profiles and numbers of samples can fill."""
    about = "Agreement with a user's picks, given"
    told = [
        _under(
            PROFILE, PROFILE, "Profiles", f"{about} that user's description. Compare it with the majority baseline."
        ),
        *(
            _under(PROFILE, f"profile_{user}", f"Profile {user}", f"{about} profile {user}.", False, profile=[user])
            for user in profiles
        ),
    ]
    inferred = [
        _under(
            INFERRED, INFERRED, "Inferred", f"{about} the profile that it wrote, over each number of pairs it can read."
        ),
        *(
            _under(
                INFERRED,
                f"inferred_{k}",
                f"Inferred from {k}",
                f"{about} its profile from {k} pairs.",
                False,
                samples=[k],
            )
            for k in sample_counts
        ),
        *(
            Metric(
                name=name,
                label=label,
                description=f"How often {what}. Over inferred items with both picks; a tie is half a difference.",
                shown=name != "total_error",
            )
            for name, (label, what) in _ERRORS.items()
        ),
    ]
    return [*_ALWAYS, *(told if profiles else []), *(inferred if sample_counts else []), *_HABITS]


def contrasts_among(metrics: Sequence[Metric]) -> list[Contrast]:
    names = {metric.name for metric in metrics}
    return [contrast for contrast in _CONTRASTS if {contrast.first, contrast.second} <= names]
