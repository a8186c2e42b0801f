"""Any number that can be given gets an answer, or a refusal that names it."""

import math

import numpy as np
import pytest

from leaderboard import answers
from leaderboard.web.rendering import render_page
from submissions.errors import InputError
from tests.support.board_reading import SERVER_FAILURE, query, view
from tests.support.small_suites import SMALL_SUITE

PAIR = "acme/owl-7b", "acme/owl-lora", SMALL_SUITE
ASK = {
    "seed": lambda board, value: answers.compare(board, *PAIR, seed=value),
    "max_params": lambda board, value: answers.scores(board, SMALL_SUITE, max_params=value),
    "limit": lambda board, value: next(answers.items(board, PAIR[0], SMALL_SUITE, limit=value)),
}


@pytest.mark.parametrize("name", ASK)
def test_a_keyword_or_flag(board, name):
    for value in (-1, -math.inf, math.nan, "3", True, *([] if name == "max_params" else [1.5, math.inf])):
        with pytest.raises(InputError, match=f"'{name}' must be a"):
            ASK[name](board, value)
    for value in (np.int64(3), 10**400):
        assert ASK[name](board, value)


@pytest.mark.parametrize(
    ("tab", "name"), [("compare", "seed"), ("items", "lost"), ("items", "confidence"), ("leaderboard", "size")]
)
def test_a_link(board, filled, tab, name):
    for value in ("-1", "nan", "inf", "1e400", "9" * 30, "9" * 300, "0 to nan", "0 to 9", "0.9 to 0.1"):
        page = render_page(board, query(tab=tab, run=filled.runs["owl"].id, **{name: value}))
        assert f"is no good as &#39;{name}&#39;" in page and SERVER_FAILURE not in page, value


def test_a_link_takes_its_seed_exactly(board):
    assert view(board, tab="compare", seed=2**63 - 1).tables["differences"].seed == 2**63 - 1
    assert "Give a whole number" in render_page(board, "tab=compare&seed=1.5")
