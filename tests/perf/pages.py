"""The front page and a model's page on a board of 200 runs, warm, against an empty handler.

python -m tests.perf.pages [--runs 200] [--visitors 20] [--requests 25]

The runs are invented, on `event-open` `lite`, beside the starter runs.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

import numpy as np

from eval_backend.starter.shipped import install_starter_runs
from eval_backend.suites.catalog import prepare_suites
from submissions.store.folder import Store
from tests.perf.board_load import CLICK_RATIO, EMPTY_HANDLERS, crowd, serving
from tests.perf.growth import models_in

PAGES = {
    "The front page": "",
    "A model's page": "tab=model&model=HuggingFaceTB/SmolLM2-135M-Instruct",
    "Findings": "tab=findings",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"runs": 200, "visitors": 20, "requests": 25, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare_suites(store := Store(Path(folder) / "store"))
        install_starter_runs(store)
        models = models_in(store)
        for number in range(options.runs):
            models.publish(number)
        with serving(store) as server:

            def warm(click):
                """The median and the 95th percentile, in milliseconds, of the second of two rounds."""
                timings, errors = [asyncio.run(crowd(server.port, click, options)) for _ in range(2)][-1]
                if errors:
                    raise SystemExit(f"{errors} requests failed, so these times mean nothing.")
                return np.percentile(timings, [50, 95])

            indices = [server.fn_indices[api] for api in EMPTY_HANDLERS.values()]
            empty = np.min([warm(lambda visitor, at=at: visitor.call(at)) for at in indices], axis=0)
            print("| Page | Median, times an empty handler's | 95th percentile | Target |\n|---|---|---|---|")
            for name, query in PAGES.items():
                ratios = warm(lambda visitor, query=query: visitor.page(query)) / empty
                missed = ", **missed**" if ratios.max() > CLICK_RATIO else ""
                print(f"| {name} | {ratios[0]:.2f} | {ratios[1]:.2f} | {CLICK_RATIO}{missed} |", flush=True)


if __name__ == "__main__":
    main()
