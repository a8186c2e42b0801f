"""A method that changes nothing, beside the plain run: whole runs of a real model, each into a new store."""

import shutil
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from eval_backend.engines.selection import open_engine
from eval_backend.methods.finding import find_method
from eval_backend.running.publishing import Assignment
from eval_backend.running.runner import Runner
from submissions.records.request import PinnedModel
from submissions.settings import Settings
from submissions.store.folder import Store
from tests.support.real_models import SMOLLM2
from tests.support.small_suites import add_small_suite

TARGET = 1.1
REPEATS = 4
NOTHING = "def prepare(questions, model):\n    return [question.messages for question in questions]\n"


def main():
    settings = Settings()
    engine, model = open_engine(SMOLLM2, settings), PinnedModel(id=SMOLLM2.name, revision=SMOLLM2.revision)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        card = add_small_suite(Store(folder / "empty"), settings, folder / "items")
        (folder / "nothing.py").write_text(NOTHING)

        def timed(file):
            shutil.rmtree(folder / "store", ignore_errors=True)
            store = Store(shutil.copytree(folder / "empty", folder / "store"))
            began = time.perf_counter()
            assignment = replace(Assignment.load(store, card, "lite", "probe"), method=find_method(file, settings))
            run = Runner(model, engine, settings.shard_items).run(assignment)
            return time.perf_counter() - began, run

        timed(None)
        ratios = []
        for turn in range(REPEATS):
            order = [None, folder / "nothing.py"][:: -1 if turn % 2 else 1]
            timings = {file is not None: timed(file) for file in order}
            (plain, first), (through, second) = timings[False], timings[True]
            assert first.summary.score == second.summary.score
            ratios.append(through / plain)
    median = statistics.median(ratios)
    print(
        f"A method that changes nothing takes {median:.2f} times as long ({min(ratios):.2f} to {max(ratios):.2f}), "
        f"on {first.summary.n_items} items in {plain:.1f} s. Target: {TARGET}{', missed' * (median > TARGET)}."
    )


if __name__ == "__main__":
    main()
