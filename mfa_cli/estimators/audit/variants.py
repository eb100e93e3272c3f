"""A model with one range changed, or with a finer grid: what an audit compares it with."""

from dataclasses import replace

import numpy as np

from mfa_cli.core.errors import InputError
from mfa_cli.inference.flexibility import Grid
from mfa_cli.models.model import Model
from mfa_cli.models.public import Parameter
from mfa_cli.models.trial_run import try_out

MOST_POINTS = 3e7
MOST_COMPUTED_POINTS = 1e5


def range_pair(model: Model, name: str) -> tuple[Model, Model] | None:
    """The model with a narrower and a wider range of one parameter, at the same grid spacing.

    One is the model itself. The other has three times the range if the model still has a meaning there, else half.
    """
    setting = model.space.settings[name]
    if not setting.range or setting.value is not None:
        return None
    (low, high), limits = setting.range, model.space.defaults.get(name, Parameter()).limits
    width, own = high - low, setting.model_copy(update={"reciprocals": None}).grid(name)
    step = float(np.median(np.diff(own))) if len(own) > 1 else width
    # A range that starts at 0 or above does so for a reason, so it grows upward only.
    wide = (low, high + 2 * width) if low >= 0 else (low - width, high + width)
    for ends in (np.clip(wide, *limits), np.array([low + width / 4, high - width / 4])):
        wider = np.ptp(ends) > width
        if 0.9 * width < np.ptp(ends) < 1.2 * width:
            continue
        update = {"range": ends.round(10).tolist(), "step": step, "points": None, "values": None}
        try:
            space = model.space.with_settings({**model.space.settings, name: setting.model_copy(update=update)})
            try_out(variant := replace(model, space=space))
        except InputError:
            continue
        if not np.array_equal([space.low, space.high], [model.space.low, model.space.high]):
            return (model, variant) if wider else (variant, model)
    return None


def refinements(grid: Grid) -> list[Grid]:
    """Three grids, each about twice as fine as the one before, and as fine as is affordable."""
    most = MOST_POINTS if grid.model.family.closed_form else MOST_COMPUTED_POINTS

    def scaled(factor: float) -> Grid:
        places = (np.linspace(0, len(axis) - 1, max(round((len(axis) - 1) * factor), 1) + 1) for axis in grid.axes)
        return replace(
            grid, axes=tuple(np.unique(np.interp(at, range(len(axis)), axis)) for at, axis in zip(places, grid.axes))
        )

    finest = next((factor for factor in (4, 2) if scaled(factor).size <= most), 1)
    return [scaled(finest / step) for step in (4, 2, 1)]
