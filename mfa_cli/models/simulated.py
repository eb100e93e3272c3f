"""An approximate likelihood for any model that can be simulated (Turner & Sederberg 2014; Holmes 2015)."""

from collections.abc import Sequence

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.data.base import Data
from mfa_cli.models.contract import Family, Values


def simulated_terms(family: Family, cells: Sequence[Values], data: Data, out: Array) -> None:
    """As `Family.terms`. Every parameter vector gets the same random numbers, so the surface holds still."""
    for c, cell in enumerate(cells):
        own = data.cell(c)
        design = own.design.with_trials(np.full(own.trials().shape[1:], family.simulations))
        vectors = np.stack([np.broadcast_to(value, out.shape[:2]).ravel() for value in cell.values()], axis=1)
        distinct, which = np.unique(vectors, axis=0, return_inverse=True)
        for at, vector in enumerate(distinct):
            rng = np.random.default_rng([family.seed, c])
            datasets, variants = np.divmod(np.flatnonzero(which == at), out.shape[1])
            out[datasets, variants, c] = family.estimate(
                dict(zip(cell, vector.tolist())), design, own.take(datasets), rng
            )
