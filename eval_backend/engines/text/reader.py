"""Reads a reply, whole or while it is being written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from eval_backend.engines.protocol import Decoding, Generation
from eval_backend.engines.text.arguments import storable
from eval_backend.engines.text.calls import find_calls, stretches
from eval_backend.engines.text.markup import Markup
from eval_backend.engines.text.thoughts import Sections, closing_of, split_thought

# A server that does not know its model's end of turn lets it write the user's next turn too.
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|endoftext|return|call)\|>|<end_of_turn>|<turn\|>|<｜end▁of▁sentence｜>")


class Parts(NamedTuple):
    thought: str
    text: str  # up to the first stop
    in_thought: bool
    stopped: bool


@dataclass(frozen=True)
class ReplyReader:
    """Takes replies with their special tokens. The text is given without the prompt's prefill, if it has one."""

    decoding: Decoding | None = None  # for its stops
    markup: Markup = field(default_factory=Markup)
    prompt: str = ""  # as the chat template wrote it, without any prefill
    in_thought: bool = False  # the prompt leaves a thought open, for an engine that cannot see the prompt

    def split(self, raw: str, finished: bool = False) -> Parts:
        thought, text, in_thought = self._sections(raw, finished)
        if ended := _END_OF_TURN.search(text):
            text = text[: ended.start()]
        # A native call is told by its special tokens, so they stay.
        if (bare := self.markup.without_special_tokens(text)) != text and not _has_native_call(text):
            text = bare
        end = min(self._stops_in(text), default=None)
        stopped = end is not None or ended is not None
        return Parts(
            self.markup.without_special_tokens(thought).strip(), text[:end], in_thought and not stopped, stopped
        )

    def read(self, raw: str, n_tokens: int = 0, cut_off: bool = False, prompt_tokens: int = 0) -> Generation:
        thought, text, in_thought, stopped = self.split(storable(raw), finished=not cut_off)
        calls = tuple(find_calls(text))
        return Generation(text, n_tokens, cut_off and not stopped, prompt_tokens, thought, in_thought, calls)

    @cached_property
    def _starts_in_thought(self) -> bool:
        return self.in_thought or closing_of(self.prompt) is not None

    def _sections(self, raw: str, finished: bool) -> Sections:
        declared = self.markup.declared_sections(raw, self.prompt)
        if declared is None:
            return split_thought(raw, self._starts_in_thought, finished)
        # A template may declare calls alone, and leave a thought in the text.
        rest = split_thought(declared.text, self._starts_in_thought and not declared.thought, finished)
        thought = f"{declared.thought}\n\n{rest.thought}"
        ending = raw[len(raw.rstrip()) :] if rest.text else ""
        return Sections(thought, rest.text + ending, declared.in_thought or rest.in_thought)

    def _stops_in(self, text: str) -> Iterator[int]:
        if self.decoding is None:
            return
        # Leading blank lines would stop a reply before it says anything.
        start = len(text) - len(text.lstrip())
        patterns = [re.compile(re.escape(stop)) for stop in self.decoding.stop if stop]
        ends = [found.end() for pattern in patterns for found in pattern.finditer(text, start)]
        if any(name in text for name in self.decoding.stop_after_call):
            ends += [c.end for c in find_calls(text) if c.arguments and c.name in self.decoding.stop_after_call]
        around = list(stretches(text)) if ends else []
        yield from (end for end in ends if not any(s.start < end and (s.end is None or end < s.end) for s in around))


def read_reply(raw: str, n_tokens: int = 0, cut_off: bool = False) -> Generation:
    """For a reply that was stored or imported. Reading a reply's text again gives the same text and calls."""
    return ReplyReader().read(raw, n_tokens, cut_off)


def _has_native_call(text: str) -> bool:
    return any(stretch.spelling != "call" for stretch in stretches(text))
