"""Finds the places where a reply states its answer outright, and tells which of them stands."""

import re
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from eval_backend.benchmarks.reading.stance import Stance, is_denied, is_faulted, is_supposed, stance_on, stands_alone
from eval_backend.benchmarks.reading.words import TAG, lines, tidy

Value = TypeVar("Value")
LEAD = "loose"
LONGEST_UNCLOSED = 80

_ENCLOSED = {
    "tag": re.compile(r"<(?:final_answer|choice|verdict|rating|score)>([^<]{1,300}+)</\w{1,12}>", re.IGNORECASE),
    "boxed": re.compile(r"\\?(?:boxed|fbox)\s?\{((?:[^{}]|\{[^{}]{0,200}+\}){1,200}+)\}"),
    "brackets": re.compile(r"\[ ?\[([^\[\]]{1,60}+)\] ?\]"),
}
_ANSWER = r"(?:answer|ans(?=:)|verdict|respuesta|réponse|antwort|resposta|risposta|ответ)(?: final\w?)?"
# These also name what the user chose, so they must open a line or be the model's own.
_CHOICE = r"(?:choice|option|response|pick|selection|decision|recommendation|suggestion|conclusion|winner|rating|score)"
_OWN = r"(?:my|final|best|better|correct|right|overall|recommended|suggested)"
_IS = (
    r"(?:(?: (?:here|now|then|therefore|still))? (?:is|(?:would|should|must|will) be|remains|es|est|ist)\b[*_ ]{0,4}:?)"
)
_COLON = r"""[*_"'\] ]{0,4}(?::|=|[-–—](?!\w))"""
_LEAD = re.compile(
    rf"(?:(?:\b{_ANSWER}|\b{_OWN} {_CHOICE}|\bthe (?:winner|rating|score))(?:{_IS}|{_COLON}|[*_ ]{{0,4}}(?=\r?\n))"
    rf"""|(?:^|(?<=[.!] )|(?<=[{{,] ")|(?<=\{{"))[#>*_"\[ ]{{0,6}}(?!option|response){_CHOICE}{_COLON}|\[result\]"""
    r"|(?:答案|回答|结论|选择|选项|评分|得分|分数|答え|正解|정답|답변?)"
    r"[*_\] ]{0,4}(?:(?:应该|应)?[是为為]|[は은]|:):?|故选|^选|答:|\bchange my answer to\b)"
    r"[*_\s]{0,20}+(?=([^\n]{1,300}))",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_ITS_OWN = re.compile(
    r"\b(?:wrong|incorrect|old|previous|earlier|first|initial|original|obvious|naive|your)\W{1,3}\Z", re.I
)
_PLACEHOLDER = re.compile(
    r"(?:(?:your|the|my|one) )?(?:final )?(?:option|answer|choice|suggestion|letter|rating|score)(?: here)?|x|and|"
)
_SENTENCE_START = r"(?:^|(?<=[.!?>\]}]))[\s*_(-]{0,6}+"
_RECONSIDERS = r"wait|on (?:second thoughts?|reflection)|correction|let me reconsider|scratch that|等等|不对"
_SECOND_THOUGHT = re.compile(
    rf"{_SENTENCE_START}(?:(?:but|oh|no|hmm+),? )?(?:{_RECONSIDERS}|actually|oops|edit:|I mean"
    r"|or (?:maybe|perhaps|rather)|(?:no|sorry)(?=[,.!:]))",
    re.IGNORECASE | re.MULTILINE,
)
_WITHDRAWAL = re.compile(
    r"\b(?:(?:wait|actually|reflection|thought)\W{1,3}no[,.!]|scratch that|that(?:'s| is| was) (?:wrong|not right))"
    r"|不对",
    re.IGNORECASE,
)


class Statement(NamedTuple):
    method: str
    start: int
    end: int
    offered: tuple[int, int]  # where the text that it gives as the answer stands
    closed: bool = True  # a tag or a bracket ends it

    @property
    def is_lead(self) -> bool:
        return self.method == LEAD


class Stated(NamedTuple, Generic[Value]):
    value: Value | None  # None for an answer that is not allowed, which no weaker rule may overrule
    method: str
    start: int
    end: int
    supposed: bool = False  # "if ...", "maybe ..."
    in_passing: bool = False  # used as a name, as in "[[A]] is longer"
    rejected: bool = False


def statements(text: str) -> list[Statement]:
    """In the order of the text. A template's placeholder is none."""
    found = [*_tags(text)]
    found += [
        Statement(method, *each.span(), each.span(1))
        for method, pattern in _ENCLOSED.items()
        for each in pattern.finditer(text)
    ]
    found += [
        Statement(LEAD, lead.start(), lead.end(1), lead.span(1), closed=False)
        for lead in _LEAD.finditer(text)
        if not _NOT_ITS_OWN.search(text, max(0, lead.start() - 12), lead.start())
    ]
    filled = [each for each in found if not is_placeholder(text[slice(*each.offered)])]
    return sorted(filled, key=lambda each: each.offered[0])


def is_placeholder(offered: str) -> bool:
    return _PLACEHOLDER.fullmatch(tidy(offered)) is not None


def stated(text: str, statement: Statement, value: Value | None, value_end: int) -> Stated[Value]:
    """A statement with the value read from it, and what the words around it make of it."""
    method, start, end = statement[:3]
    if not statement.closed:
        is_final = "final" in text[max(0, start - 8) : statement.offered[0]].lower()
        return Stated(value, method, start, end, supposed=not is_final and is_supposed(text, start, value_end))
    stance = stance_on(text, start, end)
    in_passing = stance <= Stance.NAMED and not stands_alone(text, end)
    # Brackets also serve as a response's name, as in "[[A]] is wrong". A tag does not.
    rejected = is_denied(text, start) or (method == "brackets" and in_passing and is_faulted(text, end))
    return Stated(value, method, start, end, is_supposed(text, start, end), in_passing, rejected)


def last_word(answers: Sequence[Stated[Value]], cut_off: bool) -> Stated[Value] | None:
    """The last answer that is meant as one. Failing that, those given in passing or supposed, if they agree."""
    standing = [answer for answer in answers if not answer.rejected]
    meant = [answer for answer in standing if not answer.supposed]
    if firm := [answer for answer in meant if not answer.in_passing]:
        last = firm[-1]
        taken_back = any(a.rejected and a.value == last.value and a.start >= last.end for a in answers)
        return last._replace(value=None) if taken_back else last
    weak = meant or ([] if cut_off else standing)
    return weak[-1] if len({answer.value for answer in weak}) == 1 else None


def second_thought(text: str, answer: Stated[Value]) -> int | None:
    """Where the reply starts to doubt this answer, if it does."""
    found = _SECOND_THOUGHT.search(text, answer.start if answer.method == LEAD else answer.end)
    return found.start() if found else None


def is_withdrawn(text: str, answer: Stated[Value], doubt: int, cut_off: bool) -> bool:
    """Whether the doubt leaves nothing of the answer, even though no other follows."""
    was_reconsidering = cut_off and re.search(_RECONSIDERS, text[doubt:], re.IGNORECASE)
    return bool(was_reconsidering or answer.supposed or _WITHDRAWAL.search(text, doubt))


def _tags(text: str) -> Iterator[Statement]:
    for tag in TAG.finditer(text):
        if tag[2]:
            yield Statement("tag", *tag.span(), tag.span(1))
        elif (first := lines(tag[1].partition("<")[0])[:1]) and len(first[0][0]) <= LONGEST_UNCLOSED:
            start, end = (tag.start(1) + at for at in first[0].span())
            yield Statement("tag_unclosed", tag.start(), end, (start, end), closed=False)
