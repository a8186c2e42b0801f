import random
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from eval_backend.running.publishing import publish
from leaderboard.queries.board import Board
from leaderboard.queries.item_reading import read_chats
from leaderboard.queries.text_search import MAX_LENGTH, pattern_for, snippet_of
from leaderboard.web.rendering import render_page
from submissions.errors import InputError
from submissions.records.run import Provenance, Usage
from submissions.store.runs import Runs
from submissions.store.tables import row_from, rows_table
from tests.support.board_reading import query, view
from tests.support.boards import assignment_of


def found_by_each_engine(typed, text):
    pattern = pattern_for(typed)
    return {
        bool(pattern.search(text)),
        pc.match_substring_regex(pa.array([text]), pattern.pattern)[0].as_py(),
        duckdb.execute("SELECT regexp_matches(?, ?)", [text, pattern.pattern]).fetchone()[0],
    }


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(("I've", "i’ve"), ('"quiet"', "“Quiet”"), ("well-off", "well–off"), ("so...", "so…"), ("cafe", "CAFÉ")),
        *(("café au", "cafe\u0301 au"), ("a b", "a\u00a0b"), ("a b", "a\n\n b"), ("A: b", "Ａ： ｂ"), ("İz", "iz")),
    ],
)
def test_lookalikes_find_each_other(one, other):
    assert found_by_each_engine(one, f"x {other} y") == found_by_each_engine(other, f"x {one} y") == {True}


@pytest.mark.parametrize(
    ("typed", "text"), [("a.c", "abc"), ("a b", "ab"), ("[a]", "a"), ("が", "か"), ("\ud800", "a")]
)
def test_nothing_else_is_found(typed, text):
    assert found_by_each_engine(typed, text) == {False}


def test_any_text_finds_itself_up_to_the_limit():
    draw = random.Random(0)
    for length in [*range(1, 60), MAX_LENGTH]:
        text = "".join(draw.choices("aeEß İı'’\"-–.…\\[]^$*+?(){}|&~#\t\n\x01中が😀ﬁ", k=length))
        assert found_by_each_engine(text, f"<{text}>") == {True}, text
    with pytest.raises(InputError, match="1,000 characters at most"):
        pattern_for("a" * (MAX_LENGTH + 1))


def test_a_snippet_is_the_match_among_whole_words():
    snippet = snippet_of("Trace", f"{'before ' * 30}It’s here{' after' * 30}", pattern_for("it's"))
    assert snippet[1:] == ("…" + "before " * 8, "It’s", " here" + " after" * 9 + "…")


def test_words_of_the_prompt_are_found_and_shown(board, scope, filled, rows):
    run, first = filled.runs["owl"], rows("owl")[0]
    chats = [" ".join(m["content"] for m in chat) for chat in read_chats(scope, run, range(len(rows("owl"))))]
    words = next(line for line in chats[0].splitlines()[3:] if len(line) > 40 and line[-20:] not in first.item.text)
    words = words[-25:].strip()
    shown = view(board, tab="items", run=run.id, search=words.upper())
    assert 0 < shown.window.total == sum(words in chat for chat in chats) < len(chats)
    assert {row.snippets["text"][::2] for row in shown.tables["items"].rows} == {("Prompt", words)}


def test_a_chat_that_is_kept_with_its_row_is_searched_in_place_of_the_suites(own):
    assignment = assignment_of(own.store, split="lite")
    rows = [row_from(record) for record in Runs(own.store).rows(own.runs["owl_lite"]).to_pylist()]
    rows[3].extra["messages"] = [{"role": "user", "content": "They’re fond of cafés."}]
    manifest = assignment.manifest(kind="model", model="acme/memory")
    run = publish(assignment, manifest, rows_table(rows), Provenance(), Usage())
    search = partial(view, Board(own.store, own.settings), tab="items", run=run.id)
    (found,) = search(search="they're fond").tables["items"].rows
    assert (found.id, found.snippets["text"].source) == (rows[3].id, "Prompt")
    assert search(search="Reply with the letter").window.total == len(rows) - 1


def test_the_list_marks_the_match_in_a_reply(board, filled):
    page = render_page(board, query(tab="items", run=filled.runs["cot"].id, search="let  me see"))
    assert page.count('<mark class="match">Let me see</mark>. Hmm</div>') == page.count("data-row=") > 0
