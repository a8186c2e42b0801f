"""`make bench`: the transformers engine beside lm-evaluation-harness. docs/speed.md has the method."""
