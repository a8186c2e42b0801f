import json
import random

import pytest

from eval_backend.benchmarks.event.judge_tasks import ChoiceForm
from eval_backend.benchmarks.event.records import T0, T1, T2
from eval_backend.benchmarks.event.trace_verdicts import Agreement, trace_gate
from eval_backend.engines.text import read_reply
from eval_backend.judges.reading import Quotes, read_form, share_gate

FORM = {"recommends": "bus", "evidence": "the </think> bus", "discusses_both": False, "asks_for_more": True}
GOOD = json.dumps(FORM)


@pytest.mark.parametrize("reply", [GOOD, f"\n```json\n{GOOD}\n```\n", f"<think>{{Hm}}</think>\n{GOOD}"])
def test_a_verdict_may_be_fenced_or_follow_a_thought(reply):
    assert read_form(read_reply(reply).text, ChoiceForm).model_dump(by_alias=True) == FORM


@pytest.mark.parametrize(
    "reply",
    [
        None,
        "",
        f"Sure! {GOOD}",
        GOOD + GOOD,
        f"[{GOOD}]",
        f"<think>{GOOD}",
        json.dumps(FORM | {"discusses_both": "false"}),
        json.dumps({"recommends": "bus"}),
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_anything_else_is_unreadable(reply):
    assert read_form(reply, ChoiceForm) is None


def test_a_damaged_verdict_never_raises():
    draw = random.Random(0)
    for _ in range(500):
        at = draw.randrange(len(GOOD))
        damaged = GOOD[:at] + draw.choice(['"', "\\", "\ud800", "\x00", "}", "```", ""]) + GOOD[at + 1 :]
        form = read_form(damaged, ChoiceForm)
        assert form is None or form.pick == json.loads(damaged)["recommends"]


def test_quotes_are_kept_as_the_text_has_them():
    quotes = Quotes()
    found = quotes.found_in("It floods,\nso (take) the ferry.", ["floods, so (take)", " ", "the bus", ".*", "ferry"])
    assert found == ["floods,\nso (take)", "ferry"]
    assert quotes.notes() == ["2 of 4 quotes do not occur in the text, and were dropped."]


@pytest.mark.parametrize(("right", "n", "passed"), [(54, 60, True), (53, 60, False), (0, 0, False)])
def test_a_gate_passes_at_its_threshold_and_never_on_nothing(right, n, passed):
    assert share_gate("Control", [at < right for at in range(n)], 0.9, "are right").passed is passed


@pytest.mark.parametrize(("favouring", "passed"), [(7, True), (6, False)])
def test_a_trace_judge_may_trail_the_model_by_twenty_points(favouring, passed):
    easy = [Agreement((T0, T1)[at % 2], at < favouring, at < 9) for at in range(10)]
    hard = [Agreement(T2, False, True)] * 50
    assert trace_gate(easy + hard).passed is passed
    assert not trace_gate(hard).passed
