"""Files are read in the forms in which labs' programs save them."""

import io
import subprocess
import sys

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfa_cli.core.encoding import decode

KEYS = {"rt": "rt", "response": {"column": "key", "upper": 1, "lower": 0}}


def times(observed):
    return observed.participants[0].data.rt.ravel().tolist()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_is_never_misread(text, encoding):
    assert decode(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize(
    "text", ["", "a", "ab", "+/v8,1", "é", "µ,°\n1,2\n", "# coding: cp1252\nü", "1,2\n" * 9000 + "Zoë"], ids=len
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_short_and_odd_text_is_not_misread(text, encoding):
    assert decode(text.encode(encoding), "a.csv") == text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_names_keep_their_accents(load, encoding):
    found = load("id;rt;key\r\nBjörn;0,5;1\r\nRené;0,6;0\r\n".encode(encoding), participant="id", **KEYS)
    assert [each.name for each in found.participants] == ["Björn", "René"]


def test_a_workbook_s_numbers_are_never_taken_for_thousands(load):
    rows = [["Session 1"], [], ["key", "note", "rt"], [True, "two\nlines", 1.234], [0, None, 2]]
    assert times(load(workbook(trials=rows), file="a.xlsx", **KEYS)) == [1.234, 2]


def test_a_fault_in_a_workbook_names_the_row(faults):
    rows = [[], [], ["rt", "key", "note"], [0.5, 1, "two\nlines"], [], ["slow", 1]]
    assert faults(workbook(trials=rows), file="a.xlsx", **KEYS)[0].line == 6


def test_one_of_several_sheets_must_be_named(load, faults):
    book = workbook(practice=[["rt", "key"], [0.9, 1]], main=[["rt", "key"], [0.5, 1]])
    assert "`sheet: 'practice'`" in faults(book, file="a.xlsx", **KEYS)[0].remedy
    assert "Did you mean 'main'" in faults(book, file="a.xlsx", sheet="mian", **KEYS)[0].remedy
    assert times(load(book, file="a.xlsx", sheet="main", **KEYS)) == [0.5]


def test_a_sheet_of_notes_is_passed_over(load):
    book = workbook(codebook=[["rt", "seconds"], ["key", "1 = correct"]], main=[["rt", "key"], [0.5, 1]])
    assert times(load(book, file="a.xlsx", **KEYS)) == [0.5]


def test_a_damaged_workbook_is_refused(faults):
    assert "cannot read" in faults(workbook(a=[[1]])[:200], file="a.xlsx", **KEYS)[0].cause


@pytest.mark.parametrize("text", ["1 0.5\n0 0.6\n", "1;0,5\n0;0,6", "# key, rt?\n1,0.5\n0,0.6", "1\t0,5\n0\t0,6\n"])
def test_header_names_the_columns_of_a_file_without_one(load, text):
    assert times(load(text, header=["key", "rt"], **KEYS)) == [0.5, 0.6]


@pytest.mark.parametrize(("text", "keys"), [("1 0.5\n0 0.6\n", KEYS), ("old,hit\nold,miss\n", {"response": "said"})])
def test_a_missing_header_is_named(faults, text, keys):
    (fault,) = faults(text, **keys)
    assert "`header: [" in fault.remedy


def test_header_must_name_every_column(faults):
    (fault,) = faults("1,0.5,x\n", header=["key", "rt"], **KEYS)
    assert fault.line == 1
    assert "`header` calls for 2" in fault.cause


def test_psychopy_s_lists_of_one_are_values(load):
    response = {"column": "key", "upper": "left", "lower": "right"}
    text = "key,rt\n['left'],[0.5]\n['right'],[0.6]\n['left'],[0.1]\n"
    found = load(text, rt="rt", response=response, where="rt > 0.2")
    assert times(found) == [0.5, 0.6]
    assert found.participants[0].data.upper.ravel().tolist() == [True, False]


@pytest.mark.parametrize("several", ["[0.5, 0.7]", "[1,2]"])
def test_a_list_of_several_times_is_refused(faults, several):
    (fault,) = faults(f'key,rt\n1,[0.5]\n1,"{several}"\n', **KEYS)
    assert fault.line == 3
    assert "several values" in fault.remedy


@pytest.mark.parametrize("closing", ["END OF FILE", "END OF FILE,,", "*** End of data ***\n", "EOF", "\x1a"])
def test_a_closing_line_is_no_row(load, closing):
    assert times(load(f"id,rt,key\nanna,0.5,1\n{closing}", **KEYS)) == [0.5]


@pytest.mark.parametrize("remnant", ["anna", "anna,0.6", "end"])
def test_a_last_row_that_was_cut_off_is_refused(faults, remnant):
    assert faults(f"id,rt,key\nanna,0.5,1\n{remnant}", **KEYS)[0].line == 3


@pytest.mark.parametrize("note", [r'"say \"a, b\" now"', r'"5\""', '"C:\\data\\"', '"say ""a"""', '5" screen'])
def test_quotes_within_a_field(load, note):
    assert times(load(f"note,rt,key\n{note},0.5,1\n{note},0.6,1\n", **KEYS)) == [0.5, 0.6]


def test_a_fault_below_r_s_quotes_keeps_its_line(faults):
    assert faults('note,rt,key\n"a \\"b\\"",0.5,1\nx,0.6\n', **KEYS)[0].line == 3


def test_windows_paths_do_not_hide_a_short_row(faults):
    text = 'note,rt,key\n"C:\\",0.5,1\nx,0.6\n5",0.7,1\n'
    assert faults(text, **KEYS)[0].line == 3


def test_pandas_is_not_imported_without_data(project):
    spec = project.write("models: {m: {type: sdt}}\nanalyses: {a: {estimator: mfa}}")
    script = f"import sys; from mfa_cli import api; api.load({str(spec)!r}); assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
