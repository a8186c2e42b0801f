"""Turns a model source into the model that was saved, or says why it cannot."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from eval_backend.engines.hf import hardware
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.description import Description
from eval_backend.engines.hf.weight_checks import refuse_missing, refuse_unplaced
from eval_backend.engines.protocol import ModelSource
from eval_backend.failures import one_line
from submissions.errors import ModelError, PrefboardError
from submissions.models.reward_heads import HEAD_NAMES

# Picks the Auto class that loads a model, or refuses the model. It may adjust the configuration to that class.
ChooseClass = Callable[[Description], type[AutoModelForCausalLM]]


def load_checkpoint(
    source: ModelSource,
    device: str | None,
    dtype: str,
    token: str | None,
    choose_class: ChooseClass = Description.language_model_class,
    may_round: Callable[[Description, torch.device], bool] = lambda description, device: False,
    new_head: bool = False,
) -> Checkpoint:
    """With `new_head`, a score head that the checkpoint lacks starts from random weights, to be trained."""
    place = hardware.choose_device(device)
    precision = hardware.choose_dtype(dtype, place)
    with explaining_failures(source.name, place):
        description = Description.fetch(source, token)
        auto_class, config = choose_class(description), description.config
        precision = torch.bfloat16 if dtype == "auto" and may_round(description, place) else precision
        assert description.tokenizer is not None  # refuses a model without one before its weights are downloaded
        config.transformers_weights = config.get_text_config().transformers_weights = description.weights.entry
        model, report = auto_class.from_pretrained(
            str(description.folder),
            config=config,
            dtype=precision,
            device_map=place,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
        check_and_adapt(description, model, report, new_head)
        return description.checkpoint(model)


def check_and_adapt(
    description: Description, model: PreTrainedModel, report: Mapping[str, Any], new_head: bool = False
) -> None:
    """Refuses a base whose weights did not all find their places, by transformers' report. Then adds any adapter."""
    name, adapter = description.base.name, description.adapter

    def is_lacking(key: str) -> bool:
        return not (adapter and adapter.supplies(key)) and not (new_head and key.partition(".")[0] in HEAD_NAMES)

    if misfits := sorted(misfit for misfit in report["mismatched_keys"] if is_lacking(misfit[0])):
        key, saved, wanted = misfits[0]
        raise ModelError(
            f"{name} could not be loaded: its {key} has the shape {list(saved)}, and its config.json asks for "
            f"{list(wanted)}. Save the whole checkpoint again."
        )
    missing = [key for key in report["missing_keys"] if is_lacking(key)]
    refuse_missing(f"{adapter.name}, with its base," if adapter else name, missing)
    refuse_unplaced(name, model, report["unexpected_keys"])
    if adapter:
        adapter.attach(model)


@contextmanager
def explaining_failures(name: str, device: torch.device) -> Iterator[None]:
    try:
        # The libraries print notices, and standard output belongs to `--json`.
        with redirect_stdout(sys.stderr), hardware.explaining_lack_of_memory(name, device):
            yield
    except PrefboardError:
        raise
    except Exception as error:
        # A broken checkpoint can raise nearly anything, from deep inside the libraries.
        raise ModelError(
            f"{name} could not be loaded ({one_line(error)}). Check that it loads with transformers."
        ) from error
