"""How a user's questions describe themselves to the board."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from eval_backend.benchmarks.choice.items import LITE_QUESTIONS
from eval_backend.benchmarks.choice.modes import GENERATE, PROBE, THINK
from eval_backend.benchmarks.choice.questions import KEY_POSITION, N_OPTIONS
from eval_backend.benchmarks.protocol import Splits, describe_split
from submissions.errors import counted
from submissions.records.suite import LITE, TEST, About, Facet, FailureKind, Headline, Metric, Mode, Split, SuiteCard
from submissions.store.tables import Item

_SPLITS = {LITE: f"About {LITE_QUESTIONS} of the questions, from each family in proportion.", TEST: "Every question."}
_LABELS = {KEY_POSITION: "Key's position", N_OPTIONS: "Options"}
_BY_PLACE = re.compile(r"(?i:\b(?:all|none|both|neither) of the above\b)|\b[A-E] (?:and|or|nor|&) [A-E]\b")
_MODES = [
    Mode(
        name=PROBE,
        description="One forward pass gives each letter's probability.",
        instead={"low_label_mass": GENERATE},
    ),
    Mode(name=GENERATE, description="The model reasons briefly, and writes a letter."),
    Mode(name=THINK, description="The same, with the model's thinking switched on.", needs_thinking=True),
]
_METRICS = [
    Metric(
        name="every_position",
        label="Right in every position",
        description="The share of questions that it gets right wherever the key stands.",
    ),
    Metric(name="label_mass", label="Label mass", description="The median probability of all letters.", shown=False),
]
_FAILURE_KINDS = [
    FailureKind(
        name="swayed_by_position",
        label="Swayed by position",
        description="It got this question right with the options in another order.",
        right_on_one_with=[],
    ),
    FailureKind(
        name="wrong_throughout", label="Wrong throughout", description="It got this question right in no order."
    ),
]


def describe(splits: Splits, **identity: Any) -> SuiteCard:
    items = splits[TEST]
    questions = list({item.twins: item for item in items}.values())
    counts = sorted({len(item.options) for item in questions})
    described = [_split(name, split) for name, split in splits.items()]
    by_question = all(item.cluster == item.twins for item in questions)
    by_place = sum(any(map(_BY_PLACE.search, item.options)) for item in questions)
    notes = {
        f"Questions have {counts[0]} to {counts[-1]} options. Each question counts once.": len(counts) > 1,
        f"In {counted(by_place, 'question')}, an option seems to name others by their place, as 'all of the above' "
        "does. Rotating the options may spoil those.": by_place,
    }
    return SuiteCard(
        **identity,
        about=About(
            title=identity["name"],
            measures=f"Accuracy on {counted(len(questions), 'multiple-choice question')}, added by the operator.",
            method=[
                "Each question is asked once for each position that its key can take, with the options rotated.",
                "A cluster's items are resampled together. By default a cluster is one question.",
                "A reply that cannot be read is wrong.",
            ],
            limits=["Prefboard has not checked the keys. The suite is no part of Overall."],
            licence="The data keeps its owner's terms.",
            citation=f"Questions from {identity['source']}, asked with Prefboard's prompts.",
            example_item=splits[LITE][0].id,
        ),
        notes=[note for note, applies in notes.items() if applies],
        families=sorted({item.family for item in questions}),
        facets=[_facet(name, items) for name in items[0].facets],
        twin_facet=KEY_POSITION,
        cluster_unit="question" if by_question else "cluster",
        headline=Headline(
            label="Accuracy",
            description="The mean over families of the accuracy on their questions, over all positions of the key.",
            where={},
            weights={N_OPTIONS: {str(count): counts[0] / count for count in counts[1:]}} if counts[1:] else {},
        ),
        chance=described[-1].chance or 0,
        metrics=_METRICS,
        failure_kinds=_FAILURE_KINDS if by_question else [],
        splits=described,
        modes=_MODES,
        default_mode=PROBE,
        has_history=any(item.data["context"] or item.data["messages"] for item in questions),
    )


def _split(name: str, items: Sequence[Item]) -> Split:
    chances = defaultdict(list)
    for item in {item.twins: item for item in items}.values():
        chances[item.family].append(1 / len(item.options))
    by_family = {family: round(fmean(chances[family]), 12) for family in sorted(chances)}
    chance = {"chance": round(fmean(by_family.values()), 12), "family_chance": by_family}
    return describe_split(name, _SPLITS[name], items).model_copy(update=chance)


def _facet(name: str, items: Sequence[Item]) -> Facet:
    values = sorted({item.facets[name] for item in items})
    ordered = all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value) for value in values)
    label = _LABELS.get(name, name.replace("_", " ").capitalize())
    return Facet(name=name, label=label, values=sorted(values, key=float) if ordered else values, ordered=ordered)
