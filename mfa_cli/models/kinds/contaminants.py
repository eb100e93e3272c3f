"""Contaminants: trials with any response equally, at a uniform time (Ratcliff & Tuerlinckx 2002)."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.timing import UNTIMED
from mfa_cli.core.trials import Trials
from mfa_cli.models.faults import ModelError
from mfa_cli.numerics.quadrature import gauss_nodes
from mfa_cli.parameters.parameter import Parameter, Values

NAMES = ("contaminants", "contaminant_min", "contaminant_max")
OBSERVED_SHARE = 0.02
"""This is the default where a spec has data, as in PyDDM."""
SHORTEST_WINDOW = 5.0
PANELS = 16
"""The window is integrated in twice this many panels."""
EDGES = (0.6, 1.2, 2.5, inf)
"""Starts take the fastest true response to lie this many times (q30 - q10) below the quantile q10 of the times."""
SLOW_TRIM = 0.98
"""Starts leave out the trials above this quantile."""


def defaults(design: Design) -> dict[str, Parameter]:
    """Return the three parameters. The window is `rt_range`, or covers the data where that is open."""
    earliest, latest = design.rt_range
    if latest == inf:
        latest = max(SHORTEST_WINDOW, 2 * earliest, design.seen.latest if design.seen else 0)
    share = OBSERVED_SHARE if design.seen else 0.0
    return {
        "contaminants": Parameter(
            (0, 0.2), share, "share of trials with a random response and time; 0.02 with data", (0, 1), reach=(0, 1)
        ),
        "contaminant_min": Parameter(None, earliest, "earliest contaminant (s)", (0, inf)),
        "contaminant_max": Parameter(None, latest, "latest contaminant (s)", (0, inf)),
    }


def trimmed(data: Trials) -> list[Trials]:
    """Return the data without their slowest trials, once for each guess at where the true responses begin."""
    times = data["rt"].reshape(len(data), -1)
    order = np.argsort(times, axis=1)
    timed_weights = data.weights.reshape(times.shape) * np.isfinite(times)
    below = np.take_along_axis(timed_weights, order, axis=1).cumsum(axis=1)

    def quantile(share: float) -> Array:
        rank = (below >= share * below[:, -1:]).argmax(axis=1, keepdims=True)
        return np.take_along_axis(times, np.take_along_axis(order, rank, axis=1), axis=1)[..., None]

    early = quantile(0.1)
    spread = np.maximum(quantile(0.3) - early, 1e-3)
    fast_enough = (data["rt"] <= quantile(SLOW_TRIM)) | (data["rt"] == UNTIMED)
    return [data.reweighted(data.weights * (fast_enough & (data["rt"] >= early - edge * spread))) for edge in EDGES]


@dataclass(frozen=True)
class Contaminants:
    """Their share and their window, as numbers or as arrays that broadcast."""

    share: Any = 0.0
    low: Any = 0.0
    high: Any = SHORTEST_WINDOW
    options: int = 2

    def __post_init__(self) -> None:
        if self and np.any(self.low >= self.high):
            raise ModelError("`contaminant_min` must be less than `contaminant_max`")

    def __bool__(self) -> bool:
        return bool(np.count_nonzero(self.share))

    @classmethod
    def split(cls, p: Values, options: int) -> tuple[Values, "Contaminants"]:
        """Return the values that belong to the model itself, and the contaminants."""
        own = {name: value for name, value in p.items() if name not in NAMES}
        return own, cls(p["contaminants"], p["contaminant_min"], p["contaminant_max"], options)

    def ending_at(self, latest: float) -> dict[str, Any]:
        """Return the parameters of the mixture that is left without the contaminants after this time."""
        high = np.clip(latest, self.low + 1e-9, self.high)
        kept = self.share * (high - self.low) / (self.high - self.low)
        return dict(zip(NAMES, (kept / (1 - self.share + kept), self.low, high)))

    def mixed(self, log_density: Array, rt: Array) -> Array:
        """Return the log density of all trials, from that of the model's own."""
        if not self:
            return log_density
        height = self.share / (self.options * (self.high - self.low))
        outside = (rt < np.max(self.low)) | (rt > np.min(self.high))
        if outside.any() or not np.all(height):
            guess = np.where((rt >= self.low) & (rt <= self.high), np.log(height), -inf)
            return np.logaddexp(np.log1p(-self.share) + np.fmax(log_density, -inf), guess)
        # Every trial has a density above 0, so the plain sum loses nothing, and takes half the time.
        return np.log(np.fmax(np.exp(log_density), 0) * (1 - self.share) + height)

    def mixed_mass(self, mass: Any, window: tuple[float, float], is_timed: Array) -> Any:
        """Return the share of all trials that have a time within a window, from that of the model's own."""
        overlap = np.maximum(np.minimum(self.high, window[1]) - np.maximum(self.low, window[0]), 0)
        return (
            (1 - self.share) * mass + self.share * is_timed.mean() * overlap / (self.high - self.low) if self else mass
        )

    def mixed_trials(self, rt: Array, option: Array, rng: Rng) -> tuple[Array, Array]:
        """Replace a share of simulated trials."""
        if not self:
            return rt, option
        which, when, side = rng.random((3, *rt.shape))
        guess = which < self.share
        guessed_rt = self.high - (self.high - self.low) * when
        guessed_option = (side * self.options).astype(np.int8)
        return np.where(guess, guessed_rt, rt), np.where(guess, guessed_option, option)

    def mixed_nodes(self, times: Array, masses: Array, window: tuple[float, float]) -> tuple[Array, Array]:
        """Extend a quadrature of the model's own trials, times (R, n) and masses (R, options, n), for values (R,)."""
        if not self:
            return times, masses
        start = np.maximum(self.low, window[0])
        end = np.maximum(np.minimum(self.high, window[1]), start)
        # The model's own nodes crowd where its density changes, and there the mixture's does too.
        inner = np.clip(times[:, :: times.shape[1] // PANELS], start[:, None], end[:, None])
        edges = np.sort(np.hstack([inner, np.linspace(start, end, PANELS, axis=1)]), axis=1)
        nodes, widths = gauss_nodes(edges, 4)
        guesses = (widths * (self.share / (self.options * (self.high - self.low)))[:, None])[:, None].repeat(
            self.options, axis=1
        )
        own = masses * (1 - self.share)[:, None, None]
        return np.hstack([times, nodes]), np.concatenate([own, guesses], axis=2)
