"""`make bench`: the transformers engine beside lm-evaluation-harness. docs/reference/speed.md has the method."""
