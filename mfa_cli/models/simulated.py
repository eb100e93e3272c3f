"""An approximate likelihood for any model that can be simulated (Turner & Sederberg 2014; Holmes 2015)."""

from collections.abc import Sequence

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.trials import Trials
from mfa_cli.models.contract import Family
from mfa_cli.models.public import Values


def simulated_terms(family: Family, cells: Sequence[Values], data: Trials, out: Array) -> None:
    """Fill `out` as `Family.terms` does. With covariates, each stimulus is a data set of its own."""
    datasets, variants = out.shape[:2]
    for c, cell in enumerate(cells):
        own = data.cell(c)
        shape: tuple[int, ...] = (datasets, variants)
        if own.given is not None:
            shape += (own.given.shape[2],)
            own = own.by_stimulus()
        vectors = np.stack([np.broadcast_to(value, shape) for value in cell.values()], axis=-1)
        vectors = np.moveaxis(vectors, 1, -2).reshape(len(own), variants, -1)
        terms = _estimated(family, list(cell), vectors, own, c)
        out[:, :, c] = terms.reshape(datasets, -1, *terms.shape[1:]).swapaxes(1, 2).reshape(datasets, variants, -1)


def _estimated(family: Family, names: Sequence[str], vectors: Array, data: Trials, cell: int) -> Array:
    """Return one cell's terms (D, V, n). All vectors (D, V, names) share their random numbers, so the surface holds."""
    design = data.design.with_trials(np.full(data.trials().shape[1:], family.simulations))
    distinct, which = np.unique(vectors.reshape(-1, len(names)), axis=0, return_inverse=True)
    terms = np.empty((*vectors.shape[:2], data.weights.shape[2]))
    for at, vector in enumerate(distinct):
        rng = np.random.default_rng([family.seed, cell])
        datasets, variants = np.divmod(np.flatnonzero(which == at), vectors.shape[1])
        terms[datasets, variants] = family.estimate(dict(zip(names, vector.tolist())), design, data.take(datasets), rng)
    return terms
