"""The EZ diffusion model's predictions."""

from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from mfa_cli.models.contract import Family
from mfa_cli.parameters.parameter import Parameter, Values


class EzDiffusion(Family):
    """EZ diffusion: accuracy, mean and variance of response time in closed form.

    The process starts midway between bounds that are `a` apart. It predicts DVs only, so it serves `mfa`; to
    fit response times use `ratcliff`.
    """

    citation = (
        "Wagenmakers, E.-J., van der Maas, H. L. J., & Grasman, R. P. P. P. (2007). "
        "An EZ-diffusion model for "
        "response time and accuracy. Psychonomic Bulletin & Review, 14, 3-22."
    )
    parameters = {
        "v": Parameter((0.1, 5), about="drift rate"),
        "a": Parameter((0.5, 2.5), about="boundary separation", limits=(0, inf)),
        "ter": Parameter((0.1, 0.6), about="non-decision time, in seconds", limits=(0, inf)),
        "s": Parameter(value=1.0, about="diffusion coefficient; 0.1 in older papers", limits=(1e-9, inf)),
    }
    dv_limits = {"accuracy": (0, 1), "mean_rt": (0, inf), "var_rt": (0, inf)}

    def predict(self, p: Values) -> Mapping[str, Any]:
        # The paper's equations in h = v a / (2 s^2), with their series where they cancel near v = 0.
        h = np.multiply(p["v"], p["a"]) / (2 * p["s"] ** 2)
        scale = (p["a"] / (2 * p["s"])) ** 2
        tanh = np.tanh(h)
        small = np.abs(h) < 1e-3
        return {
            "accuracy": (1 + tanh) / 2,
            "mean_rt": p["ter"] + scale * np.where(small, 1 - h**2 / 3, tanh / h),
            "var_rt": scale**2 * np.where(small, 2 / 3 - 8 * h**2 / 15, (tanh - h * (1 - tanh**2)) / h**3),
        }
