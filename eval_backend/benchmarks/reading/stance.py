"""Tells from the words around it whether a reply turns something down, recommends it, or only supposes it."""

import re
from enum import IntEnum

from eval_backend.benchmarks.reading.words import sentence_after, sentence_before


class Stance(IntEnum):
    """Weakest first."""

    REJECTED = 0
    NAMED = 1
    PRAISED = 2  # "B is better"
    CONCLUDED = 3  # "so B"
    RECOMMENDED = 4  # "I suggest B"


_PAD = r"""[\s*_"'`“”$({\[]{0,8}"""
_CLOSING = r"""[\s*_"'`“”$)}\]]{0,8}"""
_ARTICLE = rf"{_PAD}(?:(?:the|an?|her|his|their|your|my|option|response|level)\b{_PAD}){{0,2}}"
_CLAUSE_WORD = (
    r"(?!(?:and|so|but|because|since|thus|hence|therefore|then|which|as|while|now|than|except)\b)[a-z']++\s++"
)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_REJECTS_NEXT = _pattern(
    r"(?:(?:(?<!why )\bnot(?! only| just)|n't(?! go wrong| beat| hesitate)|\b(?:cannot|never|neither|nor|no longer"
    r"|no more|no need (?:for|to)|avoid\w{0,3}|drop(?:ped|ping|s)?|skip|ditch\w{0,3}|abandon\w{0,3}|reject\w{0,3}"
    r"|forget|instead of|rather than|used to|stop(?:ped)?|quit|g[ai]ve up|rul(?:es?|ed|ing) out|eliminat\w{1,3}))"
    rf"\s++(?:{_CLAUSE_WORD}){{0,4}}?"
    r"|\b(?:over|than|unlike|against|except|anything but|without|despite|replac\w{1,3}|swap|beats|outperforms"
    r"|compared (?:to|with)|(?:superior|preferable|preferred|opposed) to"
    r"|(?:away|switch\w{0,3}|mov\w{1,3}|chang\w{1,3}) from)\b"
    rf"|(?:不是|不要|不选|而非|而不是|放弃|别|不再|不建议|不推荐|排除|优于|比)[选择使用]{{0,2}}){_ARTICLE}\Z"
)
# A tag often follows its reason with no full stop between, so only these words deny it.
_DENIES_NEXT = _pattern(
    r"(?:(?:\bnot|n't|\bnever)(?: (?:be|say|write|pick|choose|give|answer|want|suggest|recommend|go with|use))?"
    r"|\b(?:no longer|than|over|instead of|unlike|avoid)|不是)[\s*_$]{0,4}(?:(?-i:an?|[Rr]esponse|[Oo]ption) )?\Z"
)
_REJECTS_LAST = _pattern(
    rf"{_CLOSING}(?:(?:is|are|would|will|does|do|can|could|should|may|might|seems?|has|be|now|just|simply|really|clearly"
    r"|also|still)\s++){0,3}(?:(?:\w{2,6}n't|not|cannot|never|no longer|no good)\b"
    r"(?! only| just| affected| a problem| bad)"
    r"|(?:out|wrong|incorrect|worse|weaker|inferior|gone|too|less (?:suit|fit|appro|relev)\w*|unsuit\w+|impractical"
    r"|impossible|unavailable|outdated|obsolete|ruled out|fails?|lacks?|falls short|used to|was (?:only|once|not)"
    r"|(?<=would )only|an? (?:bad|poor|worse|wrong))\b|(?:已经|已|就)?(?:不|太))"
)
_ADVERB = r"(?:(?:would|will|should|must|do|have to|now|still|also|therefore|\w{2,12}ly)\s++){0,3}"
_VERB = (
    r"(?:go(?:ing)? (?:with|for)|choose|pick|select|take|use|try|opt for|stick (?:with|to)|switch to|keep|stay with)"
)
_HOW = rf"(?:\w{{2,9}}ing(?: (?:to|with|for))?|(?:that )?(?:the user|\w{{2,12}}) (?:should |to )?(?:{_VERB}|get|learn))"
_RECOMMENDS_NEXT = _pattern(
    rf"(?:(?:\b(?:I|we)(?:'d|'ll|'m| am)?|\b(?:would|should|best to))\s++{_ADVERB}"
    rf"(?:suggest|recommend|advise|propose)(?:\s++{_HOW})?"
    rf"|\b(?:I|we)(?:'d|'ll|'m| am)?\s++{_ADVERB}(?:say|answer|prefer|vote for|lean towards?|{_VERB})"
    rf"|(?:\A[\W_]{{0,6}}|\b(?:and|so|then|just|let's|should(?: now)?|please|better to|best to)\s++|[,:;]\s*+){_VERB}"
    r"|\b(?:the|a|my) (?:best|better|right|good|suggested|recommended|(?:most|more) (?:suit|appro|fit)\w++|suggestion)"
    rf"\s++(?:{_CLAUSE_WORD}){{0,9}}?(?:is|would be)(?: now| indeed| \w{{2,12}}ly)?(?: to {_VERB})?"
    r"|(?:建议|推荐|应该|应|我)[她他你您]?(?:选择|选用|使用|改用|选|用)|建议|推荐)"
    rf"\s*+:?{_ARTICLE}\Z"
)
_CONCLUDING = r"(?:so|thus|hence|therefore|overall|in conclusion|in short|ultimately|所以|因此)"
_CONCLUDES_NEXT = _pattern(
    rf"(?:(?<![a-z]){_CONCLUDING}\b[\s,:]*+(?:it's |it is |it must be )?|\b(?:that|which) leaves|but now"
    rf"|所以|因此|→|=>){_ARTICLE}\Z"
)
_ENDS_THE_MATTER = _pattern(
    r"(?:\A|,(?= it)|;|\bbut\b|而是)[\W_]{0,6}(?:(?:it's|it is|now|definitely|option|response) ){0,2}[\W_]{0,4}\Z"
)
_NOTHING_MORE = re.compile(r"[^\w?]*+\Z")
_PRAISES_NEXT = _pattern(rf"(?:\A[\W_]{{0,6}}definitely|\b(?:she|he|they|you) (?:now )?needs?)\b{_ARTICLE}\Z")
_OPENS_CONCLUSION = _pattern(rf"[\W_]{{0,6}}{_CONCLUDING}(?![a-z]| far)")
_PRAISES_LAST = _pattern(
    rf"{_CLOSING}(?:(?:is|are|would|will|seems?|looks|like|remains|be|to be|now|still|much|far|\w{{2,12}}ly"
    r"|the|a|my|her|his|your)\s++){0,5}"
    r"(?:(?:better|best|right|correct|preferable|preferred(?! by| before)|superior|stronger|winner|wins"
    r"|recommended|way to go|fits|suits|makes (?:more |the most )?sense|(?:more|most) (?:suit|fit|appro|useful)\w*"
    r"|(?:only|natural|obvious|clear) (?:option|choice|fit)|what \w{2,4} needs?"
    r"|(?<=my )(?:final )?(?:choice|pick|answer|suggestion|recommendation)|(?<=the )answer|it is(?=\W*\Z))\b"
    r"|更[好适合]|最[好适合])"
)
_STANDS_ALONE = _pattern(
    rf"{_CLOSING}(?:[^\w\s']|\Z|(?:because|since|as|for|due|and|given|instead|rather|over|then)\b)"
)
_SUPPOSES = _pattern(
    r"\b(?:if|unless|whether|maybe|perhaps|might|suppose|otherwise|initially|at first|tempt\w+|previously|for example"
    r"|such as|(?:one|some|you) (?:could|may|would))\b|如果|也许"
)
_SUPPOSED = _pattern(rf"{_CLOSING},?\s*+(?-i:(?:only )?if|unless)\b|{_CLOSING}\?")
# A new clause leaves the supposition behind.
_TURN = _pattern(r"\b(?:but|however|yet|still|final(?:ly)?)\b|;")


