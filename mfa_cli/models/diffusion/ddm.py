"""Ratcliff's diffusion model under the names that most programs use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.trials import Trials
from mfa_cli.models.diffusion.family import CONTROLLED, SHARED
from mfa_cli.models.diffusion.models import Ratcliff
from mfa_cli.models.diffusion.process import Formula
from mfa_cli.models.kinds import contaminants
from mfa_cli.models.kinds.contaminants import Contaminants
from mfa_cli.models.public import Defaults
from mfa_cli.parameters.parameter import DRIFT_SIGN, Parameter, Values

LEAST_ROOM = 1e-9
"""This keeps a start on a bound from dividing by zero."""


class Ddm(Ratcliff):
    """Ratcliff's diffusion model under its usual names.

    dX = v dt + dW, between bounds that are a apart: the noise has sd 1, and times are in seconds. The start z and the
    width sz of its uniform range are shares of a. The non-decision time is uniform with mean t0 and width st0. This is
    `ratcliff` with b = a / 2. An expression for v, a or leak may name the time t.
    """

    parameters: Defaults = {
        "a": Parameter((0.3, 2.4), None, "distance between the bounds", (2e-4, inf), reach=(0.02, 100), moves=True),
        "v": CONTROLLED,
        "z": Parameter(
            (0.25, 0.75), 0.5, "mean start, as a share of a from the lower bound", (0, 1), reach=(5e-4, 0.9995)
        ),
        "t0": replace(SHARED["non_dec"], about="mean non-decision time (s)"),
        "sv": SHARED["sd_muc"],
        "sz": Parameter((0, 0.75), 0.0, "width of a uniform start, as a share of a", (0, 1), reach=(0, 1), power=2),
        "st0": SHARED["range_non_dec"],
    }
    constraints = ("sz <= 2 * z", "sz <= 2 - 2 * z")
    unsigned = ("a", "z", "t0", "sv", "sz", "st0", "leak", DRIFT_SIGN)

    def kind_defaults(self, design: Design) -> Mapping[str, Parameter]:
        return {"leak": SHARED["leak"], DRIFT_SIGN: SHARED[DRIFT_SIGN], **contaminants.defaults(design)}

    def _split(self, p: Values) -> tuple[Values, Contaminants]:
        """Translate the values into those of `ratcliff`, which are all that the solver knows."""
        own, mixture = super()._split(p)
        room = np.maximum(np.minimum(own["z"], 1 - own["z"]), LEAST_ROOM)
        off = np.zeros_like(own["t0"], float)
        translated = {
            "muc": own["v"],
            "b": own["a"] / 2,
            "non_dec": own["t0"],
            "bias": 2 * own["z"] - 1,
            "sd_muc": own["sv"],
            "range_start": np.minimum(own["sz"] / room, 2),
            "range_non_dec": own["st0"],
            "sd_non_dec": off,
            "alpha": off + inf,
        }
        return translated | {name: value for name, value in own.items() if name not in self.parameters}, mixture

    def _course(self, name: str, p: Values) -> Formula | None:
        if name != "b":
            return super()._course("v" if name == "muc" else name, p)
        separation = super()._course("a", p)
        return separation and (lambda p, t: separation(p, t) / 2)

    def starts_within(
        self, data: Trials, low: Sequence[Values], high: Sequence[Values], thorough: bool
    ) -> Mapping[str, Array]:
        found = super().starts_within(data, low, high, thorough)
        return {
            "a": 2 * found["b"],
            "v": found["muc"],
            "z": (found["bias"] + 1) / 2,
            "t0": found["non_dec"],
            "sv": found["sd_muc"],
            "sz": found["range_start"] / 2,
            "st0": found["range_non_dec"],
            "leak": found["leak"],
            "contaminants": found["contaminants"],
        }
