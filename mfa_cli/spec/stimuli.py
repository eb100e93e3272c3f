"""The covariates of a design without data: from distributions, or from a file of trials."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.covariates import Covariates, Stimuli
from mfa_cli.core.design import Design
from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.distributions import PriorOptions
from mfa_cli.core.errors import refuse

MOST_DRAWN = 2000
"""A cell has at most so many distinct stimuli from distributions. With more trials they come again."""
USUALLY_DRAWN = 500
"""It has so many where the design does not give its trials."""


def with_stimuli(design: Design, options: DesignOptions, candidates: Sequence[str], folder: Path) -> Design:
    """Add the covariates that the options give. Raise InputError, with keys relative to them."""
    if options.covariates and options.stimuli:
        raise refuse("`covariates` and `stimuli` both give the covariates", "Keep one.", "stimuli")
    if options.covariates:
        for name in set(options.covariates) & set(design.factors):
            raise refuse(f"'{name}' is a factor as well", "Keep one of the two.", "covariates", name)
        count = min(np.max(design.trials) * design.blocks, MOST_DRAWN) if design.trials else USUALLY_DRAWN
        return _presenting(design, list(options.covariates), [_spread(options.covariates, count)] * len(design.cells))
    if options.stimuli:
        from mfa_cli.data.stimuli import read_stimuli

        names, by_cell = read_stimuli(folder / options.stimuli, design, candidates)
        design = _presenting(design, names, by_cell)
        if not design.trials:
            rows = np.array([[len(each) / design.blocks] for each in by_cell])
            design = design.with_trials(rows.repeat(max(len(design.trees), 1), axis=1))
    return design


def _spread(distributions: Mapping[str, PriorOptions], count: int) -> Array:
    """Return values (count, covariates) that follow independent distributions closely, in a scattered order.

    The ranks come from an additive recurrence with irrational steps, so evenly spaced picks are spread out too.
    """
    steps = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71])[: len(distributions)]
    ranks = (np.arange(1, count + 1)[:, None] * steps % 1).argsort(axis=0).argsort(axis=0)
    shares = (ranks + 0.5) / count
    return np.column_stack([each.distribution.quantile(own) for each, own in zip(distributions.values(), shares.T)])


def _presenting(design: Design, names: Sequence[str], by_cell: Sequence[Array]) -> Design:
    """Return the design in which each tree of a cell presents each of the cell's stimuli (m, covariates) once."""
    values = np.full((len(by_cell), max(map(len, by_cell)), len(names)), np.nan)
    for c, own in enumerate(by_cell):
        values[c, : len(own)] = own
    trials = np.isfinite(values[..., :1]).repeat(max(len(design.trees), 1), axis=2).astype(float)
    return replace(design, covariates=Covariates.of(names, np.vstack(by_cell)), stimuli=Stimuli(values, trials))
