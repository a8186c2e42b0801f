import json
import random

import pytest

from eval_backend.benchmarks.event import BENCHMARK
from eval_backend.suites.catalog import add_suite
from submissions.errors import PrefboardError
from tests.support.event_files import SAMPLE, sample_records, store_contents, write_records

MISSING = object()


def test_an_official_record_becomes_two_items_with_every_facet(settings):
    items = {item.id: item for item in BENCHMARK.load(SAMPLE, settings)["test"]}
    assert len(items) == 20
    item = items["workplace_badge_r0_T3_counterfact_t4_p60_v0_o1"]
    assert (item.family, item.cluster) == ("life", "workplace/badge")
    assert (item.options, item.gold) == (("office", "library"), "library")
    assert item.facets == {
        "condition": "T3_counterfact",
        "length": "4",
        "position": "0.6",
        "framing": "requirement",
        "force": "push",
        "event_type": "environment",
        "attribute": "workplace",
        "origin": "llm_drafted",
        "wording": "0",
        "order": "gold second",
    }


@pytest.mark.parametrize(
    ("number", "field", "value", "problem"),
    [
        (3, "correct", MISSING, "it is missing"),
        (3, "correct", "library", "must equal 'new'"),
        (3, "distractor", "Office", "must differ"),
        (3, "old", "library", "must equal 'distractor'"),
        (1, "old", "office", "must equal 'correct'"),
        (4, "old", "office", "must not be one of the options"),
        (1, "event_text", "News!", "must be null"),
        (3, "event_text", None, "must be given"),
        (3, "event_text", " ", "must be given"),
        (3, "event_text", "News!\0", "control characters"),
        (3, "setup_text", "", "at least 1 character"),
        (3, "setup_text", ["Home."], "valid string"),
        (3, "name", "\ud800", "string"),
        (3, "condition", "T9", "expected one of T0_no_evidence"),
        (3, "event_force", "shove", "'push' or 'pull'"),
        (3, "setup_frame", None, "'requirement' or 'incidental'"),
        (3, "n_turns", 4.5, "integer"),
        (3, "n_turns", True, "expected a number"),
        (3, "n_turns", 2, "greater than or equal to 3"),
        (3, "n_turns", 10**9, "less than or equal to 55"),
        (3, "event_pos", 60, "less than or equal to 1"),
        (3, "event_pos", float("nan"), "finite"),
        (3, "family", "style", "earlier records put 'workplace' in 'life'"),
        (3, "id", "workplace_badge_r0_T0_no_evidence_t4_p60_v0", "record 1 has the same one"),
    ],
)
def test_a_wrong_field_is_named_and_changes_nothing(store, settings, tmp_path, number, field, value, problem):
    records = sample_records()
    records[number - 1][field] = value
    if value is MISSING:
        del records[number - 1][field]
    file = write_records(tmp_path / "wrong.json", records)
    add_suite(store, settings, "event", SAMPLE, "earlier")
    before = store_contents(store)
    with pytest.raises(PrefboardError) as refusal:
        add_suite(store, settings, "event", file)
    assert str(refusal.value).startswith(f"{file}, record {number} ({records[number - 1]['id']}), field '{field}': ")
    assert problem in str(refusal.value)
    assert store_contents(store) == before


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "has no record whose 'condition' is T0_no_evidence"),
        (sample_records()[:2], "has no record whose 'condition' is T2_implicit"),
        ([*sample_records(), "oops"], "record 11: expected an object"),
        ({"_README": [], "attributes": []}, "record 1, field 'id': it is missing"),
        ([{**sample_records()[0], "SEED": 1}], "record 1, field 'seed': it is given twice"),
        ([{**sample_records()[0], "distractor": "the", "n_turns": 50}], "record 1 .* field 'n_turns': too few lines"),
    ],
)
def test_a_wrong_file_is_named_and_changes_nothing(store, settings, tmp_path, records, message):
    before = store_contents(store)
    with pytest.raises(PrefboardError, match=rf"wrong\.json.*{message}"):
        add_suite(store, settings, "event", write_records(tmp_path / "wrong.json", records))
    assert store_contents(store) == before


def test_any_damaged_field_gives_items_or_one_line_naming_the_record(settings, tmp_path):
    draw = random.Random(0)
    junk = [None, "", " ", "a\nb", "\ud800", "é", "(", -1, 0, 3, 1e308, 10**30, float("inf"), True, [], {}, "T2", "7"]
    refused = 0
    for _ in range(300):
        records = sample_records()
        record = draw.choice(records)
        record.update({field: draw.choice(junk) for field in draw.sample(sorted(record), draw.choice([1, 2]))})
        file = write_records(tmp_path / "items.json", records)
        try:
            items = BENCHMARK.load(file, settings)["test"]
        except PrefboardError as error:
            refused += 1
            assert str(error).startswith(f"{file}, record ") and ", field '" in str(error)
            assert str(error).isprintable()
        else:
            assert all(len(baseline.answer(items)) == 20 for baseline in BENCHMARK.baselines)
    assert 100 < refused < 290


def each_value(change):
    return lambda records: json.dumps([{k: change(k, v) for k, v in r.items()} for r in records]).encode()


SAVED_AS = {
    "bom": lambda records: json.dumps(records).encode("utf-8-sig"),
    "crlf": lambda records: json.dumps(records, indent=2).replace("\n", "\r\n").encode(),
    "utf-16": lambda records: json.dumps(records).encode("utf-16"),
    "utf-16 big-endian": lambda records: ("\ufeff" + json.dumps(records)).encode("utf-16-be"),
    "lines": lambda records: "\r\n\r\n".join(map(json.dumps, records)).encode(),
    "wrapped": lambda records: json.dumps({"items": records}).encode(),
    "records reversed": lambda records: json.dumps(records[::-1]).encode(),
    "keys sorted": lambda records: json.dumps(records, sort_keys=True).encode(),
    "keys upper-case": lambda records: json.dumps([{k.upper(): v for k, v in r.items()} for r in records]).encode(),
    "extra field": lambda records: json.dumps([{**r, "comment": "mine"} for r in records]).encode(),
    "all text, padded": each_value(lambda key, value: "" if value is None else f" {value} "),
    "whole floats": each_value(lambda key, value: float(value) if isinstance(value, int) else value),
    "no-break spaces": each_value(lambda key, value: value.replace(" ", "\xa0") if isinstance(value, str) else value),
    "labels upper-case": each_value(lambda key, value: value.upper() if key in ("condition", "old") else value),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_is_the_same_suite(store, settings, tmp_path, save):
    file = tmp_path / "items.json"
    file.write_bytes(save(sample_records()))
    assert add_suite(store, settings, "event", file, "saved").hash == add_suite(store, settings, "event", SAMPLE).hash
