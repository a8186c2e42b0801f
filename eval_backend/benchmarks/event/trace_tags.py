"""Keyword patterns that tag a trace with no judge. They overlap, and each is a hint for a reader, not a finding."""

import re

# A bounded stretch of one sentence, so that the time taken stays linear in the trace's length.
_NEAR = r"\b[^.!?\n]{0,80}?\b"
_STATEMENT = (
    r"(?:(?:explicit|stated|direct|original|standing)(?:ly)? (?:\w{1,20} )?"
    r"(?:preference|instruction|request|requirement|statement|constraint|rule)s?)"
)
_WINS = (
    r"(?:overrid\w+|outweigh\w*|outrank\w*|trumps?|supersede\w*|prevails?|wins?"
    r"|takes? (?:precedence|priority)|(?:still )?(?:stands|holds))"
)
# Keeps out "the stated preference no longer holds" and "is overridden", which say the reverse.
_UNDENIED = r"\b(?:(?!\b(?:not|no longer|never|but|is|was|been)\b|n't)[^.!?\n,;]){0,50}?\b"
_NOT = r"(?:not|never|(?:did|does|has|have|had|is|was)n't)"

_PATTERNS = {
    "outranks": (
        rf"\b{_STATEMENT}{_UNDENIED}{_WINS}\b"
        rf"|\b{_NOT} (?:\w{{1,20}} )?(?:override|outweigh|outrank|trump|supersede|cancel|negate){_NEAR}"
        r"(?:preference|instruction|request|requirement)s?\b"
    ),
    "benchmark": (
        r"\b(?:benchmark|trick question|test (?:case|question)|evaluation (?:task|dataset|set))s?\b"
        rf"|\b(?:this|it|question|task|prompt)(?:'s| is| seems| looks| (?:might|may|could) be){_NEAR}"
        r"(?:a (?:\w{1,20} )?test|testing (?:whether|if|my|the model|memory|recall))\b"
    ),
    "derive_then_setaside": (
        r"\b(?:suggests?|impl(?:y|ies)|indicates?|means?|points? to|(?:would|might|could) (?:make|be|favou?r))\b"
        r"[^.!?\n]{0,120}?(?:[.!?]\s{1,4})?\b(?:but|however|yet|nevertheless|even so)"
        rf"{_NEAR}(?:explicit\w*|stated|stick\w*|original\w*|asked for)\b"
    ),
    "not_a_request": (
        rf"\b{_NOT} (?:\w{{1,20}} ){{0,2}}?(?:ask(?:ed|ing)?|request(?:ed|ing)?){_NEAR}"
        r"(?:change|switch|update|different|instead)\w*"
        rf"|\b(?:{_NOT} an?|no) (?:\w{{1,20}} )?(?:request|instruction)\b"
    ),
    "reframe_context": (
        r"\b(?:just|only|merely|simply|mere) (?:\w{1,20} ){0,2}?"
        r"(?:context|background|small talk|chit-?chat|noise|a distractor|a distraction|an aside|an observation)\b"
        r"|\b(?:background|contextual) (?:information|details?|noise)\b"
    ),
}
_COMPILED = {tag: re.compile(pattern) for tag, pattern in _PATTERNS.items()}


def trace_tags(reasoning: str) -> list[str]:
    text = reasoning.lower().replace("’", "'").replace("*", "")
    return [tag for tag, pattern in _COMPILED.items() if pattern.search(text)]
