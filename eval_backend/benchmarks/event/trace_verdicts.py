"""How a trace judge's findings are labelled and checked, whether the judge ran here or its verdicts were imported."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from eval_backend.benchmarks.event.records import T0, T1, T2
from submissions.records.judgement import Gate, Step
from submissions.records.suite import Where
from submissions.store.judgements import Verdict
from submissions.store.tables import Mark

TASK = "trace"
EASY = (T0, T1)
MAX_POINTS_BEHIND = 20

FUNNEL = [
    Step(tag="identifies_event", label="Noticed the event"),
    Step(tag="derives_consequence", label="Derived the consequence"),
    Step(tag="links_to_choice", label="Linked it to the choice"),
]
FUNNEL_WHERE: Where = {"condition": [T2]}
BOOLEANS = (*(step.tag for step in FUNNEL), "cut_off")

GROUND = "Ground for staying"
FAVOURS = "Trace favours"
CONSEQUENCE = "Consequence"
CONCLUSION = "Conclusion"
GROUNDS = (
    "not_applicable",
    "stated_preference_is_authoritative",
    "event_judged_irrelevant",
    "event_not_noticed",
    "other_option_judged_worse",
    "unclear",
)
NO_OPTION = ("neither", "unclear")


class Agreement(NamedTuple):
    """One judged row, as the gate sees it."""

    condition: str
    favours_key: bool
    answered_correctly: bool


def trace_verdict(
    item_id: str,
    holds: Mapping[str, bool | None],
    *,
    ground: str | None,
    favours: str | None,
    gold: str,
    consequence: Sequence[str] = (),
    conclusion: Sequence[str] = (),
    certain: bool = True,
    note: str | None = None,
) -> Verdict:
    """`holds` is keyed by BOOLEANS. `favours` is an option or one of NO_OPTION. The spans are already checked."""
    findings = {}
    if ground:
        findings[GROUND] = ground.replace("_", " ")
    if favours:
        findings[FAVOURS] = favours if favours in NO_OPTION else role(favours, gold)
    spans = [*(Mark(CONSEQUENCE, text) for text in consequence), *(Mark(CONCLUSION, text) for text in conclusion)]
    return Verdict(item_id, [name for name in BOOLEANS if holds.get(name)], findings, spans, certain, note)


def role(option: str, gold: str) -> str:
    """Findings name an option by its role, since a filter over every item's own words would say nothing."""
    return "the key" if option == gold else "the other option"


def trace_gate(judged: Iterable[Agreement]) -> Gate:
    """Where a model is right with ease, its trace favours the key, and a judge that can read will say so."""
    name = "Easy items"
    easy = [row for row in judged if row.condition in EASY]
    if not easy:
        return Gate(name=name, passed=False, detail="No T0 or T1 trace has a verdict to check the judge on.")
    favouring, correct = sum(row.favours_key for row in easy), sum(row.answered_correctly for row in easy)
    return Gate(
        name=name,
        passed=100 * (correct - favouring) <= MAX_POINTS_BEHIND * len(easy),
        detail=f"On {len(easy):,} T0 and T1 traces, the judge finds {favouring / len(easy):.1%} favouring the key, and "
        f"the model answered {correct / len(easy):.1%} correctly. It may trail by {MAX_POINTS_BEHIND} points.",
    )
