"""Races of independent accumulators, of which each response has one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.timing import NO_OPTION
from mfa_cli.models.fallback import fallback
from mfa_cli.models.faults import ModelError, bad_output, rows_of
from mfa_cli.models.kinds import non_decision
from mfa_cli.models.kinds.decisions import DecisionFamily, Flat
from mfa_cli.models.public import Defaults, RaceModel
from mfa_cli.numerics.quadrature import gauss_nodes
from mfa_cli.parameters.parameter import Parameter, Values, as_parameter, of_option
from mfa_cli.parameters.space import Space

SOONEST = 1e-9
NEVER = 1e12
"""An accumulator finishes between these many seconds, or not at all."""
HALVINGS = 45
"""These find a finishing time to 12 digits."""
SHARED = non_decision.PARAMETERS | {"non_dec": replace(non_decision.PARAMETERS["non_dec"], range=(0.05, 0.5))}
CHECKED = 16
CHECKED_EDGES = np.append(0, np.geomspace(1e-4, 100, 400))
"""A user's density is integrated over these panels, for so many parameter vectors."""
CHECK_TOLERANCE = 0.02


class RaceFamily(DecisionFamily, RaceModel):
    seconds = 1e-7
    accumulator: Sequence[str] = ()
    """These are the parameters of which each accumulator has its own value."""

    def bind(self, space: Space) -> None:
        super().bind(space)
        self.accumulator = [name for name, default in space.defaults.items() if default.per_option]

    def own_defaults(self, design: Design) -> Defaults:
        declared = {name: as_parameter(value) for name, value in self.defaults(design).items()}
        return {name: replace(each, per_option=name not in SHARED) for name, each in declared.items()}

    def kind_defaults(self, design: Design) -> Mapping[str, Parameter]:
        return {**SHARED, **super().kind_defaults(design)}

    def obstacle(self, design: Design) -> None:
        """A race can have any number of responses."""

    def cost(self, p: Values) -> float:
        nodes = non_decision.NORMAL_NODES if p["range_non_dec"] or p["sd_non_dec"] else 1
        return self.seconds * nodes * len(self.options) / 2

    def accumulators(self, p: Values) -> list[Values]:
        """Return each option's values, by the parameters' own names."""
        return [{name: p[of_option(name, option)] for name in self.accumulator} for option in self.options]

    def log_race(self, p: Values, t: Array, option: Array) -> Array:
        """Return ln of the density that this option finishes at t and no other has, or for NO_OPTION that none has.

        Times are (D, V, any, n), values (D, V, 1 or n) and options (D, 1, n). The result may overwrite the times.
        """
        started = t > 0
        t = np.where(started, t, 1.0)
        option = option[:, :, None]
        total = np.zeros(())
        for at, values in enumerate(self.accumulators(p)):
            own = {name: value[:, :, None] for name, value in values.items()}
            total = total + np.log(np.where(option == at, self.density(own, t), self.survivor(own, t)).clip(0))
        return np.where(started, total, np.where(option == NO_OPTION, 0, -inf))

    def option_log_density(self, p: Values, rt: Array, option: Array) -> Array:
        return non_decision.convolved(lambda t: self.log_race(p, t, option), p, rt)

    def timed_mass(self, p: Values, window: tuple[float, float], is_timed: Array) -> Array:
        if not is_timed.all():
            return super().timed_mass(p, window, is_timed)
        rt = np.broadcast_to(np.minimum(window, NEVER), (len(p["non_dec"]), 1, 2))
        nobody = np.full(rt.shape, NO_OPTION)

        def log_finished(t: Array) -> Array:
            return np.log(np.fmax(-np.expm1(self.log_race(p, t, nobody)), 0))

        return np.diff(np.exp(non_decision.convolved(log_finished, p, rt)))[..., 0]

    def decisions(self, p: Flat, trials: int, rng: Rng) -> tuple[Array, Array]:
        shape = (len(p["non_dec"]), trials)
        columns = {name: value[:, None] for name, value in p.items()}
        times = np.array([np.broadcast_to(self.finish(own, shape, rng), shape) for own in self.accumulators(columns)])
        first = times.min(axis=0)
        if not (first >= 0).all():
            raise bad_output("finish gave a negative time, or NaN", rows_of(p, len(first))[first.min(axis=1).argmin()])
        return np.minimum(first, NEVER), times.argmin(axis=0)

    @fallback
    def finish(self, p: Values, shape: tuple[int, ...], rng: Rng) -> Array:
        """Invert the survivor function, by bisection on the log of the time."""
        level = rng.random(shape)
        low = np.full(shape, np.log(SOONEST))
        step = np.log(NEVER / SOONEST)
        for _ in range(HALVINGS):
            step /= 2
            low += step * (self.survivor(p, np.exp(low + step)) > level)
        return np.exp(low + step / 2)

    def check(self, cells: Sequence[Values], design: Design) -> None:
        """A user's survivor function must be 1 less the integral of the density."""
        if not self.is_adopted:
            return
        if not (self.defines("density") and self.defines("survivor")):
            raise ModelError("a race needs both `density` and `survivor`")
        nodes, weights = gauss_nodes(CHECKED_EDGES, 4)
        for own in self.accumulators(cells[0]):
            columns = np.broadcast_arrays(
                *(np.atleast_1d(value)[:CHECKED] for value in own.values()), np.zeros(CHECKED)
            )
            p = {name: column[:, None] for name, column in zip(own, columns)}
            masses = np.nan_to_num(self.density(p, np.tile(nodes, (CHECKED, 1)))) * weights
            integral = masses.cumsum(axis=1)[:, 3::4]
            gaps = np.abs(1 - self.survivor(p, np.tile(CHECKED_EDGES[1:], (CHECKED, 1))) - integral)
            # A density may be too sharp for these panels at the odd point, but a mistake shows at most of them.
            worst = np.nan_to_num(gaps, nan=inf).max(axis=1)
            if np.median(worst) > CHECK_TOLERANCE:
                cause = f"`survivor` differs by {worst.max():.2g} from 1 less the integral of `density`"
                raise bad_output(cause, rows_of(dict(zip(own, columns)), CHECKED)[worst.argmax()])
