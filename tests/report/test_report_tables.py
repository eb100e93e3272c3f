"""These tests cover numbers, and tables in the terminal, CSV and Markdown."""

import csv
import io
import re
from math import inf, nan

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from mfa_cli.core.output import Section, Table
from mfa_cli.report.display import display
from mfa_cli.report.labels import visible
from mfa_cli.report.numbers import format_numbers
from mfa_cli.report.terminal import show
from mfa_cli.report.text import to_csv, to_markdown

PIECES = ["<b>", "[red]", ":smile:", "1.", "&amp;", "\x1b[2J", *"ab1 _*`|$\\\n\r\t=+-@#~!()[]<>\",'ö"]
labels = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

PAPER = Table(
    "paper",
    "Complexity",
    {
        "label": ["Equal variance", "Unequal"],
        "value": np.array([0.41292, -3.94321]),
        "se": [0.0, 0.00123],
        "published": [0.41, None],
        "unused": [None, nan],
        "seed": [1, 2],
        "note": ["The range of the criterion is wider than in the paper.", ""],
    },
    notes=("Natural logarithms.",),
    hidden=("seed",),
)


def printed(*tables, width=80):
    console = Console(file=io.StringIO(), width=width, color_system=None, legacy_windows=False)
    show(Section("section", "Section", list(tables)), console)
    return "\n".join(line.rstrip() for line in console.file.getvalue().split("\n")).rstrip()


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("value", [0.41292, -3.94321, 12.5], "0.4129 -3.9432 12.5000"),
        ("log_likelihood", [-1234.5678, -98.7], "-1234.57 -98.70"),
        ("published", [0.41, 0.2], "0.41 0.20"),
        ("small", [0.0012345, 0.00321], "0.001234 0.003210"),
        ("p", [0.51234, 1e-9, -0.0], "0.5123 1.00e-09 0.0000"),
        ("bayes_factor", [1e40, 3.14159, inf, -inf], "1.00e+40 3.1416 inf -inf"),
        ("n", [12345678901, -1], "12345678901 -1"),
        ("se", [0, 0.0996, 0.00123, 123.0, 1e-7, inf], "exact 0.10 0.0012 120 1.0e-07 inf"),
        ("score_se", [0.0], "exact"),
    ],
)
def test_numbers(name, values, expected):
    assert format_numbers(name, values) == expected.split()


@seeded
@given(st.lists(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300), min_size=1, max_size=5))
def test_no_number_loses_its_leading_digit(values):
    for value, cell in zip(values, format_numbers("x", values)):
        assert float(cell) == pytest.approx(value, rel=0.5, abs=0)


def test_terminal_snapshot():
    assert printed(PAPER).split("\n") == [
        "Complexity",
        "label             value      se  published  note",
        "─" * 80,
        "Equal variance   0.4129   exact       0.41  The range of the criterion is wider",
        "                                            than in the paper.",
        "Unequal         -3.9432  0.0012",
        "Natural logarithms.",
    ]


def test_sentences_move_to_a_block_of_their_own_on_a_narrow_console():
    assert printed(PAPER, width=44).split("\n")[1:-1] == [
        "label             value      se  published",
        "─" * 42,
        "Equal variance   0.4129   exact       0.41",
        "Unequal         -3.9432  0.0012",
        "",
        "label           note",
        "─" * 44,
        "Equal variance  The range of the criterion",
        "                is wider than in the paper.",
    ]


def test_each_block_repeats_just_the_columns_that_tell_rows_apart():
    columns = {
        "model": ["dmc", "dmc"],
        "parameter": ["muc", "tau"],
        "status": ["ok", "ok"],
        "bias": ["0.021 (0.007)", "0.007 (0.001)"],
        "rmse": ["0.224 (0.007)", "0.047 (0.002)"],
    }
    lines = printed(Table("t", "T", columns), width=40).split("\n")
    headers = [line.split() for line in lines if line.startswith("model")]
    assert headers == [["model", "parameter", "status", "bias"], ["model", "parameter", "rmse"]]


def test_long_names_take_two_lines_only_to_keep_a_table_in_one_block():
    table = Table("t", "T", {"model": ["rw_choice_kernel"], "protected_exceedance": [0.5], "verdict": ["best"]})
    assert printed(table, width=47).split("\n")[1:] == [
        "model             protected_exceedance  verdict",
        "─" * 47,
        "rw_choice_kernel                   0.5  best",
    ]
    assert printed(table, width=46).split("\n")[1:] == [
        "            protected_",
        "model       exceedance  verdict",
        "─" * 31,
        "rw_choice_         0.5  best",
        "kernel",
    ]


def test_wrapped_text_never_squeezes_a_number():
    columns = {
        "model": ["a model with a long label"],
        "the model with the longest label": [-123456789012345],
        "interval": ["0.987 [0.978, 0.993]"],
        "note": ["It falls from 1,326,375.5 to 0.136 on a finer grid."],
    }
    for width in range(1, 130):
        text = printed(Table("t", "T", columns), width=width)
        for number in ["-123456789012345", "0.987 [0.978, 0.993]", "1,326,375.5", "0.136"]:
            assert number in text, width
        assert max(map(len, text.split("\n"))) <= max(width, 21)


