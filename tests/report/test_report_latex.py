import random
import shutil
import subprocess

import pytest

from mfa_cli.core.output import Table
from mfa_cli.report.latex_escape import escape
from mfa_cli.report.text import to_latex

LABELS = ["<b>", "a_b & c", "[red]", "*", "(a)", "$x$", "\\input{x}", "a\n\nb", "\x1b[2J", "50% #1 ~^", "../x"]


def test_snapshot():
    table = Table("t", "Fits", {"model": ["a_b", "[c]"], "p": [-0.41292, 1e-9]}, ("χ² test.",))
    assert to_latex(table).split("\n") == [
        r"% Needs \usepackage{array,booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering",
        r"\caption{Fits}\label{tab:t}",
        r"\small\setlength{\tabcolsep}{0.45em}",
        r"\sbox0{\begin{tabular}{@{}lr@{}}",
        r"\toprule",
        r"model & p \\",
        r"\midrule",
        r"a\_b & $-0.4129$ \\",
        r"{[}c{]} & $1.00{\times}10^{-9}$ \\",
        r"\bottomrule",
        r"\end{tabular}}",
        r"\smallskip\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi\par",
        r"\smallskip{\raggedright",
        r"$\chi$\textsuperscript{2} test.\par",
        "}",
        r"\end{table}",
        "",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ö", r"\"{o}"),
        ("d\u2032", "d$'$"),
        ("θ\u0302", r"$\hat{\theta}$"),
        ("--", "-{}-"),
        ("µ", r"{$\mu$}"),
        ("中", "{[}U+4E2D{]}"),
    ],
)
def test_escape(text, expected):
    assert escape(text) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_awkward_tables_compile_and_fit_the_page(tmp_path):
    rng = random.Random(1)
    ranges = [(0, 0x180), (0x2B0, 0x330), (0x391, 0x3F6), (0x2010, 0x2090), (0x2190, 0x2290), (0x4E00, 0x4E04)]
    letters = [chr(code) for start, end in ranges for code in range(start, end)]
    rng.shuffle(letters)
    labels = ["".join(letters[i : i + 6]) for i in range(0, len(letters), 6)]
    sentence = "The nested model is rated more complex than the model that contains it. "
    numbers = {f"column_{i}": [-12345.678, 1e40, float("inf")] * 25 for i in range(14)}
    tables = [
        *(Table("a", label, {label: [label, label], "x": [1, 2]}, (label,)) for label in LABELS),
        Table("letters", "ąþ ± \u2032 " + " ".join(labels[:9]), {"label": labels, "again": labels[::-1]}),
        Table("long", "Long", {"model": ["W" * 70, "two_high_threshold_equal_detection", "b"] * 25, **numbers}),
        Table("wide", "Wide", {name: values[:3] for name, values in numbers.items()}, (sentence * 9,)),
        Table("prose", "Prose", {"cell": ["0.987 [0.978, 0.993]"] * 30, "sentence": [sentence * 3] * 30}),
        Table("empty", "Empty", {}),
    ]
    body = "\\clearpage\n".join(map(to_latex, tables))
    preamble = r"\documentclass{article}\usepackage{array,booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{body}\\end{{document}}", "ascii")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60)
    assert done.returncode == 0, done.stdout[-2000:]
    assert not [line for line in done.stdout.split("\n") if "Overfull" in line or "too large" in line]
