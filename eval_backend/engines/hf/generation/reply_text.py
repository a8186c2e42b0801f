"""Turns a reply's tokens into text for the reader of replies, and knows which tokens end a reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from eval_backend.engines.hf.rendering import PLAIN_USER_TURN, ChatRenderer
from eval_backend.engines.protocol import Generation
from eval_backend.engines.text import Parts, ReplyReader


class Detokenizer:
    """Writes out one model's tokens. Special ones stay, since they mark thoughts and calls, but for the end tokens."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, renderer: ChatRenderer) -> None:
        self._tokenizer = tokenizer
        specials = {index: token.content for index, token in tokenizer.added_tokens_decoder.items() if token.special}
        declared = model.generation_config.eos_token_id
        # A chat model tuned from a base often declares only the base's end of text.
        turn_ends = [index for index, content in specials.items() if renderer.after_reply.startswith(content)]
        self.ends = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared]), *turn_ends}
        self.next_turn = None if renderer.has_template else PLAIN_USER_TURN
        # SentencePiece drops the space before a first token, so replies are decoded after a word.
        self._anchor = tokenizer.encode("a", add_special_tokens=False)
        self._anchor_length = len(self._spell(self._anchor))

    def decode(self, tokens: Sequence[int]) -> str:
        return self._spell(self._anchor + [token for token in tokens if token not in self.ends])[self._anchor_length :]

    def _spell(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False))


@dataclass(frozen=True)
class ReplyText:
    """Reads the tokens of one reply."""

    detokenizer: Detokenizer
    reader: ReplyReader
    continues_word: bool  # whether a leading space belongs to the text, as after "Answer:"

    def decode(self, tokens: Sequence[int]) -> str:
        text = self.detokenizer.decode(tokens)
        return text if self.continues_word else text.removeprefix(" ")

    def has_ended(self, tokens: Sequence[int]) -> bool:
        """Whether the model has ended its turn."""
        next_turn = self.detokenizer.next_turn
        last_few = tokens[-len(PLAIN_USER_TURN) :]
        return tokens[-1] in self.detokenizer.ends or bool(next_turn and next_turn in self.decode(last_few))

    def split(self, tokens: Sequence[int]) -> Parts:
        return self.reader.split(self.decode(tokens))

    def read(self, tokens: Sequence[int], cut_off: bool, prompt_tokens: int) -> Generation:
        text, next_turn = self.decode(tokens), self.detokenizer.next_turn
        if next_turn and next_turn in text:
            text = text.partition(next_turn)[0].rstrip()
        return self.reader.read(text, len(tokens), cut_off, prompt_tokens)
