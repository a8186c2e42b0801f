"""Thoughts and stops, in every markup."""

import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.engines.protocol import Decoding
from eval_backend.engines.text import Markup, ReplyReader, closing_of, read_message, read_reply

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
MARKUPS = [
    ("<think>", "</think>", ""),
    ("<think>\n", "\n</think>\n\n", "<|im_end|>"),
    ("<Thinking>", "</thinking>", ""),
    ("<thought>", "</thought>", ""),
    ("<reasoning>", "</reasoning>", ""),
    ("<seed:think>", "</seed:think>", ""),
    ("<longcat_think>", "</longcat_think>", ""),
    ("[THINK]", "[/THINK]", "</s>"),
    ("◁think▷", "◁/think▷", ""),
    ("<|channel>thought\n", "<channel|>", "<turn|>"),
    ("<unused94>thought\n", "<unused95>", ""),
    ("<|inner_prefix|>", "<|inner_suffix|>", ""),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>", "<|end_of_solution|>"),
    ("<think>", "</think>\n<response>", "</response>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
    ("<|start|>assistant<|channel|>analysis<|message|>", "<|end|><|channel|>final<|message|>", ""),
    ("analysis", "assistantfinal", ""),
    ("thought\n", "<channel|>", ""),
]
THOUGHT = 'Maybe [[3]].\n\nOr Book(a="b"), or <answer>A</answer>.'


def parts(reply):
    return reply.thought, reply.text.strip(), reply.ends_in_thought


@pytest.mark.parametrize(("opening", "closing", "ending"), MARKUPS)
def test_a_thought_is_set_apart_in_every_markup(opening, closing, ending):
    whole = read_reply(f"{opening}{THOUGHT}{closing}Take B.{ending}")
    assert parts(whole) == (THOUGHT, "Take B.", False) and not whole.calls
    assert parts(read_reply(f"{THOUGHT}{closing}Take B.{ending}")) == parts(whole)


@pytest.mark.parametrize(("opening", "closing", "ending"), MARKUPS)
def test_no_part_of_a_thought_is_text_or_stops_the_reply_while_it_is_written(opening, closing, ending):
    reader = ReplyReader(Decoding(9, stop=("]]", "\n\n"), stop_after_call=("Book",)))
    for end in range(1, len(THOUGHT) + 1):
        assert reader.split(opening + THOUGHT[:end]) == (THOUGHT[:end].strip(), "", True, False)
    reply = reader.read(f"{opening}{THOUGHT}{closing}B\n\nand more", 9, cut_off=True)
    assert (reply.text, reply.cut_off) == ("B\n\n", False)


@pytest.mark.parametrize(
    ("raw", "thought", "text"),
    [
        ("<think>\n\n</think>\n\nB", "", "B"),
        ("<think>One.</think>A?<think>Two.</think>B", "One.\n\nTwo.", "A?\n\nB"),
        ("<think>One.</think>B</think>", "One.", "B"),
        ("<think>One.</think>A</think>B", "One.\n\nA", "B"),
        ("<think>One.</thinking>B", "One.", "B"),
        ("<think>As <reasoning>x</reasoning> A</think>B", "As\n\nx\n\nA", "B"),
        ("Steps.\n[BEGIN FINAL RESPONSE]\nB\n[END FINAL RESPONSE]", "Steps.", "B"),
        ("Here is my thought process:\nA?\nHere is my response:\nB", "A?", "B"),
        ("thought\nShe liked python.B, as she says", "She liked python.", "B, as she says"),
        ("thought\nMaybe [[3]]\n[[8]]", "Maybe [[3]]", "[[8]]"),
        ("analysis need a rating.assistantfinal [[8]]", "need a rating.", "[[8]]"),
        ("<|channel|>final<|message|>B<|return|>", "", "B"),
        ("finalB", "", "B"),
        ("B<|im_end|>\n<|im_start|>user\nOr A?", "", "B"),
    ],
)
def test_odd_replies(raw, thought, text):
    assert parts(read_reply(raw)) == (thought, text, False)


@pytest.mark.parametrize(
    "raw",
    [
        " B ",
        "Analysis: B",
        "analysis of her needs says B",
        "finally, B",
        "I use no `<think>` tag. B",
        "[reasoning] B",
        '{"evidence": "the </think> bus", "n": "<think>"}',
        "Here is my thought process: B",
        "The assistant finally says B",
    ],
)
def test_plain_words_are_no_markup(raw):
    assert (read_reply(raw).thought, read_reply(raw).text) == ("", raw)


@pytest.mark.parametrize(("opening", "closing", "ending"), MARKUPS[:16])
def test_a_prompt_that_opens_a_thought_is_noticed(opening, closing, ending):
    prompt = f"Is a <think> tag fine?\nassistant\n{opening}"
    assert parts(ReplyReader(prompt=prompt).read("So A")) == ("So A", "", True)
    assert parts(read_reply(f"{opening}So A{closing_of(prompt)}B")) == ("So A", "B", False)
    assert closing_of(prompt + closing) is None


@pytest.mark.parametrize(
    ("call", "stop"),
    [
        (r'Book(area="the \"quiet one\")", n=2)', '")'),
        ('Book(area="one\n\ntwo", n=2)', "\n\n"),
        ('{"name": "Book", "arguments": {"area": "a \\"}", "n": 2}}', '"}'),
        ("<function=Book>\n<parameter=area>\none\n\ntwo\n</parameter>\n</function>", "\n\n"),
    ],
)
def test_a_stop_never_cuts_a_call(call, stop):
    reader = ReplyReader(Decoding(9, stop=(stop,), stop_after_call=("Book",)))
    assert not any(reader.split(call[:end]).stopped for end in range(len(call)))
    assert reader.read(f'{call} or Book(n="3")').text == call


def test_only_a_call_to_a_named_function_ends_the_reply():
    text = 'Book` (she asks for "tea"), as Name(slot="value") or Book(): Book(drink="tea")'
    assert ReplyReader(Decoding(9, stop_after_call=("Book",))).read(f"{text}` and so on").text == text


def test_each_budget_is_spent_alone():
    decoding = Decoding(4, thought_tokens=10)
    assert [decoding.is_spent(*counts) for counts in [(3, 0), (4, 0), (10, 10), (11, 11), (13, 10), (14, 10)]] == [
        False, True, False, True, False, True,
    ]  # fmt: skip


PIECES = [piece for markup in MARKUPS for piece in markup] + [
    "B",
    " ",
    "\n",
    "Go(",
    'a="',
    '"',
    ")",
    "{",
    "}",
    "\ud800",
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.booleans())
def test_any_reply_can_be_stored_and_its_calls_lie_in_its_text(raw, cut_off):
    reply = read_reply(raw, cut_off=cut_off)
    (reply.thought + reply.text).encode()
    assert "</think>" not in reply.text
    assert all(0 <= call.start < call.end <= len(reply.text) for call in reply.calls)


@pytest.mark.parametrize("piece", ["<think>", "</think>a", "<|channel|>final", "a(", '{"a":', "<a", "a='", "<AbC><"])
def test_a_reply_that_loops_is_read_in_good_time(piece):
    started = time.process_time()
    assert not read_reply(piece * 1500).calls
    assert time.process_time() - started < 5


TEMPLATE = {
    "start_anchor": "<|turn|>assistant\n",
    "fields": {
        "reasoning_content": {"open": "«muse»", "close": "«speak»", "content": "text"},
        "tool_calls": {
            "open_pattern": r"«use (?P<name>\w+)»",
            "close": "«used»",
            "repeats": True,
            "content": "json",
            "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}},
        },
        "content": {"content": "text"},
    },
}


def test_what_a_model_declares_is_read_by_its_own_template():
    from tests.support.tiny_models import build_tokenizer

    tokenizer = build_tokenizer()
    tokenizer.response_template = TEMPLATE
    reader = ReplyReader(Decoding(9, stop=("]]",)), Markup(tokenizer), "<|turn|>assistant\n")
    assert reader.split("«muse»") == ("", "", True, False)
    assert reader.split("«muse»Maybe [[3]]") == ("Maybe [[3]]", "", True, False)
    assert parts(reader.read("«muse»Maybe [[3]]«speak»[[8]] as")) == ("Maybe [[3]]", "[[8]]", False)
    assert parts(reader.read("<think>Maybe [[3]]</think>B")) == ("Maybe [[3]]", "B", False)
    assert parts(reader.read('«muse»Book(a="b")«speak»«use Book»{"n": ', cut_off=True))[0] == 'Book(a="b")'
    reply = reader.read('«muse»Hm.«speak»Here.«use Book»{"n": 2}«used»Done.')
    assert [call[:2] for call in reply.calls] == [("Book", (("n", "2"),))]
    assert reply.text.startswith("Here.") and read_reply(reply.text).calls == reply.calls
    opened = ReplyReader(markup=Markup(tokenizer), prompt="<|turn|>assistant\n«muse»")
    assert parts(opened.read("So A")) == ("So A", "", True)


def test_a_models_special_tokens_are_dropped_but_from_a_native_call():
    added = {at: SimpleNamespace(content=text, special=True) for at, text in enumerate(["[ARGS]", "[MASK]", "[THINK]"])}
    reader = ReplyReader(markup=Markup(SimpleNamespace(added_tokens_decoder=added)))
    assert parts(reader.read("[THINK]A[MASK][/THINK][MASK]B")) == ("A", "B", False)
    assert reader.read('Go[ARGS]{"n": 2}').calls[0][:2] == ("Go", (("n", "2"),))


CALL = {"function": {"name": "Go", "arguments": '{"n": 2}'}}
THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "A?"}]}


