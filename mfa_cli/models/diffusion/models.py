"""The diffusion models: Ratcliff's, DMC, SSP, and the base of any model with a time-varying drift."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.trials import Trials
from mfa_cli.models.diffusion import non_decision
from mfa_cli.models.diffusion.starts import Sample, constant_drift, pulse
from mfa_cli.models.kinds.response_times import ResponseTimeFamily
from mfa_cli.models.public import Defaults, DiffusionModel
from mfa_cli.parameters.parameter import Parameter, Values
from mfa_cli.responses.timed import CONGRUENCY

REDRAWS = 12
POSITIVE = (0, inf)
USUAL_NON_DEC = (0.15, 0.6)
DRIFT = (-200, 200)
"""Fits follow a drift this far, and the other parameters as far as their `reach`: beyond any data of people."""
SHARED = {
    "b": Parameter((0.15, 1.2), None, "half the distance between the bounds", (1e-4, inf), reach=(0.01, 50)),
    "non_dec": Parameter(USUAL_NON_DEC, None, "non-decision time (s)", POSITIVE, reach=(0, 100)),
    "bias": Parameter((-0.5, 0.5), 0.0, "mean start point, as a share of b", (-1, 1), reach=(-0.999, 0.999)),
    "range_non_dec": Parameter(
        (0, 0.4), 0.0, "width of a uniform non-decision time (s)", POSITIVE, reach=(0, 50), power=2
    ),
    "sd_non_dec": Parameter((0, 0.1), 0.0, "sd of a normal non-decision time (s)", POSITIVE, reach=(0, 20), power=2),
    "range_start": Parameter(
        (0, 1.5), 0.0, "width of a uniform start point, as a share of b", (0, 2), reach=(0, 2), power=2
    ),
    "alpha": Parameter(
        (2, 8), inf, "shape of a Beta(alpha, alpha) start point; inf is off", (1, inf), reach=(1, 1e7), power=-1
    ),
    "sd_muc": Parameter(
        (0, 3), 0.0, "sd across trials of a normal term added to the drift", POSITIVE, reach=(0, 100), power=2
    ),
}
CONTROLLED = Parameter((0.5, 9), None, "drift towards the upper bound (per s)", reach=DRIFT)
CONFLICT = Parameter(about="+1 on compatible and -1 on incompatible trials", limits=(-1, 1))
VARIABILITY = {
    "bias": 0.0, "sd_non_dec": 0.03, "range_start": 0.4, "alpha": 4.0, "sd_muc": 0.7,
    "contaminants": 0.02,
}  # fmt: skip
"""Where fits start, for those of them that are free."""
TAUS = np.array([0.02, 0.06, 0.2])
"""DMC's likelihood often has several maxima in tau, so its fits start from each of these."""
GRADUAL = ("-25 * tau <= A <= 25 * tau",)
"""A steeper pulse would end trials at once, and so put a spike of any height on a single response time."""
SINGULAR_SHAPE = 1.5
"""Below this shape, DMC's drift rises too steeply towards t = 0 to be integrated on the solver's grids."""
ONSET = 2e-4
"""Such a pulse fades in over this many b^2 seconds. The fastest decisions take 30 times as long."""


