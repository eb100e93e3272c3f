"""Means over the response times of each cell, from which models take their starting values."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.trials import Trials

NO_TRIAL = 1e3
"""This many seconds stand for the fastest time of a data set without any."""
TINY = 1e-300
"""This keeps a cell without trials from dividing by zero."""


class TimeSample:
    """Padding, held-out trials and trials without a time count for nothing."""

    def __init__(self, data: Trials) -> None:
        weights = data.weights * np.isfinite(data["rt"])
        used = weights > 0
        counts = weights.sum(axis=2)
        self.fastest = np.where(used, data["rt"], np.inf).min(axis=(1, 2), initial=NO_TRIAL)[:, None, None]
        self.rt = np.where(used, data["rt"], self.fastest)[:, None]
        self.weights = weights / np.maximum(counts, TINY)[..., None]
        self.shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), TINY))[:, None]

    def mean(self, values: Array) -> Array:
        """Average values (D, S, C, n) over the trials of each cell."""
        return np.einsum("dscn,dcn->dsc", values, self.weights)

    def pooled(self, values: Array) -> Array:
        """Average values (D, S, C) over the cells, by their trials."""
        return (values * self.shares).sum(axis=2, keepdims=True)
