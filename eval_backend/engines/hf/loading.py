"""Turns a model source into a model and its tokenizer, or says why it cannot."""

import json
import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from pathlib import Path

import torch
from peft import LoraConfig, PeftConfig, PeftModel
from safetensors import safe_open
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from eval_backend.engines.hf import files, hardware
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.protocol import ModelSource
from submissions.errors import ModelError, PrefboardError
from submissions.models.checkpoints import ADAPTER_WEIGHTS, GENERATOR_SUFFIXES

# Given a model's name and configuration, picks the Auto class that loads it, or refuses it.
ChooseClass = Callable[[str, PreTrainedConfig], type[AutoModelForCausalLM]]


def load_checkpoint(
    source: ModelSource,
    device: str | None,
    dtype: str,
    token: str | None,
    choose_class: ChooseClass | None = None,
) -> Checkpoint:
    place = hardware.choose_device(device)
    precision = hardware.choose_dtype(dtype, place)
    try:
        # The libraries print notices, and standard output belongs to `--json`.
        with redirect_stdout(sys.stderr), hardware.explaining_lack_of_memory(source.name, place):
            return _load(source, place, precision, token, choose_class or language_model_class)
    except Exception as error:
        # A broken checkpoint can raise nearly anything, from deep inside the libraries.
        if isinstance(error, PrefboardError):
            raise
        raise ModelError(
            f"{source.name} could not be loaded ({one_line(error)}). Check that it loads with transformers."
        ) from error


def one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:200]


def _load(
    source: ModelSource, device: torch.device, dtype: torch.dtype, token: str | None, choose_class: ChooseClass
) -> Checkpoint:
    base = source.base or source
    adapter = files.fetch_adapter(source, token) if source.base else None
    folder = files.fetch_description(base, token)
    config = read_config(base.name, folder)
    auto_class = choose_class(base.name, config)
    tokenizer = load_tokenizer(source.name, adapter if adapter and files.has_tokenizer(adapter) else folder, config)
    files.fetch_weights(base, folder, token)
    model, report = auto_class.from_pretrained(
        str(folder),
        config=config,
        dtype=dtype,
        device_map=device,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    _refuse_missing_weights(base.name, report["missing_keys"])
    if adapter:
        model = _attach_adapter(source.name, model, adapter, len(tokenizer))
    return Checkpoint(source.name, model.eval(), tokenizer, adapted=bool(adapter))


def read_config(name: str, folder: Path) -> PreTrainedConfig:
    fields = json.loads((folder / "config.json").read_bytes())
    model_type = fields.get("model_type")
    if model_type not in CONFIG_MAPPING:
        if "auto_map" in fields:
            raise ModelError(
                f"{name} needs its own code, which is never run here. Use a version that transformers supports itself."
            )
        raise ModelError(
            f"{name} has the architecture {model_type!r}, which this transformers does not know. Upgrade transformers."
        )
    config = AutoConfig.from_pretrained(str(folder), trust_remote_code=False)
    # A checkpoint may name an attention kernel: one that takes no 4D mask, or code to fetch from the Hub.
    config._attn_implementation = None
    return config


def language_model_class(name: str, config: PreTrainedConfig) -> type[AutoModelForCausalLM]:
    # A classifier or masked model often loads as a language model with no weight missing, and then scores nonsense.
    saved_as = config.architectures or []
    if not saved_as or any(architecture.endswith(GENERATOR_SUFFIXES) for architecture in saved_as):
        if config.is_encoder_decoder:
            if type(config) in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
                return AutoModelForSeq2SeqLM
        elif type(config) in MODEL_FOR_CAUSAL_LM_MAPPING:
            return AutoModelForCausalLM
        elif type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return AutoModelForImageTextToText
    raise ModelError(
        f"{name} has an unsupported architecture ({', '.join(saved_as) or config.model_type}). "
        "Use a model that reads and writes text."
    )


def load_tokenizer(name: str, folder: Path, config: PreTrainedConfig) -> PreTrainedTokenizerBase:
    # Without its files, transformers builds an empty tokenizer and says nothing.
    if not files.has_tokenizer(folder):
        raise ModelError(f"{name} has no tokenizer. Save one beside its weights.")
    tokenizer = AutoTokenizer.from_pretrained(str(folder), config=config, trust_remote_code=False)
    processor_template = folder / files.PROCESSOR_TEMPLATE
    if tokenizer.chat_template is None and processor_template.is_file():
        tokenizer.chat_template = json.loads(processor_template.read_bytes())["chat_template"]
    return tokenizer


def _attach_adapter(name: str, model: PreTrainedModel, folder: Path, vocabulary_size: int) -> PreTrainedModel:
    config = PeftConfig.from_pretrained(str(folder))
    if not isinstance(config, LoraConfig) or config.megatron_config:
        raise ModelError(f"{name} is not a plain LoRA adapter. Merge it into its base and use the merged model.")
    _grow_embeddings(model, folder, vocabulary_size)
    config.inference_mode = True
    adapted = PeftModel(model, config)
    # peft only warns of weights that it cannot place, and the base would be scored under the adapter's name.
    report = adapted.load_adapter(str(folder), "default", torch_device=str(model.device))
    _refuse_missing_weights(name, report.missing_keys)
    if report.unexpected_keys:
        raise ModelError(
            f"{name} has weights that fit nowhere in its base, such as {min(report.unexpected_keys)}. "
            "Check that it names the base it was trained on."
        )
    return adapted.get_base_model()


def _grow_embeddings(model: PreTrainedModel, adapter: Path, vocabulary_size: int) -> None:
    """Makes room for tokens that an adapter added, provided that it brings the whole of every table that grows."""
    if vocabulary_size <= model.get_input_embeddings().num_embeddings:
        return
    with safe_open(adapter / ADAPTER_WEIGHTS, framework="pt") as weights:
        names = weights.keys()
        rows = [weights.get_slice(name).get_shape()[0] for name in names if "lora_" not in name]
    tables = [count for count in rows if count >= vocabulary_size]
    tied = model.get_input_embeddings().weight is model.get_output_embeddings().weight
    if len(tables) >= (1 if tied else 2):
        model.resize_token_embeddings(tables[0], mean_resizing=False)


def _refuse_missing_weights(name: str, missing: Collection[str]) -> None:
    if missing:
        raise ModelError(
            f"{name} lacks {len(missing)} of its weights, such as {min(missing)}, and they would be random. "
            "Save the whole checkpoint again."
        )
