"""A model with one range changed, or with a finer grid: what an audit compares it with."""

from dataclasses import replace

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.errors import InputError
from mfa_cli.inference.flexibility import Grid
from mfa_cli.models.checks import try_out
from mfa_cli.models.model import Model
from mfa_cli.parameters.parameter import Parameter

LEAST_WIDENING = 1.2
MOST_POINTS = 3e7
MOST_COMPUTED_POINTS = 1e5


def range_pair(model: Model, name: str) -> tuple[Model, Model] | None:
    """Return the model with a narrower and with a wider range of one parameter, at the same grid spacing.

    One is the model itself. The other has three times the range if the model still has a meaning there, else half.
    """
    setting = model.space.settings[name]
    if not setting.range or setting.value is not None:
        return None
    low, high = setting.range
    width = high - low
    grid = setting.model_copy(update={"reciprocals": None}).grid(name)
    step = float(np.median(np.diff(grid))) if len(grid) > 1 else width
    # A range that starts at 0 or above does so for a reason, so it grows upward only.
    tripled = (low, high + 2 * width) if low >= 0 else (low - width, high + width)
    wider = np.clip(tripled, *model.space.defaults.get(name, Parameter()).limits)
    if np.ptp(wider) >= LEAST_WIDENING * width:
        variant = _with_range(model, name, wider, step)
        if variant:
            return model, variant
    variant = _with_range(model, name, np.array([low + width / 4, high - width / 4]), step)
    return (variant, model) if variant else None


def _with_range(model: Model, name: str, ends: Array, step: float) -> Model | None:
    """Return the model with this range, unless it has no meaning there or stays the same."""
    update = {"range": ends.round(10).tolist(), "step": step, "points": None, "values": None}
    settings = {**model.space.settings, name: model.space.settings[name].model_copy(update=update)}
    try:
        variant = replace(model, space=model.space.with_settings(settings))
        try_out(variant)
    except InputError:
        return None
    return None if np.array_equal(variant.space.usual, model.space.usual) else variant


def refinements(grid: Grid) -> list[Grid]:
    """Three grids, each about twice as fine as the one before, and as fine as is affordable."""
    most = MOST_POINTS if grid.model.family.closed_form else MOST_COMPUTED_POINTS

    def rescaled(axis: Array, factor: float) -> Array:
        steps = max(round((len(axis) - 1) * factor), 1)
        places = np.linspace(0, len(axis) - 1, steps + 1)
        return np.unique(np.interp(places, range(len(axis)), axis))

    def scaled(factor: float) -> Grid:
        return replace(grid, axes=tuple(rescaled(axis, factor) for axis in grid.axes))

    finest = next((factor for factor in (4, 2) if scaled(factor).size <= most), 1)
    return [scaled(finest / step) for step in (4, 2, 1)]
