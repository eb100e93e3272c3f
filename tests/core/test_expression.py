import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from mfa_cli.core.errors import InputError
from mfa_cli.core.expression import parse


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 + 3 * 4 ^ 2", 50),
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("2^3^2", 512),
        ("8 / 4 / 2", 1),
        ("1 - 2 - 3", -4),
        ("lambda * g.10", 6),
        ("`a b` + 1e-3", 5.001),
        ("pnorm(1, 2, 3)", norm.cdf(1, 2, 3)),
        ("qnorm(0.2) + dnorm(1, 0, 2)", norm.ppf(0.2) + norm.pdf(1, 0, 2)),
        ("1 < lambda < g.10", True),
        ("1 < g.10 < lambda", False),
        ("(1 < 2) + (2 < 3)", 2),
        ("not lambda in [1, 2] or 1 > 2", False),
        ("1 / 0", np.inf),
    ],
)
def test_values(text, value):
    assert parse(text)({"lambda": 2.0, "g.10": 3.0, "a b": 5.0}) == pytest.approx(value)


@pytest.mark.parametrize(
    "text",
    ["", "a b", "a +", "(a", "a[0]", "open('x')", "__import__('os')", "a.b()", "'text'", "a = 1", "exp(1, 2)",
     "(" * 60 + "a" + ")" * 60, "-" * 5000 + "a", "a^" * 5000 + "a", "a+" * 30_000 + "a"],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_refused(text):
    with pytest.raises(InputError):
        parse(text)


def test_a_long_sum_needs_no_recursion():
    assert parse("+".join(["x"] * 10_000))({"x": 1.0}) == 10_000


arithmetic = st.recursive(
    st.sampled_from(["x", "y", "2.5", ".5"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", " - ", "*", "*-"]), inner).map("".join), inner.map("({})".format)
    ),
)


@given(arithmetic)
def test_agrees_with_python(text):
    values = {"x": 1.25, "y": -0.75}
    assert parse(text)(values) == pytest.approx(eval(text, {}, values))


@given(st.text("ab1.e+-*/^()<>=, []'`!&|", max_size=20))
def test_any_text_is_refused_or_evaluates(text):
    try:
        expression = parse(text)
    except InputError as error:
        assert error.faults[0].remedy
    else:
        assert np.ndim(expression(dict.fromkeys(expression.names, 0.5))) == 0
