import numpy as np
import pytest

from mfa_cli.core.design import Design

KEYS = {"rt": "rt", "response": {"column": "r", "upper": 1, "lower": 0}}
TIMES = "rt,r\n" + "".join(f"{0.4 + n / 100:.2f},1\n" for n in range(20))
MS = "rt,r\n" + "".join(f"{400 + 10 * n},1\n" for n in range(20))


def test_trials_keep_their_order(load):
    text = "id,c,rt,r\na,y,0.5,1\nb,y,0.6,0\n\na,x,0.7,0\na,y,0.4,0\n"
    a, b = load(text, participant="id", factors="c", **KEYS).participants
    assert a.data.design.cells == (("y",), ("x",))
    np.testing.assert_array_equal(a.data.rt, [[[0.5, 0.4], [0.7, np.nan]]])
    assert a.data.upper.tolist() == [[[True, False], [False, False]]]
    assert a.data.weights.tolist() == [[[1, 1], [1, 0]]]
    assert b.data.weights.tolist() == [[[1], [0]]]


def test_what_is_left_out_is_counted(load):
    rows = ["500,1", "NA,1", ",late", "0,1", "-1,0", "600,", "600,None", "100,1", "3000,0", "200,0"]
    found = load("\n".join(["rt,r", *rows]), rt_unit="ms", rt_range=[0.2, 2.0], missing_times="ignore", **KEYS)
    data = found.participants[0].data
    assert data.rt.tolist() == [[[0.5, 0.2]]]
    assert data.design.rt_range == (0.2, 2.0)
    wanted = [
        "2 trials with a missing response time (first on line 3)",
        "1 trial with a response time of 0",
        "1 trial with a negative",
        "2 trials with a missing response (first on line 7)",
        "2 trials outside 0.2 to 2 s",
    ]
    for words, text in zip(wanted, found.warnings, strict=True):
        assert words in text


def test_a_trial_that_is_left_out_does_not_reorder_the_levels(load):
    found = load("c,rt,r\ny,NA,1\nz,NA,1\nx,0.5,1\ny,0.5,1\n", factors="c", missing_times="ignore", **KEYS)
    assert found.participants[0].data.design.cells == (("y",), ("x",))


@pytest.mark.parametrize(
    ("codes", "response"),
    [
        (("1.0", "0"), {"upper": 1, "lower": 0}),
        (("TRUE", "False"), {"upper": True, "lower": False}),
        (("TRUE", "FALSE"), {"upper": 1, "lower": 0}),
        ((" Left", "RIGHT"), {"upper": ["up", "left"], "lower": "right"}),
        (("+", "-"), {"upper": "+", "lower": "-"}),
        (("upper", "lower"), {}),
    ],
)
def test_response_codes(load, codes, response):
    found = load("rt,r\n0.5,{}\n0.6,{}\n".format(*codes), rt="rt", response={"column": "r", **response})
    assert found.participants[0].data.upper.tolist() == [[[True, False]]]


def test_a_derived_condition_is_upper_where_it_holds(load):
    text = "rt,R,S\n.5,Left,left\n.6,left,right\n.7,,left\n"
    found = load(text, derive={"ok": "R == S"}, rt="rt", response="ok", missing_times="ignore")
    assert found.participants[0].data.upper.tolist() == [[[True, False]]]


@pytest.mark.parametrize(
    ("text", "keys", "line", "words"),
    [
        (MS, {}, 2, "rt_unit: ms"),
        (MS, {"rt_range": [0.1, 3.0]}, 2, "rt_unit: ms"),
        (TIMES, {"rt_unit": "ms"}, 2, "rt_unit: s"),
        (MS, {"rt_unit": "ms", "rt_range": [200.0, 3000.0]}, None, "in seconds"),
        (TIMES + "0.5,2\n", {}, 22, "holds '2'"),
        (TIMES, {"response": "r"}, 2, "neither `upper` nor `lower`"),
        (TIMES + "slow,1\n", {}, 22, "not a number"),
        (TIMES + "9999,1\n", {}, 22, "missing: {rt: '9999'}"),
        (TIMES + "99,1\n", {}, 22, "timeout"),
        (TIMES + "8888,1\n", {}, 22, "timeout"),
        (MS + "9999,1\n", {"rt_unit": "ms"}, 22, "timeout"),
        (MS + '"1,234",1\n', {"rt_unit": "ms"}, 22, "thousands"),
    ],
)
def test_refusals(faults, text, keys, line, words):
    (fault,) = faults(text, **KEYS | keys)
    assert fault.line == line
    assert words in str(fault)


def test_one_participant_in_another_unit_is_refused(faults):
    text = "id,rt,r\n" + "a,0.5,1\n" * 9 + "b,500,1\n" * 3
    (fault,) = faults(text, participant="id", **KEYS)
    assert "participant 'b'" in fault.cause


@pytest.mark.parametrize(
    "keys", [{"missing": {"rt": 9999}, "missing_times": "ignore"}, {"rt_range": [0.0, 5.0]}, {"where": "rt < 9999"}]
)
def test_remedies_for_a_timeout_code(load, keys):
    found = load(TIMES + "9999,1\n", **KEYS | keys)
    assert found.participants[0].data.n[0] == 20
    assert len(found.warnings) == 1


@pytest.mark.parametrize("rows", ["2,0\n" * 5, ".999,0\n" * 5 + "1.2,1\n"])
def test_a_pile_of_equal_times_is_refused_as_a_code(faults, rows):
    assert "code for a timeout" in faults(TIMES + rows, **KEYS)[0].cause


def test_a_rare_slow_time_is_left_to_the_contaminants(load):
    found = load(TIMES + "30,1\n", **KEYS)
    assert not found.warnings
    assert found.participants[0].data.design.seen.latest == 50


def test_real_times_of_nines_pass_in_silence(load):
    assert not load(MS + "999,1\n", rt_unit="ms", **KEYS).warnings
    assert not load("rt,r\n9950,1\n9999,1\n10020,0\n", rt_unit="ms", **KEYS).warnings


def test_the_design_gives_order_and_spelling(load):
    design = Design(("A", "B"), (("hi", "2"), ("hi", "1"), ("lo", "2"), ("lo", "1")), trials=((5,),) * 4)
    text = "b,a,rt,r\n1.0,LO,.5,1\n2,mid,.6,1\n1,hi,.7,1\n2,Hi,.8,1\n"
    found = load(text, design, factors=["b", "a"], **KEYS).participants[0]
    assert found.data.design.factors == ("A", "B")
    assert found.data.design.cells == (("hi", "2"), ("hi", "1"), ("lo", "1"), ("mid", "2"))
    assert found.data.rt.ravel().tolist() == [0.8, 0.7, 0.5, 0.6]
