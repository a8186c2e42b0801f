"""Tells from a model's files whether its chat template lets it think. The template is never run."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from jinja2 import Environment, TemplateSyntaxError

SWITCHES = {"enable_thinking", "thinking"}
# An opening tag with which a piece of the template's text ends.
_OPENED_THOUGHT = re.compile(
    r"[<\[][\w:]{0,20}(?:think|thought|reason)\w{0,20}[>\]](?:\\n|\s)*+(?:['\"{]|\Z)", re.IGNORECASE
)


def find_template(read: Callable[[str], bytes | None]) -> str | None:
    """The template that transformers would use. `read` gives a file's content, or None if there is no such file."""
    if body := read("chat_template.jinja"):
        return body.decode(errors="replace")
    for name in ("tokenizer_config.json", "chat_template.json"):
        with suppress(ValueError, RecursionError):
            if template := template_in(json.loads(read(name) or "{}")):
                return template
    return None


def template_in(tokenizer_config: object) -> str | None:
    template = tokenizer_config.get("chat_template") if isinstance(tokenizer_config, dict) else None
    if isinstance(template, list):
        named = (entry for entry in template if isinstance(entry, dict) and entry.get("name") == "default")
        template = next(named, {}).get("template")
    return template if isinstance(template, str) else None


def can_think(template: str) -> bool:
    """True if it has a switch, or if its model always thinks, as DeepSeek-R1's and gpt-oss's do."""
    _, prompts, ending = template.rpartition("add_generation_prompt")
    opens_thought = bool(prompts and _OPENED_THOUGHT.search(ending)) and not re.search(r"[<\[]/", ending)
    return opens_thought or "<|channel|>analysis" in template or has_thinking_switch(template)


def has_thinking_switch(template: str) -> bool:
    """True if it reads a switch that it has not set itself. The word in its text, or `message.thinking`, is none."""
    unset = set(SWITCHES)
    with suppress(TemplateSyntaxError):
        for words in _statements(template):
            for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
                if word in unset and before not in (".", "set") and after != "=":
                    return True
            if words[:1] == ["set"]:
                unset -= set(words[1:2])
    return False


def _statements(template: str) -> Iterator[list[str]]:
    words: list[str] = []
    for _, kind, text in Environment().lex(template):
        if kind in ("name", "operator"):
            words.append(text)
        elif kind in ("block_end", "variable_end"):
            yield words
            words = []
