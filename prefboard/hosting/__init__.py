"""Puts the board on a Hugging Face Space, and its worker on Hugging Face Jobs."""
