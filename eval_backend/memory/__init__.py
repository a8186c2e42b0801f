"""Ways to remember a user between sessions."""

from eval_backend.memory.method import Method, Recalled, Request
from eval_backend.memory.sessions import Session

__all__ = ["Method", "Recalled", "Request", "Session"]
