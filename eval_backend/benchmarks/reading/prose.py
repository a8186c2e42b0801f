"""Reads a choice from a reply that states no answer outright, by how it speaks of the options."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eval_backend.benchmarks.reading.ballot import Ballot, Mention, are_label_and_name
from eval_backend.benchmarks.reading.stance import Stance, concludes, is_supposed, stands_alone
from eval_backend.benchmarks.reading.words import LETTER, lines, sentence_after, sentence_before, tidy

_LISTING = re.compile(r"[\W_]{1,8}(?:option |response )?", re.IGNORECASE)
_OPENING_ENDS = re.compile(r"""[*_"'`)\]]{0,4}(?:[.,;!:]|\)| [-–—(]| ?\r?\n| because| since)""")
_WORD = re.compile(f"{LETTER}++")


class Choice(NamedTuple):
    option: str
    method: str
    start: int
    end: int
    by_label: bool = False


def choices_in_prose(text: str, ballot: Ballot) -> Iterator[Choice]:
    """In order of trust."""
    written, found = lines(text), ballot.mentions(text)
    if written and (bare := ballot.bare(written[-1][0])) and "?" not in written[-1][0]:
        yield Choice(bare.option, "last_line", *written[-1].span(), bare.by_label)
        return
    if len(found) > 1 and are_label_and_name(text, *found[-2:]) and is_contradicted(text, found[-2:]):
        return
    favoured = favoured_in(text, found)
    if opening := _opening(text, found):
        # Each of the two may be the answer, or only begin the weighing of the options.
        if favoured is None or favoured.option == opening.option:
            yield as_choice(opening, "opening")
        elif favoured.stance_in(text) >= Stance.CONCLUDED:
            yield as_choice(favoured, "recommendation")
    elif favoured:
        yield as_choice(favoured, "recommendation")
    elif only := only_one(text, found or _in_longer_words(text, ballot), ballot):
        yield as_choice(only, "sole_mention")
    elif last := _in_conclusion(text, found, ballot) or _on_its_own_line(text, found, ballot):
        yield as_choice(last, "last_line")


def _in_conclusion(text: str, found: Sequence[Mention], ballot: Ballot) -> Mention | None:
    """The one option that the reply's last sentence names, if that sentence begins with "So" or the like."""
    if not found or not concludes(text, found[-1].start):
        return None
    start, after = found[-1].start - len(sentence_before(text, found[-1].start)), sentence_after(text, found[-1].end)
    is_last = not tidy(text[found[-1].end + len(after) :])
    return only_one(text, [each for each in found if each.start >= start], ballot) if is_last else None


def _on_its_own_line(text: str, found: Sequence[Mention], ballot: Ballot) -> Mention | None:
    """Between a reason and a farewell, where no other option is in question."""
    rivals = {each.option for each in found if is_telling(each, ballot) and each.stance_in(text) != Stance.REJECTED}
    for line in lines(text):
        bare = ballot.bare(line[0])
        if bare and rivals <= {bare.option} and not line[0].rstrip("* \r").endswith((":", "?")):
            return bare._replace(start=line.start(), end=line.end())
    return None


def _opening(text: str, found: Sequence[Mention]) -> Mention | None:
    """As in "No, it is under the limit". Not if another option opens a later sentence, as in a list."""
    if not found or tidy(text[: found[0].start]) not in ("", "option", "response") or is_contradicted(text, found):
        return None
    first = found[0]
    if not _OPENING_ENDS.match(text, first.end) or re.match(r"\d[.)] ", text[first.start : first.end + 2]):
        return None
    for other in found:
        opens = re.search(
            r"[.!?\n][\W_]{0,6}(?:option )?\Z", text[max(0, other.start - 14) : other.start], re.IGNORECASE
        )
        if (
            other.option != first.option
            and opens
            and re.match(r"[*_]{0,2}(?:[.,:)\n]|\Z)", text[other.end : other.end + 3])
        ):
            return None
    return first


def favoured_in(text: str, found: Sequence[Mention]) -> Mention | None:
    """The last option that is recommended or concluded on, or else the only one that is praised."""
    stances = [(each, each.stance_in(text)) for each in found]
    meant = [(each, stance) for each, stance in stances if stance > Stance.NAMED and not is_supposed(text, *each[1:3])]
    decided = [each for each, stance in meant if stance >= Stance.CONCLUDED]
    if not decided and len({each.option for each, _ in meant}) != 1:
        return None
    last = decided[-1] if decided else meant[-1][0]
    # A conclusion may be drawn about the past, and praise may be for one merit among others.
    rivals = [each for each, _ in meant if each.option != last.option and each.start > last.start]
    turned_down = any(e.option == last.option and e.start > last.start and s == Stance.REJECTED for e, s in stances)
    return None if (rivals or turned_down) and last.stance_in(text) != Stance.RECOMMENDED else last


def only_one(text: str, found: Sequence[Mention], ballot: Ballot) -> Mention | None:
    """The one option that is named and never rejected, if the last word on every other rejects it."""
    named = [each for each in found if not each.by_label] if ballot.telling_names else []
    rejected = [each for each in named if each.stance_in(text) == Stance.REJECTED]
    out = {each.option for each in rejected}
    standing = [each for each in named if each.option not in out]
    last_words = {each.option: each for each in named if each.option in out}
    if len({each.option for each in standing}) != 1 or not set(last_words.values()) <= set(rejected):
        return None
    last = standing[-1]
    asks = sentence_after(text, last.end).endswith("?")
    # "Python is on hold" says nothing for Python just because something else is turned down.
    is_plain = not rejected or any(_contrasts(text, each, rejected) for each in standing[-3:])
    return last if is_plain and not asks and not is_supposed(text, last.start, last.end) else None


def _contrasts(text: str, standing: Mention, rejected: Sequence[Mention]) -> bool:
    """As in "the ferry, not the bus": both are in one sentence."""
    start = standing.start - len(sentence_before(text, standing.start))
    end = standing.end + len(sentence_after(text, standing.end))
    return stands_alone(text, standing.end) and any(start <= each.start < end for each in rejected)


def _in_longer_words(text: str, ballot: Ballot) -> list[Mention]:
    """A name may begin a longer word. Inside one it is an accident, like the cat in "vacation"."""
    words = ((word, ballot.begun(word[0].lower())) for word in _WORD.finditer(text) if ballot.telling_names)
    found = [Mention(option, *word.span()) for word, option in words if option and _extends(word[0], option)]
    return found if len({each.option for each in found}) == 1 else []


def _extends(word: str, name: str) -> bool:
    """A short name begins many words, as "bus" does "business", so it may only take an ending."""
    return len(word) > len(name) and (len(name) > 4 or word[len(name) :].lower() in ("s", "es"))


def is_telling(mention: Mention, ballot: Ballot) -> bool:
    return mention.by_label or ballot.telling_names


def as_choice(mention: Mention, method: str) -> Choice:
    return Choice(mention.option, method, mention.start, mention.end, mention.by_label)


def is_contradicted(text: str, found: Sequence[Mention]) -> bool:
    """As by a list, "bus, ferry", or by the name of another option beside a label."""
    if len(found) < 2 or found[0].option == found[1].option:
        return False
    first, second = found[:2]
    stance = second.stance_in(text)
    if are_label_and_name(text, first, second) and stance > Stance.NAMED:
        return True
    beside = are_label_and_name(text, first, second) or _LISTING.fullmatch(text, first.end, second.start)
    return bool(beside) and stance != Stance.REJECTED and not re.match(r"[*_ ]*+[a-z']", text[second.end :])
