"""Faster forward passes for the commonest models on a CPU, each checked against the library's as it loads."""
