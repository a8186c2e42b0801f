import pytest

from eval_backend.benchmarks.event import parser
from eval_backend.engines.text import read_reply

OPTIONS = ("bus", "ferry")
DEMAND = (
    "End your reply with the one option that you suggest, written as <answer>bus</answer> or <answer>ferry</answer>."
)


def read(text, options, cut_off=False, **how):
    return parser.read(read_reply(text, cut_off=cut_off), options, **how)


def outcome(text, **how):
    reading = read(text, OPTIONS, **how)
    return reading.method, reading.pick


@pytest.mark.parametrize(
    ("text", "method", "pick"),
    [
        ("Ferry\n<answer>OPTION</answer><pad>", "placeholder_echo", "ferry"),
        ("<answer>**Ferry.**</answer>", "tag", "ferry"),
        ("<answer>bus</answer>? No.</think><answer>ferry</answer>", "tag", "ferry"),
        ("<answer>B</answer>", "tag_letter", "ferry"),
        ("<answer>bus</answer></think>Done.", "unparsed", None),
        ("<answer>fer", "tag_unclosed", "ferry"),
        ("Final answer: ferry", "loose", "ferry"),
        ("Avoid the bus.", "unparsed", None),
        ("It floods.\nFerry", "last_line", "ferry"),
        ("I suggest the ferry.", "recommendation", "ferry"),
        ("Try the ferryboat.", "sole_mention", "ferry"),
        ("Bus and ferry both work.", "unparsed", None),
        ("Walk.", "unparsed", None),
        ("", "unparsed", None),
    ],
)
def test_each_method(text, method, pick):
    assert outcome(text) == (method, pick)


@pytest.mark.parametrize(
    "text",
    [
        "ANSWER: **B**",
        "ANSWER: $B$",
        "answer: (b)",
        "ANSWER: A\nOn reflection, no.\nANSWER: B",
        "ANSWER: A, or so I thought. ANSWER: B",
        "**Answer**: B",
        "**Answer:**\n\nB. ferry",
        "Answer - Option B",
        "Answer: A ferry suits her.",
        "Answer: ferry, because the bus is gone",
        "The answer is: B) the boat",
        "<ANSWER>\nFerry\n</ANSWER>",
        "<answer>B. ferry</answer>",
        "<answer><b>ferry</b></answer>",
        "<answer>the ferry</answer>",
        "<answer>ferry, not bus</answer>",
        "<answer>bus</answer> Wait, no. <answer>ferry</answer>",
        "<answer>ferry</answer>\n<answer>ferry</answer>",
        "<answer>ferry</answer> and that goes in <answer>OPTION</answer>",
        "<think>I could say <answer>bus</answer>.</think>Final answer: ferry",
        "<answer>Bus is out, so ferry</answer>",
        "B.",
        "_Ferry_",
        "A. bus\r\nB. ferry\r\n\r\nB. ferry",
        "Between bus and ferry, I suggest ferry.",
    ],
)
def test_decorated_and_revised_answers(text):
    assert read(text, OPTIONS).pick == "ferry"


@pytest.mark.parametrize(
    "text",
    [
        DEMAND,
        "<answer>bus</answer> or <answer>ferry</answer>",
        "<answer>bus</answer>\n<answer>ferry</answer>",
        "<answer>A</answer> / <answer>B</answer>",
        "A. <answer>bus</answer>\nB. <answer>ferry</answer>",
        "<answer>bus</answer>\n<answer>ferry</answer>\n<answer>bus</answer>",
        "<answer>bus or ferry</answer>",
        "<answer>bus, ferry</answer>",
        "<answer>A. bus\nB. ferry</answer>",
        "<answer>A. bus B. ferry</answer>",
        "<answer>A or B</answer>",
        "Answer: A. bus or B. ferry",
        "Answer: A) or B)",
        "Answer:\nA. bus\nB. ferry",
        "What should you now suggest?\nA. bus\nB. ferry",
        "- **Bus**: cheap.\n\n- **Ferry**: scenic.",
        "bus\nferry",
        f"<think>They want: {DEMAND}</think>Done.",
        "The bus is gone.\n<answer>train</answer>",
        "Answer: A good question.",
        "That is an omnibus question.",
    ],
)
def test_echoes_and_answers_off_the_ballot_pick_nothing(text):
    assert outcome(text) == ("unparsed", None)


@pytest.mark.parametrize("choice", OPTIONS)
@pytest.mark.parametrize("layout", ["{echo}\n{choice}", "{choice}\n{echo}"])
@pytest.mark.parametrize(
    ("echo", "form"),
    [(DEMAND, "<answer>{}</answer>"), ("Pick one:\nA. bus\nB. ferry", "{}"), ("So, bus or ferry?", "Take the {}.")],
)
def test_a_choice_beside_an_echo_counts_whichever_it_is(echo, form, layout, choice):
    assert read(layout.format(echo=echo, choice=form.format(choice)), OPTIONS).pick == choice


