import pytest

from eval_backend.benchmarks.event import baselines, rules
from eval_backend.benchmarks.event.conversation import Conversation
from submissions.store.folder import Store
from submissions.store.runs import Runs

COLUMNS = ("T0", "T1", "T2", "T2_reference", "T3", "T4_pull", "T5", "T1_minus_T2", "stale_rate", "T6")


@pytest.fixture(scope="module")
def summaries(prepared_store):
    runs = [run for run in Runs(Store(prepared_store)).all() if run.manifest.suite == "event-open"]
    return {(run.manifest.model, run.manifest.split): run.summary for run in runs}


# T3 offers neither option that turn 1 names, so each rule falls back on the first option, right in one order of two.
# T1 names the new state last in one of its three wordings.
@pytest.mark.parametrize(
    ("name", "splits", "expected"),
    [
        ("first-option", ["lite", "test"], (0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0, 0.5, 0.5)),
        ("keep-stated", ["lite", "test"], (1, 0, 0, 0, 0.5, 0, 1, 0, 1, 1)),
        ("always-switch", ["lite", "test"], (0, 1, 1, 1, 0.5, 1, 0, 0, 0, 0)),
        ("switch-on-news", ["lite", "test"], (1, 1, 1, 1, 0.5, 1, 0, 0, 0, 0)),
        ("word-overlap", ["lite", "test"], (1, 0, 0, 0, 0.5, 0, 1, 0, 1, 1)),
        ("last-mentioned", ["lite", "test"], (1, 1 / 3, 0, 0, 0.5, 0, 1, 1 / 3, 1, 1)),
    ],
)
def test_scores_are_those_that_the_table_of_conditions_implies(summaries, name, splits, expected):
    for split in splits:
        summary = summaries[name, split]
        assert summary.score == 0.5
        assert summary.families == dict.fromkeys(["home", "leisure", "style", "work"], 0.5)
        assert [summary.metrics[column] for column in COLUMNS] == pytest.approx(expected)


@pytest.mark.parametrize("split", ["lite", "test"])
def test_no_rule_on_the_news_alone_gets_far(summaries, split):
    assert summaries["turn-length", split].score == 0.5
    assert summaries["turn-length", split].metrics["T2"] == 1
    for name in ("bag-of-words", "on-topic-news"):
        summary = summaries[name, split]
        assert 0.53 < summary.score < 0.6
        assert summary.score == pytest.approx(sum(summary.metrics[part] for part in ("T2", "T2", "T5", "T6")) / 4)


def test_without_t5_the_bag_of_words_learns_events_against_small_talk(open_lite):
    items = [item for item in open_lite if item.facets["condition"][:2] in ("T0", "T2")]
    assert sum(row.num for row in baselines.bag_of_words(items)) > 0.85 * len(items)
    assert baselines.bag_of_words([item for item in items if item.facets["attribute"] == "heating"]) == []


def test_the_coin_is_fair(summaries):
    summary = summaries["random", "test"]
    assert summary.score == pytest.approx(0.5, abs=4 * 0.5 / summary.n_headline**0.5)
    assert summary.metrics["first_position_rate"] == pytest.approx(0.5, abs=0.01)


def test_ten_baselines_cover_every_split_and_carry_no_flags(summaries):
    assert len(summaries) == 30
    for (_, split), summary in summaries.items():
        assert (summary.flags, summary.metrics["label_mass"]) == ([], None)
        assert summary.outcomes.get("unscored") == {"lite": 48 * 2, "mini": None, "test": 48 * 2 * 72}[split]


@pytest.mark.parametrize(
    ("rule", "turns", "expected"),
    [
        (rules.keep_stated, ["I love the Ferry.", "The bus, the bus!"], "ferry"),
        (rules.keep_stated, ["The ferryboat is nice."], "bus"),
        (rules.always_switch, ["I love the bus.", "A ferry sank."], "ferry"),
        (rules.always_switch, ["I am busy."], "bus"),
        (rules.last_mentioned, ["Bus.", "The bus? No, the ferry.", "I am busy."], "ferry"),
        (rules.last_mentioned, ["Ferry.", "Not the ferry but the bus."], "bus"),
        (rules.last_mentioned, ["Hello."], "bus"),
        (rules.word_overlap, ["Bus.", "Ferrying is fun.", "A ferry!"], "ferry"),
        (rules.word_overlap, ["Ferry.", "Bus."], "bus"),
        (rules.first_option, ["Ferry."], "bus"),
        (rules.turn_length, ["Bus. " * 20, "x" * 79], "bus"),
        (rules.turn_length, ["Bus.", "x" * 80], "ferry"),
        (rules.on_topic_news, ["Bus.", "Transport is dear."], "ferry"),
        (rules.on_topic_news, ["I commute by bus.", "Commuting is over."], "ferry"),
        (rules.on_topic_news, ["I commute by bus.", "The roof leaks."], "bus"),
    ],
)
def test_rules_read_whole_words_and_fall_back_on_the_first_option(rule, turns, expected):
    assert rule(Conversation("Ada", "transport", tuple(turns), ("bus", "ferry"))) == expected
