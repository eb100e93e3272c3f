"""These tests cover LaTeX tables, and compile them where pdflatex is installed."""

import random
import shutil
import subprocess

import pytest

from mfa_cli.core.output import Table
from mfa_cli.report.latex_escape import escape
from mfa_cli.report.text import to_latex

LABELS = ["<b>", "a_b & c", "[red]", "*", "(a)", "$x$", "\\input{x}", "a\n\nb", "\x1b[2J", "50% #1 ~^", "../x"]
needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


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
        r"\ensuremath{\chi}{\texttwosuperior} test.\par",
        "}",
        r"\end{table}",
        "",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ö", r"\"o"),
        ("ș", r"\c{s}"),
        ("ễ", r"\~{\^{e}}"),
        ("þ", r"{\fontencoding{T1}\selectfont{\th}}"),
        ("d\u2032", "d$'$"),
        ("θ\u0302", r"$\hat{\ensuremath{\theta}}$"),
        ("--", "-{}-"),
        ("µ", r"{\textmu}"),
        ("ж", "{[}U+0436{]}"),
        ("中", "{[}U+4E2D{]}"),
    ],
)
def test_escape(text, expected):
    assert escape(text) == expected


def test_a_long_table_runs_over_pages_and_a_wide_one_repeats_its_key():
    numbers = {f"column_{index}": [-12345.678] * 50 for index in range(9)}
    latex = to_latex(Table("t", "Long", {"participant": range(50), **numbers}))
    assert latex.startswith(r"% Needs \usepackage{array,booktabs,longtable}")
    assert latex.count(r"\begin{longtable}") == 2
    assert latex.count("\n$49$ & ") == 2
    assert latex.count("$-12345.68$") == 9 * 50


def compile_latex(folder, body, preamble=""):
    """Return what pdflatex prints for a document that must compile."""
    packages = r"\usepackage{array,booktabs,graphicx,longtable}"
    document = [r"\documentclass{article}", packages, preamble, r"\begin{document}", body, r"\end{document}"]
    (folder / "t.tex").write_text("\n".join(document), "ascii")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=60)
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


@needs_pdflatex
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}"])
def test_every_character_compiles_in_either_font_encoding(tmp_path, preamble):
    characters = [chr(code) for code in range(0x2C00)]
    accented = [base + chr(accent) for base in "aθΩж%" for accent in range(0x300, 0x330)]
    body = "\n\n".join(map(escape, characters + accented))
    printed = compile_latex(tmp_path, body, preamble + r"\tracinglostchars=2")
    assert "Missing character" not in printed


@needs_pdflatex
def test_awkward_tables_compile_and_fit_the_page(tmp_path):
    ranges = [(0, 0x180), (0x2B0, 0x330), (0x391, 0x3F6), (0x2010, 0x2090), (0x2190, 0x2290), (0x4E00, 0x4E04)]
    letters = [chr(code) for start, end in ranges for code in range(start, end)]
    random.Random(1).shuffle(letters)
    labels = ["".join(letters[start : start + 6]) for start in range(0, len(letters), 6)]
    sentence = "The nested model is rated more complex than the model that contains it. "
    numbers = {f"column_{index}": [-12345.678, 1e40, float("inf")] * 25 for index in range(14)}
    tables = [
        *(Table("a", label, {label: [label, label], "x": [1, 2]}, (label,)) for label in LABELS),
        Table("letters", "ąþ ± \u2032 " + " ".join(labels[:9]), {"label": labels, "again": labels[::-1]}),
        Table("long", "Long", {"model": ["W" * 70, "two_high_threshold_equal_detection", "b"] * 25, **numbers}),
        Table("wide", "Wide", {name: values[:3] for name, values in numbers.items()}, (sentence * 9,)),
        Table("prose", "Prose", {"cell": ["0.987 [0.978, 0.993]"] * 30, "sentence": [sentence * 3] * 30}),
        Table("empty", "Empty", {}),
    ]
    printed = compile_latex(tmp_path, "\\clearpage\n".join(map(to_latex, tables)))
    assert "Overfull" not in printed
    assert "too large" not in printed
