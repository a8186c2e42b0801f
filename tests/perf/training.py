"""A step of `prefboard train` beside the same step in bare TRL, with real models: python -m tests.perf.training"""

import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer, TrainerCallback
from trl import RewardConfig, RewardTrainer, SFTConfig, SFTTrainer

import prefboard
from eval_backend.starter.plan import COMMITS
from eval_backend.training import job

TARGET = 1.1
REPEATS = 2
# By suite: the model, steps, and examples in a step.
WORK = {
    "pev-open": ("HuggingFaceTB/SmolLM2-135M-Instruct", 3, 1),
    "rpr-open": ("cross-encoder/ms-marco-MiniLM-L6-v2", 9, 8),
}
SAME = (
    *("max_steps", "learning_rate", "per_device_train_batch_size", "gradient_accumulation_steps", "bf16", "use_cpu"),
    *("activation_checkpointing", "max_length", "pad_to_multiple_of", "save_strategy", "report_to", "disable_tqdm"),
)


class Clock(TrainerCallback):
    """From the end of the first step, which warms up, to the last update. All between the steps counts too."""

    def __init__(self):
        self.times = []

    def on_optimizer_step(self, *_, **__):
        self.times.append(time.perf_counter())

    @property
    def seconds(self):
        return (self.times[-1] - self.times[0]) / (len(self.times) - 1)


def ours(suite, folder, store):
    """The time of a step, the trainer's arguments, and the passes that it made."""
    (name, steps, size), clock, trainers, passes, make = WORK[suite], Clock(), [], [], job.make_trainer

    def watched(*given):
        trainers.append(trainer := make(*given))
        trainer.add_callback(clock)
        compute = trainer.compute_loss
        trainer.compute_loss = lambda model, inputs, **more: passes.append(inputs) or compute(model, inputs, **more)
        return trainer

    with patch.object(job, "make_trainer", watched):
        options = {"batch_size": size, "val_every": 0, "revision": COMMITS[name], "dtype": "float32"}
        prefboard.train(name, suite, folder, steps, store, **options)
    return clock.seconds, trainers[0].args, passes


def bare(suite, folder, arguments, passes):
    """On the same tokens, in the same order and passes."""
    name, clock = WORK[suite][0], Clock()
    settings = {key: getattr(arguments, key) for key in SAME} | {"train_sampling_strategy": "sequential"}
    lora = {"r": 16, "lora_alpha": 32, "target_modules": "all-linear"}
    if "labels" in passes[0]:
        kinds, peft = (
            (AutoModelForCausalLM, SFTTrainer, SFTConfig),
            LoraConfig(**lora, lora_dropout=0.05, task_type="CAUSAL_LM"),
        )
        rows = [{key: each[key][0].tolist() for key in ("input_ids", "labels")} for each in passes]
    else:
        kinds, peft = (
            (AutoModelForSequenceClassification, RewardTrainer, RewardConfig),
            LoraConfig(**lora, task_type="SEQ_CLS"),
        )
        rows, settings["per_device_train_batch_size"] = [pair for each in passes for pair in _pairs(each)], 2
    model = kinds[0].from_pretrained(name, revision=COMMITS[name], dtype=torch.float32)
    given = {"processing_class": AutoTokenizer.from_pretrained(name, revision=COMMITS[name]), "peft_config": peft}
    with patch("trl.trainer.base_trainer.send_telemetry"):
        kinds[1](
            model, kinds[2](str(folder), **settings), train_dataset=Dataset.from_list(rows), callbacks=[clock], **given
        ).train()
    return clock.seconds


def _pairs(batch):
    texts = [ids[mask.bool()].tolist() for ids, mask in zip(batch["input_ids"], batch["attention_mask"], strict=True)]
    return [
        {"chosen_ids": chosen, "rejected_ids": rejected} for chosen, rejected in zip(texts[:2], texts[2:], strict=True)
    ]


def main():
    with tempfile.TemporaryDirectory() as temporary:
        for suite in WORK:
            ratios = []
            for turn in range(REPEATS):
                folder = Path(temporary, f"{suite}-{turn}")
                seconds, arguments, passes = ours(suite, folder / "ours", Path(temporary, "store"))
                ratios.append(seconds / bare(suite, folder / "bare", arguments, passes))
            median = statistics.median(ratios)
            print(
                f"On {suite}, a step of {seconds:.2f} s takes {median:.2f} times bare TRL's ({min(ratios):.2f} to "
                f"{max(ratios):.2f}). Target: {TARGET}{', missed' * (median > TARGET)}."
            )


if __name__ == "__main__":
    main()
