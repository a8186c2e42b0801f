"""Spreads one run over a Ray cluster. Ray is imported only when a cluster is used."""
