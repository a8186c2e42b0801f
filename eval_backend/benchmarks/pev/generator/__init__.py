"""Writes the open suite's states, in the official format."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from eval_backend.benchmarks.draws import Draws
from eval_backend.benchmarks.pev.generator import material
from eval_backend.benchmarks.pev.generator.anchors import check_anchors
from eval_backend.benchmarks.pev.generator.burial import bury
from eval_backend.benchmarks.pev.generator.families import FAMILIES, SOURCE, draw_families, question
from eval_backend.benchmarks.pev.generator.knowledge import User, draw_user
from eval_backend.benchmarks.pev.generator.states import write_state
from eval_backend.benchmarks.pev.generator.styles import STYLES
from submissions.hashing import digest
from submissions.records.suite import TRAIN

SEED = 2026
# Raise this with any change to the code that alters the output.
EDITION = 2
WRITER = "pev-open-generator"
FEWEST_FILLER_TOKENS = 600


class Split(NamedTuple):
    users: int
    states_per_user: int
    most_filler_tokens: int
    styles: Sequence[str] = tuple(STYLES)


SPLITS = {"val": Split(25, 4, 800), "test": Split(200, 6, 2000)}
# Never trained on, so that a gain on them is no gain from having learnt a layout.
UNSEEN_STYLES = ("open-diary", "open-handover")
TRAINING = Split(400, 6, 800, [style for style in STYLES if style not in UNSEEN_STYLES])


def generate_records(seed: int = SEED) -> dict[str, list[dict[str, Any]]]:
    return {name: list(_records(Draws(f"{seed}/{name}"), name, split)) for name, split in SPLITS.items()}


def training_records() -> list[dict[str, Any]]:
    return list(_records(Draws(f"{SEED}/{TRAIN}"), TRAIN, TRAINING))


def fingerprint() -> str:
    """Changes whenever the output would, and generates nothing."""
    return digest([EDITION, SEED, *(material.source(name) for name in material.FILES)])


def _records(draws: Draws, split: str, shape: Split) -> Iterator[dict[str, Any]]:
    for _ in range(shape.users):
        user = draw_user(draws)
        for index in range(shape.states_per_user):
            yield _record(draws, user, split, shape, f"{split}/{user.id[:8]}/{index}")


def _record(draws: Draws, user: User, split: str, shape: Split, state_id: str) -> dict[str, Any]:
    cases = [FAMILIES[name].draw(draws, user) for name in draw_families(draws)]
    style_id = draws.deal("styles", list(shape.styles))
    language = STYLES[style_id].language
    paragraphs, items, anchors = write_state(draws, user, cases, STYLES[style_id])
    buried = draws.deal("burial", (True, False, False, False))
    if buried:
        # The lesser of two draws favours short burials, which a CPU can afford.
        tokens = min(draws.between(FEWEST_FILLER_TOKENS, shape.most_filler_tokens) for _ in range(2))
        paragraphs = bury(draws, paragraphs, language, tokens)
    state = "\n\n".join(paragraphs)
    check_anchors(state, anchors)
    meta: dict[str, Any] = {
        "user_id": user.id,
        "shard": split,
        "state_id": state_id,
        "families": {case.family: case.family for case in cases},
        "anchors": anchors,
        "render": {"model": WRITER, "style_id": style_id},
        "variants": {case.family: ("buried+" if buried else "") + case.variant for case in cases},
    }
    for case in cases:
        if features := {material.spell(each.name, language): each.features for each in case.options if each.features}:
            meta["option_features"] = {case.family: features}
    questions = {case.family: question(case, items[case.family], language) for case in cases}
    return {"id": f"{SOURCE}/{state_id}", "state": state, "questions": questions, "meta": meta}
