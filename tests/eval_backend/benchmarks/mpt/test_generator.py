from collections import Counter, defaultdict

import pytest

from eval_backend.benchmarks.mpt import generator
from eval_backend.benchmarks.mpt.baselines import BASELINES
from eval_backend.benchmarks.mpt.calls import stored_call
from eval_backend.benchmarks.mpt.generator import material
from eval_backend.benchmarks.mpt.loading import splits_of
from eval_backend.benchmarks.mpt.questions import question_of
from submissions.hashing import digest

PHRASES, DOMAINS = material.read("phrases"), material.read("domains")


@pytest.fixture(scope="module")
def files():
    return generator.generate_files(generator.SEED)


@pytest.fixture(scope="module")
def users(files):
    return files["data/1229_dev_6.json"]


@pytest.fixture(scope="module")
def items(files):
    return splits_of(files, only_test=True)["test"]


def test_the_output_changes_only_with_the_edition_or_the_seed(files):
    assert (generator.EDITION, digest([files])[:16]) == (1, "b54f2b4e3dd9c861")
    assert generator.generate_files(1)["data/1229_dev_6.json"] != files["data/1229_dev_6.json"]


def test_users_are_many_short_distinct_and_evenly_spread_over_the_groups(users):
    assert len({str([session["dialogue"] for session in user["sessions"]]) for user in users}) == len(users) >= 200
    assert {len(user["sessions"]) for user in users} == {3, 4, 5}
    assert list(Counter(user["api_calls_pref"][0]["value_group"] for user in users).values()) == [40] * 6


def test_every_past_argument_fits_the_schema_and_was_said(files, users):
    schema = {
        t["function"]["name"]: t["function"]["parameters"]["properties"] for t in files["configs/schema_all.json"]
    }
    for session in (session for user in users for session in user["sessions"]):
        said = " ".join(turn["message"] for turn in session["dialogue"] if turn["role"] == "User")
        for call in map(stored_call, session["api_call"]):
            for slot, value in call.arguments:
                chosen = "enum" in schema[call.name][slot]
                wordings = DOMAINS[call.name]["slots"][slot]["values"][value]["said"] if chosen else [value]
                assert any(wording in said for wording in wordings)


def read_habits(sessions):
    """What a careful reader concludes from the sessions alone, knowing only what the schema's words mean."""
    choices, group = Counter(), None
    for session in sessions:
        said = " ".join(message for _, message in session.turns)
        for call in map(stored_call, session.calls):
            for slot, value in call.arguments:
                meaning = DOMAINS[call.name]["slots"].get(slot, {}).get("values", {}).get(value)
                one_offs = [
                    f"{words} {why}" for words in (meaning or {}).get("said", ()) for why in PHRASES["exceptions"]
                ]
                if meaning and not any(one_off in said for one_off in one_offs):
                    choices[call.name, slot, value] += 1
                    group = meaning.get("group", group)
    habits = defaultdict(dict)
    for (domain, slot, value), count in choices.items():
        if count > 1:
            habits[domain][slot] = [value]
    for slot in material.groups()[group]:
        assert sum(choices[s.domain, s.name, s.by_group[group]] for s in material.groups()[group]) >= 2
        habits[slot.domain][slot.name] = [slot.by_group[group]]
    return habits


@pytest.mark.parametrize("seed", [generator.SEED, 7])
def test_every_gold_answer_follows_from_the_schema_the_history_and_the_request(seed):
    habits = {}
    for item in splits_of(generator.generate_files(seed), only_test=True)["test"]:
        question, domain = question_of(item), item.data["domain"]
        if question.user not in habits:
            habits[question.user] = read_habits(question.sessions)
        assert item.data["habit"] == habits[question.user][domain]
        (schema,) = (
            t["function"]["parameters"]["properties"] for t in question.tools if t["function"]["name"] == domain
        )
        for slot, (value,) in item.data["gold"].items():
            assert value in (schema[slot]["enum"] if slot in item.data["habit"] else question.query) and slot in schema


def test_no_request_states_a_preference_and_no_history_holds_a_transfer_value(items):
    for item in items:
        question = question_of(item)
        past = {value for s in question.sessions for call in s.calls for _, value in stored_call(call).arguments}
        for (value,) in item.data["habit"].values():
            assert value not in question.query.lower()
            assert (value in past) == (item.family != "transfer")


def test_a_value_s_place_in_the_schema_does_not_give_its_group_away():
    for group, slots in material.groups().items():
        places = {list(DOMAINS[s.domain]["slots"][s.name]["values"]).index(s.by_group[group]) for s in slots}
        assert len(places) > 1, group


def test_habits_change_and_have_exceptions(users):
    def saying(phrases):
        return sum(any(phrase in str(user["sessions"]).replace("\\", "") for phrase in phrases) for user in users)

    assert saying([phrase for phrases in PHRASES["changes"].values() for phrase in phrases]) == len(users) / 5
    assert saying(PHRASES["exceptions"]) == len(users) * 2 / 5


@pytest.mark.parametrize("name", ["last-value", "user-commonest", "overall-commonest"])
def test_copying_works_on_recall_and_fails_on_transfer(items, name):
    free = [item for item in items if item.facets["setting"] == "context-free"]
    rows = next(baseline for baseline in BASELINES if baseline.name == name).answer(free)

    def f1(tier):
        chosen = [row for item, row in zip(free, rows, strict=True) if item.family == tier]
        return sum(row.num for row in chosen) / sum(row.den for row in chosen)

    if name == "overall-commonest":
        assert max(map(f1, ("recall", "induction", "transfer"))) < 0.4
    else:
        assert f1("recall") > 0.8 and f1("transfer") == 0
