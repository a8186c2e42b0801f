"""Turns a reply's tokens into its text, and knows where a reply ends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from eval_backend.engines.hf.rendering import PLAIN_USER_TURN, ChatRenderer, thought_tags

OPEN, CLOSE = "<think>", "</think>"


class Spelling:
    """What one model's tokens mean in a reply."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, renderer: ChatRenderer) -> None:
        self._tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder
        pairs = [tags for token in added.values() if (tags := thought_tags(token.content))]
        self.tags = {tag: usual for pair in pairs for tag, usual in zip(pair, (OPEN, CLOSE), strict=True)}
        specials = {index: token.content for index, token in added.items() if token.special}
        self._hidden = {index for index, content in specials.items() if content not in self.tags}
        declared = model.generation_config.eos_token_id
        # A chat model tuned from a base often declares only the base's end of text.
        turn_ends = [index for index, content in specials.items() if renderer.after_reply.startswith(content)]
        self.ends = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared]), *turn_ends}
        self.next_turn = None if renderer.has_template else PLAIN_USER_TURN
        # SentencePiece drops the space before a first token, so replies are decoded after a word.
        self._anchor = tokenizer.encode("a", add_special_tokens=False)
        self._anchor_length = len(self._spell(self._anchor))

    def decode(self, tokens: Sequence[int]) -> str:
        shown = [token for token in tokens if token not in self._hidden and token not in self.ends]
        return self._spell(self._anchor + shown)[self._anchor_length :]

    def _spell(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, skip_special_tokens=False, clean_up_tokenization_spaces=False))


@dataclass(frozen=True)
class ReplyText:
    spelling: Spelling
    stops: tuple[str, ...]
    opened_thought: tuple[str, str] | None  # the tags of a thought that the prompt leaves open
    continues_word: bool  # whether a leading space belongs to the text, as after "Answer:"

    def decode(self, tokens: Sequence[int]) -> str:
        text = self.spelling.decode(tokens)
        if not self.continues_word:
            text = text.removeprefix(" ")
        if self.opened_thought:
            text = OPEN + text.replace(self.opened_thought[1], CLOSE)
        for tag, usual in self.spelling.tags.items():
            text = text.replace(tag, usual)
        return text

    def if_ended(self, tokens: Sequence[int]) -> str | None:
        """The final text, if the last token ends the reply."""
        if tokens[-1] in self.spelling.ends:
            return self.decode(tokens)
        next_turn = self.spelling.next_turn
        if not self.stops and not next_turn:
            return None
        text = self.decode(tokens)
        if next_turn and next_turn in text:
            return text.partition(next_turn)[0].rstrip()
        start = _answer_start(text)
        ends = [found + len(stop) for stop in self.stops if (found := text.find(stop, start)) >= 0]
        return text[: min(ends)] if ends else None


def _answer_start(text: str) -> int:
    """Past any thought, and past blank lines, which would stop a reply before it says anything."""
    lead = re.match(rf"\s*(?:{OPEN}.*?(?:{CLOSE}|\Z)\s*)?", text, re.DOTALL)
    return lead.end() if lead else 0
