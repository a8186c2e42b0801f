"""All of a model but its base's weights: its configuration, its tokenizer and its adapter."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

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
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from eval_backend.engines.hf import files
from eval_backend.engines.hf.adapters import Adapter
from eval_backend.engines.hf.checkpoint import Checkpoint
from eval_backend.engines.hf.weight_checks import refuse_unscaled
from eval_backend.engines.hf.weight_files import WeightFiles, fetch_weights
from eval_backend.engines.protocol import ModelSource
from submissions.errors import ModelError
from submissions.models.chat_templates import find_template
from submissions.models.checkpoints import GENERATOR_SUFFIXES
from submissions.models.encoders import check_not_encoder


@dataclass(frozen=True)
class Description:
    """Enough to refuse most unusable models before their large files are downloaded."""

    source: ModelSource
    folder: Path  # of the base, for an adapter
    adapter: Adapter | None
    config: PreTrainedConfig
    token: str | None

    @classmethod
    def fetch(cls, source: ModelSource, token: str | None = None) -> "Description":
        base = source.base or source
        adapter = Adapter(source.name, files.fetch_adapter(source, token)) if source.base else None
        if adapter:
            adapter.check()
        folder = files.fetch_description(base, token)
        return cls(source, folder, adapter, _read_config(base.name, folder), token)

    @property
    def base(self) -> ModelSource:
        return self.source.base or self.source

    @cached_property
    def weights(self) -> WeightFiles:
        """Downloads them."""
        found = fetch_weights(self.base, self.folder, self.token, getattr(self.config, "transformers_weights", None))
        refuse_unscaled(self.base.name, self.config, found.tensors)
        return found

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        """An adapter's own vocabulary and its own chat template each take the place of its base's."""
        folder = self._vocabulary_folder
        # Without its files, transformers builds an empty tokenizer and says nothing.
        if not files.has_tokenizer(folder):
            raise ModelError(f"{self.source.name} has no tokenizer. Save one beside its weights.")
        # Mistral's own tokenizer class, which vLLM's dependencies switch on, takes no template and no control token.
        options = {"mistral_format": False} | ({"fix_mistral_regex": True} if self._is_tekken else {})
        tokenizer = AutoTokenizer.from_pretrained(str(folder), config=self.config, trust_remote_code=False, **options)
        tokenizer.chat_template = self._adapter_template or tokenizer.chat_template or _template_in(self.folder)
        if self._is_tekken:
            if not tokenizer.chat_template and not (folder / "tokenizer.json").is_file():
                raise ModelError(
                    f"{self.source.name} has only a {files.TEKKEN}, which does not say how to write a chat. "
                    "Add its chat template as chat_template.jinja."
                )
            tokenizer.bos_token, tokenizer.eos_token = tokenizer.bos_token or "<s>", tokenizer.eos_token or "</s>"
        return tokenizer

    def language_model_class(self) -> type[AutoModelForCausalLM]:
        # A classifier or masked model often loads as a language model with no weight missing, and then scores nonsense.
        saved_as, kind = self.config.architectures or [], type(self.config)
        if not saved_as or any(architecture.endswith(GENERATOR_SUFFIXES) for architecture in saved_as):
            # Qwen3.5 loads as text alone or whole, and an adapter fits only the one that it was trained on.
            whole = self.adapter and any(".language_model." in key for key in self.adapter.tensors)
            if self.config.is_encoder_decoder:
                if kind in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
                    return AutoModelForSeq2SeqLM
            elif kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and (whole or kind not in MODEL_FOR_CAUSAL_LM_MAPPING):
                return AutoModelForImageTextToText
            elif kind in MODEL_FOR_CAUSAL_LM_MAPPING:
                return AutoModelForCausalLM
        if not any(architecture.endswith(GENERATOR_SUFFIXES) for architecture in saved_as):
            check_not_encoder(self.base.name, saved_as)
        raise ModelError(
            f"{self.base.name} has an unsupported architecture ({', '.join(saved_as) or self.config.model_type}). "
            "Use a model that reads and writes text."
        )

    def checkpoint(self, model: PreTrainedModel) -> Checkpoint:
        """Joins the loaded model to its tokenizer, and to the end tokens that it or its adapter declares."""
        for folder in (self.folder, *([self.adapter.folder] if self.adapter else [])):
            if model.can_generate() and (folder / files.GENERATION_CONFIG).is_file():
                declared = GenerationConfig.from_pretrained(str(folder))
                for name in ("eos_token_id", "bos_token_id", "decoder_start_token_id"):
                    if getattr(declared, name) is not None:
                        setattr(model.generation_config, name, getattr(declared, name))
        choices = {"tokenizer": "tekken"} if self._is_tekken else {}
        if self.adapter:
            choices["chat_template"] = "adapter" if self._adapter_template else "base"
        return Checkpoint(self.source.name, model.eval(), self.tokenizer, bool(self.adapter), choices=choices)

    @property
    def _vocabulary_folder(self) -> Path:
        return self.adapter.folder if self.adapter and files.has_tokenizer(self.adapter.folder) else self.folder

    @property
    def _is_tekken(self) -> bool:
        return (self._vocabulary_folder / files.TEKKEN).is_file()

    @property
    def _adapter_template(self) -> str | None:
        return _template_in(self.adapter.folder) if self.adapter else None


def _template_in(folder: Path) -> str | None:
    return find_template(lambda name: (folder / name).read_bytes() if (folder / name).is_file() else None)


def _read_config(name: str, folder: Path) -> PreTrainedConfig:
    fields = json.loads((folder / "config.json").read_bytes())
    model_type = fields.get("model_type")
    if model_type not in CONFIG_MAPPING:
        if "auto_map" in fields:
            raise ModelError(
                f"{name} needs its own code, which is never run here. Use a version that transformers supports itself."
            )
        raise ModelError(
            f"{name} has the architecture {model_type!r}, which transformers {version('transformers')} does not know. "
            "Use a newer one, in an environment without vLLM, which holds it back."
        )
    config = AutoConfig.from_pretrained(str(folder), trust_remote_code=False)
    # A checkpoint may name an attention kernel: one that takes no 4D mask, or code to fetch from the Hub.
    config._attn_implementation = None
    return config
