from collections import Counter

from eval_backend.benchmarks.pev import BENCHMARK
from eval_backend.benchmarks.pev.items import is_scorable
from eval_backend.running.publishing import Assignment
from submissions.store.folder import Store
from submissions.store.suites import Suites


def test_no_label_has_much_more_than_its_share_of_the_open_lite():
    lite = [item for item in BENCHMARK.generate()["lite"] if is_scorable(item)]
    sizes = Counter(item.family for item in lite)
    assert len(sizes) == 7 and min(sizes.values()) >= 15
    for (family, _), count in Counter((item.family, item.options.index(item.gold)) for item in lite).items():
        assert count <= sum(1 / len(item.options) for item in lite if item.family == family) + 2, family


def test_the_open_suite_and_its_prompts_are_pinned(prepared_store):
    """If either changes, every published run belongs to an older suite or prompt."""
    store = Store(prepared_store)
    card = Suites(store).get("pev-open")
    assert card.hash == "da932b7d3e98defd57549c5f6b3cb8f1f4664c4661abf0c34387651e41c60ec5"
    assert (
        Assignment.load(store, card, "lite", "probe").prompt_hash
        == "6cbfde3287485e6c0c467f42150c9e50b30e2c2f9b42f1bbc32cdee9936578c5"
    )
