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
PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71)
"""There is one for each covariate that a design may have."""


def with_stimuli(design: Design, options: DesignOptions, candidates: Sequence[str], folder: Path) -> Design:
    """Add the covariates that the options give. Raise InputError, with keys relative to them."""
    if options.covariates and options.stimuli:
        raise refuse("`covariates` and `stimuli` both give the covariates", "Keep one.", "stimuli")
    if options.covariates:
        return _from_distributions(design, options.covariates)
    if options.stimuli:
        return _from_file(design, folder / options.stimuli, candidates)
    return design


def _from_distributions(design: Design, distributions: Mapping[str, PriorOptions]) -> Design:
    for name in distributions:
        if name in design.factors:
            raise refuse(f"'{name}' is a factor as well", "Keep one of the two.", "covariates", name)
    count = USUALLY_DRAWN
    if design.trials:
        count = min(np.max(design.trials) * design.blocks, MOST_DRAWN)
    stimuli = _spread(distributions, count)
    return _presenting(design, list(distributions), [stimuli] * len(design.cells))


def _from_file(design: Design, path: Path, candidates: Sequence[str]) -> Design:
    """Present the file's stimuli. Unless the design gives its trials, each row is one trial."""
    from mfa_cli.data.stimuli import read_stimuli

    names, by_cell = read_stimuli(path, design, candidates)
    design = _presenting(design, names, by_cell)
    if design.trials:
        return design
    rows_per_block = np.array([len(stimuli) / design.blocks for stimuli in by_cell])
    return design.with_trials(_for_each_tree(rows_per_block, design))


def _spread(distributions: Mapping[str, PriorOptions], count: int) -> Array:
    """Return values (count, covariates) that follow independent distributions closely, in a scattered order.

    The ranks come from an additive recurrence with irrational steps, so evenly spaced picks are spread out too.
    """
    columns = []
    for options, step in zip(distributions.values(), np.sqrt(PRIMES)):
        recurrence = np.arange(1, count + 1) * step % 1
        ranks = recurrence.argsort().argsort()
        columns.append(options.distribution.quantile((ranks + 0.5) / count))
    return np.column_stack(columns)


def _presenting(design: Design, names: Sequence[str], by_cell: Sequence[Array]) -> Design:
    """Return the design in which each tree of a cell presents each of the cell's stimuli (m, covariates) once."""
    most_stimuli = max(map(len, by_cell))
    values = np.full((len(by_cell), most_stimuli, len(names)), np.nan)
    for cell, stimuli in enumerate(by_cell):
        values[cell, : len(stimuli)] = stimuli
    is_presented = np.isfinite(values[..., 0])
    trials = _for_each_tree(is_presented.astype(float), design)
    return replace(design, covariates=Covariates.of(names, np.vstack(by_cell)), stimuli=Stimuli(values, trials))


def _for_each_tree(trials: Array, design: Design) -> Array:
    """Repeat the trials along a new last axis, which has one entry in a design without trees."""
    return trials[..., None].repeat(max(len(design.trees), 1), axis=-1)
