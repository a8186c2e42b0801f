import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval_backend.benchmarks.mpt.calls import Call, answering_call, stored_call, write_call
from eval_backend.benchmarks.mpt.dates import comparable
from eval_backend.benchmarks.mpt.publisher import all_values
from eval_backend.engines.text import read_reply

TOOLS = ("BookInn", "HireBike")
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
slots = st.sampled_from(["stars", "town", "wifi", "check_in"])
values = st.text("ab 1,=()[]{}\"'\\\né", max_size=8)
plain_values = st.text("ab 1,='é", max_size=8)
PIECES = ["BookInn", "(", ")", "{", "}", "[", "]", '"', "'", "\\", ",", "=", ":", "a", "\n", '"name"', '"\\ud800"']


def first_call(text, tools):
    return answering_call(read_reply(text), tools)


def read(text):
    found = first_call(text, TOOLS)
    return found and (found.name, Call(*found[:2]).first_values())


@pytest.mark.parametrize(
    "text",
    [
        'BookInn(stars="2", wifi=True)',
        "BookInn(stars=2, wifi=true)",
        "BookInn (stars = '2', wifi='TRUE', town=None,)",
        '{BookInn}(stars="2", wifi="true")',
        '```python\nBookInn(\n  stars="2",\n  wifi=True\n)\n```',
        'My answer (from the history, mostly): **BookInn(stars="2", wifi=True)**. Or HireBike(frame="steel")',
        'I use BookInn (for rooms), so BookInn(stars="2", wifi=True)',
        'Name(argument="value") becomes print(BookInn(stars="2", wifi=True))',
        'BookInn(stars=["2", "3"], stars="4", wifi=True)',
        '{"name": "BookInn", "arguments": {"stars": 2, "wifi": true, "town": null}}',
        '[{"Domain": "BookInn", "stars": ["2", "3"], "wifi": "true", "reasoning": "HireBike()"}]',
        'Here: {"reasoning": "thrift", "BookInn": {"stars": "2", "wifi": true}}',
        '<tool_call>{"calls": [{"tool": "BookInn", "args": {"stars": "2", "wifi": true}}]}</tool_call>',
        json.dumps({"type": "function", "function": {"name": "BookInn", "arguments": '{"stars": "2", "wifi": true}'}}),
    ],
)
def test_every_way_to_write_a_call_reads_the_same(text):
    assert read(text) == ("BookInn", {"stars": "2", "wifi": "True"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BookInn()", ("BookInn", {})),
        ("BookInn(town=O'Hare, stars=Two)", ("BookInn", {"town": "O'Hare", "stars": "Two"})),
        ('BookInn(town="Tarn (old), a=b")', ("BookInn", {"town": "Tarn (old), a=b"})),
        ('bookinn(stars="2")', ("bookinn", {"stars": "2"})),
        ("I would book an inn (a cheap one).", None),
        ('BookInn(stars="2", town="Ta', None),
        ("", None),
    ],
)
def test_edge_cases(text, expected):
    assert read(text) == expected


@quick
@given(st.dictionaries(slots, values), st.sampled_from(["", "Sure (I think): ", "It's\n"]), values)
def test_a_written_call_reads_back_whatever_stands_around_it(arguments, before, after):
    text = write_call("BookInn", arguments.items())
    found = first_call(before + text + after, TOOLS)
    assert found[:2] == stored_call(text) == ("BookInn", tuple(arguments.items()))
    assert (before + text + after)[found.start : found.end] == text
    assert read(json.dumps({"name": "BookInn", "arguments": arguments})) == ("BookInn", arguments)


@quick
@given(st.dictionaries(slots, plain_values))
def test_both_readings_agree_on_one_plain_call(arguments):
    expected = {("BookInn", slot): {value} for slot, value in arguments.items()}
    assert all_values(write_call("BookInn", arguments.items())) == expected
    assert all_values(f"```json\n{json.dumps({'BookInn': arguments})}\n```") == expected


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_raises_or_gives_what_cannot_be_stored(text):
    text += '{"name": "\\ud800", "a": "\\ud800"}'
    all_values(text)
    for found in read_reply(text).calls:
        assert 0 <= found.start < found.end <= len(text)
        write_call(*found[:2]).encode()


@pytest.mark.parametrize("piece", ["a", "a(", '{"a":', "[", ' "', " "])
def test_a_reply_that_loops_has_no_call(piece):
    assert read(piece * 1500) is None and all_values(piece * 1500) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('BookInn(stars="1", stars="2") BookInn(stars=3)', {"stars": {"1", "2", "3"}}),
        ('{BookInn}(wifi="true", stars=TRUE)', {"wifi": {"true"}, "stars": {"True"}}),
        ('BookInn(town="Tarn (old)", stars="2")', {"town": {'"Tarn (old'}}),
        ('BookInn(\nstars="2")', {}),
        ('Here: {"BookInn": {"stars": "2"}}', {}),
    ],
)
def test_the_publishers_reading_keeps_its_quirks(text, expected):
    assert all_values(text) == {("BookInn", slot): given for slot, given in expected.items()}


@pytest.mark.parametrize("text", ['(town="Tarn")', 'town="Tarn"', 'town="Tarn")', 'BookInn(town="Tarn"'])
def test_a_malformed_stored_call_keeps_its_arguments(text):
    assert stored_call(text).arguments == (("town", "Tarn"),)


@pytest.mark.parametrize(
    ("slot", "value", "expected"),
    [
        ("check_in_date", "2019-03-05", "03-05"),
        ("date", "March 5th", "03-05"),
        ("day", "29 February", "02-29"),
        ("pickup_time", "6:15 PM", "18:15"),
        ("time", "12 am", "00:00"),
        ("time", "2019-03-05T18:15:00", "18:15"),
        ("time", "evening", "evening"),
        ("time", "March 5th", "March 5th"),
        ("date", "tomorrow", "tomorrow"),
        ("date", "the 5th", "the 5th"),
        ("date", "March 2019", "March 2019"),
        ("date", "9" * 30 + " March", "9" * 30 + " March"),
        ("number_of_days", "1", "1"),
        ("town", "March 5th", "March 5th"),
    ],
)
def test_dates_and_times_change_only_where_they_are_whole(slot, value, expected):
    assert comparable(slot, value) == expected
