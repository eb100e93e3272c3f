"""The moments of the data from which races take their starting values. Results are (D, S, C), or broadcast to it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from mfa_cli.core.arrays import Array
from mfa_cli.core.trials import Trials
from mfa_cli.models.kinds.time_sample import TimeSample

LEAST_SD = 1e-3


class Moments(TimeSample):
    def __init__(self, data: Trials, non_dec_shares: Sequence[float]) -> None:
        """There is a start for each of these shares of the fastest time, which is its non-decision time."""
        super().__init__(data)
        self.non_dec = self.fastest * np.array(non_dec_shares)[:, None]
        self.time = self.rt - self.non_dec[..., None]
        """These are the decision times, (D, S, C, n)."""
        options = np.arange(len(data.design.timing.options))
        counts = np.einsum("dcn,dcnk->dck", data.weights, data["option"][..., None] == options) + 0.5
        self._shares = (counts / counts.sum(axis=2, keepdims=True))[:, None]

    def mean(self, values: Array) -> Array:
        """A cell without times takes the mean of the others."""
        means = super().mean(values)
        return np.where(self.shares > 0, means, self.pooled(means))

    def sd(self, values: Array) -> Array:
        return np.sqrt(self.mean((values - self.mean(values)[..., None]) ** 2)).clip(LEAST_SD)

    def by_option(self, of_winner: Array, gain: Array | float) -> Array:
        """Return a value (D, S, C options) for each accumulator, from that of the winning one.

        An accumulator falls behind the winner by `gain` times a normal quantile, which grows as it wins less often.
        """
        handicap = ndtri(self._shares / 2) * np.sqrt(2)
        values = of_winner[..., None] + np.asarray(gain)[..., None] * handicap
        return values.reshape(*values.shape[:2], -1)
