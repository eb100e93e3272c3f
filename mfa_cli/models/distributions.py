"""The priors that a spec can name."""

from math import inf, lgamma, log, pi
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator
from scipy import special

from mfa_cli.core.arrays import Array
from mfa_cli.core.options import Options, Positive


class Distribution(Options):
    @property
    def support(self) -> tuple[float, float]:
        return -inf, inf

    @property
    def sharpest(self) -> float:
        """Below 1 where the density has a pole, at which it grows as the distance to the power of this less 1."""
        return 1

    def cdf(self, x: Array) -> Array:
        raise NotImplementedError

    def quantile(self, q: Array) -> Array:
        raise NotImplementedError

    def log_density(self, x: Array) -> Array:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()}({', '.join(f'{k} {v:g}' for k, v in self)})"


class Uniform(Distribution):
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
    def support(self) -> tuple[float, float]:
        return 0, 1

    @property
    def sharpest(self) -> float:
        return min(self.a, self.b)

    def cdf(self, x: Array) -> Array:
        return special.betainc(self.a, self.b, x)

    def quantile(self, q: Array) -> Array:
        return special.betaincinv(self.a, self.b, q)

    def log_density(self, x: Array) -> Array:
        x = np.clip(x, 1e-300, 1 - 1e-16)
        return (self.a - 1) * np.log(x) + (self.b - 1) * np.log1p(-x) - special.betaln(self.a, self.b)


class Normal(Distribution):
    mean: float
    sd: Positive

    def cdf(self, x: Array) -> Array:
        return special.ndtr((x - self.mean) / self.sd)

    def quantile(self, q: Array) -> Array:
        return self.mean + self.sd * special.ndtri(q)

    def log_density(self, x: Array) -> Array:
        return -(((x - self.mean) / self.sd) ** 2) / 2 - log(self.sd) - log(2 * pi) / 2


class Lognormal(Distribution):
    meanlog: float
    sdlog: Positive

    @property
    def support(self) -> tuple[float, float]:
        return 1e-300, inf

    def cdf(self, x: Array) -> Array:
        return special.ndtr((np.log(x) - self.meanlog) / self.sdlog)

    def quantile(self, q: Array) -> Array:
        return np.exp(self.meanlog + self.sdlog * special.ndtri(q))

    def log_density(self, x: Array) -> Array:
        return Normal(mean=self.meanlog, sd=self.sdlog).log_density(np.log(x)) - np.log(x)


class Exponential(Distribution):
    """`shift` plus an exponential variable with this `mean`."""

    mean: Positive
    shift: float = 0

    @property
    def support(self) -> tuple[float, float]:
        return self.shift, inf

    def cdf(self, x: Array) -> Array:
        return -np.expm1((self.shift - x) / self.mean)

    def quantile(self, q: Array) -> Array:
        return self.shift - self.mean * np.log1p(-q)

    def log_density(self, x: Array) -> Array:
        return (self.shift - x) / self.mean - log(self.mean)


class Gamma(Distribution):
    shape: Positive
    scale: Positive

    @property
    def sharpest(self) -> float:
        return self.shape

    @property
    def support(self) -> tuple[float, float]:
        return 0, inf

    def cdf(self, x: Array) -> Array:
        return special.gammainc(self.shape, x / self.scale)

    def quantile(self, q: Array) -> Array:
        return self.scale * special.gammaincinv(self.shape, q)

    def log_density(self, x: Array) -> Array:
        return (self.shape - 1) * np.log(x / self.scale) - x / self.scale - lgamma(self.shape) - log(self.scale)


def _in_order(kind: type[Distribution]) -> BeforeValidator:
    """Lets the arguments be a list."""

    def named(value: Any) -> Any:
        if isinstance(value, list) and len(value) > len(kind.model_fields):
            raise ValueError(f"too many numbers\nGive {' and '.join(kind.model_fields)}.")
        return dict(zip(kind.model_fields, value)) if isinstance(value, list) else value

    return BeforeValidator(named, json_schema_input_type=kind | list[float])


class PriorOptions(Options):
    """One distribution. It is truncated to the parameter's range and renormalised."""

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
