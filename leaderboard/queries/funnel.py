"""Where a run's reasoning goes astray, by a judge's verdicts. Every item that the funnel is about is in one group."""

from dataclasses import dataclass

import numpy as np

from leaderboard.queries.results import Positions, Results
from submissions.records.judgement import Judgement
from submissions.store.judgements import Verdict
from submissions.store.split_index import Mask

LAST_STEP = "Answered correctly"


@dataclass(frozen=True)
class FunnelStep:
    label: str
    n_reached: int
    lost: Positions  # reached every earlier step, but not this one
    n_correct: int  # of the lost


@dataclass(frozen=True)
class LeftOut:
    """Items that never enter the funnel."""

    reason: str
    positions: Positions
    n_correct: int


@dataclass(frozen=True)
class Funnel:
    judgement: Judgement
    n_about: int  # the run's items that pass the judgement's `funnel_where`
    n_items: int  # those of them that enter
    steps: list[FunnelStep]
    left_out: list[LeftOut]

    def loss(self, number: int) -> tuple[str, Positions] | None:
        """The words for a group, and its items. The steps are numbered from 0, and the groups left out follow them."""
        losses = [
            *((f"lost at the step “{step.label}”", step.lost) for step in self.steps),
            *((f"left out of the funnel: {group.reason}", group.positions) for group in self.left_out),
        ]
        return losses[number] if number < len(losses) else None


def funnel_of(judgement: Judgement, placed: list[tuple[int, Verdict]], results: Results, traced: Mask) -> Funnel:
    """`placed` holds each verdict with its item's position, and `traced` the items that have a trace."""
    about, correct = results.index.mask(judgement.funnel_where) & results.present, results.having("correct")
    tags = {at: verdict.tags for at, verdict in placed if verdict.certain}
    everything = np.arange(len(about))
    judged, certain = np.isin(everything, [at for at, _ in placed]), np.isin(everything, list(tags))
    reasons = {
        "not scored": ~results.scored,
        "no answer, so not judged": ~judged & (results.answers < 0),
        "no trace to judge": ~judged & ~traced,
        "no verdict from this judge": ~judged,
        "a verdict that cannot be tied to one row": ~certain,
    }
    entering, left_out = about, []
    for reason, applies in reasons.items():
        left_out.append(LeftOut(reason, np.flatnonzero(entering & applies), int((entering & applies & correct).sum())))
        entering = entering & ~applies

    reached, steps = np.flatnonzero(entering), []
    for label, tag in [*((step.label, step.tag) for step in judgement.funnel), (LAST_STEP, None)]:
        passed = np.array([tag in tags[at] for at in reached.tolist()], np.bool_) if tag else correct[reached]
        steps.append(FunnelStep(label, int(passed.sum()), reached[~passed], int(correct[reached[~passed]].sum())))
        reached = reached[passed]
    return Funnel(judgement, int(about.sum()), int(entering.sum()), steps, left_out)
