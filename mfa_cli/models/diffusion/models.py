"""The diffusion models: Ratcliff's, DMC and SSP."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from scipy.special import erfc

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.models.diffusion.family import CONFLICT, CONTROLLED, DRIFT, POSITIVE, SHARED, DiffusionFamily, congruency
from mfa_cli.models.diffusion.starts import Sample, pulse
from mfa_cli.models.public import Defaults
from mfa_cli.parameters.parameter import Parameter, Values

TAUS = np.array([0.02, 0.06, 0.2])
"""DMC's likelihood often has several maxima in tau, so its fits start from each of these."""
GRADUAL = ("-25 * tau <= A <= 25 * tau",)
"""A steeper pulse would end trials at once, and so put a spike of any height on a single response time."""
SINGULAR_SHAPE = 1.5
"""Below this shape, DMC's drift rises too steeply towards t = 0 to be integrated on the solver's grids."""
ONSET = 2e-4
"""Such a pulse fades in over this many b^2 seconds. The fastest decisions take 30 times as long."""


class Ratcliff(DiffusionFamily):
    """Ratcliff's diffusion model, with a constant drift.

    dX = muc dt + dW, absorbed at +b (upper) or -b (lower): the noise has sd 1, b is half the separation, and
    times are in seconds. The response time is the passage time plus non_dec. Variability across trials,
    bias and leak are off until their parameters are given. An expression for muc, b or leak may name the time t.
    """

    parameters: Defaults = {"muc": CONTROLLED}
    citation = "Ratcliff, R. (1978). A theory of memory retrieval. Psychological Review, 85, 59-108."
    seconds = 4e-9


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
        known = congruency(design)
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

    def steady_drift(self, p: Values) -> Any:
        return p["p"] if np.all(p["congruency"] == 1) else None

    def drift(self, p: Values, t: Array) -> Any:
        flankers = erfc(0.5**1.5 / np.maximum(p["sd_0"] - p["r"] * t, 0.001))
        return p["p"] + p["p"] * (p["congruency"] - 1) * flankers

    def _own_starts(self, estimates: dict[str, Array], sample: Sample, design: Design) -> dict[str, Array]:
        drifts = estimates.pop("muc")
        strongest = np.take_along_axis(drifts, np.abs(drifts).argmax(axis=2, keepdims=True), axis=2)
        return estimates | {"p": strongest, "sd_0": np.array([0.9, 1.8])[:, None], "r": np.full((1, 1, 1), 10.0)}
