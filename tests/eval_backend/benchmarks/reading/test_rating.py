import random

import pytest

from eval_backend.benchmarks.reading import read_rating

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
    "[[rating]]: [[8]]": 8,
    "[[Rating]] 8/10": 8,
    "[[rating]]\n[[6]]": 6,
    "[[rating]]\n6\n\nIt fits.": 6,
    "[[rating]] = 7": 7,
    "[[rating: 7/10]]": 7,
    "[[8]]/10": 8,
    "[[8]] out of [[10]]": 8,
    "On a scale of [[1]] to [[10]], I give it [[7]].": 7,
    "Rating (1-10): 7": 7,
    "\\boxed{8}": 8,
    "$\\boxed{\\text{8}}$": 8,
    "【【８】】": 8,
    "评分：8分": 8,
    "[[7,5]]": 7.5,
    "<rating>4</rating>": 4,
    "<answer>[[4]]</answer>": 4,
    '{"rating": 6, "reason": "2 of 3 fit"}': 6,
    "It fits well.\n\n**Rating:** 9/10": 9,
    "I would rate this response an 8 out of 10.": 8,
    "7 - it fits": 7,
    "Rating: 8 The response fits": 8,
    "[[8]]\n1. Clear\n2": 8,
    "It fits.\n\n8": 8,
    "Maybe [[3]]? No, it fits well. [[8]]": 8,
    "[[3]]\nWait, I misread it. Final rating: 8": 8,
    "[[8]] It is good. A [[10]] would need examples.": 8,
    "[[8]] If it were longer I would say [[3]].": 8,
    "[[8]]\nClarity: [[9]]\nDepth: [[6]]": 8,
    "[[2]] is too low a mark. [[6]]": 6,
    "[[2]] Not a good fit.": 2,
    "[[9]] No, nothing is missing.": 9,
    "[[rating]]": None,
    "[[7]] or [[8]]": None,
    "Rating: 7-8": None,
    "[[4]]/5": None,
    "Rating: 4 out of 5": None,
    "Maybe [[3]]? No.": None,
    "Clarity: [[9]]\nDepth: [[6]]": None,
    "It was written in\n1999": None,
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


@pytest.mark.parametrize(("reply", "expected"), RATINGS.items())
def test_ratings(reply, expected):
    assert read_rating(reply, cut_off=False) == expected


def test_a_reply_that_is_cut_off_anywhere_is_read_right_or_not_at_all():
    for reply in ("[[10]] Good.", "Rating: 10\nGood.", "10/10 Good.", "[[rating]]: 10\nGood.", "I rate it 10. Good."):
        assert {read_rating(reply[:end], cut_off=True) for end in range(len(reply) + 1)} == {None, 10}


def test_text_before_the_brackets_changes_nothing():
    draw = random.Random(0)
    pieces = ["Rating:", "7", "10", "/10", "A", "[[3]]", "Response", "[", "]", "*", "\n", "answer:", "."]
    for _ in range(500):
        before, value = " ".join(draw.choices(pieces, k=draw.randrange(8))), draw.randint(1, 10)
        assert read_rating(f"{before}\nSo: [[{value}]] It fits", cut_off=draw.random() < 0.5) == value
