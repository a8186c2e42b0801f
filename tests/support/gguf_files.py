"""Converts SmolLM2 or SmolLM3 to an F32 GGUF file for llama.cpp, whose packaged builds come without their converter.

pip install gguf && python -m tests.support.gguf_files CHECKPOINT_FOLDER model.gguf
"""

import json
import sys
from pathlib import Path

import gguf
from safetensors.torch import load_file

# By model type: llama.cpp's names for the architecture and for the way that text is split before merging.
KINDS = {"llama": (gguf.MODEL_ARCH.LLAMA, "smollm"), "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe")}


def convert(folder, target):
    folder = Path(folder)
    config = json.loads((folder / "config.json").read_bytes())
    architecture, splitting = KINDS[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, splitting)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in (pair for file in sorted(folder.glob("*.safetensors")) for pair in load_file(file).items()):
        weights = tensor.float().numpy()
        if heads := rotated.get(name.split(".")[-2]):
            # transformers rotates a head's first half against its second, and llama.cpp neighbours against each other.
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).transpose(0, 2, 1, 3).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def _add_shape(writer, config):
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, folder, splitting):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    types = {token["content"]: "CONTROL" if token["special"] else "USER_DEFINED" for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType[types.get(token, "NORMAL")] for token in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


if __name__ == "__main__":
    convert(*sys.argv[1:])
