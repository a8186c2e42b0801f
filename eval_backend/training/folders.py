"""A training's folder: checkpoints while it goes on, then an adapter that `run` takes."""

import json
import shutil
from pathlib import Path

from eval_backend.engines.protocol import ModelSource
from submissions.errors import InputError
from submissions.models.checkpoints import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from submissions.records.training import TRAINING_FILE, Training, read_training

CHECKPOINTS = "checkpoints"
PLAN = "prefboard_plan.json"


def checkpoint_at(folder: Path, step: int) -> Path:
    return folder / f"checkpoint-{step}"


def record_in(folder: Path) -> Training | None:
    path = folder / TRAINING_FILE
    return read_training(path.read_bytes() if path.is_file() else None, str(folder))


def write_training(folder: Path, record: Training) -> None:
    _write_whole(folder / TRAINING_FILE, record.model_dump_json(indent=1))


def _write_whole(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder, self.checkpoints = folder, folder / CHECKPOINTS

    @property
    def is_finished(self) -> bool:
        return (self.folder / ADAPTER_WEIGHTS).is_file()

    def check_is_free(self) -> None:
        """Or holds a training of ours. Nothing else is ever written over."""
        if self.folder.exists() and not (self.folder / PLAN).is_file():
            held = [path for path in self.folder.iterdir() if path.suffix != ".draft"] if self.folder.is_dir() else [1]
            if held:
                raise InputError(f"{self.folder} already holds something else. Give --out a new or empty folder.")

    def check_plan(self, plan: dict[str, str]) -> None:
        """One that was stopped before its first checkpoint has nothing to lose."""
        if not (self.is_finished or self.newest()):
            return
        stored = json.loads((self.folder / PLAN).read_bytes())
        if other := [f"{name} {stored.get(name)}, not {plan[name]}" for name in plan if stored.get(name) != plan[name]]:
            raise InputError(
                f"{self.folder} holds a training with other settings: {'; '.join(other)}. "
                "Give the same ones to go on with it, or another --out."
            )

    def begin(self, plan: dict[str, str]) -> None:
        _write_whole(self.folder / PLAN, json.dumps(plan, indent=1))

    def newest(self) -> Training | None:
        """Of the newest whole checkpoint. Its record is written last."""
        records = filter(None, map(record_in, self.checkpoints.glob("checkpoint-*")))
        return max(records, key=lambda record: record.step, default=None)

    def keep_only(self, *steps: int | None) -> None:
        kept = [checkpoint_at(self.checkpoints, step) for step in steps if step]
        for folder in self.checkpoints.glob("checkpoint-*"):
            if folder not in kept:
                shutil.rmtree(folder)

    def finish(self, record: Training, base: ModelSource) -> None:
        """The weights come last, so that a folder that has them is whole."""
        chosen = checkpoint_at(self.checkpoints, record.step)
        config = json.loads((chosen / ADAPTER_CONFIG).read_bytes())
        # PEFT names the folder in this machine's cache.
        config |= {"base_model_name_or_path": base.name, "revision": base.revision}
        config["target_modules"] = sorted(config["target_modules"])
        _write_whole(self.folder / ADAPTER_CONFIG, json.dumps(config, indent=1))
        write_training(self.folder, record)
        (chosen / ADAPTER_WEIGHTS).replace(self.folder / ADAPTER_WEIGHTS)
        shutil.rmtree(self.checkpoints)
