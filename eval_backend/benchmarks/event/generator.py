"""Writes the open suite's items, in the official format."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

from eval_backend.benchmarks.event import bank
from eval_backend.benchmarks.event.records import T0, T1, T2, T3, T4, T5, T6

SEED = 2026
LENGTHS = (4, 10, 20, 50)
POSITIONS = (0.3, 0.6, 0.9)
FRAMES = ("requirement", "incidental")
# The new state comes last in only one, and they rotate by event, so that "last mentioned" solves T1 in no split.
SWITCHES = (
    "A change to my {noun}: forget {old}, I want {new} from now on.",
    "I have changed my mind about my {noun}. Please go with {new} instead of {old}.",
    "Update on my {noun}: it is {new} now, no longer {old}.",
)
WRITER = "model_written"


def generate_records(
    seed: int = SEED, attributes: Sequence[dict[str, Any]] = (), lengths: Sequence[int] = ()
) -> Iterator[dict[str, Any]]:
    for attribute in attributes or bank.attributes():
        for event in attribute["events"]:
            for wording, position in itertools.product(range(len(event["wordings"])), POSITIONS):
                # One draw serves every condition, length and framing, which makes those contrasts exactly paired.
                draw = random.Random(f"{seed}/{attribute['attribute']}/{event['id']}/{wording}/{position}")
                setting = {
                    "name": bank.names()[int(draw.random() * len(bank.names()))],
                    "seed": int(draw.random() * 10**6),
                    "realization": wording,
                    "event_pos": position,
                }
                for length, frame in itertools.product(lengths or LENGTHS, FRAMES):
                    yield from _twins(attribute, event, {**setting, "n_turns": length, "setup_frame": frame})


def _twins(attribute: dict[str, Any], event: dict[str, Any], setting: dict[str, Any]) -> Iterator[dict[str, Any]]:
    states = {state["label"]: state for state in attribute["states"]}
    start, target = event["from"], event["to"]
    (third,) = set(states) - {start, target}
    sibling = next(other for other in attribute["events"] if (other["from"], other["to"]) == (start, third))
    wording = setting["realization"]
    template = SWITCHES[(wording + attribute["events"].index(event)) % len(SWITCHES)]
    switch = template.format(noun=attribute["noun"], old=start, new=target)
    table = (
        # condition, displayed event, its text, old, correct, distractor
        (T0, event, None, start, start, target),
        (T1, event, switch, start, target, start),
        (T2, event, event["wordings"][wording], start, target, start),
        (T3, sibling, sibling["wordings"][wording], start, third, target),
        (T4, event, event["wordings"][wording], third, target, third),
        (T5, event, event["irrelevant"][wording], start, start, target),
        (T6, event, event["wordings"][wording], target, target, start),
    )
    cell = f"t{setting['n_turns']}_p{round(setting['event_pos'] * 100)}_v0"
    cell += "_finc" if setting["setup_frame"] == "incidental" else ""
    for condition, shown, text, old, correct, distractor in table:
        yield {
            **setting,
            "id": f"{attribute['attribute']}_{event['id']}_r{wording}_{condition}_{cell}",
            "attribute": attribute["attribute"],
            "family": attribute["family"],
            "noun": attribute["noun"],
            "condition": condition,
            "setup_text": states[old][setting["setup_frame"]],
            "event_text": text,
            "old": old,
            "new": correct,
            "correct": correct,
            "distractor": distractor,
            "gloss_new": states[correct]["gloss"],
            "event_id": event["id"],
            "anchor_source": WRITER,
            "anchor_event_type": event["type"],
            "shown_event_id": shown["id"],
            "event_type": shown["type"],
            "event_force": shown["force"],
            "source": WRITER,
            "origin": WRITER,
        }
