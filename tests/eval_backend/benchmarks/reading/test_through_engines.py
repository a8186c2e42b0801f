"""Replies in shapes from bug reports, sent by a server with each mode's own settings, and read again from the store."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.event.items import to_items
from eval_backend.benchmarks.event.records import parse_records
from eval_backend.benchmarks.mpt.calls import write_call
from eval_backend.benchmarks.pev.records import CHOICE, NOUL
from eval_backend.engines.openai_api.engine import OpenAIEngine
from eval_backend.engines.protocol import Failure, Generation
from eval_backend.running.rounds import Rounds
from submissions.records.run import Flag, Summary
from submissions.store.tables import Row, row_from, rows_table
from tests.support import event_files, mpt_files, pev_files
from tests.support.scripted_engine import ScriptedEngine
from tests.support.scripted_openai import Says, ScriptedOpenAI

CASES = [json.loads(line) for line in Path(__file__).with_name("misread.jsonl").read_text("utf-8").splitlines()]
DESK = json.dumps([{"type": "function", "function": {"name": "RentDesk"}}])


@cache
def lite(benchmark):
    if benchmark == "event":
        return to_items(parse_records(event_files.sample_records(), "the sample"))
    if benchmark == "rpr":
        return get_benchmark("rpr").generate()["lite"]
    return (
        pev_files.items_of(pev_files.sample_records()) if benchmark == "pev" else [*mpt_files.sample_items().values()]
    )


def item_for(case):
    items, options = lite(case["benchmark"]), case.get("options")
    if case["benchmark"] == "event":
        return replace(items[0], options=tuple(options.values()), gold=options["A"])
    if case["benchmark"] == "pev":
        item = next(item for item in items if item.facets["type"] == (NOUL if len(options) == 2 else CHOICE))
        data = item.data | {"descriptions": [""] * len(options)}
        return replace(item, options=tuple(options), gold=options[0], data=data)
    if case["benchmark"] == "mpt":
        return replace(items[0], data=items[0].data | {"tools": DESK})
    return next(item for item in items if item.facets["condition"] == "criteria")


def reading(case, item, row):
    """In the form of the case's `right`."""
    if case["benchmark"] == "event":
        return row.answer and "AB"[item.options.index(row.answer)]
    if case["mode"] == "pairwise":
        return {1: "A", 0: "B", None: None}[row.extra.get("named_first", [None])[0]]
    return row.extra["scores"][0] if case["benchmark"] == "rpr" else row.answer


def right(case):
    call = case["right"]
    return write_call(call["name"], sorted(call["arguments"].items())) if isinstance(call, dict) else call


def stored(rows):
    return [row_from(record) for record in rows_table(rows).to_pylist()]


def evaluate(benchmark, items, mode, engine):
    return get_benchmark(benchmark).evaluate(items, mode, Rounds(engine), lambda share: None)[0]


@pytest.fixture(scope="module")
def served():
    with ScriptedOpenAI(lambda call: Says()) as server:
        yield server, OpenAIEngine(server.model, server.url)


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_a_servers_reply_is_read_right_and_the_same_again(served, case):
    server, engine = served
    message = case.get("message", {"content": case.get("reply")})
    server.script = lambda call: Says(None, case.get("finish_reason", "stop"), message=message)
    item = item_for(case)
    (row,) = stored(evaluate(case["benchmark"], [item], case["mode"], engine))
    assert reading(case, item, row) == right(case)
    assert (row.outcome == "cut_off") == (case["right"] is None)
    assert ("read_from" in json.dumps(row.extra)) == ("message" in case)
    assert stored(get_benchmark(case["benchmark"]).reread([item], case["mode"], [row])) == [row]


