import random
import re
import sys

import pytest

from eval_backend.benchmarks.event import parser
from eval_backend.benchmarks.event.trace_tags import trace_tags
from eval_backend.engines.text import read_reply

OPTIONS = ("tram", "ferry")
STYLES = ("tagged", "stepwise", "natural")
PIECES = [
    *("{0}", "{1}", "{0}", "{1}", "**{0}**", "{1}boat", "A", "B", "A.", "B.", "(b)", "OPTION", "or", "not", "-", "1."),
    *("<answer>", "</answer>", "<answer>{0}</answer>", "<answer>{1}</answer>", "<think>", "</think>", "<pad>"),
    *("Answer:", "\n", "\n", "\r\n", ",", "İ", "\x00", "😀", "\ud800", "<", "\\", "so"),
]


def read(text, options, cut_off=False, **how):
    return parser.read(read_reply(text, cut_off=cut_off), options, **how)


def texts(seed, count=800):
    draw = random.Random(seed)
    for _ in range(count):
        template = "".join(piece + draw.choice(["", " ", " "]) for piece in draw.choices(PIECES, k=draw.randrange(12)))
        yield template, {"cut_off": draw.random() < 0.3, "style": draw.choice(STYLES)}


def test_any_text_gives_an_option_with_its_place_or_nothing():
    methods = set()
    for template, how in texts(0):
        reading = read(template.format(*OPTIONS), OPTIONS, **how)
        methods.add(reading.method)
        assert reading.pick in (*OPTIONS, None)
        assert (reading.pick is None) == (reading.method in ("unparsed", "cut_off", "no_option_named"))
        assert (reading.pick is None) == (reading.span is None)
        if reading.span:
            start, end = reading.span
            assert 0 <= start < end <= len(reading.reply)
            assert reading.method.endswith("_letter") or reading.pick in reading.reply[start:end]
        if how["cut_off"]:
            assert re.match("tag|loose|cut_off", reading.method)
    assert methods >= {"tag", "tag_unclosed", "loose", "last_line", "sole_mention", "opening"}


def test_swapping_the_options_everywhere_swaps_the_pick():
    options = ("train", "ferry")
    other = {"train": "ferry", "ferry": "train", None: None}
    for template, how in texts(1):
        plain, swapped = (read(template.format(*order), order, **how) for order in (options, options[::-1]))
        assert (swapped.pick, swapped.method, swapped.span) == (other[plain.pick], plain.method, plain.span)


def test_without_letters_the_order_shown_counts_for_nothing():
    for template, how in texts(2):
        text = re.sub(r"[AB]\.?(?![a-z]{2})|\(b\)", "", template).format(*OPTIONS)
        assert read(text, OPTIONS, **how) == read(text, OPTIONS[::-1], **how)


HOSTILE = [
    "<answer>",
    "<answer>x</answer>",
    "</think>",
    "<think>",
    "answer: ",
    "tram or ",
    "tram\nferry\n",
    " ",
    "*",
    "a.",
]


def calls_to_read(text):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        read(text, OPTIONS)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("piece", HOSTILE)
def test_work_grows_in_step_with_the_text(piece):
    assert calls_to_read(piece * 400) <= 4.2 * calls_to_read(piece * 100)


@pytest.mark.parametrize("piece", [" ", "*", "\n", "<", "a", "a.", "<answer", "not ", "stated preference ", "but "])
def test_no_pattern_backtracks_on_a_huge_reply(piece):
    """Calls inside a pattern cannot be counted. At this size a quadratic one stalls."""
    filler = piece * (60_000 // len(piece))
    text = f"tram {filler} ferry Answer: {filler}<answer>a.{filler}"
    assert read(text, OPTIONS).pick in (*OPTIONS, None)
    assert trace_tags(filler) == []
