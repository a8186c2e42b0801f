"""Writes a finished chat as the tokens that one reward model expects."""

from dataclasses import dataclass

from transformers import PreTrainedTokenizerBase

from eval_backend.engines.hf.rendering import ChatRefused, ChatRenderer
from eval_backend.engines.hf.vocabulary import Tokens, Vocabulary
from eval_backend.engines.protocol import Chat, Failure, Message


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    segments: Tokens = ()  # for encoders that are told which text of a pair each token is from


class RewardInputs(ChatRenderer):
    """Encodes a chat by its template. Without one, as a pair of texts if there is a separator, else as plain text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(tokenizer, Vocabulary(tokenizer))
        self.in_pairs = not self.has_template and tokenizer.sep_token is not None
        self.format = "chat-template" if self.has_template else "text-pair" if self.in_pairs else "plain-text"

    def encode(self, chat: Chat) -> Encoded | Failure:
        if self.in_pairs:
            request = "\n\n".join(turn.content for turn in chat[:-1])
            pair = self._tokenizer(request, chat[-1].content, split_special_tokens=True, verbose=False)
            return Encoded(tuple(pair["input_ids"]), tuple(pair.get("token_type_ids", ())))
        vocabulary = self._vocabulary
        try:
            text = self._write(
                tuple(Message(role, vocabulary.escape_controls(said)) for role, said in chat), open_reply=False
            )
        except ChatRefused as refusal:
            return Failure("error", str(refusal))
        (tokens,) = vocabulary.encode([text])
        # A template writes its own BOS and EOS.
        return Encoded(tokens if self.has_template else vocabulary.opening + tokens + vocabulary.closing)
