"""Prefboard: does an LLM assistant notice what its user wants?"""