@pytest.mark.parametrize("width", [5, 24, 50, 80, 200])
def test_numbers_stay_whole_at_any_width(width):
    columns = {f"c{i}": [-1234.56 - i, 1e40] for i in range(11)}
    table = Table("t", "T", {"model": ["a" * 60, "b"], **columns, "interval": ["0.987 [0.978, 0.993]", ""]})
    text = printed(table, width=width)
    assert all(f"{values[0]:.2f}" in text for values in columns.values())
    assert text.count("1.00e+40") == 11
    assert "[0.978, 0.993]" in text
    assert max(map(len, text.split("\n"))) <= max(width, 24)


def test_long_tables_are_cut_and_stored_ones_are_not_shown():
    columns = {"x": np.arange(1000)}
    text = printed(Table("long", "Long", columns), Table("stored", "Stored", columns, role="data"))
    assert text.endswith("39\nFirst 40 of 1,000 rows; all are in long.csv.")
    assert "view.csv" not in printed(Table("view", "View", columns, role="view"))


@pytest.mark.parametrize("columns", [{}, {"a": []}, {"a": [None]}])
def test_empty_tables(columns):
    assert printed(Table("t", "T", columns)) == "T\nNo rows."
    assert to_markdown(Table("t", "T", columns)) == "### T\n\nNo rows.\n"


@seeded
@given(labels)
def test_terminal_shows_text_literally(label):
    marked = f"<{label}>"
    text = printed(Table("t", marked, {marked: [marked]}, (marked,)), width=200)
    assert text.count(f"<{visible(label)}>") == 4
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)


@pytest.mark.parametrize("container", [list, np.array])
def test_csv_snapshot(container):
    columns = {
        "x": [1.0, -0.0, 1 / 3, nan, -inf, 1e-20],
        "n": [1, -2, 3, 4, 5, 12345678901],
        "ok": [True, False] * 3,
        "=text": ["=1+1", "-1", "@x", " +a", 'a,"b"', "-a"],
    }
    columns = {name: container(values) for name, values in columns.items()}
    assert to_csv(Table("t", "T", columns, hidden=("n",))).split("\n") == [
        "x,n,ok,'=text",
        "1,1,true,'=1+1",
        "0,-2,false,-1",
        "0.3333333333,3,true,'@x",
        ",4,false,' +a",
        '-inf,5,true,"a,""b"""',
        "1e-20,12345678901,false,'-a",
        "",
    ]


def test_csv_quotes_every_kind_of_line_break():
    table = Table("t", "T", {"x": ["a\rb", "a\nb", "a\r\n"]})
    assert to_csv(table) == 'x\n"a\rb"\n"a\nb"\n"a\r\n"\n'


def test_csv_keeps_every_row():
    assert to_csv(Table("t", "T", {"x": [None, np.float32(2), np.True_]})) == 'x\n""\n2\ntrue\n'
    _, *cells = to_csv(Table("t", "T", {"x": np.arange(60_000)})).split()
    assert cells == [str(number) for number in range(60_000)]


@seeded
@given(labels)
def test_csv_reads_back_and_holds_no_formula(label):
    text = label + "x"
    written = to_csv(Table("t", "T", {text: [text]}))
    (header,), (cell,) = csv.reader(io.StringIO(written, newline=""))
    expected = text.replace("\x1b", r"\x1b")
    assert header == cell
    assert cell in (expected, "'" + expected)
    assert not cell.lstrip().startswith(tuple("=+-@"))


def test_markdown_snapshot():
    table = Table("t", "Fits", {"model": ["a_b", "_x|"], "aic": [101.234, 99.0]}, ("1. Note",))
    assert to_markdown(table).split("\n") == [
        "### Fits",
        "",
        "| model |    aic |",
        "| :---- | -----: |",
        "| a_b   | 101.23 |",
        r"| \_x\| |  99.00 |",
        "",
        r"1\. Note",
        "",
    ]


@seeded
@given(labels.filter(str.strip))
@example("a\\|b")
@example("---")
def test_markdown_shows_text_literally(label):
    source = to_markdown(Table("t", label, {label: [label]}, (label,)))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(source)
    inlines = [token for token in tokens if token.type == "inline"]
    assert len(inlines) == 4
    for inline in inlines:
        parts = [(child.type, child.content) for child in inline.children]
        assert parts == [("text", visible(label).strip())]


def test_truth_values_and_text_are_not_numeric():
    shown = display(Table("t", "T", {"ok": np.array([True, False]), "mixed": [0.5, "none"]}))
    assert shown.rows == [("yes", "0.5"), ("no", "none")]
    assert not any(column.numeric for column in shown.columns)
