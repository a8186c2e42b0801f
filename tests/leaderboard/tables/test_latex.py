import re
import shutil
import subprocess

import pytest

from leaderboard.downloads import export_table
from leaderboard.tables.latex import PREAMBLE, latex_table, latex_text
from tests.support.board_reading import BOARD_URL, query

NAMES = [
    r"\input{missing} \end{table} $x_1^2$ 100% & #1 ~ {",
    "[1cm] starts with a bracket",
    "* starts with a star",
    "owl--7b---it ?“so” !‘so’ <<a>> |",
    "Zoë Åse Łukasz Erdős ą þ «ð» ß e\u0301",
    "通义千问 🦉 \u202e \x00 \x1b ≥ × κ",
    "^^5cinput \\",
]
needs_tex = pytest.mark.skipif(
    not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode,
    reason="needs TeX Live: apt install texlive-latex-recommended",
)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ('He said "no", and ("yes").', "He said ``no'', and (``yes'')."),
        ("the users' 'own' isn't", "the users' `own' isn't"),
        ("“curly” ‘too’ it’s", "``curly'' `too' it's"),
        ('Book(area="north", x="")', "Book(area=``north'', x=``'')"),
        ("\"'nested'\"", "``{}`nested'{}''"),
        ("a--b 1–2", "a-{}-b 1--2"),
        ("Zoë 千", r"Zo\"{e} {[}U+5343{]}"),
    ],
)
def test_quotes_dashes_and_accents(text, latex):
    assert latex_text(text) == latex


@needs_tex
def test_exports_compile_whatever_the_names(board, filled, tmp_path):
    views = [{"tab": "leaderboard"}, {"tab": "compare"}, {"tab": "breakdown", "rows": "family"}, {"tab": "items"}]
    links = [query(**view, run=filled.runs["hostile"].id, format="tex") for view in views]
    tables = [export_table(board, link, BOARD_URL).text for link in links]
    every_letter = "".join(map(chr, [*range(0x250), *range(0x370, 0x400), *range(0x1E00, 0x2300)]))
    rows = [NAMES[:2], *([name, "x"] for name in NAMES)]
    tables.append(latex_table(" ".join(NAMES), rows, [True, False], NAMES, "http://a.invalid/?x={\\y}%20#z&~_^^5c"))
    tables.append(latex_table("Long", [["n"], *([f"row{n}."] for n in range(1500))], [True], [*every_letter], "x"))
    assert all(table.isascii() and table.startswith(f"% Needs {PREAMBLE}\n") for table in tables)

    body = "\\clearpage\n".join(tables)
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}{PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n"
    )
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert not re.findall("Float too large.*|Missing character.*", log)
