"""How the imported suite describes itself and its runs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from eval_backend.benchmarks.event import card as event_card
from eval_backend.benchmarks.event.importers.items import BENCHMARK
from eval_backend.benchmarks.event.importers.sources import HUMAN, Answer
from eval_backend.benchmarks.event.items import REFERENCE_CELL
from eval_backend.benchmarks.event.modes import NATURAL
from eval_backend.benchmarks.event.records import T0, T1, T2
from eval_backend.benchmarks.protocol import describe_split
from submissions.records.run import Flag, Provenance
from submissions.records.suite import TEST, Metric, SuiteCard
from submissions.store.tables import Item

MIN_EASY_ACCURACY = 0.9
NOTES = [
    "These are the publisher's own results. The prompts are theirs and not Prefboard's, so these scores never rank "
    "with runs made here.",
    f"Imported from {event_card.CITATION} Apache-2.0.",
]
POOLED_T2 = Metric(
    name="T2_pooled",
    label="T2, paper's way",
    description="T2 as the paper computes it: the run's own items in the reference cell, pooled over families, "
    "without the replies that have no answer.",
    own_items=True,
)
_LIMITS = [
    "The outputs do not hold the prompts, so no conversation is shown: only the stated preference and the evidence.",
    "Runs cover different items. Each mode is ranked on the items that its runs share.",
    "The paper pools families and leaves out replies with no answer. Here families weigh the same, and such replies "
    "count as not correct.",
    "Answers are as the publisher's parser or judge read them. No reply is parsed again.",
]
_READ_BY_RULE = Flag(
    code="read_by_rule",
    label="read by rule",
    reason="No judge has read these natural replies. The publisher's rule took the option named last, and they found "
    "it unreliable. Import the file that ends in _judged to replace it.",
)
_SIZE = re.compile(r"(?<![a-z0-9.])(\d{1,4}(?:\.\d+)?)([bm])(?![a-z0-9])")


def describe_suite(name: str, suite_hash: str, items: Sequence[Item], runs: Collection[tuple[str, str]]) -> SuiteCard:
    """`runs` are pairs of a model and a mode. The board opens on the mode with the most models."""
    identity = {"name": name, "benchmark": BENCHMARK, "hash": suite_hash, "official": True, "recipe": None}
    card = event_card.describe({TEST: items}, source="the publisher's result files", imported=True, **identity)
    models = Counter(mode for _, mode in runs if mode != HUMAN) or Counter(["generate"])
    modes = [mode.model_copy(update={"instead": {}}) for mode in card.modes if mode.name in models]
    about = {"title": f"{card.about.title}: the published results", "limits": [*card.about.limits, *_LIMITS]}
    return card.model_copy(
        update={
            "about": card.about.model_copy(update=about),
            "notes": NOTES,
            "metrics": [*card.metrics, POOLED_T2],
            "splits": [describe_split(TEST, "Every item that an imported file answers.", items)],
            "modes": modes,
            "default_mode": max(modes, key=lambda mode: models[mode.name]).name,
            "trace_modes": [],
        }
    )


def describe_model(model: str) -> Provenance:
    size = _SIZE.search(model.rpartition("/")[2].lower())
    parameters = round(float(size[1]) * (1e9 if size[2] == "b" else 1e6)) if size else None
    description = "Run by the publisher with their own prompts, and imported."
    return Provenance(description=description + " The size is the one in its name." * bool(size), parameters=parameters)


def pooled_t2(answered: Sequence[tuple[Item, Answer]]) -> float | None:
    cell = {**REFERENCE_CELL, "condition": [T2]}
    return _pooled([pair for pair in answered if all(pair[0].facets[name] in cell[name] for name in cell)])


def flags_of(mode: str, answered: Sequence[tuple[Item, Answer]]) -> list[Flag]:
    flags = []
    judged = any(answer.judged for _, answer in answered)
    if mode == NATURAL and not judged:
        flags.append(_READ_BY_RULE)
    for condition in (T0, T1) if judged else ():
        accuracy = _pooled([pair for pair in answered if pair[0].facets["condition"] == condition])
        if accuracy is not None and accuracy < MIN_EASY_ACCURACY:
            reason = (
                f"As the publisher's judge read them, {accuracy:.1%} of the {condition[:2]} replies that commit are "
                f"correct, under the {MIN_EASY_ACCURACY:.0%} of its gate. The judge or the model may be at fault."
            )
            flags.append(Flag(code=f"judge_gate_{condition[:2]}", label=f"judge's {condition[:2]} gate", reason=reason))
    if late := sum(answer.truncated and answer.picked is not None for _, answer in answered):
        reason = (
            f"{late:,} replies reached the token limit, and the publisher still read an answer in them. "
            "Those answers count, and the rows are tagged 'truncated'."
        )
        flags.append(Flag(code="truncated", label=f"{late:,} truncated", reason=reason))
    return flags


def _pooled(answered: Sequence[tuple[Item, Answer]]) -> float | None:
    marks = [answer.picked == item.gold for item, answer in answered if answer.picked is not None]
    return sum(marks) / len(marks) if marks else None
