"""Writes replies: plans them in waves, steps the model, picks tokens, and sees where each reply ends."""