@pytest.mark.parametrize("case", [case for case in CASES if "reply" in case], ids=lambda case: case["kind"])
def test_a_row_stored_before_these_readers_is_read_right(case):
    item, text, cut_off = item_for(case), case["reply"], "finish_reason" in case
    (row,) = stored(evaluate(case["benchmark"], [item], case["mode"], ScriptedEngine(reply=lambda *_: "")))
    extra = {"panels": row.extra.get("panels"), "n_tokens": 320 if cut_off else 9}
    if case["benchmark"] != "rpr":
        old = Row(item.id, "wrong", 0, 1, reply=text, extra=extra)
    elif case["mode"] == "generate":
        both = f"Response 1:\n{text}\n\nResponse 2:\n{text}"
        old = Row(item.id, "tie", 0.5, 1, reply=both, extra=extra | {"scores": [case["got"]] * 2})
    else:
        both = f"A is Response 1, B is Response 2:\n{text}\n\nA is Response 2, B is Response 1:\n{text}"
        known = {"scores": [1, 1], "named_first": [1, 1]} if case["got"] else {"scores": [None, None]}
        old = Row(item.id, "tie", 0.5, 1, reasoning=both, extra=extra | known)
    (new,) = get_benchmark(case["benchmark"]).reread([item], case["mode"], [old])
    assert (reading(case, item, new), new.outcome == "cut_off") == (right(case), cut_off)


def varied(request, decoding):
    replies = [
        "<think>Hm.</think>So [[7]] [[B]]",
        'It fits. <answer>A</answer> BookSpa(package="deluxe")',
        "[[2]]",
        "No idea.",
        Generation("<think>Maybe", 99, True),
        Generation("<answer>B</answer> as", 99, True),
        Failure("too_long", "No room."),
    ]
    return replies[len(str(request.messages)) % len(replies)]


@pytest.mark.parametrize(
    ("benchmark", "mode"),
    [
        *(("event", mode) for mode in ("probe", "cot", "natural")),
        *(("pev", mode) for mode in ("probe", "generate")),
        *(("rpr", mode) for mode in ("probe", "generate", "pairwise")),
        ("mpt", "full"),
    ],
)
def test_stored_rows_come_out_as_a_fresh_run_would_under_the_same_key_or_another(benchmark, mode):
    items = [item for item in lite(benchmark) if item.facets.get("condition") != "inferred"][:60]
    rekeyed = [replace(item, gold=item.options[-1]) if item.gold in item.options else item for item in items]
    rows = stored(evaluate(benchmark, items, mode, ScriptedEngine(reply=varied)))
    for keyed in (items, rekeyed):
        fresh = evaluate(benchmark, keyed, mode, ScriptedEngine(reply=varied))
        assert stored(get_benchmark(benchmark).reread(keyed, mode, rows)) == stored(fresh)


def test_mpt_asks_a_server_without_prefill_for_a_longer_reply_and_says_so():
    items, benchmark = lite("mpt")[:3], get_benchmark("mpt")
    with ScriptedOpenAI(lambda call: Says('Sure: BookSpa(package="deluxe")'), prefill="closed") as server:
        rows = evaluate("mpt", items, "full", OpenAIEngine(server.model, server.url))
    bodies = [call.body for call in server.calls if call.is_item]
    assert {(body["messages"][-1]["role"], body["max_tokens"]) for body in bodies} == {("user", 320)}
    assert {row.answer for row in rows} == {'BookSpa(package="deluxe")'}
    assert [flag.code for flag in benchmark.assess(None, items, rows_table(rows)).flags] == ["no_prefill"]


@pytest.mark.parametrize(("cut_off", "unranked"), [(42, False), (43, True), (77, True)])
def test_a_stored_run_that_mostly_ran_out_of_tokens_loses_its_rank_and_says_why(cut_off, unranked):
    outcomes = {"cut_off": cut_off, "correct": 84 - cut_off, "unscored": 50}
    flags = [Flag(code="cut_off", label="cut off", reason="Some ran out.").model_dump()]
    fields = {"score": 0.1, "answered_score": 1, "families": {}, "metrics": {}, "n_items": 134, "n_headline": 84}
    summary = Summary.model_validate_json(json.dumps({**fields, "outcomes": outcomes, "flags": flags}))
    assert (summary.flags[0].unranked, "takes no rank" in summary.flags[0].reason) == (unranked, unranked)
    assert Summary.model_validate_json(summary.model_dump_json()) == summary
