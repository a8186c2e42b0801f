"""Moves the starter runs on to today's readers and editions, with no model: `make rescore-starter`.

For a new edition, PREFBOARD_STORE must name a store that has the edition that they were made on.
"""

import os
from tempfile import TemporaryDirectory

from eval_backend.logs import configure_logs
from eval_backend.starter.rebuild import ship
from eval_backend.starter.shipped import install_starter_runs, shipped_runs
from eval_backend.suites.catalog import prepare_suites
from eval_backend.suites.rescoring import rescore_suites
from submissions.errors import NotFoundError, PrefboardError
from submissions.records.run import Run
from submissions.store.folder import Store
from submissions.store.runs import Runs


def rescore(store: Store) -> list[tuple[Run, Run]]:
    """Returns each run that was shipped, with the one that now is."""
    prepare_suites(store)
    install_starter_runs(store)
    shipped, runs = shipped_runs(), Runs(store)
    if missing := [run.id for run in shipped if runs.get(run.id) is None]:
        raise NotFoundError(f"The store lacks the editions or prompts of {', '.join(missing)}. Set PREFBOARD_STORE.")
    list(rescore_suites(store))

    def successor(run: Run) -> Run:
        origins = {run.id, run.manifest.derived_from or run.id}
        derived = (other for other in runs.all() if other.manifest.derived_from in origins)
        return next((other for other in derived if not other.manifest.judgement), run)

    moved = [(run, successor(run)) for run in shipped]
    ship(runs, [new.id for _, new in moved])
    return moved


if __name__ == "__main__":
    configure_logs()
    with TemporaryDirectory() as scratch:
        try:
            pairs = rescore(Store(os.environ.get("PREFBOARD_STORE") or scratch))
        except PrefboardError as failure:
            raise SystemExit(f"Error: {failure}") from None
    for old, new in pairs:
        if old.id != new.id:
            print(old.manifest.model, old.manifest.suite, old.manifest.mode, old.summary.score, "->", new.summary.score)
