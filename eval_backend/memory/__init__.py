"""Ways to remember a user between sessions."""

from eval_backend.memory.sessions import Session

__all__ = ["Session"]
