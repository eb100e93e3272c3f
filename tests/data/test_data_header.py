"""No row of data is taken for the header, or lost above it."""

import pytest
import yaml

from mfa_cli.core.design import Design, Tree

NUMBERED = Design(trees=(Tree("1", ("1", "2", "3")),))
RT = {"rt": "RT", "response": {"column": "Error", "upper": 0, "lower": 1}}


def rows(observed):
    return [each.data.weights.ravel().tolist() for each in observed.participants]


@pytest.mark.parametrize("header", ["a,b,c", "Study 4\na,b,c", "# a,b,c"])
@pytest.mark.parametrize("lookalike", [[3, 1, 2], [1, 2, 3], [9, 2, 9]])
@pytest.mark.parametrize("place", [0, 2])
def test_counts_that_equal_the_categories_numbers_stay_data(load, faults, header, lookalike, place):
    counts = [[7, 8, 9], [5, 5, 6], [4, 0, 8]]
    counts.insert(place, lookalike)
    text = "\n".join([header, *(",".join(map(str, row)) for row in counts)])
    (fault,) = faults(text, NUMBERED)
    pasted = yaml.safe_load(fault.remedy.splitlines()[1])
    assert rows(load(text, NUMBERED, **pasted)) == counts


@pytest.mark.parametrize("text", ["2,3,1\n7,8,9", "anna,2,3,1\nben,7,8,9"])
def test_a_first_row_of_counts_is_no_header(faults, text):
    (fault,) = faults(text, NUMBERED)
    assert fault.line == 1
    assert "could be data" in fault.cause


@pytest.mark.parametrize("header", ["1,2,3", "Counts\n1,2,3", "1_1,1_2,1_3"])
def test_a_header_may_number_the_categories(load, header):
    assert rows(load(f"{header}\n3,1,2\n1,2,3", NUMBERED)) == [[3, 1, 2], [1, 2, 3]]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("0.4,0\nRT,Error\n0.6,0\n", RT),
        ("0.4,NA\n0.5,1\nRT,Error\n0.6,0\n", RT),
        ("anna,hit\nid,said\nben,hit\n", {"participant": "id", "response": "said"}),
    ],
)
def test_data_above_the_header_stop_the_run_until_they_are_marked(load, faults, text, keys):
    (fault,) = faults(text, **keys)
    assert fault.line == 1
    assert "above the header" in fault.cause
    marked = "#" + text.replace("\n0.5", "\n#0.5")
    assert len(load(marked, **keys).participants) == 1


def test_notes_above_the_header_are_no_data(load):
    found = load("subject,3\nsession,2\nRT,Error\n0.6,0\n", **RT)
    assert found.participants[0].data.rt.tolist() == [[[0.6]]]
    assert not found.warnings
