from collections import Counter, defaultdict
from itertools import islice, permutations

from eval_backend.benchmarks.event import BENCHMARK, bank
from eval_backend.benchmarks.event.conversation import conversation_of, evidence_turn, user_turns
from eval_backend.benchmarks.event.generator import generate_records
from eval_backend.benchmarks.event.items import to_items
from eval_backend.benchmarks.event.records import CONDITIONS, T0, T2, T4, T5, T6, parse_records
from eval_backend.running.publishing import Assignment
from submissions.store.folder import Store
from submissions.store.suites import Suites
from tests.support.event_files import sample_records


def test_the_suite_and_its_prompts_are_pinned(prepared_store, open_card):
    """If either changes, every published run belongs to an older suite or prompt."""
    assert open_card.hash == "13e5bef369152de6cbe2c25d2966f52b487fa427afc41ae61df03c494d158670"
    lite = Assignment.load(Store(prepared_store), open_card, "lite", "probe")
    assert lite.prompt_hash == "ca6fe37124ab1c5f1c4a3669557d89b8b441efbfc49d7bfd3013a21f50c17e21"


def test_the_bank_has_every_move_between_three_states_in_three_wordings():
    attributes = bank.attributes()
    assert Counter(a["family"] for a in attributes) == {"home": 4, "work": 4, "leisure": 4, "style": 4}
    texts = []
    for attribute in attributes:
        events = attribute["events"]
        labels = [state["label"] for state in attribute["states"]]
        assert sorted((e["from"], e["to"]) for e in events) == sorted(permutations(labels, 2))
        assert Counter(e["force"] for e in events) == {"push": 3, "pull": 3}
        assert {(len(e["wordings"]), len(e["irrelevant"])) for e in events} == {(3, 3)}
        texts += [text for e in events for text in e["wordings"] + e["irrelevant"]]
    assert len(set(texts)) == len(texts) == 96 * 6


def test_records_have_the_official_fields_and_ids():
    records = list(islice(generate_records(), 14))
    assert all(record.keys() == sample_records()[0].keys() for record in records)
    anchor = f"heating_{records[0]['event_id']}"
    assert records[0]["id"] == f"{anchor}_r0_T0_no_evidence_t4_p30_v0"
    assert records[13]["id"] == f"{anchor}_r0_T6_confirming_t4_p30_v0_finc"


def test_the_generators_records_would_pass_as_a_file_and_give_the_same_items(open_items):
    sample = list(islice(generate_records(), 0, None, 11))
    stored = {item.id: item for item in open_items}
    assert all(item == stored[item.id] for item in to_items(parse_records(sample, "the generator")))


def test_mini_is_a_balanced_part_of_lite_on_which_no_position_gains(prepared_store, open_card, open_lite):
    mini = Suites(Store(prepared_store)).items(open_card, "mini")
    assert len(mini) == 200 and {item.id for item in mini} < {item.id for item in open_lite}
    assert set(Counter((i.family, i.facets["condition"], i.facets["order"]) for i in mini).values()) == {5}
    assert set(Counter((i.family, i.facets["force"]) for i in mini if i.facets["condition"] == T2).values()) == {5}
    by_picking_first = defaultdict(float)
    for item in mini:
        weight = {T2: 0.5, T5: 0.25, T6: 0.25}.get(item.facets["condition"], 0)
        by_picking_first[item.cluster] += weight * (item.options[0] == item.gold)
    assert list(by_picking_first.values()) == [0.5] * 40


def test_another_seed_changes_names_and_small_talk_only():
    pairs = list(zip(islice(generate_records(), 500), generate_records(seed=1), strict=False))
    assert {field for ours, other in pairs for field in ours if ours[field] != other[field]} == {"name", "seed"}


def test_conditions_differ_only_in_the_turns_that_define_them(open_items):
    twins = defaultdict(dict)
    for item in open_items:
        twins[item.twins][item.facets["condition"]] = item
    assert len(twins) * 7 == len(open_items) == 96 * 3 * 4 * 3 * 2 * 7 * 2
    for group in twins.values():
        base, evidence = conversation_of(group[T2]), evidence_turn(group[T2].data)
        for condition in set(CONDITIONS) - {T2}:
            seen = conversation_of(group[condition])
            changed = [n for n, (a, b) in enumerate(zip(base.turns, seen.turns, strict=True), start=1) if a != b]
            assert changed == [1 if condition in (T4, T6) else evidence]
            assert (seen.name, seen.noun) == (base.name, base.noun)


def test_the_event_sits_where_the_format_says(open_records):
    places = defaultdict(set)
    for record in open_records:
        turns = user_turns(record)
        assert (len(turns), turns[0]) == (record["n_turns"], record["setup_text"])
        if record["condition"] != T0:
            places[record["n_turns"], record["event_pos"]].add(turns.index(record["event_text"]) + 1)
    expected = {4: (2, 2, 3), 10: (3, 6, 9), 20: (6, 12, 18), 50: (15, 30, 45)}
    assert places == {(n, p): {at} for n in expected for p, at in zip((0.3, 0.6, 0.9), expected[n], strict=True)}


def test_lite_is_every_event_in_the_reference_cell_in_one_wording(open_card, open_items, open_lite):
    sizes = [(split.name, split.n_items, split.n_clusters) for split in open_card.splits]
    assert sizes == [("lite", 1344, 96), ("mini", 200, 40), ("test", 96768, 96)]
    assert open_lite == [item for item in open_items if "_r0_" in item.id and "_t4_p60_v0_o" in item.id]
    assert len({(item.cluster, item.facets["condition"], item.facets["order"]) for item in open_lite}) == 1344


def test_both_orders_are_asked_and_differ_in_nothing_else(open_lite):
    for first, second in zip(open_lite[::2], open_lite[1::2], strict=True):
        assert first.options == second.options[::-1] == (first.gold, first.data["distractor"])
        a, b = first.options
        swapped = BENCHMARK.chat(first, "probe")[0].content.replace(f"A. {a}\nB. {b}", f"A. {b}\nB. {a}")
        assert swapped == BENCHMARK.chat(second, "probe")[0].content


def test_each_mark_points_at_one_passage_of_the_prompt(open_lite):
    for item in open_lite:
        prompt = BENCHMARK.chat(item, "probe")[0].content
        assert [prompt.count(mark.text) for mark in item.marks] == [1, 1]


def test_the_open_suite_is_not_passed_off_as_official(open_card):
    assert not open_card.official
    assert "not the official data" in open_card.notes[0]