class DiffusionFamily(ResponseTimeFamily, DiffusionModel):
    seconds = 3e-8

    @property
    def constant(self) -> bool:
        """Whether the drift is `muc` at all times, so that the series solution applies."""
        return type(self).drift is Ratcliff.drift

    def kind_defaults(self, design: Design) -> Mapping[str, Parameter]:
        return {**SHARED, **super().kind_defaults(design)}

    def own_defaults(self, design: Design) -> Defaults:
        found = dict(self.defaults(design))
        if found.get("congruency") in (CONFLICT, Parameter()):
            found["congruency"] = _congruency(design)
        return found

    def cost(self, p: Values) -> float:
        varies = p["alpha"] < inf or any(p[name] for name in ("range_non_dec", "sd_non_dec", "range_start", "sd_muc"))
        return self.seconds + 3e-7 * bool(varies)

    @property
    def _has_own_contaminants(self) -> bool:
        return False

    def log_density(self, p: Values, rt: Array, upper: Array) -> Array:
        return self._log_distribution(p, rt, upper, cumulative=False)

    def cdf(self, p: Values, rt: Array, upper: Array) -> Array:
        return np.exp(np.minimum(self._log_distribution(p, rt, upper, cumulative=True), 0))

    def earliest(self, p: Values) -> Any:
        return non_decision.shortest(p)

    def simulate(self, p: Values, trials: int, rng: Rng) -> tuple[Array, Array]:
        rt, upper = self._simulate_rows(p, 1, trials, rng)
        return rt[0], upper[0]

    def draw_rows(self, rows: Values, trials: int, window: tuple[float, float], rng: Rng) -> tuple[Array, Array]:
        """Draw all rows at once, and again where trials fall outside the window."""
        if "simulate" in vars(self):
            return super().draw_rows(rows, trials, window, rng)
        pending = np.arange(len(rows["b"]))
        rt = np.full((len(pending), trials), np.nan)
        upper = np.zeros(rt.shape, bool)
        for _ in range(REDRAWS):
            own = {name: value[pending] for name, value in rows.items()}
            guesses = self._split({name: value[:, None] for name, value in own.items()})[1]
            decided = self._simulate_rows(self._split(own)[0], len(pending), trials, rng)
            times, sides = guesses.mixed_trials(*decided, rng)
            taken = np.isnan(rt[pending]) & (window[0] <= times) & (times <= window[1])
            rt[pending] = np.where(taken, times, rt[pending])
            upper[pending] |= taken & sides
            pending = pending[np.isnan(rt[pending]).any(axis=1)]
            if not pending.size:
                return rt, upper
        # A row whose responses seldom fall within the window needs ever larger samples of its own.
        rare = {name: value[pending] for name, value in rows.items()}
        rt[pending], upper[pending] = super().draw_rows(rare, trials, window, rng)
        return rt, upper

    def _simulate_rows(self, p: Values, rows: int, trials: int, rng: Rng) -> tuple[Array, Array]:
        """Times and responses (rows, trials), for values that broadcast to (rows,)."""
        from mfa_cli.models.diffusion.sampling import decisions

        values = np.empty((len(p), rows))
        for row, value in zip(values, p.values()):
            row[:] = value
        rt, upper = decisions(dict(zip(p, values)), None if self.constant else self.drift, trials, rng)
        return rt + non_decision.draw(dict(zip(p, values[..., None])), trials, rng), upper

    def starts(self, data: Trials) -> Mapping[str, Array]:
        sample = Sample(data)
        estimates = constant_drift(sample)
        found = {name: np.array(value) for name, value in VARIABILITY.items()}
        # A trial faster than the lowest usual non_dec is possible only under a wide enough range.
        found["range_non_dec"] = 0.08 + 2 * np.maximum(USUAL_NON_DEC[0] - estimates["non_dec"], 0)
        return found | self._own_starts(estimates, sample, data.design)

    def _own_starts(self, estimates: dict[str, Array], sample: Sample, design: Design) -> dict[str, Array]:
        """Starts for the model's own parameters, from those of a constant drift."""
        return {name: value for name, value in estimates.items() if name in SHARED or name in self.parameters}

    def _log_distribution(self, p: Values, rt: Array, upper: Array, cumulative: bool) -> Array:
        from mfa_cli.models.diffusion.solver import log_distribution

        return log_distribution(p, None if self.constant else self.drift, rt, upper, cumulative)


class Ratcliff(DiffusionFamily):
    """Ratcliff's diffusion model, with a constant drift.

    dX = muc dt + dW, absorbed at +b (upper) or -b (lower): the noise has sd 1, b is half the separation, and
    times are in seconds. The response time is the passage time plus non_dec. Variability across trials
    and bias are off until their parameters are given.
    """

    parameters: Defaults = {"muc": CONTROLLED}
    citation = "Ratcliff, R. (1978). A theory of memory retrieval. Psychological Review, 85, 59-108."
    seconds = 4e-9

    def drift(self, p: Values, t: Array) -> Any:
        return p["muc"]


