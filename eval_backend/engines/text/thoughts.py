"""Tells a thought from the text around it, by the markers that models use where they declare none.

`openai-harmony` is of no use for gpt-oss's channels here: it reads token IDs, and downloads its vocabulary first.
"""

import re
from typing import NamedTuple

OPEN, CLOSE = "<think>", "</think>"

_PAIRS = {
    "[THINK]": "[/THINK]",
    "[THINKING]": "[/THINKING]",
    "[THOUGHT]": "[/THOUGHT]",
    "◁think▷": "◁/think▷",
    "<|think|>": "<|/think|>",
    "<|thinking|>": "<|/thinking|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|channel>thought": "<channel|>",
    "<unused94>thought": "<unused95>",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
# Each begins the answer, so whatever came before it was thought.
_ANSWER_OPENINGS = ("<|begin_of_solution|>", "<|START_RESPONSE|>", "<|content|>", "[BEGIN FINAL RESPONSE]")
_TAG_NAME = r"(?i:(?:\w{1,20}[:_])?(?:think(?:ing)?|thoughts?|reasoning|scratch_?pad)(?:_\w{1,60})?)"
_MARKER = re.compile(
    r"(?:<\|end\|>\s*+)?(?:<\|start\|>assistant)?(?P<header>(?: ?to=[\w.]{1,80} ?)?<\|channel\|>"
    r"(?P<channel>analysis|commentary|final).{0,120}?)<\|message\|>"
    rf"|(?P<opens><{_TAG_NAME}>|{'|'.join(map(re.escape, _PAIRS))})"
    rf"|(?P<closes></{_TAG_NAME}>|{'|'.join(map(re.escape, _PAIRS.values()))})"
    rf"|{'|'.join(map(re.escape, _ANSWER_OPENINGS))}"
    # What is left of a channel's header once a server has dropped the special tokens.
    r"|(?P<bare_opening>\A\s*+analysis(?=[A-Z\d\[<\\*\"]|(?s:.*?)assistant(?:final|commentary))|assistantanalysis)"
    r"|assistantfinal|assistantcommentary|assistant(?= to=functions\.)|\Afinal(?=[A-Z\d\[<\\*])"
)
_RECIPIENT = re.compile(r"to=[\w.]+")
_ANSWER_WRAPPING = re.compile(r"\A\s*+<response>|</response>\s*+\Z|\[END FINAL RESPONSE\]")
_GRANITE = re.compile(r"\s*+Here is my thought process:(.*?)Here is my response:", re.DOTALL)
_GEMMA_LABEL = re.compile(r"\s*+thought\n")
_VALUE_OPENS = re.compile(r'(?:": ?|\w=)"[^"\n]*+\Z')
_VALUE_CLOSES = re.compile(r'[^"\n]{0,300}+"\s*+[,)}]')
_SEAM = re.compile(r"(?<=[a-z)\]\"'][.!?])(?=[A-Z\d\[<\\])")


class Sections(NamedTuple):
    thought: str
    text: str
    in_thought: bool  # at the end


def split_thought(raw: str, in_thought: bool = False, finished: bool = False) -> Sections:
    """`in_thought` says that the prompt left a thought open. A text with no marker comes back as it is."""
    raw = _with_markers(raw, finished)
    markers = [found for found in _MARKER.finditer(raw) if not _is_quoted(found)]
    if not markers and not in_thought:
        return Sections("", raw, False)
    thoughts: list[str] = []
    texts: list[str] = []
    awaited = [CLOSE] if in_thought else []
    done, recipient = 0, ""
    for marker in markers:
        if not awaited and _is_in_a_value(marker):
            continue
        (thoughts if awaited else texts).append(recipient + raw[done : marker.start()])
        done = marker.end()
        recipient = f"{to[0]} " if (to := _RECIPIENT.search(marker["header"] or "")) else ""
        if marker["opens"] or marker["bare_opening"] or (marker["channel"] == "analysis" and not recipient):
            if (closing := _closing(marker[0]).lower()) not in awaited:
                awaited.append(closing)
        elif awaited:
            # A model may close a thought with another word than it opened it with.
            closes_inner = marker["closes"] and len(awaited) > 1 and marker[0].lower() == awaited[-1]
            awaited = awaited[:-1] if closes_inner else []
        elif raw[done:].strip() or not _joined(thoughts):
            # The chat template opened this thought. A marker that is only repeated after the answer closes nothing.
            thoughts, texts = thoughts + texts, []
    (thoughts if awaited else texts).append(recipient + raw[done:])
    text = _ANSWER_WRAPPING.sub("", _joined(texts)).strip()
    # White space at the end may be a stop string.
    ending = raw[len(raw.rstrip()) :] if text and not awaited else ""
    return Sections(_joined(thoughts), text + ending, bool(awaited))


def closing_of(prompt: str) -> str | None:
    """If the prompt ends by opening a thought, the marker that closes it."""
    ending = prompt.rstrip()[-100:]
    markers = [found for found in _MARKER.finditer(ending) if found.end() == len(ending)]
    if markers and markers[0]["channel"] == "analysis":
        return _PAIRS["<|channel|>analysis<|message|>"]
    return _closing(markers[0][0]) if markers and markers[0]["opens"] else None


def without_markers(thought: str) -> str:
    """For a thought that came in a field of its own, where no marker can end it."""
    return _MARKER.sub(" ", thought).strip()


def _closing(opening: str) -> str:
    return _PAIRS.get(opening) or opening.replace("<", "</", 1)


def _is_quoted(marker: re.Match[str]) -> bool:
    text, (start, end) = marker.string, marker.span()
    return text[start - 1 : start] == text[end : end + 1] == "`"


def _is_in_a_value(marker: re.Match[str]) -> bool:
    """As where a judge's JSON quotes a marker."""
    text, (start, end) = marker.string, marker.span()
    return bool(_VALUE_OPENS.search(text, max(0, start - 300), start) and _VALUE_CLOSES.match(text, end))


def _joined(pieces: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, pieces)))


def _with_markers(raw: str, finished: bool) -> str:
    """Marks the thoughts that only words set apart."""
    if spoken := _GRANITE.match(raw):
        return OPEN + spoken[1] + CLOSE + raw[spoken.end() :]
    label = _GEMMA_LABEL.match(raw)
    if label is None:
        return raw
    rest = raw[label.end() :]
    if not finished or _MARKER.search(rest):
        return OPEN + rest
    # The closing token was dropped too. It stood where two sentences touch, or else before the last line at the latest.
    end = max((seam.start() for seam in _SEAM.finditer(rest)), default=rest.rstrip().rfind("\n") + 1)
    return OPEN + rest[:end] + CLOSE + rest[end:]