@pytest.mark.parametrize(
    ("message", "finish", "expected"),
    [
        ({"content": None, "reasoning": "A, yet"}, "length", ("A, yet", "", True, "")),
        ({"content": None, "reasoning": "A, yet"}, None, ("A, yet", "", True, "")),
        ({"content": None}, "stop", ("", "", False, "")),
        ({"content": None, "refusal": "No."}, "stop", ("", "No.", False, "")),
        ({"content": "B", "reasoning_content": "A</think>A"}, "stop", ("A A", "B", False, "")),
        ({"content": "<think>A?</think>B", "reasoning": "A?"}, "stop", ("A?", "B", False, "")),
        ({"content": "B", "reasoning_details": [{"text": "A?"}]}, "stop", ("A?", "B", False, "")),
        ({"content": "", "reasoning": "[[3]]? [[8]]"}, "stop", ("", "[[3]]? [[8]]", False, "reasoning field")),
        ({"content": "\n", "reasoning": "A?</think>B"}, "stop", ("A?", "B", False, "reasoning field")),
        ({"content": [THINKING, {"type": "text", "text": "B"}]}, "stop", ("A?", "B", False, "content parts")),
        ({"content": [THINKING]}, "length", ("A?", "", True, "content parts")),
        ({"content": [{"text": "A?", "thought": True}, "B"]}, "stop", ("A?", "B", False, "content parts")),
        ({"content": "[[8]] and"}, "length", ("", "[[8]]", False, "")),
        ({"content": "B\ud83d"}, "stop", ("", "B\ufffd", False, "")),
    ],
)  # fmt: skip
def test_a_servers_message(message, finish, expected):
    reply = read_message(ReplyReader(Decoding(9, stop=("]]",))), message, finish)
    assert (reply.thought, reply.text, reply.cut_off, reply.read_from) == expected


@pytest.mark.parametrize(
    "message",
    [
        {"content": None, "tool_calls": [CALL]},
        {"content": 'Not Go(n="1").', "reasoning": "Hm.", "tool_calls": [CALL]},
        {"content": None, "function_call": CALL["function"]},
        {"content": "", "tool_calls": [{"function": {"name": "Go", "arguments": {"n": 2}}}]},
        {"content": [{"type": "tool_use", "name": "Go", "input": {"n": 2}}]},
    ],
)
def test_a_call_in_a_field_of_its_own_comes_first_and_stays_in_the_text(message):
    reply = read_message(ReplyReader(in_thought=True), message, "tool_calls")
    assert (reply.calls[0][:2], reply.cut_off, reply.read_from) == (("Go", (("n", "2"),)), False, "tool_calls field")
    assert read_reply(reply.text).calls == reply.calls


def test_a_call_that_was_cut_off_in_its_field_is_not_completed():
    message = {"content": None, "tool_calls": [{"function": {"name": "Go", "arguments": '{"n": 2, "town": "Ta'}}]}
    reply = read_message(ReplyReader(), message, "length")
    assert reply.cut_off and not reply.calls
