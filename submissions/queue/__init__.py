"""Requests to run a model, from submission to their end."""
