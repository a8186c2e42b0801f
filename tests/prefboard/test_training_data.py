"""The open suites' `train` and `val`: apart from `test`, rightly keyed, and in the form that TRL takes."""

import math
from functools import cache
from itertools import combinations

import pytest

import prefboard
from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.event import bank
from eval_backend.benchmarks.event.conversation import words
from eval_backend.benchmarks.pev.generator import UNSEEN_STYLES
from eval_backend.running.rounds import Rounds
from submissions.records.suite import BENCHMARK_NAMES
from submissions.store.folder import Store
from submissions.store.suites import Suites
from tests.support.scripted_engine import ScriptedEngine, favouring

# What must not be in two splits, besides the cluster.
CONTENT = {
    "event": lambda item: [item.data["attribute"], item.data["noun"], item.data["event_text"] or item.id],
    "pev": lambda item: [item.data["state"]],
    "rpr": lambda item: [item.data["prompt"].casefold(), *item.data["responses"]],
    "mpt": lambda item: [item.data["sessions"]],
}


@cache
def generated(name, split):
    return get_benchmark(name).generate_training(split)


@pytest.fixture(autouse=True)
def made_once(monkeypatch):
    monkeypatch.setattr("prefboard.suites.prepare_store", lambda *_: None)


@pytest.mark.parametrize("name", BENCHMARK_NAMES)
def test_no_user_event_or_prompt_is_in_two_splits(prepared_store, name):
    suites = Suites(Store(prepared_store))
    splits = [generated(name, "train"), generated(name, "val"), suites.items(suites.get(f"{name}-open"), "test")]
    held = [{part for item in items for part in (item.cluster, *CONTENT[name](item))} for items in splits]
    assert all(held) and not any(first & second for first, second in combinations(held, 2))
    assert len({frozenset(item.family for item in items) for items in splits}) == 1


def test_some_styles_are_kept_from_training_and_no_event_names_a_state():
    seen, scored = ({item.facets["style"] for item in generated("pev", split)} for split in ("train", "val"))
    assert scored - seen == set(UNSEEN_STYLES)
    for attribute in (*bank.training_attributes("train"), *bank.training_attributes("val")):
        texts = [text for event in attribute["events"] for text in (*event["wordings"], *event["irrelevant"])]
        assert len(set(texts)) == 36
        assert not {state["label"] for state in attribute["states"]} & {word for text in texts for word in words(text)}


@pytest.mark.parametrize(("name", "mode"), [("event", "probe"), ("pev", "probe"), ("mpt", "full")])
def test_a_model_that_says_each_completion_scores_full_marks(name, mode):
    benchmark = get_benchmark(name)
    examples = [
        (item, example) for item in generated(name, "train")[::17] if (example := benchmark.example(item, mode))
    ]
    completions = {example["prompt"]: example["completion"][0].content for _, example in examples}

    def rest(request, decoding=None):
        return completions[request.messages[:-1]].removeprefix(request.messages[-1].content)

    engine = ScriptedEngine(lambda request: favouring(request.labels.index(rest(request).strip()), request), rest)
    rows, _ = benchmark.evaluate([item for item, _ in examples], mode, Rounds(engine), lambda share: None)
    assert len(rows) > 100 and {row.outcome for row in rows} == {"correct"}


def test_trl_takes_the_rows_as_they_are(prepared_store, chat_model, tmp_path):
    from trl import RewardConfig, RewardTrainer, SFTConfig, SFTTrainer

    pairs = prefboard.load_suite("rpr-open", "train", store=prepared_store)
    assert len(set(pairs["cluster"])) >= 600
    first, second = pairs.select(range(2))
    assert (first["chosen"], first["rejected"]) == (second["rejected"], second["chosen"])
    assert first["gold"] != second["gold"] and first["prompt"] != second["prompt"]
    completions = prefboard.load_suite("event-open", "train", store=prepared_store)
    brief = {"max_steps": 1, "max_length": None, "use_cpu": True, "bf16": False, "report_to": "none"}
    for trainer, config, rows in ((SFTTrainer, SFTConfig, completions), (RewardTrainer, RewardConfig, pairs)):
        settings = config(str(tmp_path), save_strategy="no", per_device_train_batch_size=2, **brief)
        loss = trainer(str(chat_model), args=settings, train_dataset=rows.select(range(2))).train().training_loss
        assert 0 < loss < math.inf
    assert "messages" in prefboard.load_suite("rpr-open", "val", store=prepared_store).column_names
