"""The distributions that a spec can name, as priors and for covariates."""

from functools import cache
from math import exp, log
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from mfa_cli.core.arrays import Array
from mfa_cli.core.options import Options, Positive

TINY = 1e-300


class Distribution(Options):
    """The arguments of a distribution under the names of a spec. SciPy computes it."""

    def _in_scipy(self) -> tuple[str, dict[str, float]]:
        """Return SciPy's name for the distribution, and its arguments there."""
        raise NotImplementedError

    @property
    def pole(self) -> float:
        """Below 1 where the density is unbounded, and grows as the distance to the power of this less 1."""
        return 1

    @property
    def support(self) -> tuple[float, float]:
        low, high = _frozen(self).support()
        return float(low), float(high)

    def cdf(self, x: Array) -> Array:
        return _frozen(self).cdf(x)

    def quantile(self, q: Array) -> Array:
        return _frozen(self).ppf(q)

    def log_density(self, x: Array) -> Array:
        """A point that rounding has put on an end of the support is taken just inside it."""
        low, high = self.support
        return _frozen(self).logpdf(np.clip(x, low + TINY, np.nextafter(high, low)))

    def __str__(self) -> str:
        arguments = ", ".join(f"{name} {value:g}" for name, value in self)
        return f"{type(self).__name__.lower()}({arguments})"


@cache
def _frozen(distribution: Distribution) -> Any:
    import scipy.stats

    name, arguments = distribution._in_scipy()
    return getattr(scipy.stats, name)(**arguments)


class Uniform(Distribution):
    """Every range has this prior by default, and evidence evaluates it at each draw, so it does without SciPy."""

    low: float
    high: float

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.low >= self.high:
            raise ValueError("the prior's ends are reversed or equal\nWrite the lower end first.")
        return self

    @property
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    def cdf(self, x: Array) -> Array:
        return (x - self.low) / (self.high - self.low)

    def quantile(self, q: Array) -> Array:
        return self.low + q * (self.high - self.low)

    def log_density(self, x: Array) -> Array:
        return np.full_like(x, -log(self.high - self.low))


class Beta(Distribution):
    a: Positive
    b: Positive

    @property
    def pole(self) -> float:
        return min(self.a, self.b)

    def _in_scipy(self) -> tuple[str, dict[str, float]]:
        return "beta", {"a": self.a, "b": self.b}


class Normal(Distribution):
    mean: float
    sd: Positive

    def _in_scipy(self) -> tuple[str, dict[str, float]]:
        return "norm", {"loc": self.mean, "scale": self.sd}


class Lognormal(Distribution):
    meanlog: Annotated[float, Field(gt=-700, lt=700)]
    sdlog: Positive

    def _in_scipy(self) -> tuple[str, dict[str, float]]:
        return "lognorm", {"s": self.sdlog, "scale": exp(self.meanlog)}


class Exponential(Distribution):
    """This is `shift` plus an exponential variable with the given `mean`."""

    mean: Positive
    shift: float = 0

    def _in_scipy(self) -> tuple[str, dict[str, float]]:
        return "expon", {"loc": self.shift, "scale": self.mean}


class Gamma(Distribution):
    shape: Positive
    scale: Positive

    @property
    def pole(self) -> float:
        return self.shape

    def _in_scipy(self) -> tuple[str, dict[str, float]]:
        return "gamma", {"a": self.shape, "scale": self.scale}


def _in_order(kind: type[Distribution]) -> BeforeValidator:
    """Lets the arguments be a list."""

    def named(value: Any) -> Any:
        if isinstance(value, list) and len(value) > len(kind.model_fields):
            raise ValueError(f"too many numbers\nGive {' and '.join(kind.model_fields)}.")
        return dict(zip(kind.model_fields, value)) if isinstance(value, list) else value

    return BeforeValidator(named, json_schema_input_type=kind | list[float])


class PriorOptions(Options):
    """One distribution. As a prior, it is truncated to a stated range and renormalised."""

    uniform: Annotated[Uniform | None, _in_order(Uniform)] = None
    beta: Annotated[Beta | None, _in_order(Beta)] = None
    normal: Annotated[Normal | None, _in_order(Normal)] = None
    lognormal: Annotated[Lognormal | None, _in_order(Lognormal)] = None
    exponential: Annotated[Exponential | None, _in_order(Exponential)] = None
    gamma: Annotated[Gamma | None, _in_order(Gamma)] = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("a prior is exactly one distribution\nWrite, for example, {beta: [2, 2]}.")
        return self

    @property
    def distribution(self) -> Distribution:
        return next(value for _, value in self if value is not None)
