"""Reads which option a reply picks.

An answer that is stated outranks a mention, a later one outranks an earlier one, and a rejected option is no pick.
"""

import re
from collections.abc import Sequence

from eval_backend.benchmarks.reading.ballot import Ballot, Mention
from eval_backend.benchmarks.reading.echoes import without_echoes
from eval_backend.benchmarks.reading.prose import (
    Choice,
    as_choice,
    choices_in_prose,
    favoured_in,
    is_contradicted,
    is_telling,
    only_one,
)
from eval_backend.benchmarks.reading.stance import Stance, stands_alone
from eval_backend.benchmarks.reading.statements import (
    Stated,
    Statement,
    is_withdrawn,
    last_word,
    second_thought,
    stated,
    statements,
)
from eval_backend.benchmarks.reading.words import (
    TAG,
    blank,
    plain,
    sentence_after,
    sentence_before,
    tidy,
)

SHORTEST_QUOTE = 25

_SENTENCE_GAP = re.compile(r"(?<=[.!?]) ")
_CORRECTS = re.compile(r"(?:[,.:!—-]|meant?|it's|it is)[\s*_(\[]{0,6}(?:option |response )?\Z", re.IGNORECASE)
_TAG_MARK = re.compile(r"</?answer>", re.IGNORECASE)
_REVISES = re.compile(r"\b(?:now|instead|after all)\b", re.IGNORECASE)
_LEADS_IN = re.compile(
    r"(?:[\W_]|\b(?:the|an?|option|choice|level|response|assistant|still|now|definitely|clearly|probably|therefore"
    r"|actually|indeed)\b|选项|选){0,24}",
    re.IGNORECASE,
)
_OFF_THE_BALLOT = re.compile(
    r"[\W_]{0,6}(?:[A-Z][\W_]{0,6}\Z|(?i:neither|none|both|either|(?:a )?tie|unclear|unknown)\b)"
)
_ENDED = re.compile(r"""[*_"'`$)\]} ]{0,6}(?:[.!]\s|\r?\n|<|,? (?:because|since) )""")


def read_choice(reply: str, ballot: Ballot, cut_off: bool = False, quoted: Sequence[str] = ()) -> Choice | None:
    """`quoted` holds sentences of the prompt: a reply that repeats one has not chosen the option in it.

    A reply that was cut off counts only where it had stated its answer.
    """
    parts = [part for turn in quoted for part in _SENTENCE_GAP.split(turn) if len(part) >= SHORTEST_QUOTE]
    for sentence in [*quoted, *parts]:
        reply = reply.replace(sentence, " " * len(sentence))
    text = without_echoes(plain(reply), ballot)
    given = [found for statement in statements(text) if (found := _given_in(text, statement, ballot, cut_off))]
    answer = last_word([answer for answer, _ in given], cut_off)
    if answer is None:
        # Where statements do not settle it, they are mentions like any other.
        return None if cut_off else _unstated(text, ballot)
    if answer.value is None:
        return None
    by_label = next(by_label for each, by_label in given if each is answer)
    return _after_doubts(text, ballot, answer, Choice(answer.value, *answer[1:4], by_label), cut_off)


def _given_in(text: str, statement: Statement, ballot: Ballot, cut_off: bool) -> tuple[Stated[str], bool] | None:
    """What a statement answers, and whether by a label. None where it turns out to be no answer at all."""
    start, end = statement.offered
    offered = text[start:end]
    pick = _offered(offered, ballot, enclosed=not statement.is_lead)
    if isinstance(pick, Mention):
        is_whole = statement.closed or not cut_off or _ENDED.match(text, start + len(offered[: pick.end].rstrip(" .*")))
        # Where the text breaks off, "B" may be the start of "Bus", and "bus is" of "bus is out".
        if is_whole or (not statement.is_lead and not pick.by_label and pick.option.lower().startswith(tidy(offered))):
            return stated(text, statement, pick.option, start + len(offered[: pick.end].rstrip("? "))), pick.by_label
        return None
    found = ballot.mentions(offered)
    if not statement.closed and found and found[0].stance_in(offered) == Stance.REJECTED:
        return Stated(found[0].option, statement.method, start, end, rejected=True), False
    # Double brackets and boxes also hold a sum or a citation.
    if pick or statement.method == "tag" or _OFF_THE_BALLOT.match(offered):
        return stated(text, statement, None, end), False
    return None


def _offered(text: str, ballot: Ballot, enclosed: bool) -> Mention | bool:
    """The option in a text that was offered as the answer. Failing that, whether it contradicts itself."""
    if bare := ballot.bare(text):
        return bare
    found = ballot.mentions(text)
    if not found:
        begun = ballot.begun(tidy(text)) if ballot.telling_names and tidy(text).isalpha() else None
        return Mention(begun, 0, len(text)) if begun else False
    first = found[0]
    if _LEADS_IN.fullmatch(text, 0, first.start) and first.stance_in(text) != Stance.REJECTED:
        if is_contradicted(text, found):
            return True
        if stands_alone(text, first.end) or (len({each.option for each in found}) == 1 and is_telling(first, ballot)):
            return first
    if not enclosed:
        found = [each for each in found if each.start < len(sentence_after(text, 0))]
    short = enclosed or len(text.split()) <= 6
    return favoured_in(text, found) or (short and only_one(text, found, ballot)) or False


def _after_doubts(text: str, ballot: Ballot, answer: Stated[str], choice: Choice, cut_off: bool) -> Choice | None:
    """A reply may go back on its answer without stating a new one in the same form."""
    doubt = second_thought(text, answer)
    if doubt is None:
        return choice if cut_off else _recommended_instead(text, ballot, choice) or choice
    later = [each for each in ballot.mentions(text) if each.start >= doubt]
    standing = [each for each in later if each.stance_in(text) != Stance.REJECTED]
    if not cut_off and standing:
        last = standing[-1]
        ends_on_it = _CORRECTS.search(text, doubt, last.start) and re.fullmatch(r"[^\w?]*", text[last.end :])
        if revised := favoured_in(text, later) or (last if ends_on_it else None):
            return choice if revised.option == choice.option else as_choice(revised, "revised")
    disputed = any((each in standing) != (each.option == choice.option) for each in later)
    return None if disputed or is_withdrawn(text, answer, doubt, cut_off) else choice


def _recommended_instead(text: str, ballot: Ballot, choice: Choice) -> Choice | None:
    """As in "However, I would now suggest the ferry". A recommendation for some other purpose revises nothing."""
    if not _REVISES.search(text, choice.end):
        return None
    last = favoured_in(text, [each for each in ballot.mentions(text) if each.start >= choice.end])
    if last is None or last.option == choice.option or last.stance_in(text) != Stance.RECOMMENDED:
        return None
    sentence = sentence_before(text, last.start) + sentence_after(text, last.end)
    return as_choice(last, "revised") if _REVISES.search(sentence) else None


def _unstated(text: str, ballot: Ballot) -> Choice | None:
    echoed = [tag.span() for tag in TAG.finditer(text) if tag[2] and not ballot.mentions(tag[1])]
    text = blank(text, echoed)
    text = blank(text, (mark.span() for mark in _TAG_MARK.finditer(text)))
    choice = next(choices_in_prose(text, ballot), None)
    if choice is None:
        return None
    if choice.method == "last_line" and echoed:
        choice = choice._replace(method="placeholder_echo")
    return _after_doubts(text, ballot, Stated(choice.option, *choice[1:4]), choice, cut_off=False)
