import pytest

TEXT = "id,x,word,hit,miss,fa,cr\n1.1,1,Left,1,1,1,1\n1.10,2.0,right,1,1,1,1\n3,NA,LEFT,1,1,1,1\n4,10,,1,1,1,1\n"


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("x > 1", ["1.10", "4"]),
        ("x != 2", ["1.1", "4"]),
        ("not x == 2", ["1.1", "4"]),
        ("1 < x < 5", ["1.10"]),
        ("x in [2, 10]", ["1.10", "4"]),
        ("word == 'left'", ["1.1", "3"]),
        ("WORD != 'left'", ["1.10"]),
        ("word != ''", ["1.1", "1.10", "3"]),
        ("word in ['Right', 'left'] & x < 5", ["1.1", "1.10"]),
        ("id == '1.10'", ["1.10"]),
        ("x == hit", ["1.1"]),
        ("(x > 1) == TRUE", ["1.10", "4"]),
        ("ifelse(word == 'right', x, 2) == 2", ["1.1", "1.10", "3"]),
        (["x > 1", "x < 5"], ["1.10"]),
    ],
)
def test_where(load, where, kept):
    assert [each.name for each in load(TEXT, participant="id", where=where).participants] == kept


def test_where_says_how_many_rows_it_drops(load):
    assert "leaves out 2 of 4 rows, 1 of them for a missing value" in load(TEXT, where="x > 1").warnings[0]


def test_text_that_no_row_holds_is_reported(load):
    assert "No row holds 'lefy'" in load(TEXT, where="word != 'lefy'").warnings[0]


def test_derive_goes_in_order_and_may_replace_a_column(load):
    derive = {"x": "x * 2", "big": "x > 3", "size": "ifelse(big, 'large', 'small')", "part": "x / 16"}
    found = load(TEXT, derive=derive, where="x > 0", attributes=["x", "big", "size", "part"])
    assert [list(each.attributes.values()) for each in found.participants] == [
        ["2", "false", "small", "0.125"],
        ["4", "true", "large", "0.25"],
        ["20", "true", "large", "1.25"],
    ]


def test_a_computed_number_is_never_taken_for_thousands(load):
    found = load("ms,r\n1234,upper\n2000,lower\n", derive={"s": "ms / 1000"}, rt="s", response="r")
    assert found.participants[0].data.rt.tolist() == [[[1.234, 2.0]]]


def test_na_is_a_missing_value(load):
    derive = {"t": "ifelse(t == 5, NA, t)"}
    found = load("t,r\n1,upper\n5,lower\n", derive=derive, rt="t", response="r", missing_times="ignore")
    assert found.participants[0].data.rt.tolist() == [[[1.0]]]


@pytest.mark.parametrize(
    ("keys", "key", "words"),
    [
        ({"where": "x > 99"}, ("where", 0), "no row"),
        ({"where": "x + 1"}, ("where", 0), "no condition"),
        ({"where": "x = 1"}, ("where", 0), "=="),
        ({"derive": {"y": "x + 'a'"}}, ("derive", "y"), "number is due"),
        ({"derive": {"y": "word + 1"}}, (), "holds 'Left'"),
        ({"where": "word == left"}, (), "needs quotes"),
        ({"derive": {"y": "z", "z": "x"}}, (), "no column 'z'"),
    ],
)
def test_refusals(faults, keys, key, words):
    fault = faults(TEXT, **keys)[0]
    assert fault.key == key
    assert words in str(fault)
