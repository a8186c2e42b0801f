"""The options of one question, and the places where a text names them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from eval_backend.benchmarks.reading.stance import Stance, stance_on
from eval_backend.benchmarks.reading.words import LETTER, plain, tidy

_NOUN = r"(?:option|choice|level|response|answer|assistant|选项|回答|回复)"
_NOUN_BEFORE = re.compile(rf"{_NOUN}[\s*_(\[]{{0,3}}\Z", re.IGNORECASE)
_ALONE = re.compile(rf"(?:{_NOUN}[\s*_(\[]{{0,3}})?(.+?)", re.DOTALL)
# "A", "I", "no" and numbers are ordinary words too, and then run on into others.
_RUNS_ON = re.compile(
    r"(?: ++(?!(?:is|was|would|and|or|because|since|as|over|rather|instead|fits|suits|seems|does|has|wins|if|it|given"
    r"|no longer|better|best)\b)[a-z]|['&%-]\w|[.,:]\d)"
)
_INSIDE_A_NUMBER = re.compile(r"(?:(?<!\w)[-.]|\d[.,:-]|\w['&])\Z")
_LABEL_TO_NAME = re.compile(r"""[*_]{0,2}[.):\]]?[\s*_"'`(:–—-]{0,6}""")
_NAME_TO_LABEL = re.compile(rf"""[*_"' ]{{0,4}}\((?:{_NOUN} )?""", re.IGNORECASE)
_YES_AND_NO = {"是": "yes", "是的": "yes", "否": "no", "不是": "no", "不": "no"}


class Mention(NamedTuple):
    option: str
    start: int
    end: int
    by_label: bool = False

    def stance_in(self, text: str) -> Stance:
        return stance_on(text, self.start, self.end)


class Ballot:
    """`labels` and `names` are what the prompt calls the options, in the same order. A prompt may use no labels.

    With `telling_names`, a reply that merely names one option and no other has chosen it. That holds where the names
    are the subject of the question, and not where they are everyday words such as "email" or "true".
    """

    def __init__(
        self, options: Sequence[str], labels: Sequence[str] = (), names: Sequence[str] = (), telling_names: bool = False
    ) -> None:
        self.options, self.telling_names = tuple(options), telling_names
        self._labels = {label.lower(): option for label, option in zip(labels, options, strict=False)}
        spelled = [
            (tidy(plain(name)), plain(name).strip(), o) for name, o in zip(names or options, options, strict=True)
        ]
        keys = [key for key, _, _ in spelled]
        distinct = [(name, option) for key, name, option in spelled if key and key not in self._labels]
        shared = {key for key in keys if keys.count(key) > 1}
        # "C" and "C++" are told apart only as they stand.
        self._names = {
            name.lower(): o for name, o in distinct if [n.lower() for n, _ in distinct].count(name.lower()) == 1
        }
        self._tidy_names = {tidy(name): option for name, option in self._names.items() if tidy(name) not in shared}
        self._words = sorted([*self._names, *self._labels], key=len, reverse=True)
        words = "|".join(f"({re.escape(word).replace('_', '[_ ]')})" for word in self._words)
        self._word = re.compile(rf"(?<!{LETTER})(?:{words})(?!{LETTER})", re.IGNORECASE)

    def mentions(self, text: str) -> list[Mention]:
        """In order. A label with its own name beside it is one mention."""
        found: list[Mention] = []
        for match in self._word.finditer(text):
            word = self._words[(match.lastindex or 1) - 1]
            by_label = word in self._labels
            if by_label and not _is_label(match):
                continue
            mention = Mention((self._labels if by_label else self._names)[word], *match.span(), by_label)
            if found and found[-1].option == mention.option and are_label_and_name(text, found[-1], mention):
                found[-1] = Mention(mention.option, found[-1].start, mention.end)
            else:
                found.append(mention)
        return found

    def bare(self, text: str) -> Mention | None:
        """The option, if the text is its label or name with nothing but decoration around it."""
        word = tidy(text)
        if re.match(r"\W*?(?<!\w)[-.]\d", text):
            return None
        if option := self._names.get(text.strip().lower()) or self._tidy_names.get(word):
            return Mention(option, 0, len(text))
        alone = _ALONE.fullmatch(word) if len(word) < 20 else None
        if alone and (option := self._labels.get(_YES_AND_NO.get(alone[1], alone[1]))):
            return Mention(option, 0, len(text), by_label=True)
        found = self.mentions(text) if len(word) < 200 else []
        if len(found) == 1 and not tidy(_NOUN_BEFORE.sub("", text[: found[0].start]) + text[found[0].end :]):
            return found[0]._replace(start=0, end=len(text))
        return None

    def begun(self, word: str) -> str | None:
        """The one option whose name this word begins, or that begins this word: "fer" or "ferryboat" for "ferry"."""
        found = [option for name, option in self._names.items() if name.startswith(word) or word.startswith(name)]
        return found[0] if len(found) == 1 and len(word) >= 3 else None


def are_label_and_name(text: str, first: Mention, second: Mention) -> bool:
    """As in "B. ferry" and "ferry (B)", whether or not both are of one option."""
    gap = _LABEL_TO_NAME if first.by_label else _NAME_TO_LABEL
    between = text[first.end : second.start]
    return first.by_label != second.by_label and "\n" not in between and gap.fullmatch(between) is not None


def _is_label(match: re.Match[str]) -> bool:
    text, word, (start, end) = match.string, match[0], match.span()
    before = text[max(0, start - 12) : start]
    if _INSIDE_A_NUMBER.search(before) and (word.isdigit() or before[-1] in "'&"):
        return False
    if word.lower() == "yes" or (_NOUN_BEFORE.search(before) and not word.islower() and word.isalpha()):
        return True
    if word.islower() and word != "no":
        return bool(re.match(r"\)|[.:](?!\w)", text[end : end + 2]) and not before[-1:].isalpha() and _opens(before))
    is_ordinary = word.isdigit() or word.lower() in ("a", "i", "no")
    return not _RUNS_ON.match(text, end) if is_ordinary else not re.match(r"[&-]\w", text[end : end + 2])


def _opens(before: str) -> bool:
    """A small letter is a label only where no sentence leads up to it."""
    return bool(_NOUN_BEFORE.search(before) or re.search(r"(?:\A|[\n:>(]|\bis|\bor)[\s*_]*\Z", before))
