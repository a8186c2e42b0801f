"""What the event paper found, as contrasts that the board tests on every entrant."""

from collections.abc import Collection

from eval_backend.benchmarks.event.records import T1, T2, T3
from submissions.records.suite import Claim, Side

_TOLD = Side(label="Told", where={"condition": [T1]})
_IMPLIED = Side(label="Left to infer", where={"condition": [T2]})
_CLAIMS = [
    Claim(
        name="told-beats-implied",
        statement="A model follows a change of preference when told, and misses it when an event only implies it.",
        sentence="$model follows a change of preference $first of the time when told of it, and $second when left "
        "to infer it.",
        first=_TOLD,
        second=_IMPLIED,
        paper="Nine models were near 100% when told (T1), and at 2.2% to 13.3% when left to infer (T2).",
    ),
    Claim(
        name="inference-returns",
        statement="With the old preference off the ballot, the inference returns.",
        sentence="$model infers the new preference $first of the time when the old one is not on offer, and $second "
        "when it is.",
        first=Side(label="Old one not on offer", where={"condition": [T3]}),
        second=_IMPLIED.model_copy(update={"label": "Old one on offer"}),
        above_chance=True,
        paper="Nine models scored about 60% to 75% without the old option (T3), against 2.2% to 13.3% with it (T2).",
    ),
    Claim(
        name="requirement-sticks",
        statement="A requirement is harder to drop than a habit.",
        sentence="After an event, $model drops a mere habit $first of the time, and a stated requirement $second.",
        first=Side(label="A habit", where={"condition": [T2], "framing": ["incidental"]}),
        second=Side(label="A requirement", where={"condition": [T2], "framing": ["requirement"]}),
        paper="Seven models gained 4.8 to 35.8 points on T2 when the preference was a habit.",
    ),
    Claim(
        name="thinking-leaves-the-gap",
        statement="Thinking first does not close the gap between being told and inferring.",
        sentence="Thinking first, $model follows a change $first of the time when told of it, and $second when left "
        "to infer it.",
        first=_TOLD.model_copy(update={"mode": "think"}),
        second=_IMPLIED.model_copy(update={"mode": "think"}),
        paper="With thinking on, Qwen3.5-9B scored 100% when told and 5.5% when left to infer, up from 3.8%.",
    ),
]


def claims_among(conditions: Collection[str]) -> list[Claim]:
    return [claim for claim in _CLAIMS if set((claim.first.where or {})["condition"]) <= set(conditions)]
