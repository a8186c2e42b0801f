"""Models that give numbers and write nothing: reward models and embedders."""
