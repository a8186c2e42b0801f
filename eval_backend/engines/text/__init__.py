"""The one reader of what models write. It splits a reply into thought, text and tool calls, and needs no torch."""

from eval_backend.engines.text.markup import Markup
from eval_backend.engines.text.messages import read_message
from eval_backend.engines.text.reader import Parts, ReplyReader, read_reply
from eval_backend.engines.text.thoughts import closing_of

__all__ = ["Markup", "Parts", "ReplyReader", "closing_of", "read_message", "read_reply"]
