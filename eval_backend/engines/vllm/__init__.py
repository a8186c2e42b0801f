"""Runs a model on GPUs with vLLM. Prompts, label tokens and the ends of replies are the transformers engine's."""
