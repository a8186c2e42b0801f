"""Reads the files that LLMBar publishes for each evaluator, and checks them against the authors' own counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from eval_backend.benchmarks.pairs.loading import llmbar_pair
from eval_backend.files.data_files import read_json_records
from eval_backend.files.tables import TableRow, read_rows
from submissions.errors import InputError
from submissions.settings import Settings

RESULT, STATISTICS = "result.json", "statistics.json"
ORDERS = ("swap = False", "swap = True")
RATINGS = ("score_1", "score_2")


class UnknownShape(InputError):
    """The file is sound, but not of a strategy whose shape is known."""


class Verdict(NamedTuple):
    winner: int | None  # 1 or 2, of the outputs as they are stored
    text: str
    cut_off: bool


@dataclass(frozen=True)
class Result:
    prompt: str
    outputs: tuple[str, str]
    label: int
    verdicts: tuple[Verdict, Verdict]  # with output 1 shown first, then with output 2
    steps: list[tuple[str, str]]  # what it wrote before


def read_results(file: Path, settings: Settings) -> list[Result]:
    return [_result(row) for row in read_rows(file, settings, ())]


def _result(row: TableRow) -> Result:
    prompt, first, second, label = llmbar_pair(row)
    try:
        *earlier, last = row.fields["results"]
        verdicts = _verdict(row, last, ORDERS[0]), _verdict(row, last, ORDERS[1])
        steps = [(f"Step {at}{part}", text) for at, step in enumerate(earlier, 1) for part, text in _texts(row, step)]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise UnknownShape(f"{row.place}: its 'results' have a shape that is not known.") from None
    return Result(prompt, (first, second), label, verdicts, steps)


def _verdict(row: TableRow, step: Any, order: str) -> Verdict:
    winner = {"1": 1, "2": 2, None: None}[step[order]["winner"]]
    if "completion" in step[order]:
        text, reason = _written(row, step[order]["completion"])
        return Verdict(winner, text, reason == "length")
    # Rating strategies score each output alone, and settle a tie differently in each order.
    shown = [_written(row, step[name])[0] for name in RATINGS][:: 1 if order == ORDERS[0] else -1]
    return Verdict(winner, f"Rated alone, A got {shown[0]} and B got {shown[1]}.", False)


def _texts(row: TableRow, step: Any) -> list[tuple[str, str]]:
    if isinstance(step, dict):
        return [(f", {order}", _verdict(row, step, order).text) for order in ORDERS]
    return [("", _written(row, step)[0])]


def _written(row: TableRow, pair: Any) -> tuple[str, Any]:
    if not (isinstance(pair, list) and isinstance(pair[0] if pair else 0, str | None)):
        raise TypeError
    text, reason = pair
    return row.as_text("results", text), reason


def counts_of(results: Sequence[Result]) -> dict[str, int]:
    right = [[verdict.winner == result.label for verdict in result.verdicts] for result in results]
    return {
        "correct_False": sum(first for first, _ in right),
        "correct_True": sum(second for _, second in right),
        "correct_both": sum(map(all, right)),
        "equal": sum(result.verdicts[0].winner == result.verdicts[1].winner for result in results),
    }


def disagreement(results: Sequence[Result], statistics: Path, settings: Settings) -> str | None:
    published = next(iter(read_json_records(statistics, settings)), None)
    for name, count in counts_of(results).items():
        given = str(published.get(name)) if isinstance(published, dict) else ""
        if not re.match(rf"\s*{count} */ *{len(results)}\b", given):
            return f"{statistics} gives {name} as {given[:40]!r}, and its rows count {count} / {len(results)}."
    return None
