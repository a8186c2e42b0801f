"""Text and tables as plain-ASCII LaTeX that pdfLaTeX compiles with no font or encoding package."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import quote

PREAMBLE = r"\usepackage{booktabs,graphicx,hyperref}"
# A float cannot break across pages, so a table of more lines than a page holds comes in parts.
PAGE_LINES = 40
WRAP_LETTERS = 60
LINE_LETTERS = 100
_WRAPPING = r"p{28em}"

_MATH = {
    **{"−": "-", "×": r"\times", "±": r"\pm", "≤": r"\leq", "≥": r"\geq", "≈": r"\approx", "≠": r"\neq"},
    **{"→": r"\to", "←": r"\leftarrow", "·": r"\cdot", "°": r"^\circ"},
    **{"α": r"\alpha", "β": r"\beta", "κ": r"\kappa", "μ": r"\mu", "σ": r"\sigma", "Δ": r"\Delta"},
}
_NAMED = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar", "`": "textasciigrave"},
    **{"<": "textless", ">": "textgreater", "†": "dag", "‡": "ddag", "…": "ldots", "§": "S", "£": "pounds"},
    **{"€": "texteuro", "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"},
}
_SPELLINGS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{symbol: f"\\{name}{{}}" for symbol, name in _NAMED.items()},
    **{symbol: f"${code}$" for symbol, code in _MATH.items()},
    # After \\, a bracket or a star would be read as its argument.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"“": "``", "”": "''", '"': "''", "‘": "`", "’": "'", "–": "--", "—": "---"},
}
_ACCENTS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": "."},
    **{"\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c"},
}
_OPENING_QUOTES = re.compile(r"""(?<![^\s(\[{=/–—“‘])["']+(?=[^\s,;)\]}])""")
# Where TeX would fuse two of our characters into another, as -- into a dash and ?` into an inverted question mark.
_LIGATURES = re.compile(r"""(?<=[-–—])(?=[-–—])|(?<=[!?“‘])(?=[“‘])|(?<=["'”’])(?=["'”’])""")


def latex_text(text: str) -> str:
    """A character that pdfLaTeX cannot set is written as its code point, so that names stay apart."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    text = _OPENING_QUOTES.sub(lambda found: found[0].replace('"', "“").replace("'", "‘"), text)
    return "{}".join("".join(map(_spelled, part)) for part in _LIGATURES.split(text))


@lru_cache(maxsize=4096)
def _spelled(letter: str) -> str:
    if letter in _SPELLINGS or " " <= letter <= "~":
        return _SPELLINGS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(letter):04X}{{]}}"


def latex_table(
    caption: str, rows: Sequence[Sequence[str]], is_text: Sequence[bool], notes: Sequence[str], permalink: str
) -> str:
    """`rows` begins with the header. A table wider than the text is scaled down."""
    header, *body = rows
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    wraps = [width > WRAP_LETTERS for width in widths]
    scale = min(1, LINE_LETTERS / sum(min(width, WRAP_LETTERS) + 1 for width in widths))
    alignment = "".join(_WRAPPING if wrap else "l" if text else "r" for wrap, text in zip(wraps, is_text, strict=True))
    link = re.sub(r"[%#]", r"\\\g<0>", quote(permalink, safe="%/:=&?#@,+[]"))
    footer = [*(latex_text(note) + r"\par" for note in notes), rf"\href{{{link}}}{{Permalink}}\par"]

    def floating(part: Sequence[Sequence[str]], title: str, below: Sequence[str] = ()) -> list[str]:
        return [
            *(r"\begin{table}", r"\centering", title),
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", _line(header), r"\midrule", *map(_line, part), r"\bottomrule"),
            *(r"\end{tabular}}", *below, r"\end{table}"),
        ]

    title = rf"\caption{{{latex_text(caption)}}}"
    if scale * sum(map(_height, body)) + sum(math.ceil(len(note) / LINE_LETTERS) for note in notes) <= PAGE_LINES:
        small = r"\par\smallskip\begin{minipage}{\linewidth}\footnotesize\raggedright"
        lines = floating(body, title, [small, *footer, r"\end{minipage}"])
    else:
        lines = []
        for number, part in enumerate(_parts(body, PAGE_LINES / scale)):
            lines += [r"\clearpage", *floating(part, r"(continued)\par\smallskip")] if number else floating(part, title)
        lines += [r"{\footnotesize\raggedright", *footer, "}"]
    return "\n".join([f"% Needs {PREAMBLE}", *lines, ""])


def _line(row: Sequence[str]) -> str:
    return " & ".join(map(latex_text, row)) + r" \\"


def _height(row: Sequence[str]) -> int:
    return math.ceil(max(1, *map(len, row)) / WRAP_LETTERS)


def _parts(rows: Sequence[Sequence[str]], lines: float) -> Iterator[Sequence[Sequence[str]]]:
    start = height = 0
    for end, row in enumerate(rows):
        if height and height + _height(row) > lines:
            yield rows[start:end]
            start, height = end, 0
        height += _height(row)
    yield rows[start:]
