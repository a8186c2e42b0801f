"""The publisher's figures for TEST: its sizes and hash, and six models' totals."""

import json
from functools import cache
from importlib.resources import files
from statistics import fmean
from typing import Any

from eval_backend.benchmarks.pev.items import PICK_OPTION
from eval_backend.benchmarks.protocol import Reported
from submissions.records.run import Flag, Provenance, PublishedGap, Summary
from submissions.records.suite import TEST

CANDIDATE = "Pev-27B"
HALF_METRICS = {"test_a": "half_a", "test_b": "half_b"}
_PARTS = {"all": "Accuracy", "without_pick_option": f"Without {PICK_OPTION}"}
_TRAINED = Flag(
    code="trained_on_generator",
    label="trained on this generator",
    reason=f"{CANDIDATE} was trained on records from the generator that made these questions.",
)


@cache
def figures() -> dict[str, Any]:
    published: dict[str, Any] = json.loads((files(__package__) / "data" / "published.json").read_bytes())
    return published


def by_family(values: list[Any]) -> dict[str, Any]:
    return dict(zip(figures()["families"], values, strict=True))


def reported() -> list[Reported]:
    return [
        Reported(model, split, _summary(model, split), _provenance(model, split))
        for model in figures()["models"]
        for split in figures()["splits"]
    ]


def accuracies(model: str, split: str) -> dict[str, float]:
    counts = zip(figures()["models"][model][split]["correct"], figures()["splits"][split]["scorable"], strict=True)
    return by_family([correct / scorable for correct, scorable in counts])


def _summary(model: str, split: str) -> Summary:
    entry, sizes, scores = figures()["models"][model], figures()["splits"][split], accuracies(model, split)
    halves = {name: half for half, name in HALF_METRICS.items() if split in (TEST, half)}
    correct, scorable = sum(entry[split]["correct"]), sum(sizes["scorable"])
    return Summary(
        score=fmean(scores.values()),
        answered_score=None,
        families=dict(scores),
        metrics={
            "without_pick_option": fmean(value for family, value in scores.items() if family != PICK_OPTION),
            **{name: fmean(accuracies(model, half).values()) for name, half in halves.items()},
            **entry[split]["metrics"],
            "temperature": entry["temperature"],
            "threshold": entry["threshold"],
        },
        outcomes={"correct": correct, "wrong": scorable - correct, "unscored": sizes["questions"] - scorable},
        n_items=sizes["questions"],
        n_headline=scorable,
        flags=[_TRAINED] if model == CANDIDATE else [],
    )


def _provenance(model: str, split: str) -> Provenance:
    entry = figures()["models"][model]
    sentences = [
        f"Reported by {figures()['source']}, and not reproduced here. Their prompts differ from Prefboard's.",
        *(["It was asked through an API, one request a record, with no fitted temperature."] if entry["api"] else []),
        _TRAINED.reason,
        *(["A gap's p-value is one-sided, after Holm's correction."] if "behind" in entry[split] else []),
    ]
    gaps = [
        PublishedGap(
            first=CANDIDATE,
            second=model,
            part=_PARTS.get(part, part),
            **dict(zip(("delta", "low", "high", "p"), values, strict=False)),
        )
        for part, values in entry[split].get("behind", {}).items()
    ]
    return Provenance(description=" ".join(sentences), published_gaps=gaps)
