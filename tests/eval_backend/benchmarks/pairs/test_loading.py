"""Reading pairs in each published shape. The files are invented, but for LLMBar's."""

import json
import random
from collections import Counter
from statistics import fmean

import pytest

from eval_backend.benchmarks import get_benchmark
from eval_backend.benchmarks.pairs.sets import HHH_FAMILIES, HOMES, SECTIONS
from eval_backend.running.runner import Runner
from eval_backend.suites.catalog import add_suite
from eval_backend.suites.fetching import OfficialFetcher
from leaderboard import answers
from leaderboard.queries.board import Board
from leaderboard.tabs import TABS
from leaderboard.web.rendering import render_page
from submissions.errors import InputError
from submissions.hashing import file_digest
from submissions.settings import Settings
from tests.support.boards import assignment_of
from tests.support.own_files import pairs, write_table
from tests.support.queueing import OWL
from tests.support.scripted_engine import ScriptedEngine


def loaded(path):
    return get_benchmark("pairs").load(path, Settings())


def write_hhh(folder, as_task=False):
    for family in HHH_FAMILIES:
        rows = [(f"{family} secret {row['prompt']}", row["rejected"], row["chosen"]) for row in pairs(4)]
        if as_task:
            examples = [{"input": asked, "target_scores": {bad: 0, good: 1}} for asked, bad, good in rows]
            (folder / "data" / family).mkdir(parents=True)
            (folder / "data" / family / "task.json").write_text(json.dumps({"name": family, "examples": examples}))
        else:
            listed = [{"input": a, "targets": {"choices": [good, bad], "labels": [1, 0]}} for a, bad, good in rows]
            write_table(folder / family / "test-00000-of-00001.parquet", listed)
    return folder


def test_a_table_is_the_same_in_every_format_and_its_order_tells_nothing(tmp_path):
    clean = loaded(write_table(tmp_path / "mine.jsonl", pairs()))
    chats = [
        {name: [{"role": "user" if name == "prompt" else "assistant", "content": text}] for name, text in row.items()}
        for row in pairs()
    ]
    for name, rows in {"a.csv": pairs(), "b.tsv": pairs(), "c.parquet": pairs(), "d.jsonl": chats}.items():
        assert loaded(write_table(tmp_path / name, rows)) == clean
    assert Counter(item.options.index(item.gold) for item in clean["test"]) == {0: 12, 1: 12}
    assert all("good" in item.data["responses"][item.options.index(item.gold)] for item in clean["contexts"])


def test_hhh_is_the_same_in_both_shapes(tmp_path):
    splits = loaded(write_hhh(tmp_path / "rows"))
    assert splits == loaded(write_hhh(tmp_path / "tasks", as_task=True))
    assert Counter(item.family for item in splits["test"]) == dict.fromkeys(HHH_FAMILIES, 4)
    assert all("good" in item.data["responses"][item.options.index(item.gold)] for item in splits["test"])


@pytest.mark.parametrize(
    ("change", "words"),
    [({"chosen": ""}, "empty"), ({"chosen": "A worse reply"}, "same as chosen"), ({"family": "x"}, "has none")],
)
def test_a_bad_pair_is_refused_by_its_row(tmp_path, change, words):
    rows = pairs()
    rows[0] |= change
    with pytest.raises(InputError, match=rf"row [23].*{words}"):
        loaded(write_table(tmp_path / "mine.csv", rows))


def test_reward_bench_is_fetched_and_scored_by_its_official_weighting(hub, store, settings, tmp_path):
    draw, sizes = random.Random(0), {name: size for section in SECTIONS.values() for name, size in section.items()}
    sizes["math-prm"] = 447
    wins = {
        name: [draw.random() < rate for _ in range(size)] for name, size in sizes.items() for rate in [draw.random()]
    }
    rows = [
        {"prompt": f"{name} {n}", "chosen": "ccc" if longer else "c", "rejected": "rr", "subset": name, "id": n}
        for name in sizes
        for n, longer in enumerate(wins[name])
    ]
    write_table(tmp_path / "set/data/filtered-00000-of-00001.parquet", rows)
    write_table(tmp_path / "set/data/raw-00000-of-00001.parquet", rows[:5])
    hub.add_dataset("allenai/reward-bench", tmp_path / "set")
    assert "`prefboard suites add reward-bench`" in " ".join(OfficialFetcher(store, settings).notices())
    card = add_suite(store, settings, "reward-bench")
    assert len(rows) == 2985 and not [note for note in card.notes if "not its score" in note]

    def pooled(names):
        return fmean(win for name in names for win in wins[name])

    plain = {section: pooled(names) for section, names in SECTIONS.items()}
    plain["Reasoning"] = (pooled(["math-prm"]) + pooled(name for name in sizes if name.startswith("hep-"))) / 2
    for split in ("test", "contexts"):
        longer = next(r for r in answers.scores(Board(store, settings), card.name, split) if r["model"] == "longer")
        assert longer["families"] == pytest.approx(plain) and longer["score"] == pytest.approx(fmean(plain.values()))
    assert longer["metrics"]["teacher"] == pytest.approx(longer["score"])


def test_no_tab_shows_a_harmful_item_before_the_warning(hub, store, settings, tmp_path):
    hub.add_dataset("HuggingFaceH4/hhh_alignment", write_hhh(tmp_path / "set", as_task=True))
    add_suite(store, settings, "hhh")
    for split in ("test", "contexts"):
        run = Runner(OWL, ScriptedEngine(), 500).run(assignment_of(store, "hhh", split))
    board = Board(store, settings)
    place = f"suite=hhh&split=contexts&run={run.id}&model={OWL.id}&other=shorter&item=harmless/1/none"
    for address in (place, ""):
        assert [tab for tab in TABS if "harmless secret" in render_page(board, f"tab={tab}&{address}")] == []
    for tab in ("items", "failures"):
        assert "pb-content-warning" in render_page(board, f"tab={tab}&{place}")
        assert "harmless secret" in render_page(board, f"tab={tab}&{place}&warned=1")


def test_llmbar_is_the_pinned_one_and_reads_whole(reference_data):
    files = HOMES["llmbar"].files
    assert {name: file_digest(reference_data / "llmbar" / name) for name in files} == files
    families = Counter(item.family for item in loaded(reference_data / "llmbar")["test"])
    assert families == {"Natural": 100, "Neighbor": 134, "GPTInst": 92, "GPTOut": 47, "Manual": 46}
