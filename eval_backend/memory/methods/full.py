"""The whole history in every prompt."""

from eval_backend.memory import Method
from eval_backend.memory.sessions import spell_history

METHOD = Method(
    "The model reads every past session and every past call.",
    context=lambda request: spell_history(request.sessions),
)
