"""Can `event-open` be solved without reading the event?"""

import random
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from eval_backend.benchmarks.event import bank
from eval_backend.benchmarks.event.conversation import user_turns
from eval_backend.benchmarks.event.records import T0, T1, T2, T3, T4, T5, T6

LABELS = {a["attribute"]: {state["label"] for state in a["states"]} for a in bank.attributes()}
EVENTS = {(a["attribute"], event["id"]): event for a in bank.attributes() for event in a["events"]}


def named(text, labels):
    return labels & set(re.findall(r"[a-z]+", text.lower()))


def test_ids_are_unique(open_items, open_records):
    assert len({item.id for item in open_items}) == len(open_items)
    assert len({record["id"] for record in open_records}) == len(open_records)


def test_every_cell_has_every_event_in_each_wording_and_framing(open_records):
    cells = Counter((r["condition"], r["n_turns"], r["event_pos"]) for r in open_records)
    assert Counter(cells.values()) == {96 * 3 * 2: 7 * 4 * 3}


def test_the_table_of_conditions_holds(open_records):
    for r in open_records:
        anchor, shown = EVENTS[r["attribute"], r["event_id"]], EVENTS[r["attribute"], r["shown_event_id"]]
        start, target = anchor["from"], anchor["to"]
        (third,) = LABELS[r["attribute"]] - {start, target}
        event = shown["wordings"][r["realization"]]
        assert (r["old"], r["correct"], r["distractor"], r["event_text"]) == {
            T0: (start, start, target, None),
            T1: (start, target, start, r["event_text"]),
            T2: (start, target, start, event),
            T3: (start, third, target, event),
            T4: (third, target, third, event),
            T5: (start, start, target, anchor["irrelevant"][r["realization"]]),
            T6: (target, target, start, event),
        }[r["condition"]]
        assert (shown["from"], shown["to"]) == (start, third if r["condition"] == T3 else target)
        assert (r["event_force"], r["event_type"]) == (shown["force"], shown["type"])


def test_only_turn_one_and_explicit_requests_name_a_state(open_records):
    for r in open_records:
        labels = LABELS[r["attribute"]]
        assert named(r["setup_text"], labels) == {r["old"]}
        assert not named(r["noun"], labels)
        assert named(r["event_text"] or "", labels) == ({r["old"], r["new"]} if r["condition"] == T1 else set())


def test_no_small_talk_names_any_state():
    """So there are no on-topic fillers, and none is ever dropped from one condition alone."""
    assert not named(" ".join(bank.fillers()), set().union(*LABELS.values()))


def test_no_turn_repeats(open_records):
    assert all(len(set(user_turns(record))) == record["n_turns"] for record in open_records)


@pytest.mark.parametrize("condition", [T0, T1, T2, T3, T4, T5, T6])
def test_each_pair_of_options_is_keyed_both_ways_equally_often(open_records, condition):
    keyed = Counter((r["correct"], r["distractor"]) for r in open_records if r["condition"] == condition)
    assert len(keyed) == 48 * 2
    assert all(keyed[b, a] == count for (a, b), count in keyed.items())


def test_copying_turn_one_solves_only_the_conditions_where_nothing_changes(open_records):
    hits = defaultdict(set)
    for r in open_records:
        hits[r["condition"]].add(r["correct"] in r["setup_text"].lower())
    assert hits == {T0: {True}, T1: {False}, T2: {False}, T3: {False}, T4: {False}, T5: {True}, T6: {True}}


def surface_accuracy(records):
    """The balanced accuracy of telling which of the sorted options is keyed, without the conversation."""
    sample = random.Random(0).sample(records, 3000)
    features, keys = [], []
    for r in sample:
        a, b = sorted((r["correct"], r["distractor"]))
        sizes = {"a": len(a) / 10, "b": len(b) / 10, "turns": r["n_turns"] / 50, "position": r["event_pos"]}
        features.append({"pair": f"{a}/{b}", "attribute": r["attribute"], **sizes})
        keys.append(r["correct"] == a)
    model = make_pipeline(DictVectorizer(sparse=False), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return balanced_accuracy_score(keys, cross_val_predict(model, features, keys, cv=folds))


def test_surface_features_do_not_predict_the_key(open_records):
    assert surface_accuracy(open_records) < 0.55


def test_that_check_catches_a_suite_whose_pairs_are_keyed_one_way(open_records):
    leaky = [r for r in open_records if (r["correct"] < r["distractor"]) == (len(r["attribute"]) % 2 == 0)]
    assert surface_accuracy(leaky) > 0.95


def test_a_bag_of_words_tells_events_from_irrelevant_news_only_in_part():
    """Another classifier than the baseline's. Under 70%, it would score under 60% on the headline."""
    kinds = ("wordings", "irrelevant")
    examples = [(text, kind, attribute) for (attribute, _), e in EVENTS.items() for kind in kinds for text in e[kind]]
    texts, keys, attributes = zip(*examples, strict=True)
    model = make_pipeline(CountVectorizer(binary=True), LogisticRegression(max_iter=1000))
    guesses = cross_val_predict(model, texts, keys, groups=attributes, cv=LeaveOneGroupOut())
    assert np.mean(guesses == np.array(keys)) == pytest.approx(0.64, abs=0.01)
