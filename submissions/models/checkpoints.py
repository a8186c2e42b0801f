"""The names in a checkpoint on which the check of a submission and the engine must agree."""

WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
GENERATOR_SUFFIXES = ("CausalLM", "ConditionalGeneration", "LMHeadModel", "ImageTextToText")
