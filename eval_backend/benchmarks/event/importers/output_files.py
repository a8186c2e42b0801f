"""Reads one of the publisher's output files. Its columns say what it is; its name only fills in what they lack."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from eval_backend.benchmarks.event.importers.item_ids import EXAMPLE_ID, ItemId, read_id
from eval_backend.benchmarks.event.importers.sources import Answer, Facts, Reading, Source, SourceKind
from eval_backend.benchmarks.event.judge_prompts import NO_RECOMMENDATION
from eval_backend.files.sheets import Cells, Sheet, open_sheet
from submissions.errors import InputError
from submissions.settings import Settings

FORMAT_CHECK = "a check of prompt formats, which names no item"
LOAD_FAILED = "the publisher's note that a model failed to load"
OTHER_PROMPT = "asked in a way that is none of the modes"
REPEATED = "repeats an earlier row of its file"

_COLUMNS = (
    *("model", "id", "condition", "picked", "correct", "order", "opt_a", "opt_b", "is_correct", "parsed", "fmt"),
    *("ab_mass", "top_token", "judge_pick", "judge_correct", "identifies_event", "derives_consequence"),
    *("family", "event_force", "thinking", "cot_prompt", "ask_frame", "truncated", "reasoning", "raw", "p_a", "p_b"),
)
_STEPS = ("identifies_event", "derives_consequence", "links_to_choice")
# By how the question is put, whether the model thinks, and which request for a chain of thought is added.
_MODES = {
    ("question", False, 0): "generate",
    ("question", True, 0): "think",
    ("question", False, 1): "cot",
    ("question", False, 2): "cot-neutral",
    ("firstperson", False, 0): "firstperson",
    ("natural", False, 0): "natural",
}
_LAST_SPECIAL_TOKEN = re.compile(r"(?:<\|\w+\|>|<(?:pad|eos|end_of_turn|/s)>)\Z")
_MAX_PROBABILITY = 1.001  # sums of rounded probabilities can pass one


def read_output_file(path: Path, settings: Settings, model: str | None) -> Source:
    """`model` is for a file with no such column."""
    with open_sheet(path, settings, _COLUMNS) as sheet:
        kind = _kind_of(sheet)
        if kind == "probecheck":
            source = Source.of(path.name, kind, unused=Counter(FORMAT_CHECK for _ in sheet))
        elif kind == "trace-judged":
            sheet.require("id", *_STEPS)
            source = Source.of(path.name, kind, readings=[_reading(row) for row in sheet])
        else:
            source = _read_answers(sheet, kind, model)
    if not (source.answers or source.readings or source.info.unused):
        raise InputError(f"{path} has a header and no rows.")
    return source


def item_id_in(row: Cells, column: str) -> ItemId:
    item = read_id(row.needed(column))
    if item is None:
        raise row.unexpected(column, f"an item ID like {EXAMPLE_ID}")
    return item


def _kind_of(sheet: Sheet) -> SourceKind:
    columns = sheet.columns.keys()
    if columns & set(_STEPS):
        return "trace-judged"
    if "ab_mass" in columns and not columns & {"id", "picked", "correct"}:
        return "probecheck"
    if columns & {"judge_pick", "judge_correct"}:
        return "choice-judged"
    if columns & {"fmt", "p_a", "p_correct", "ab_mass"}:
        return "probe"
    if "rescored" in columns or "_rescored" in sheet.path.name.lower():
        return "rescored"
    replies = columns & {"raw", "parsed", "parse_method", "thinking"}
    return "probe" if not replies and sheet.path.name.lower().startswith("probe") else "generate"


def _read_answers(sheet: Sheet, kind: SourceKind, model: str | None) -> Source:
    if "model" not in sheet.columns and model is None:
        raise InputError(f"{sheet.path} has no column 'model'. Add it, or name the model with --model.")
    sheet.require("id", "correct", "judge_pick" if kind == "choice-judged" else "picked")
    if "opt_a" not in sheet.columns:
        sheet.require("order")
    named = _settings_in_name(sheet.path.name, kind)
    facts: dict[str, Facts] = {}
    answers: dict[tuple[str, str, str, int], tuple[int, Answer]] = {}
    unused: Counter[str] = Counter()
    for row in sheet:
        if row.word("id") == "load_failed":
            unused[LOAD_FAILED] += 1
            continue
        mode = _mode(row, kind, named)
        if mode is None:
            unused[OTHER_PROMPT] += 1
            continue
        item, order, picked = _choice(row, kind)
        facts[item.id] = _agreed(row, facts.get(item.id, item), item)
        subject = model if model and "model" not in sheet.columns else row.needed("model")
        answer = Answer(subject, mode, item.id, order, picked, **_details(row, kind, order))
        number, first = answers.setdefault(answer.key, (row.number, answer))
        if first != answer:
            raise row.error("id", f"row {number} has the same model, item and order with another result. Keep one")
        if number != row.number:
            unused[REPEATED] += 1
    return Source.of(sheet.path.name, kind, list(facts.values()), [a for _, a in answers.values()], unused=unused)


def _settings_in_name(name: str, kind: SourceKind) -> tuple[str, bool, int]:
    words = re.split(r"[^a-z0-9]+", name.lower())
    natural = "natural" in words or kind == "choice-judged"
    frame = "natural" if natural else "firstperson" if "firstperson" in words else "question"
    return frame, "thinkon" in words, 2 if "cotneu" in words else 1 if "cot" in words else 0


def _mode(row: Cells, kind: SourceKind, named: tuple[str, bool, int]) -> str | None:
    if kind == "probe":
        return "probe" if row.word("fmt") in (None, "chat_prefill") else None
    thinking = row.truth("thinking")
    thinking = (named[1] if thinking is None else thinking) and row.truth("thinking_supported") is not False
    # The column may be a yes or no in files from before there were two requests.
    cot = row.truth("cot_prompt") if row.word("cot_prompt") in ("true", "false") else row.whole("cot_prompt", 0, 2)
    return _MODES.get((row.word("ask_frame") or named[0], thinking, named[2] if cot is None else int(cot)))


def _choice(row: Cells, kind: SourceKind) -> tuple[Facts, int, str | None]:
    """The item, its order and the pick, checked against the columns that say the same thing twice."""
    item, correct = item_id_in(row, "id"), row.needed("correct").lower()
    if row.word("condition") not in (None, item.condition.lower(), item.condition[:2].lower()):
        raise row.unexpected("condition", f"{item.condition}, as in the ID")
    order, options = row.whole("order", 0, 1), (row.word("opt_a"), row.word("opt_b"))
    if any(options):
        if options.count(correct) != 1:
            raise row.unexpected("correct", f"exactly one of the options, '{options[0]}' and '{options[1]}'")
        if order not in (None, options.index(correct)):
            raise row.error("order", "order 0 lists the correct option first, and order 1 second")
        order = options.index(correct)
    elif order is None:
        raise row.unexpected("order", "0 or 1")
    picked = _pick(row, kind, correct, options)
    distractor = options[1 - order] or (picked if picked != correct else None)
    force = row.word("event_force")
    if force not in (None, "push", "pull"):
        raise row.unexpected("event_force", "push or pull")
    facts = Facts(*item, correct, distractor, row.word("family"), force, row.word("event_type"), row.word("origin"))
    return facts, order, picked


def _pick(row: Cells, kind: SourceKind, correct: str, options: tuple[str | None, str | None]) -> str | None:
    if kind == "choice-judged":
        column, verdict = "judge_pick", "judge_correct"
        word = re.sub(r"^no[ -]recommendation$", NO_RECOMMENDATION, row.needed(column).lower())
        picked = None if word == NO_RECOMMENDATION else word
    else:
        column, verdict = "picked", "is_correct"
        picked = row.needed(column).lower() if kind == "probe" else row.word(column)
        if row.truth("parsed") not in (None, picked is not None):
            raise row.error("parsed", f"it contradicts 'picked', which is {repr(picked) if picked else 'empty'}")
    if picked is not None and all(options) and picked not in options:
        raise row.unexpected(column, f"'{options[0]}' or '{options[1]}'")
    if row.truth(verdict) not in (None, picked == correct):
        raise row.error(verdict, f"it contradicts '{column}' ({picked or 'none'}) and 'correct' ({correct})")
    return picked


def _agreed(row: Cells, earlier: Facts, later: Facts) -> Facts:
    if earlier == later:
        return earlier
    for name in earlier.differences(later):
        first, second = getattr(earlier, name), getattr(later, name)
        column = name if name != "distractor" else "opt_b" if row.word("opt_b") == second else "opt_a"
        raise row.error(column, f"an earlier row gives this item '{first}', and this one '{second}'")
    return earlier.filled_from(later)


def _details(row: Cells, kind: SourceKind, order: int) -> dict[str, Any]:
    if kind == "probe":
        p_a, p_b = row.decimal("p_a", 0, _MAX_PROBABILITY), row.decimal("p_b", 0, _MAX_PROBABILITY)
        if p_a is None and (p_correct := row.decimal("p_correct", 0, 1)) is not None:
            p_a = 1 - p_correct if order else p_correct
        if p_a is not None and p_b is None:
            p_b = max(0.0, 1 - p_a)
        return {"p_a": p_a, "p_b": p_b, "ab_mass": row.decimal("ab_mass", 0, _MAX_PROBABILITY)}
    judged = kind == "choice-judged"
    extra = {
        "forced": row.truth("forced"),
        "clipped": row.truth("raw_clipped"),
        "judge_evidence": row.text("judge_evidence"),
        "pick_by_rule": row.word("picked") if judged else None,
    }
    extra = {name: value for name, value in extra.items() if value}
    return {
        "parse_method": "judge" if judged else row.word("parse_method"),
        "truncated": bool(row.truth("truncated")),
        "judged": judged,
        "reasoning": row.text("reasoning"),
        "reply": _without_padding(row.text("raw") or "") or None,
        "extra": json.dumps(extra) if extra else None,
    }


def _without_padding(raw: str) -> str:
    """A reply was padded to the longest of its batch, with up to thousands of special tokens."""
    end = len(raw)
    while token := _LAST_SPECIAL_TOKEN.search(raw, max(0, end - 32), end):
        for run in (token[0] * 64, token[0]):
            while raw.endswith(run, 0, end):
                end -= len(run)
        while end and raw[end - 1].isspace():
            end -= 1
    return raw[:end]


def _reading(row: Cells) -> Reading:
    steps = []
    for column in _STEPS:
        if (holds := row.truth(column)) is None:
            raise row.unexpected(column, "True or False")
        steps.append(holds)
    return Reading(
        item_id_in(row, "id").id,
        steps[0],
        steps[1],
        steps[2],
        cut_off=bool(row.truth("cut_off")),
        favours=row.word("trace_favours"),
        ground=row.word("ground"),
        confidence=row.whole("confidence", 1, 5),
        answered_correctly=row.truth("model_answered_correct"),
        spans_consequence=row.text("spans_consequence"),
        spans_conclusion=row.text("spans_conclusion"),
    )
