"""Turns text into tokens, keeping control tokens that an item merely quotes as plain text."""

import re
from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

Tokens = tuple[int, ...]

# A Unicode noncharacter. No token spans it, and it never reaches the model.
SEAM = "\ufdd0"


class Vocabulary:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer = tokenizer
        self.unknown: int | None = tokenizer.unk_token_id
        template = str(tokenizer.chat_template or "")
        # Tags such as <think> are often not marked special, but a template that writes one gives it meaning.
        controls = [
            token.content
            for token in tokenizer.added_tokens_decoder.values()
            if len(token.content.strip()) > 1 and (token.special or token.content in template)
        ]
        self._controls = re.compile("|".join(map(re.escape, controls)) or "(?!)")
        self.opening, self.closing = self._find_added_tokens()

    def count(self, texts: Sequence[str]) -> list[int]:
        """The tokens of each, read as plain text."""
        return [len(tokens) for tokens in self.encode([self.escape_controls(text) for text in texts])]

    def escape_controls(self, text: str) -> str:
        """Puts a seam in every control token. The library's own sanitiser covers neither prefills nor base models."""
        while self._controls.search(text):
            text = self._controls.sub(lambda control: control[0][0] + SEAM + control[0][1:], text)
        return text

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """Adds no special tokens and cuts nothing."""
        if not texts:
            return []
        split_texts = [text.split(SEAM) for text in texts]
        encoded = self._tokenizer(
            [piece for pieces in split_texts for piece in pieces],
            add_special_tokens=False,
            split_special_tokens=False,
            return_attention_mask=False,
            verbose=False,
        )
        encoded_pieces = iter(encoded["input_ids"])
        return [tuple(token for _ in pieces for token in next(encoded_pieces)) for pieces in split_texts]

    def _find_added_tokens(self) -> tuple[Tokens, Tokens]:
        """What the tokenizer puts before and after plain text, such as BOS and EOS."""
        (bare,) = self.encode(["text"])
        wrapped = tuple(self._tokenizer("text")["input_ids"])
        start = next(index for index in range(len(wrapped)) if wrapped[index : index + len(bare)] == bare)
        return wrapped[:start], wrapped[start + len(bare) :]
