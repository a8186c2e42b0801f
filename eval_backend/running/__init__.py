"""Runs a model on a split: rounds, shards, publishing, verifying and Ray."""
