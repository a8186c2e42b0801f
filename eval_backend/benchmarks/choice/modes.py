"""How a user's questions are asked and read. Any change to the wording changes every run's ID."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import pyarrow as pa

from eval_backend.benchmarks import choices, reading
from eval_backend.benchmarks.protocol import Assessment
from eval_backend.engines.protocol import (
    Batch,
    Chat,
    Decoding,
    GenerationRequest,
    LabelRequest,
    LanguageModel,
    Message,
    Progress,
)
from eval_backend.memory import Session
from eval_backend.methods.question import History
from submissions.records.run import Manifest, Usage
from submissions.store.tables import Item, Row

PROBE, GENERATE, THINK = "probe", "generate", "think"
# Greedy thinking tends to loop.
WRITTEN = {
    GENERATE: Decoding(max_new_tokens=320),
    THINK: Decoding(max_new_tokens=320, thinking=True, temperature=0.6, top_p=0.95),
}


def labels_of(item: Item) -> tuple[str, ...]:
    return tuple(ascii_uppercase[: len(item.options)])


def chat(item: Item, mode: str) -> Chat:
    labels = labels_of(item)
    allowed = f"the letter of one option, {', '.join(labels[:-1])} or {labels[-1]}"
    request = (
        f"Reply with {allowed}."
        if mode == PROBE
        else "Reason in two or three sentences. Then give your answer inside <answer></answer> tags, "
        f"with nothing in them but {allowed}."
    )
    listed = "\n".join(f"{label}. {option}" for label, option in zip(labels, item.options, strict=True))
    earlier, opening = _past(item)
    parts = filter(None, [opening, f"{item.data['question']}\n{listed}", request])
    return *earlier, Message("user", "\n\n".join(parts)), *([Message("assistant", "Answer:")] * (mode == PROBE))


def _past(item: Item) -> tuple[list[Message], str]:
    """The earlier messages, and what opens the last. Many chat templates refuse two turns of the user in a row."""
    earlier = [Message(*turn) for turn in item.data["messages"]]
    last = earlier.pop().content if earlier and earlier[-1].role == "user" else ""
    return earlier, "\n\n".join(filter(None, [last, item.data["context"]]))


def history(item: Item) -> History:
    """Each turn of the user begins a session. A context is one session, with a turn for each of its lines."""
    sessions: list[list[tuple[str, str]]] = []
    turns = item.data["messages"]
    for role, content in turns:
        if role == "user" or not sessions:
            sessions.append([])
        sessions[-1].append((role.capitalize(), content))
    if context := item.data["context"]:
        sessions.append([("Context", line) for line in context.splitlines() if line.strip()])
    earlier, opening = _past(item)
    said = [f"{role.capitalize()}: {content}" for role, content in turns]
    text = "\n\n".join(filter(None, [*said, context])) if earlier else opening
    return History(tuple(map(Session, sessions)), text, item.data["question"], opening)


def decoding(mode: str) -> dict[str, str]:
    return {} if mode == PROBE else WRITTEN[mode].for_manifest() | reader_settings(mode)


def reader_settings(mode: str) -> dict[str, str]:
    return {} if mode == PROBE else {"parser": str(reading.VERSION)}


def evaluate(items: Sequence[Item], mode: str, engine: LanguageModel, progress: Progress) -> tuple[list[Row], Usage]:
    batch: Batch[Any]
    if mode == PROBE:
        batch = engine.score_labels([LabelRequest(chat(item, mode), labels_of(item)) for item in items], progress)
        rows = list(map(choices.probe_row, items, batch.results))
    else:
        requests = [GenerationRequest(chat(item, mode), choices.seed_from(item.id)) for item in items]
        batch = engine.generate(requests, WRITTEN[mode], progress)
        rows = [choices.reply_row(item, got, _ballot(item)) for item, got in zip(items, batch.results, strict=True)]
    return rows, Usage(prompt_tokens=batch.prompt_tokens, computed_tokens=batch.computed_tokens)


def reread(items: Sequence[Item], mode: str, rows: Sequence[Row]) -> list[Row]:
    budget = WRITTEN[GENERATE].max_new_tokens
    return [choices.reread_row(item, row, _ballot(item), budget) for item, row in zip(items, rows, strict=True)]


def _ballot(item: Item) -> reading.Ballot:
    return reading.Ballot(item.options, labels_of(item))


def assess(manifest: Manifest, items: Sequence[Item], rows: pa.Table) -> Assessment:
    right: dict[str, list[bool]] = {}
    for item, credit in zip(items, rows["num"].to_pylist(), strict=True):
        right.setdefault(item.twins, []).append(credit == 1)
    counts = {item.twins: len(item.options) for item in items}
    whole = [all(found) for name, found in right.items() if len(found) == counts[name]]  # a trial has only some
    metrics = {"every_position": sum(whole) / len(whole) if whole else None}
    if manifest.kind == "baseline":
        return Assessment(metrics, [])
    answers = rows["answer"].to_pylist()
    metrics["label_mass"] = mass = choices.median_label_mass(rows)
    n_answers = len(answers) - answers.count(None)
    return Assessment(metrics, choices.choice_flags(mass, choices.position_shares(items, answers), n_answers))
