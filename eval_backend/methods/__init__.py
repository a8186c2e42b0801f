"""Methods: what an entrant does with a question before the benchmark asks it."""
