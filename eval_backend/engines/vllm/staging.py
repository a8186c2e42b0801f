"""Lays out a model's files so that vLLM reads the weights that transformers would, and no others."""

import json
from pathlib import Path

from safetensors.torch import save_file

from eval_backend.engines.vllm.outline import Outline
from submissions.models.checkpoints import WEIGHTS_INDEX


def needs_staging(outline: Outline) -> bool:
    """vLLM obeys any index, reads every safetensors file without one, and stops at a tensor that it has no use for."""
    folder, weights = outline.description.folder, outline.description.weights
    has_strays = (folder / WEIGHTS_INDEX).is_file() or sorted(folder.glob("*.safetensors")) != weights.paths
    return bool(outline.unused) or (weights.entry != WEIGHTS_INDEX and has_strays)


def stage(outline: Outline, staged: Path) -> None:
    """Fills an empty folder with links. Only a file that holds unused tensors is written anew."""
    folder, weights = outline.description.folder, outline.description.weights
    for file in folder.iterdir():
        if file.is_file() and file.suffix != ".safetensors" and file.name != WEIGHTS_INDEX:
            (staged / file.name).symlink_to(file.resolve())
    placed: dict[str, str] = {}
    for number, file in enumerate(weights.paths):
        held = {name: tensor for name, tensor in weights.tensors.items() if tensor.file == file}
        used, target = held.keys() - outline.unused, staged / f"part-{number}.safetensors"
        if used == held.keys():
            target.symlink_to(file.resolve())
        else:
            save_file({name: held[name].read(name) for name in used}, target, {"format": "pt"})
        placed |= dict.fromkeys(sorted(used), target.name)
    (staged / WEIGHTS_INDEX).write_text(json.dumps({"metadata": {}, "weight_map": placed}))
