"""Builds stores of many invented runs on an invented suite of the official event shape, and reuses what is there.

python -m tests.perf.large_store FOLDER [--runs 200 20]
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.special import expit, log_expit

from eval_backend.benchmarks.event import bank, generator
from eval_backend.benchmarks.event.records import T4, T5
from eval_backend.suites.catalog import add_suite
from submissions.hashing import digest
from submissions.records.run import Manifest, Provenance, Run, Summary, Usage
from submissions.records.suite import TEST, SuiteCard
from submissions.settings import Settings
from submissions.store.folder import Store
from submissions.store.runs import Runs
from submissions.store.suites import Suites
from submissions.store.tables import Row, rows_table
from tests.support.event_files import write_records

SUITE = "event-large"
FAMILY_EVENTS = {"everyday": 59, "style": 18}
N_ROWS = 55_440
SEED = 0


def large_stores(folder: Path, counts: list[int]) -> dict[int, Store]:
    largest = Store(folder / f"{max(counts)}-runs")
    return stores_of(InventedModels(largest, _add_large_suite(largest)), folder, counts)


def stores_of(models: "InventedModels", folder: Path, counts: list[int]) -> dict[int, Store]:
    """One store for each count of model runs. A smaller one is the largest without its last runs."""
    largest = models.runs.store
    run_ids = [models.publish(number).id for number in range(max(counts))]
    for count in counts:
        if not (root := folder / f"{count}-runs").exists():
            left_out = shutil.ignore_patterns(".*", *run_ids[count:])
            shutil.copytree(largest.root, root.with_suffix(".draft"), ignore=left_out, copy_function=os.link)
            root.with_suffix(".draft").rename(root)
    return {count: Store(folder / f"{count}-runs") for count in counts}


def _add_large_suite(store: Store) -> SuiteCard:
    # A model's run shows that the suite's baselines were all published.
    if any(run.manifest.kind == "model" for run in Runs(store).all()):
        return Suites(store).get(SUITE)
    attributes, family_of = iter(bank.attributes()), {}
    for family, size in FAMILY_EVENTS.items():
        events: list[tuple[str, str]] = []
        while len(events) < size:
            attribute = next(attributes)
            events += [(attribute["attribute"], event["id"]) for event in attribute["events"]]
        family_of |= dict.fromkeys(events[:size], family)
    records = [
        {**record, "family": family}
        for record in generator.generate_records()
        if record["condition"] != T5 and (family := family_of.get((record["attribute"], record["event_id"])))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        card = add_suite(store, Settings(), "event", write_records(Path(scratch, "items.json"), records), SUITE)
    assert (card.split(TEST).n_items, card.split(TEST).n_clusters) == (N_ROWS, sum(FAMILY_EVENTS.values()))
    return card


class InventedModels:
    """Probe runs that differ in skill, and mostly find the same events, conditions and items hard."""

    def __init__(self, store: Store, card: SuiteCard, split: str = TEST) -> None:
        self.card, self.split, self.runs, suites = card, split, Runs(store), Suites(store)
        self.index = index = suites.index(card, split)
        baselines = [run.manifest for run in self.runs.all() if run.manifest.kind == "baseline"]
        baselines = [made for made in baselines if (made.suite_key, made.split) == (card.key, split)]
        self.prompt_hash, self.n_baselines = baselines[0].prompt_hash, len(baselines)
        self.options = pc.list_flatten(pq.read_table(suites.items_path(card, split), columns=["options"])[0])
        self.gold_first = index.mask({"order": ["gold first"]})
        self.scored = ~index.mask({"condition": [T4], "force": ["push"]})
        self.ease = self._effects(np.random.default_rng(SEED))

    def publish(self, number: int) -> Run:
        manifest = Manifest(
            kind="model",
            model=f"invented-lab-{number % 17}/model-{number:03d}",
            revision=digest([number])[:40],
            suite=self.card.name,
            suite_hash=self.card.hash,
            split=self.split,
            mode=self.card.default_mode,
            prompt_hash=self.prompt_hash,
            engine={"engine": "invented"},
        )
        if stored := self.runs.get(manifest.new_run_id()):
            return stored
        rng = np.random.default_rng([SEED, number + 1])
        skill = rng.uniform(0, 3)
        rows = self._rows(skill + self.ease + 0.7 * self._effects(rng), rng)
        num, den = rows["num"].to_numpy(), rows["den"].to_numpy()
        run = Run(
            id=manifest.new_run_id(),
            manifest=manifest,
            provenance=Provenance(parameters=int(10 ** (8.5 + 0.6 * skill + rng.normal(0, 0.25)))),
            summary=self._summary(rows),
            usage=Usage(),
        )
        return self.runs.publish(run, rows, self.index, num, den)

    def _effects(self, rng: np.random.Generator) -> np.ndarray:
        """Log-odds of the gold option, one for each item."""
        index = self.index
        by_event = rng.normal(size=len(index.clusters))[index.cluster_codes]
        by_condition = rng.normal(0, 0.5, len(index.values["condition"]))[index.codes["condition"]]
        return by_event + by_condition + rng.normal(0, 1.5, index.size)

    def _rows(self, gold_odds: np.ndarray, rng: np.random.Generator) -> pa.Table:
        size = self.index.size
        first_odds = np.where(self.gold_first, gold_odds, -gold_odds)
        odds = np.column_stack([first_odds, -first_odds])
        # An engine's log-probabilities are single precision, and a little of the mass is on other tokens.
        logprobs = (log_expit(odds) - rng.exponential(0.02, (size, 1))).astype(np.float32).astype(np.float64)
        offsets, right = np.arange(0, 2 * size + 1, 2, dtype=np.int32), gold_odds > 0
        columns = {
            "id": self.index.ids,
            "outcome": pa.array(["wrong", "correct", "unscored"]).take(np.where(self.scored, right, 2)),
            "num": (right & self.scored).astype(float),
            "den": self.scored.astype(float),
            "answer": self.options.take(offsets[:-1] + odds.argmax(axis=1)),
            "confidence": expit(np.abs(gold_odds)),
            "probs": pa.ListArray.from_arrays(offsets, expit(odds).ravel()),
            "logprobs": pa.ListArray.from_arrays(offsets, logprobs.ravel()),
        }
        blank = rows_table([Row("", "wrong", 0, 0)]).take(np.zeros(size, dtype=int))
        return pa.table({name: columns.get(name, blank[name]) for name in blank.column_names}, schema=blank.schema)

    def _summary(self, rows: pa.Table) -> Summary:
        index, num, den = self.index, rows["num"].to_numpy(), rows["den"].to_numpy()
        score, metrics = index.score(num, den, index.headline), index.metrics(num, den, np.ones(index.size, bool))
        return Summary(
            score=score,
            answered_score=score,
            families=dict(zip(self.card.families, index.family_scores(num, den, index.headline), strict=True)),
            metrics={metric.name: metrics.get(metric.name) for metric in self.card.metrics},
            outcomes={count["values"]: count["counts"] for count in rows["outcome"].value_counts().to_pylist()},
            n_items=index.size,
            n_headline=int(index.headline.sum()),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, nargs="+", default=[200, 20])
    options = parser.parse_args()
    for store in large_stores(options.folder, options.runs).values():
        print(store.root)


if __name__ == "__main__":
    main()
