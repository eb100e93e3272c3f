"""Models in which a response time is the time of a decision plus a non-decision time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.timing import is_kept
from mfa_cli.models.kinds import non_decision
from mfa_cli.models.kinds.response_times import ResponseTimeFamily
from mfa_cli.parameters.parameter import Values

REDRAWS = 12

Flat = Mapping[str, Array]
"""Each value is (R,), with an entry for each parameter vector."""


class DecisionFamily(ResponseTimeFamily):
    def decisions(self, p: Flat, trials: int, rng: Rng) -> tuple[Array, Array]:
        """Draw the times and the options (R, trials) of decisions."""
        raise NotImplementedError

    @property
    def has_likelihood(self) -> bool:
        return True

    @property
    def _has_own_contaminants(self) -> bool:
        return False

    def earliest(self, p: Values) -> Any:
        return non_decision.shortest(p)

    def sample(self, p: Values, trials: int, rng: Rng) -> tuple[Array, Array]:
        if self.defines("simulate"):
            return super().sample(p, trials, rng)
        rt, option = self._responses(p, 1, trials, rng)
        return rt[0], option[0]

    def draw_rows(self, rows: Values, trials: int, design: Design, rng: Rng) -> tuple[Array, Array]:
        """Draw all rows at once, and again where trials fall outside `rt_range`."""
        if self.defines("simulate"):
            return super().draw_rows(rows, trials, design, rng)
        pending = np.arange(len(next(iter(rows.values()))))
        rt = np.full((len(pending), trials), np.nan)
        option = np.zeros(rt.shape, np.int8)
        for _ in range(REDRAWS):
            own = {name: value[pending] for name, value in rows.items()}
            guesses = self._split({name: value[:, None] for name, value in own.items()})[1]
            decided = self._responses(self._split(own)[0], len(pending), trials, rng)
            times, options = design.timing.recorded(*guesses.mixed_trials(*decided, rng))
            taken = np.isnan(rt[pending]) & is_kept(times, design.rt_range)
            rt[pending] = np.where(taken, times, rt[pending])
            option[pending] = np.where(taken, options, option[pending])
            pending = pending[np.isnan(rt[pending]).any(axis=1)]
            if not pending.size:
                return rt, option
        # A row whose responses seldom fall within the range needs ever larger samples of its own.
        rare = {name: value[pending] for name, value in rows.items()}
        rt[pending], option[pending] = super().draw_rows(rare, trials, design, rng)
        return rt, option

    def _responses(self, p: Values, rows: int, trials: int, rng: Rng) -> tuple[Array, Array]:
        """Draw times and options (rows, trials), for values that broadcast to (rows,)."""
        values = np.empty((len(p), rows))
        for row, value in zip(values, p.values()):
            row[:] = value
        rt, option = self.decisions(dict(zip(p, values)), trials, rng)
        return rt + non_decision.draw(dict(zip(p, values[..., None])), trials, rng), option
