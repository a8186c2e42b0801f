"""The shipped runs, and how they get into a store."""

import shutil
from collections.abc import Hashable
from pathlib import Path

from eval_backend.running.publishing import Assignment
from submissions.records.base import now
from submissions.records.judgement import Judgement
from submissions.records.run import Run
from submissions.store.folder import Store, write_record
from submissions.store.judgements import JUDGEMENT, VERDICTS, Judgements
from submissions.store.runs import RUN, Runs
from submissions.store.suites import Suites

FOLDER = Path(__file__).with_name("data")


def shipped_runs() -> list[Run]:
    return [Run.model_validate_json(path.read_bytes()) for path in sorted(FOLDER.glob(f"*/{RUN}"))]


def install_starter_runs(store: Store) -> None:
    """Those whose suite the store has. None displaces a run of the same entrant that is already there."""
    suites = Suites(store)
    cards = {card.key: card for card in suites.runnable()}
    with store.lock("starter"):
        taken = {_place(run) for run in Runs(store).all()}
        for run in shipped_runs():
            manifest = run.manifest
            if manifest.suite_key not in cards or _place(run) in taken:
                continue
            card = cards[manifest.suite_key]
            if manifest.prompt_hash and not suites.chats_path(card, manifest.prompt_hash).exists():
                # The chats are made again, which keeps the package small.
                assignment = Assignment.load(store, card, manifest.split, manifest.mode)
                if assignment.prompt_hash != manifest.prompt_hash:
                    continue
                suites.add_chats(card, manifest.prompt_hash, assignment.chats())
            with store.new_folder(store.root / "runs" / run.id) as draft:
                for file in (FOLDER / run.id).iterdir():
                    if file.name not in (JUDGEMENT, VERDICTS):
                        shutil.copyfile(file, draft / file.name)
                # Dated by its arrival, so that no earlier permalink takes it in and moves.
                write_record(draft / RUN, run.model_copy(update={"created_at": now()}))
            if (FOLDER / run.id / JUDGEMENT).exists():
                _install_judgement(store, FOLDER / run.id)


def _install_judgement(store: Store, folder: Path) -> None:
    judgement = Judgement.model_validate_json((folder / JUDGEMENT).read_bytes())
    with store.new_folder(Judgements(store).folder / judgement.run / judgement.id) as draft:
        shutil.copyfile(folder / VERDICTS, draft / VERDICTS)
        write_record(draft / JUDGEMENT, judgement.model_copy(update={"created_at": now()}))


def _place(run: Run) -> Hashable:
    return run.seat, run.manifest.suite_key, run.manifest.split
