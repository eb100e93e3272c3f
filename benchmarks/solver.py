"""The diffusion solver's error, against a grid that is finer than any that it uses."""

import warnings
from unittest.mock import patch

import numpy as np

from benchmarks.harness import CONFLICT, Rows, bound
from mfa_cli.models.diffusion import tabulation
from mfa_cli.models.diffusion.grid import TimeGrid
from mfa_cli.models.faults import Inaccurate
from mfa_cli.responses.timed import response_times

COLUMNS = ("model", "sets", "median error", "largest error", "largest error at 3 s")
DESIGN = CONFLICT | {"trials": 1000}
FINEST = (TimeGrid(fineness=700, modes=64),)
ON_END = 0.23
"""This share of the values lies on an end of its range."""
LATE = 3.0
ROUGH_BELOW = -18
"""With moving bounds or a leak, lower log densities are not accurate."""
CASES = {
    "`ratcliff` with all variability": (100, "ratcliff", ["range_non_dec", "range_start", "sd_muc", "bias"], {}),
    "`dmc`": (1000, "dmc", [], {}),
    "`dmc` with `sd_non_dec`, `alpha`": (200, "dmc", ["sd_non_dec", "alpha"], {}),
    "`ssp` with `range_non_dec`": (300, "ssp", ["range_non_dec"], {}),
    "`ratcliff` with `leak`": (200, "ratcliff", ["leak"], {}),
    "collapsing bounds": (200, "ratcliff", [], {"b": "b0 * exp(-rate * t)", "b0": [0.3, 3], "rate": [0, 3]}),
}


def rows() -> Rows:
    rng = np.random.default_rng(0)
    for title, (sets, kind, freed, more) in CASES.items():
        model = bound({"type": kind, "parameters": {name: {} for name in freed} | more}, DESIGN)
        points = rng.random((sets, model.k))
        x = model.space.region.from_cube(np.where(rng.random(points.shape) < ON_END, points.round(), points))
        late_option = np.tile([0, 1], (sets, 2, 1))
        late = response_times(model.design, np.ones(late_option.shape), np.full(late_option.shape, LATE), late_option)
        with warnings.catch_warnings(action="ignore", category=Inaccurate):
            data = model.simulate(x, model.design, rng)
            found = model.log_likelihood(x[:, None], data)
            found_late = model.terms(x[:, None], late)
            with patch.object(tabulation, "TIME_GRIDS", FINEST):
                errors = np.abs(found - model.log_likelihood(x[:, None], data))
                expected_late = model.terms(x[:, None], late)
        counts = expected_late > (ROUGH_BELOW if more or "leak" in freed else -np.inf)
        late_error = np.abs(found_late - expected_late)[counts].max()
        yield title, f"{sets:,}", f"{np.median(errors):.1g}", f"{errors.max():.1g}", f"{late_error:.1g}"
