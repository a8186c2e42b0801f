"""A store in a Hub dataset repository: a local mirror, kept in step by compare-and-swap commits."""
