"""Real `lite` runs that ship with the package, so that a first start shows results."""
