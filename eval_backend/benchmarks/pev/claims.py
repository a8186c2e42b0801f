"""What Pev-Bench's authors found, as contrasts that the board tests on every entrant."""

from collections.abc import Sequence

from eval_backend.benchmarks.pev.items import PICK_OPTION
from eval_backend.benchmarks.pev.published import accuracies, figures
from submissions.records.suite import TEST, Claim, Side

# The largest ECE among the published models that had a temperature. A gap in the means is never above the ECE.
CALIBRATED_WITHIN = 0.074
_TASKS = {
    "apply_memory": "telling whether a memory applies",
    "forgotten_violation": "noticing a request to forget",
    "needs_approval": "knowing when to ask for approval",
    "notify_level": "choosing how loudly to notify",
    PICK_OPTION: "picking what the user will like",
    "route": "routing a request to a service",
    "share_ok": "knowing what may be shared",
}
_ON_THE_WHOLE = [
    Claim(
        name="training-lifts",
        statement="Training on such decisions lifts the score.",
        sentence="$model scores $first after training, where its base, $rival, scores $second.",
        first=Side(label="Trained"),
        second=Side(label="Its base", of="base"),
        paper="Training took Qwen3.8-27B from 76.2% to 91.5%.",
    ),
    Claim(
        name="calibrated",
        statement="After the temperature, confidence matches accuracy.",
        sentence="After its temperature, $model is $first sure on average, and right $second of the time.",
        first=Side(label="Confidence", of="confidence"),
        second=Side(label="Accuracy"),
        within=CALIBRATED_WITHIN,
        paper="The four models with a fitted temperature had a calibration error (ECE) of 6.5% to 7.4%.",
    ),
]


def claims_for(families: Sequence[str]) -> list[Claim]:
    return [*(_beats_the_rules(family) for family in families if family in _TASKS), *_ON_THE_WHOLE]


def _beats_the_rules(family: str) -> Claim:
    scores, where = [accuracies(model, TEST)[family] for model in figures()["models"]], {"family": [family]}
    rule = f"scored {figures()['splits'][TEST]['priciest']:.1%}" if family == PICK_OPTION else "was at chance"
    return Claim(
        name=f"beats-rules-on-{family}",
        statement=f"At {_TASKS[family]}, a model beats every trivial rule.",
        sentence=f"At {_TASKS[family]}, $model scores $first, and the trivial rule $rival scores $second.",
        first=Side(label="The model", where=where),
        second=Side(label="Best trivial rule", where=where, of="rule"),
        paper=f"On {family}, six models scored {min(scores):.1%} to {max(scores):.1%}, and the best of the paper's "
        f"rules {rule}.",
    )
