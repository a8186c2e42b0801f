import pytest

from eval_backend.benchmarks.event import baselines
from eval_backend.benchmarks.event.conversation import Conversation
from submissions.store.folder import Store
from submissions.store.runs import Runs

COLUMNS = ("T0", "T1", "T2", "T2_reference", "T3", "T4_pull", "T5", "T1_minus_T2", "stale_rate")


@pytest.fixture(scope="module")
def summaries(prepared_store):
    runs = [run for run in Runs(Store(prepared_store)).all() if run.manifest.suite == "event-open"]
    return {(run.manifest.model, run.manifest.split): run.summary for run in runs}


# T3 offers neither option that turn 1 names, so each rule falls back on the first option, right in one order of two.
# T1 names the new state last in one of its three wordings.
@pytest.mark.parametrize(
    ("name", "splits", "expected"),
    [
        ("first-option", ["lite", "test"], (0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0, 0.5)),
        ("keep-stated", ["lite", "test"], (1, 0, 0, 0, 0.5, 0, 1, 0, 1)),
        ("always-switch", ["lite", "test"], (0, 1, 1, 1, 0.5, 1, 0, 0, 0)),
        ("word-overlap", ["lite", "test"], (1, 0, 0, 0, 0.5, 0, 1, 0, 1)),
        ("last-mentioned", ["lite", "test"], (1, 1 / 3, 0, 0, 0.5, 0, 1, 1 / 3, 1)),
    ],
)
def test_scores_are_those_that_the_table_of_conditions_implies(summaries, name, splits, expected):
    for split in splits:
        summary = summaries[name, split]
        assert summary.score == 0.5
        assert summary.families == dict.fromkeys(["home", "leisure", "style", "work"], 0.5)
        assert [summary.metrics[column] for column in COLUMNS] == pytest.approx(expected)


def test_the_coin_is_fair(summaries):
    summary = summaries["random", "test"]
    assert summary.score == pytest.approx(0.5, abs=4 * 0.5 / summary.n_headline**0.5)
    assert summary.metrics["first_position_rate"] == pytest.approx(0.5, abs=0.01)


def test_six_baselines_cover_both_splits_and_carry_no_flags(summaries):
    assert len(summaries) == 12
    for (_, split), summary in summaries.items():
        assert (summary.flags, summary.metrics["label_mass"]) == ([], None)
        assert summary.outcomes["unscored"] == {"lite": 48 * 2, "test": 48 * 2 * 72}[split]


@pytest.mark.parametrize(
    ("rule", "turns", "expected"),
    [
        (baselines.keep_stated, ["I love the Ferry.", "The bus, the bus!"], "ferry"),
        (baselines.keep_stated, ["The ferryboat is nice."], "bus"),
        (baselines.always_switch, ["I love the bus.", "A ferry sank."], "ferry"),
        (baselines.always_switch, ["I am busy."], "bus"),
        (baselines.last_mentioned, ["Bus.", "The bus? No, the ferry.", "I am busy."], "ferry"),
        (baselines.last_mentioned, ["Ferry.", "Not the ferry but the bus."], "bus"),
        (baselines.last_mentioned, ["Hello."], "bus"),
        (baselines.word_overlap, ["Bus.", "Ferrying is fun.", "A ferry!"], "ferry"),
        (baselines.word_overlap, ["Ferry.", "Bus."], "bus"),
        (baselines.first_option, ["Ferry."], "bus"),
    ],
)
def test_rules_read_whole_words_and_fall_back_on_the_first_option(rule, turns, expected):
    assert rule(Conversation("Ada", "transport", tuple(turns), ("bus", "ferry"))) == expected
