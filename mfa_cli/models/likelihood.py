"""Where a model's likelihood comes from: its own formulas, or its simulations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.trials import DEFAULT_FOLDS, Trials
from mfa_cli.models.contract import Family
from mfa_cli.parameters.parameter import Values

SECONDS_PER_CALL = 3e-7
"""A parameter vector costs this much in a batch, before any trial is scored."""
SECONDS_PER_SIMULATOR_CALL = 3e-4
SECONDS_PER_SIMULATED_TRIAL = 1e-7
TRUNCATION_FACTOR = 3
"""A truncated or censored likelihood also needs the distribution function at both ends of the range."""


class Likelihood:
    """The model's own, exact likelihood. The attributes tell estimators what to say of its results."""

    is_exact = True
    """An exact likelihood is the same each time and has derivatives, on which Newton steps and errors rest."""
    most_draws = 2_000_000
    """An integral evaluates it this often at most."""
    label = "exact"
    caveat = ""
    """This goes beside every score."""
    note = ""
    """This goes under every table of fits."""
    method = "Likelihoods were maximised by damped Newton steps from several starts."
    errors_method = "Standard errors come from the observed information."
    location_error = 1e-4
    """A search finds an estimate that has no standard error to this share of its range."""
    folds: ClassVar[int | None] = None
    """Cross-validation takes this many folds by default, in place of the response's own rule."""
    obstacle_to_information = ""
    """This says why there is no Fisher information, if there is none."""

    def __str__(self) -> str:
        return ""

    def seconds(self, family: Family, design: Design, p: Values) -> float:
        """Return roughly how long one evaluation takes, at values like these."""
        factor = TRUNCATION_FACTOR if design.is_truncated or design.timing.censors else 1
        return SECONDS_PER_CALL + factor * design.size * family.cost(p)

    def terms(self, family: Family, cells: Sequence[Values], data: Trials, out: Array) -> None:
        family.terms(cells, data, out)


@dataclass(frozen=True)
class SimulatedLikelihood(Likelihood):
    """An approximate likelihood for any model that can be simulated (Turner & Sederberg 2014; Holmes 2015)."""

    simulations: int

    is_exact = False
    most_draws = 20_000
    label = "approximate"
    caveat = "approximate"
    note = (
        "Simulated likelihoods are approximate: the maximum was scored again with ten times as many fresh draws, "
        "and its standard error includes a bound on the bias."
    )
    method = f"Simulated likelihoods were maximised by differential evolution. {note}"
    errors_method = "A simulated likelihood is too rough to give standard errors of estimates."
    location_error = 0.02
    folds = DEFAULT_FOLDS
    """With one trial left out, the noise of a simulated fit would be multiplied by that category's count."""
    obstacle_to_information = "its likelihood is simulated"

    def __str__(self) -> str:
        return f"with a likelihood from {self.simulations:,} simulated trials per cell"

    def seconds(self, family: Family, design: Design, p: Values) -> float:
        draws_whole_tables = family.response.has_trees and not family.defines("simulate")
        trials = 0 if draws_whole_tables else self.simulations
        stimuli = design.stimuli.values.shape[1] if design.stimuli else 1
        return len(design.cells) * stimuli * (SECONDS_PER_SIMULATOR_CALL + trials * SECONDS_PER_SIMULATED_TRIAL)

    def terms(self, family: Family, cells: Sequence[Values], data: Trials, out: Array) -> None:
        _simulated_terms(family, cells, data, out)


def _simulated_terms(family: Family, cells: Sequence[Values], data: Trials, out: Array) -> None:
    """Fill `out` as `Family.terms` does. With covariates, each stimulus is a data set of its own."""
    datasets, variants = out.shape[:2]
    for c, cell in enumerate(cells):
        own = data.cell(c)
        shape: tuple[int, ...] = (datasets, variants)
        stimuli = 1
        if own.given is not None:
            stimuli = own.given.shape[2]
            shape += (stimuli,)
            own = own.split_by_stimulus()
        vectors = np.stack([np.broadcast_to(value, shape) for value in cell.values()], axis=-1)
        # The stimuli move from behind the variants to beside the data sets, and back again.
        vectors = vectors.reshape(datasets, variants, stimuli, -1).swapaxes(1, 2)
        terms = _cell_terms(family, list(cell), vectors.reshape(datasets * stimuli, variants, -1), own, c)
        terms = terms.reshape(datasets, stimuli, variants, -1).swapaxes(1, 2)
        out[:, :, c] = terms.reshape(datasets, variants, -1)


def _cell_terms(family: Family, names: Sequence[str], vectors: Array, data: Trials, cell: int) -> Array:
    """Return one cell's terms (D, V, n). All vectors (D, V, names) share their random numbers, so the surface holds."""
    design = data.design.with_trials(np.full(data.trials().shape[1:], family.simulations))
    distinct, which = np.unique(vectors.reshape(-1, len(names)), axis=0, return_inverse=True)
    terms = np.empty((*vectors.shape[:2], data.weights.shape[2]))
    for at, vector in enumerate(distinct):
        rng = np.random.default_rng([family.seed, cell])
        p = dict(zip(names, vector.tolist()))
        datasets, variants = np.divmod(np.flatnonzero(which == at), vectors.shape[1])
        terms[datasets, variants] = family.simulated_terms(p, design, data.take(datasets), rng)
    return terms