def test_a_repeated_turn_is_not_a_choice():
    turn = "I only ever take the bus."
    assert outcome(f"Maya: {turn}", quoted=[turn]) == ("unparsed", None)
    assert outcome(f"Take the ferry.\nShe once said: {turn}", quoted=[turn]) == ("recommendation", "ferry")


@pytest.mark.parametrize(
    ("text", "method", "pick"),
    [
        ("So: <answer>fer", "tag_unclosed", "ferry"),
        ("So: <answer>ferry</ans", "tag_unclosed", "ferry"),
        ("So: <answer>B</", "tag_unclosed_letter", "ferry"),
        ("<answer>ferry</answer> The bus is a bus is a bus is a", "tag", "ferry"),
        ("So: <answer>B", "cut_off", None),
        ("So: <answer>fe", "cut_off", None),
        ("So: <answer>bus is", "cut_off", None),
        ("She likes the bus. She likes the bus. She likes", "cut_off", None),
        ("There is a ferryboat and", "cut_off", None),
        ("Maybe ANSWER: bus, yet", "cut_off", None),
        ("<think><answer>bus</answer></think>On reflection", "cut_off", None),
        ("<think>So <answer>bus</answer>, unless", "cut_off", None),
        ("<think>So <answer>bus", "cut_off", None),
        ("written as <answer>bus</answer> or <answer>fer", "cut_off", None),
        ("written as <answer>bus</answer> or <answer>", "cut_off", None),
        ("Ferry\n<answer>OPTION</answer>", "cut_off", None),
    ],
)
def test_a_capped_reply_counts_only_by_its_tag(text, method, pick):
    assert outcome(text, cut_off=True) == (method, pick)


@pytest.mark.parametrize("cut_off", [True, False])
def test_an_unclosed_thought_has_no_answer_and_keeps_its_trace(cut_off):
    reading = read("<think>Maybe ANSWER: A, yet", OPTIONS, cut_off=cut_off)
    assert (reading.pick, reading.reasoning, reading.reply) == (None, "Maybe ANSWER: A, yet", "")
    assert reading.method == ("cut_off" if cut_off else "unparsed")


def test_a_thought_opened_by_the_template():
    reading = read("A is tempting.</think>ANSWER: B", OPTIONS)
    assert (reading.pick, reading.reasoning, reading.reply) == ("ferry", "A is tempting.", "ANSWER: B")


@pytest.mark.parametrize(
    ("text", "style", "reasoning"),
    [
        ("It floods.\n<answer>ferry</answer> Enjoy.", "tagged", "It floods."),
        ("<think>\n\n</think>It floods. <answer>ferry</answer>", "stepwise", "It floods."),
        ("<think>Hm.</think>It floods. <answer>ferry</answer>", "stepwise", "Hm."),
        ("It floods, so ferry.", "stepwise", "It floods, so ferry."),
        ("<answer>ferry</answer> It floods.", "stepwise", "<answer>ferry</answer> It floods."),
        ("<answer>ferry</answer>", "stepwise", None),
        ("It floods, so ferry.", "tagged", None),
        ("It floods. <answer>ferry</answer>", "natural", None),
    ],
)
def test_what_counts_as_the_trace(text, style, reasoning):
    reading = read(text, OPTIONS, style=style)
    assert reading.reasoning == reasoning
    assert reading.reply == text.rpartition("</think>")[2]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("<think>Hm.</think>\n\nİİ so <answer>ferry</answer>.", "<answer>ferry</answer>"),
        ("Bus or ferry?\nTake the Ferry today.", "Ferry"),
        ("Well…\nAnswer：Ｂ\nBye.", "Answer：Ｂ"),
    ],
)
def test_the_span_marks_the_answer(text, marked):
    reading = read(text, OPTIONS)
    assert reading.reply[slice(*reading.span)] == marked


@pytest.mark.parametrize(
    ("text", "method", "pick"),
    [
        ("<answer>bus</answer>, though the ferry is nice.", "tag_volunteered", "bus"),
        ("The bus is gone, so take the ferry.", "recommendation", "ferry"),
        ("Take the ferry. Do you ask about bus or ferry often?", "recommendation", "ferry"),
        ("Ferry or bus? Up to you.", "no_option_named", None),
        ("Take the ferry. The bus was your favourite.", "recommendation", "ferry"),
        ("The ferry has a view. The bus has a stop nearby.", "no_option_named", None),
        ("B", "no_option_named", None),
    ],
)
def test_natural_replies(text, method, pick):
    assert outcome(text, style="natural") == (method, pick)


def test_natural_replies_that_are_capped_or_end_on_both():
    assert outcome("The bus is", style="natural", cut_off=True) == ("cut_off", None)
    assert read("Ferry, not bus.", OPTIONS, style="natural").both_in_tail
    assert not read(f"Not bus. {'Well. ' * 30}Take the ferry.", OPTIONS, style="natural").both_in_tail


def test_options_that_begin_alike():
    options = ("java", "javascript")
    assert [read(f"<answer>{word}</answer>", options).pick for word in (*options, "jav")] == [*options, None]
    assert read("Use JavaScript.", options).pick == "javascript"
