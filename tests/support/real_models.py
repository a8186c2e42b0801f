"""The Hub's models that tests and benchmarks use, each at one commit, so that a new upload changes no result."""

from huggingface_hub import snapshot_download

from eval_backend.engines.protocol import ModelSource

SMOLLM2 = ModelSource("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
FLAN_T5 = ModelSource("google/flan-t5-small", "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab")
GPT2 = ModelSource("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e")


def folder_of(model):
    files = ["*.json", "*.txt", "*.model", "*.safetensors"]
    return snapshot_download(model.name, revision=model.revision, allow_patterns=files, ignore_patterns="*/*")