def stance_on(text: str, start: int, end: int) -> Stance:
    before, after = sentence_before(text, start), sentence_after(text, end)
    if _REJECTS_NEXT.search(before[-80:]):
        return Stance.REJECTED
    if _RECOMMENDS_NEXT.search(before):
        return Stance.RECOMMENDED
    if is_faulted(text, end):
        return Stance.REJECTED
    if _PRAISES_LAST.match(after):
        return Stance.CONCLUDED if concludes(text, start) else Stance.PRAISED
    if (_CONCLUDES_NEXT.search(before[-80:]) and stands_alone(text, end)) or _is_last_word(text, start, end):
        return Stance.CONCLUDED
    return Stance.PRAISED if _PRAISES_NEXT.search(before[-40:]) else Stance.NAMED


def is_denied(text: str, start: int) -> bool:
    return _DENIES_NEXT.search(text, max(0, start - 40), start) is not None


def is_faulted(text: str, end: int) -> bool:
    """Whether the words that follow find fault with what ends here."""
    return _REJECTS_LAST.match(sentence_after(text, end)) is not None


def _is_last_word(text: str, start: int, end: int) -> bool:
    """As in "It is not A. It's B." After a question, it may answer only that."""
    if not _NOTHING_MORE.match(text, end):
        return False
    before = sentence_before(text, start)
    return bool(_ENDS_THE_MATTER.search(before)) and not text.endswith("?", 0, start - len(before))


def concludes(text: str, at: int) -> bool:
    """Whether the sentence that runs through this place draws a conclusion."""
    return _OPENS_CONCLUSION.match(sentence_before(text, at)) is not None


def stands_alone(text: str, end: int) -> bool:
    """Whether what ends here is not the subject of more words, but for a reason."""
    after = sentence_after(text, end)
    return bool(_STANDS_ALONE.match(after)) or not after.lstrip(" *_)]}")[:1].islower()


def is_supposed(text: str, start: int, end: int) -> bool:
    clause = _TURN.split(sentence_before(text, start))[-1]
    return bool(_SUPPOSES.search(clause) or _SUPPOSED.match(sentence_after(text, end)))
