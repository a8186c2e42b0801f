"""Trains a LoRA adapter by a benchmark's recipe, on TRL and PEFT, and scores `val` as it goes."""
