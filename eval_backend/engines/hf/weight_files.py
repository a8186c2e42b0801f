"""Finds the files that hold a checkpoint's weights, among those that earlier saves left behind."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open

from eval_backend.engines.hf import files
from eval_backend.engines.protocol import ModelSource
from submissions.errors import ModelError
from submissions.models.checkpoints import WEIGHTS, WEIGHTS_INDEX


class StoredTensor(NamedTuple):
    file: Path
    shape: tuple[int, ...]
    dtype: str  # as safetensors names it, such as BF16

    def read(self, name: str) -> torch.Tensor:
        with safe_open(self.file, framework="pt") as weights:
            return weights.get_tensor(name)


@dataclass(frozen=True)
class WeightFiles:
    entry: str  # the file that a loader must start from: the single file, or the index of the shards
    tensors: Mapping[str, StoredTensor]

    @property
    def paths(self) -> list[Path]:
        return sorted({tensor.file for tensor in self.tensors.values()})


def fetch_weights(source: ModelSource, folder: Path, token: str | None, declared: str | None = None) -> WeightFiles:
    """Puts the weights in `folder`, beside the configuration. `declared` is the file which that names, if any."""
    if declared not in (None, WEIGHTS, WEIGHTS_INDEX):
        raise ModelError(
            f"{source.name} keeps its weights in {str(declared)[:80]}. Save it again with save_pretrained."
        )
    index = folder / WEIGHTS_INDEX
    has_index = index.is_file() and declared != WEIGHTS
    shards = sorted(set(json.loads(index.read_bytes())["weight_map"].values())) if has_index else []
    if not all(shard.endswith(".safetensors") for shard in shards):
        raise files.no_safetensors(source)
    files.fetch_more(source, folder, [WEIGHTS, *shards], token)
    present = [folder / shard for shard in shards if (folder / shard).is_file()]
    if shards and len(present) == len(shards) and (declared or not (folder / WEIGHTS).is_file() or WEIGHTS in shards):
        return WeightFiles(WEIGHTS_INDEX, list_tensors(source.name, present))
    if declared == WEIGHTS_INDEX or not (folder / WEIGHTS).is_file():
        raise files.no_safetensors(source)
    # Saving one file over shards deletes the shards and leaves their index. Saving shards leaves the one file.
    single = list_tensors(source.name, [folder / WEIGHTS])
    if present and not _are_equal(single, list_tensors(source.name, present)):
        raise ModelError(
            f"{source.name} has both {WEIGHTS} and shards with other weights, so one is stale, left by an earlier "
            f"save. Delete {WEIGHTS}, or else the shards and {WEIGHTS_INDEX}."
        )
    return WeightFiles(WEIGHTS, single)


def list_tensors(model_name: str, paths: Sequence[Path]) -> dict[str, StoredTensor]:
    """From the files' headers alone."""
    tensors: dict[str, StoredTensor] = {}
    for path in paths:
        with safe_open(path, framework="pt") as weights:
            parts = {name: weights.get_slice(name) for name in weights.keys()}  # noqa: SIM118
            found = {
                name: StoredTensor(path, tuple(part.get_shape()), part.get_dtype()) for name, part in parts.items()
            }
        for name in found.keys() & tensors.keys():
            if not _are_equal({name: found[name]}, {name: tensors[name]}):
                raise ModelError(
                    f"{model_name} has two values of {name}, in {tensors[name].file.name} and {path.name}, "
                    "so one shard is stale. Save the checkpoint again, into an empty folder."
                )
        tensors |= found
    return tensors


def _are_equal(first: Mapping[str, StoredTensor], second: Mapping[str, StoredTensor]) -> bool:
    return first.keys() == second.keys() and all(
        tensor[1:] == second[name][1:] and torch.equal(tensor.read(name), second[name].read(name))
        for name, tensor in first.items()
    )
