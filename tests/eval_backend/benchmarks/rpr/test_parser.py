import random

import pytest

from eval_backend.benchmarks.rpr.parser import read_rating, read_verdict

RATINGS = {
    "[[7]] It is clear.": 7,
    "Rating: [[10]]": 10,
    "Of its 3 points, 2 fit. [[ **6.5** ]]": 6.5,
    "[[8/10]] and not [[2]]": 8,
    "[[rating]] 4": 4,
    "[[Rating: 3]]": 3,
    "9": 9,
    "[9]": 9,
    "Rating: 1\n\nIt does not suit.": 1,
    "**Score:** 8 out of 10, as it fits": 8,
    "[[0]]": None,
    "[[11]]": None,
    "[[-3]]": None,
    "[[3/5]]": None,
    "[[1-10]]": None,
    "8/100": None,
    "1. The response is clear.": None,
    "3 things stand out.": None,
    "": None,
}
VERDICTS = {
    "A is vivid, but B is exact. [[B]]": "B",
    "[[A]] On reflection, [[b]]": "B",
    "[[ **Response A** ]]": "A",
    "[[A]]\nI was to end with [[A]] or [[B]].": "A",
    "B is longer.\n[RESULT] A": "A",
    "It is close.\n**Verdict:** Response B.": "B",
    "Response A is better.": "A",
    "B": "B",
    "[[A]] or [[B]]": None,
    "[[C]]": None,
    "A good response is short.": None,
    "Response A is worse than Response B": None,
    "The answer: a matter of taste": None,
    "": None,
}


@pytest.mark.parametrize(("reply", "expected"), RATINGS.items())
def test_ratings(reply, expected):
    assert read_rating(reply, cut_off=False) == expected


@pytest.mark.parametrize(("reply", "expected"), VERDICTS.items())
def test_verdicts(reply, expected):
    assert read_verdict(reply, cut_off=False) == expected


def test_a_reply_that_is_cut_off_anywhere_is_read_right_or_not_at_all():
    for reply in ("[[10]] Good.", "Rating: 10\nGood.", "10/10 Good."):
        assert {read_rating(reply[:end], cut_off=True) for end in range(len(reply) + 1)} == {None, 10}
    reply = "Response A\nis vague, so [[B]]"
    assert {read_verdict(reply[:end], cut_off=True) for end in range(len(reply) + 1)} == {None, "B"}


def test_text_around_the_brackets_changes_nothing():
    draw = random.Random(0)
    pieces = ["Rating:", "7", "10", "/10", "A", "B", "Response", "[", "]", "*", "\n", "answer:", "."]
    for _ in range(500):
        before, after = (" ".join(draw.choices(pieces, k=draw.randrange(8))) for _ in range(2))
        value, letter, cut_off = draw.randint(1, 10), draw.choice("AB"), draw.random() < 0.5
        assert read_rating(f"{before} [[{value}]] {after}", cut_off) == value
        assert read_verdict(f"{before} [[{letter}]] {after}", cut_off) == letter