class Dmc(DiffusionFamily):
    """The diffusion model for conflict tasks: a constant drift plus a brief automatic activation.

    dX = (muc + g'(t)) dt + dW, absorbed at +b (upper, correct) or -b (lower); times are in seconds.
    g(t) = congruency A exp(-t / tau) (e t / ((a - 1) tau))^(a - 1) peaks at A when t = (a - 1) tau.
    The response time is the passage time plus non_dec. Variability across trials (usually sd_non_dec and
    alpha) and bias are off until their parameters are given.
    """

    parameters: Defaults = {
        "muc": replace(CONTROLLED, about="drift of the controlled process (per s)"),
        "b": SHARED["b"],
        "non_dec": SHARED["non_dec"],
        "tau": Parameter(
            (0.015, 0.25), None, "time scale of the automatic activation (s)", (1e-4, inf), log_scale=True,
            reach=(0.002, 20), reach_where=GRADUAL,
        ),
        "A": Parameter((0.005, 0.3), None, "peak of the automatic activation", reach=(-20, 20), reach_where=GRADUAL),
        "a": Parameter((1.2, 4), 2.0, "shape of the automatic activation", (1.2, inf), reach=(1.2, 50)),
        "congruency": CONFLICT,
    }  # fmt: skip
    citation = (
        "Ulrich, R., Schröter, H., Leuthold, H., & Birngruber, T. (2015). Automatic and controlled stimulus "
        "processing in conflict tasks: Superimposed diffusion processes and delta functions. "
        "Cognitive Psychology, 78, 148-174."
    )

    def drift(self, p: Values, t: Array) -> Any:
        rise = p["a"] - 1
        x = t * (1 / (rise * p["tau"]))
        # g = A (x exp(1 - x))^rise, in which x is 1 at the peak.
        fall = 1 - x
        exponent = fall if np.all(rise == 1) else rise * fall + (rise - 1) * np.log(x)
        height = p["congruency"] * p["A"] / p["tau"] * np.exp(np.maximum(exponent, -100))
        if np.all(p["a"] >= SINGULAR_SHAPE):
            return p["muc"] + height * fall
        # The pulse fades in as 1 - exp(-t / onset), which keeps g' finite and is over before a path can end.
        onset = ONSET * p["b"] ** 2
        unreached = np.exp(-t / onset) * (p["a"] < SINGULAR_SHAPE)
        return p["muc"] + height * (fall * (1 - unreached) + unreached * t / (rise * onset))

    def _own_starts(self, estimates: dict[str, Array], sample: Sample, design: Design) -> dict[str, Array]:
        known = _congruency(design)
        signs = [known.levels[cell[design.factors.index(known.by[0])]] if known.by else 0 for cell in design.cells]
        return (
            estimates
            | pulse(sample, estimates, np.array(signs), TAUS[:, None] * sample.slowness)
            | {"a": np.array(2.0)}
        )


class Ssp(DiffusionFamily):
    """The shrinking spotlight model of the flanker task: attention narrows onto the target.

    dX = p (q + congruency (1 - q)) dt + dW, absorbed at +b (upper, correct) or -b (lower); times are in
    seconds. The target's share of attention is q = 2 Phi(0.5 / w) - 1, with w = max(sd_0 - r t, 0.001).
    The response time is the passage time plus non_dec. Variability across trials (usually range_non_dec)
    and bias are off until their parameters are given.
    """

    parameters: Defaults = {
        "b": SHARED["b"],
        "non_dec": SHARED["non_dec"],
        "p": Parameter((1, 7), None, "perceptual input of each item (per s)", reach=DRIFT),
        "sd_0": Parameter((0.5, 3.2), None, "width of the spotlight at first, in items", POSITIVE, reach=(0, 100)),
        "r": Parameter((5, 30), 10.0, "rate at which the spotlight shrinks (items per s)", POSITIVE, reach=(0, 1000)),
        "congruency": CONFLICT,
    }
    citation = (
        "White, C. N., Ratcliff, R., & Starns, J. J. (2011). Diffusion models of the flanker task: Discrete "
        "versus gradual attentional selection. Cognitive Psychology, 63, 210-238."
    )
    seconds = 1e-7

    def drift(self, p: Values, t: Array) -> Any:
        from scipy.special import erfc

        if np.all(p["congruency"] == 1):
            return p["p"]
        flankers = erfc(0.5**1.5 / np.maximum(p["sd_0"] - p["r"] * t, 0.001))
        return p["p"] + p["p"] * (p["congruency"] - 1) * flankers

    def _own_starts(self, estimates: dict[str, Array], sample: Sample, design: Design) -> dict[str, Array]:
        drifts = estimates.pop("muc")
        strongest = np.take_along_axis(drifts, np.abs(drifts).argmax(axis=2, keepdims=True), axis=2)
        return estimates | {"p": strongest, "sd_0": np.array([0.9, 1.8])[:, None], "r": np.full((1, 1, 1), 10.0)}


def _congruency(design: Design) -> Parameter:
    for factor in design.factors:
        levels = design.levels(factor)
        if all(level.lower() in CONGRUENCY for level in levels):
            return replace(CONFLICT, by=(factor,), levels={v: float(CONGRUENCY[v.lower()]) for v in levels})
    return CONFLICT
