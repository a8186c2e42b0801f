"""`make bench` on a tiny model: it runs, its counts are true, and it refuses answers that differ. No time is judged."""

import re
from itertools import count

import pytest

from eval_backend.engines.hf.tree_scorer import TreeScorer
from tests.perf.bench import ceiling
from tests.perf.bench.__main__ import main, open_engines
from tests.perf.bench.race import OURS, PEER, Race
from tests.perf.bench.report import engines_table
from tests.perf.bench.workloads import WORKLOADS


@pytest.fixture(autouse=True)
def small_matrices(monkeypatch):
    monkeypatch.setattr(ceiling, "SIDE", 256)


def bench(model, *workloads, defaults=()):
    main(["--model", str(model), "--only", *workloads, "--repeats", "1", "--new-tokens", "3", "--defaults", *defaults])


def test_the_peer_agrees_and_the_engine_computes_only_the_tree(chat_model, capsys):
    bench(chat_model, "event-lite", "event-cot", defaults=["event-lite"])
    ratios, ceilings, defaults = (table.splitlines()[2:] for table in capsys.readouterr().out.split("\n\n")[1:4])
    assert re.fullmatch(r"\| `event-open` `lite`, probe \| 14 \| [\d.]+ \|", defaults[0])
    assert re.search(r"\d+ prompts, to \de-0[5-9]", ratios[0]) and "14 of 14 replies equal" in ratios[1]
    assert len(ceilings) == 2
    for row in ceilings:
        plain, minimum, computed = (int(cell.replace(",", "")) for cell in row.split("|")[2:5])
        assert plain > minimum == computed


def test_scores_that_differ_fail_the_run(chat_model, monkeypatch):
    def skewed(scorer, reads, meter, score=TreeScorer.score):
        """Only for long batches, so that the check at loading lets it through."""
        skew = 0.01 * (len(reads) > 10)
        return {key: {r: v - skew for r, v in found.items()} for key, found in score(scorer, reads, meter).items()}

    monkeypatch.setattr(TreeScorer, "score", skewed)
    with pytest.raises(SystemExit, match=r"disagree.*event-open"):
        bench(chat_model, "event-lite")


def test_a_second_engine_is_asked_once_and_compared(chat_model):
    engines, peer = open_engines(str(chat_model), "float32")
    work = WORKLOADS["event-cot"].work(1, new_tokens=2).only([0, 1])
    race = Race(WORKLOADS["event-cot"], work, engines | {"other": engines[OURS]}, peer, count().__next__)
    race.choose_batch_size()
    for turn in range(2):
        race.take_turns(turn)
    assert {name: len(times) for name, times in race.seconds.items()} == {OURS: 2, PEER: 2, "other": 1}
    assert engines_table([race], "other", "float32").endswith("| 1.00 | 2 of 2 replies equal |")


@pytest.mark.parametrize("name", ["event", "official", "mpt"])
def test_a_larger_scale_records_more_requests(name):
    small, large = (WORKLOADS[name].work(scale, new_tokens=3).requests for scale in (1, 3))
    assert 0 < len(small) < len(large) == len(set(large))
