"""Writes a finished chat as the tokens that one reward model expects."""

from dataclasses import dataclass

from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from eval_backend.engines.hf.architecture import context_window
from eval_backend.engines.hf.rendering import ChatRefused, ChatRenderer
from eval_backend.engines.hf.vocabulary import Tokens, Vocabulary
from eval_backend.engines.protocol import Chat, Failure, Message


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    segments: Tokens = ()  # for encoders that are told which text of a pair each token is from


class RewardInputs(ChatRenderer):
    """Encodes a chat by its template. Without one, as a pair of texts if there is a separator, else as plain text."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, config: PreTrainedConfig, n_embeddings: int) -> None:
        super().__init__(tokenizer, Vocabulary(tokenizer))
        self.in_pairs = not self.has_template and tokenizer.sep_token is not None
        self.format = "chat-template" if self.has_template else "text-pair" if self.in_pairs else "plain-text"
        self.window, self._n_embeddings = context_window(config, tokenizer), n_embeddings
        if self.in_pairs:  # RoBERTa's configuration counts two positions that no token can take
            self.window = min(self.window, int(tokenizer.model_max_length))

    def encode(self, chat: Chat) -> Encoded | Failure:
        encoded = self._tokens_of(chat)
        if isinstance(encoded, Failure):
            return encoded
        length, highest = len(encoded.tokens), max(encoded.tokens)
        if length > self.window:
            return Failure("too_long", f"The chat has {length} tokens, and the model's window is {self.window}.")
        if highest >= self._n_embeddings:
            return Failure("error", f"The tokenizer gives token {highest}, for which the model has no embedding.")
        return encoded

    def _tokens_of(self, chat: Chat) -> Encoded | Failure:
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
