"""Three ways to combine two sources of evidence, as compared by Myung & Pitt (1997)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from mfa_cli.core.design import Design
from mfa_cli.models.kinds.counts import CountFamily
from mfa_cli.models.public import ByTree
from mfa_cli.parameters.parameter import Parameter, Values

OPEN = (1e-9, 1 - 1e-9)
"""Fits stop short of 0 and 1, where two of the models are undefined."""

ROUNDING_NOISE = 1e-13


def _support(place: str, by: tuple[str, ...], reach: tuple[float, float]) -> Parameter:
    about = f"support for option A, by the {place} factor"
    return Parameter((0.01, 0.99), about=about, limits=(0, 1), by=by, reach=reach)


class _Integration(CountFamily):
    citation = (
        "Myung, I. J., & Pitt, M. A. (1997). Applying Occam's razor in modeling cognition: "
        "A Bayesian approach. Psychonomic Bulletin & Review, 4, 79-95."
    )
    trees = {"response": ["option_a", "option_b"]}
    reach = OPEN

    def defaults(self, design: Design) -> Mapping[str, Parameter]:
        first, second = [(factor,) for factor in design.factors] if len(design.factors) == 2 else [(), ()]
        return {"theta": _support("first", first, self.reach), "lambda": _support("second", second, self.reach)}

    def combine(self, theta: Any, lambda_: Any) -> Any:
        raise NotImplementedError

    def probabilities(self, p: Values) -> ByTree:
        option_a = self.combine(np.asarray(p["theta"]), np.asarray(p["lambda"]))
        return {"response": [option_a, 1 - option_a]}


class Lim(_Integration):
    """The linear integration model of perception.

    P(option A) = (theta + lambda) / 2.
    """

    reach = (0.0, 1.0)

    def combine(self, theta: Any, lambda_: Any) -> Any:
        return (theta + lambda_) / 2


class Flmp(_Integration):
    """The fuzzy logical model of perception.

    P(option A) = theta lambda / (theta lambda + (1 - theta)(1 - lambda)).
    """

    def combine(self, theta: Any, lambda_: Any) -> Any:
        return theta * lambda_ / (theta * lambda_ + (1 - theta) * (1 - lambda_))


class SdtPerception(_Integration):
    """The signal detection model of perception.

    With a = probit(theta) and b = probit(lambda), P(option A) = Phi(sign(a + b) sqrt|a^2 + sign(a b) b^2|).
    As sign(0) is 0, that is 1/2 at theta = 0.5 exactly, whatever lambda is; the published MFA values rest on this.
    """

    def combine(self, theta: Any, lambda_: Any) -> Any:
        a = ndtri(theta)
        b = ndtri(lambda_)
        square = np.abs(a * a + np.sign(a * b) * b * b)
        # Where theta = 1 - lambda the square is rounding noise, which the root would blow up to 1e-8.
        return ndtr(np.sign(a + b) * np.sqrt(square) * (square > ROUNDING_NOISE))
