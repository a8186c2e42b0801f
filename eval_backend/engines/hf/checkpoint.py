"""A model in memory with its tokenizer, as the local engines take it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from transformers import PreTrainedModel, PreTrainedTokenizerBase

# What peft puts in the names of the weights that it adds.
_ADAPTER_PARTS = (".lora_", ".modules_to_save.", ".trainable_tokens_delta.")


@dataclass(frozen=True)
class Checkpoint:
    name: str
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    adapted: bool = False  # the model holds an adapter's layers beside its own
    borrowed: bool = False  # the model is the caller's, so its layers must stay as they are
    choices: Mapping[str, str] = field(default_factory=dict)  # made in loading it, and able to change a result

    @property
    def settings(self) -> dict[str, str]:
        """Its part of an engine's settings."""
        return {**({"adapter": "unmerged"} if self.adapted else {}), **self.choices}

    @property
    def libraries(self) -> list[str]:
        return ["torch", "transformers", "tokenizers", *(["peft"] if self.adapted else [])]

    @property
    def is_stock(self) -> bool:
        """Whether the model is the library's and nothing more, so that a lean pass may take its place."""
        return not (self.adapted or self.borrowed)

    @cached_property
    def n_embeddings(self) -> int:
        return int(self.model.get_input_embeddings().weight.shape[0])

    def count_parameters(self) -> int:
        """An adapter counts as its base."""
        own = (weight for name, weight in self.model.named_parameters() if not any(p in name for p in _ADAPTER_PARTS))
        return sum(weight.numel() for weight in own)
