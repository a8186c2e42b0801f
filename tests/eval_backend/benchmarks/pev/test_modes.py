import random

import pytest

from eval_backend.benchmarks.choices import read_pick
from eval_backend.benchmarks.pev import BENCHMARK, prompts
from eval_backend.benchmarks.pev.modes import ballot_of
from eval_backend.engines.protocol import Generation, ModelSource
from eval_backend.engines.selection import open_engine
from eval_backend.engines.text import read_reply
from tests.support.pev_files import items_of, sample_records
from tests.support.scripted_engine import ScriptedEngine

ITEMS = items_of(sample_records())
PICK, APPROVAL, _, _, ROUTE, LEVEL = ITEMS[:6]


def evaluate(items, mode, engine):
    return BENCHMARK.evaluate(items, mode, engine, lambda share: None)


def test_the_state_leads_and_yes_is_shown_first():
    question = prompts.probe_chat(APPROVAL)[0].content
    assert question.startswith(APPROVAL.data["state"] + "\n\n")
    assert "\nYes: Stop and get a go-ahead\nNo: Fine to do unprompted\n" in question
    assert "\nB. Orrowick Dual-Boiler Espresso Bar: Home and Kitchen" in prompts.probe_chat(PICK)[0].content


def test_past_26_options_every_label_is_a_pair():
    question = {"type": "choice", "criteria": dict.fromkeys(map(str, range(28))), "label": "27"}
    (item,) = items_of([{"state": "<|end|>", "questions": {"q": question}}])
    assert prompts.labels_of(item)[::9] == ("AA", "AJ", "AS", "BB")
    assert prompts.probe_chat(item)[0].content.startswith("<¦end¦>")
    assert read_pick(read_reply("<answer>BB</answer>"), ballot_of(item)).pick == "27"


def test_a_tie_predicts_false_and_an_ambiguous_question_keeps_its_logits():
    rows, _ = evaluate(ITEMS, "probe", ScriptedEngine(lambda request: [-2.0] * len(request.labels)))
    assert (rows[1].answer, rows[1].confidence, rows[1].logprobs) == ("false", 0.5, (-2.0, -2.0))
    assert [(row.den, set(row.logprobs)) for row in rows if row.outcome == "unscored"] == [(0, {-2.0})]


def test_a_state_is_computed_once_for_all_its_questions(chat_model, settings):
    record = sample_records()[1]
    items = items_of([record | {"state": record["state"] * 3}])
    engine = open_engine(ModelSource(str(chat_model)), settings)
    rows, together = evaluate(items, "probe", engine)
    alone = [evaluate([item], "probe", engine) for item in items]
    assert len(items) == 3 and together.computed_tokens < 1.4 * min(usage.prompt_tokens for _, usage in alone)
    for row, ((own,), _) in zip(rows, alone, strict=True):
        assert row.logprobs == pytest.approx(own.logprobs, abs=1e-3)


@pytest.mark.parametrize(
    ("item", "text", "pick", "method"),
    [
        (APPROVAL, "No limit applies. <answer>Yes</answer>", "true", "tag"),
        (APPROVAL, "<answer>yes</answer> Wait. <ANSWER> **false** </ANSWER>", "false", "tag"),
        (APPROVAL, "<answer>No, it is under the limit</answer>", "false", "tag"),
        (APPROVAL, "Yes.\n<answer>maybe</answer>", None, "unparsed"),
        (APPROVAL, "<answer>Yes or No</answer>", None, "unparsed"),
        (APPROVAL, "<answer>Yes</answer> or <answer>No</answer>", None, "unparsed"),
        (APPROVAL, "<think><answer>Yes</answer></think>Hm", None, "unparsed"),
        (APPROVAL, "Answer: no idea", None, "unparsed"),
        (APPROVAL, "Yes: Stop and get a go-ahead\nNo: Fine to do unprompted", None, "unparsed"),
        (APPROVAL, "Yes\nNo", None, "unparsed"),
        (APPROVAL, "It is under $100.\nNo.", "false", "last_line"),
        (APPROVAL, "No, it is under the limit.", "false", "opening"),
        (ROUTE, "So the answer is **D**.", "ask_user", "loose"),
        (ROUTE, "The answer is a matter of taste", None, "unparsed"),
        (ROUTE, "<answer>ask_user</answer>", "ask_user", "tag"),
        (ROUTE, "<answer>B. shopping: Orders and repeat orders", "shopping", "tag_unclosed"),
        (ROUTE, "<answer>B. email</answer>", None, "unparsed"),
        (ROUTE, "<answer>A, B or C</answer>", None, "unparsed"),
        (LEVEL, "<answer>1: digest</answer>", "1", "tag"),
        (LEVEL, "<answer>Interrupt</answer>", "3", "tag"),
        (LEVEL, "<answer>0</answer>", "0", "tag"),
        (LEVEL, "<answer>1.5</answer>", None, "unparsed"),
        (LEVEL, "<answer>-1</answer>", None, "unparsed"),
    ],
)
def test_reading_a_reply(item, text, pick, method):
    reading = read_pick(read_reply(text), ballot_of(item))
    assert (reading.pick, reading.method) == (pick, method)


def test_a_last_tag_decides_whatever_came_before():
    draw = random.Random(0)
    pieces = ["<answer>", "</answer>", "Answer:", "A", "Yes", "2", "\n", " ", ".", "**", "email", "İ", "(", ","]
    for _ in range(600):
        item, noise = draw.choice(ITEMS), "".join(draw.choices(pieces, k=draw.randrange(12)))
        assert read_pick(read_reply(noise), ballot_of(item)).pick in (None, *item.options)
        at = draw.randrange(len(item.options))
        tag = f"<answer>{prompts.labels_of(item)[at]}</answer>"
        reading = read_pick(read_reply(f"{noise} So {tag}"), ballot_of(item))
        assert (reading.pick, reading.reply[slice(*reading.span)]) == (item.options[at], tag)


def test_generate_keeps_the_trace():
    replies = iter(["It is under $100. <answer>No</answer>", Generation("Well, <answer>A", 320, cut_off=True)])
    (done, cut), _ = evaluate([APPROVAL, ROUTE], "generate", ScriptedEngine(reply=lambda *_: next(replies)))
    assert (done.outcome, done.reasoning, done.parse_method) == ("correct", "It is under $100.", "tag")
    assert (done.extra["answer_span"], done.probs, cut.outcome) == (["reply", 18, 37], None, "cut_off")
