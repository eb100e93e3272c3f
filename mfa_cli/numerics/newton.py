"""Bounded Newton-type ascent of many weighted sums of log-likelihood terms at once, in the unit cube.

The curvature is the outer product of per-observation scores (BHHH: Berndt, Hall, Hall & Hausman 1974) or its
BFGS update, whichever foretold the last gain better. Steps are damped as in Levenberg-Marquardt.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.objective import Objective
from mfa_cli.numerics.quadratic import bfgs_update, bounded_step, dot, promised_gain, quadratic_form

MAX_ITERATIONS = 200

FIRST_DAMPING = 100.0
"""This curvature keeps the first steps within about a tenth of the cube, and so in their start's basin."""
SLIGHT_DAMPING = 1e-2
"""This lets a step cross the whole cube, and so counts as none."""
LEAST_DAMPING = 1e-6
"""This keeps the equations solvable along a flat direction."""
GOOD_RATIO = 0.6
"""A step that gains more than this share of its promise lowers the damping."""
RELIEF = 0.2
"""It does so by this factor."""
POOR_RATIOS = np.array([-3, 0, 0.25])
PENALTIES = np.array([4, 1.5, 0.5, 0])
"""A step that gains up to each of POOR_RATIOS of its promise adds so many times its curvature to the damping.
Adding it once halves the next step, whatever the problem's scale."""
NEAR_TOP = 1
"""BFGS updates pile up only where less than this is left to gain, since further off the curvature keeps changing."""

UNDAMPED_MARGIN = 10
"""Without damping, a climb that has ended may still promise this many times the tolerance."""
CLOSE_ENOUGH = 1e-3
"""A climb has converged if it promises less than this, even where it cannot reach its tolerance."""
MOST_RESTARTS = 2

FREE_ITERATIONS = 2
"""No start is given up before it has had this many steps."""
JOINED = 0.3
"""A start has joined the leader within this squared distance, in standard errors."""
JOINING_CURVATURE = 200
"""This is added for that distance, so that starts far apart on a flat ridge have not joined."""
HOPELESS_GAP = 2
HOPELESS_STEPS = 100
"""A start is hopeless if so many steps like its next one would leave it over HOPELESS_GAP below the leader."""
TRUSTED_DAMPING = 30
"""Above this damping a step is short by force, and says little of what is left to gain."""


@dataclass(frozen=True)
class Ascent:
    """Where each start ended. The leading axes are (problems, starts)."""

    point: Array
    value: Array
    curvature: Array
    converged: Array


def ascend(objective: Objective, starts: Array, which: Array, tolerance: float) -> Ascent:
    """Climb from starts (P, S, k) of the problems `which` (P,) until less than `tolerance` is left to gain."""
    climbs = _Climbs(objective, starts, which)
    live = np.flatnonzero(np.isfinite(climbs.value))
    for iteration in range(MAX_ITERATIONS):
        steps = climbs.propose(live)
        done = climbs.finish(steps, tolerance)
        if climbs.per_problem > 1 and iteration >= FREE_ITERATIONS:
            done |= climbs.beaten(steps)
        steps = steps.take(~done)
        live = steps.climb
        if not live.size:
            break
        climbs.attempt(climbs.within_stride(steps))
    return climbs.ends()


@dataclass(frozen=True)
class _Steps:
    """The next step of each of B climbs."""

    climb: Array
    """This is the index (B,) of the climb that takes it."""
    move: Array
    gain: Array
    """This is the gain that it promises."""
    curvature: Array
    """This is the matrix (B, k, k) on which the promise rests."""

    def take(self, kept: Array) -> Self:
        return type(self)(self.climb[kept], self.move[kept], self.gain[kept], self.curvature[kept])


class _Climbs:
    """The state of the climb from every start, with a row for each."""

    def __init__(self, objective: Objective, starts: Array, which: Array) -> None:
        self.objective = objective
        self.shape = starts.shape
        self.per_problem = starts.shape[1]
        self.problem = np.repeat(which, self.per_problem)
        self.point = starts.reshape(-1, starts.shape[2]).copy()
        first = objective.derivatives(self.point, self.problem)
        self.value = first.value
        self.gradient = first.gradient
        self.bhhh = first.curvature
        self.bfgs = first.curvature.copy()
        count = len(self.point)
        self.prefers_bfgs = np.zeros(count, bool)
        self.damping = np.full(count, FIRST_DAMPING)
        self.restarts = np.zeros(count, int)
        self.converged = np.zeros(count, bool)

    def propose(self, live: Array) -> _Steps:
        curvature = np.where(self.prefers_bfgs[live, None, None], self.bfgs[live], self.bhhh[live])
        move, gain = bounded_step(self.point[live], self.gradient[live], curvature, self.damping[live])
        return _Steps(live, move, gain, curvature)

    def finish(self, steps: _Steps, tolerance: float) -> Array:
        """Mark the steps whose climb is over.

        Damping can hide a gain. A climb whose undamped step still promises one restarts, with that step for its next.
        """
        done = steps.gain < tolerance
        if not done.any():
            return done
        climb = steps.climb[done]
        damping = np.full(len(climb), SLIGHT_DAMPING)
        move, gain = bounded_step(self.point[climb], self.gradient[climb], self.bhhh[climb], damping)
        self.converged[climb] = gain < max(UNDAMPED_MARGIN * tolerance, CLOSE_ENOUGH)

        again = (gain > UNDAMPED_MARGIN * tolerance) & (self.restarts[climb] < MOST_RESTARTS)
        self._restart(climb[again])
        rows = np.flatnonzero(done)[again]
        steps.move[rows] = move[again]
        steps.gain[rows] = gain[again]
        steps.curvature[rows] = self.bhhh[climb[again]]
        done[rows] = False
        return done

    def _restart(self, climb: Array) -> None:
        self.restarts[climb] += 1
        self.damping[climb] = SLIGHT_DAMPING
        self.bfgs[climb] = self.bhhh[climb]
        self.prefers_bfgs[climb] = False

    def beaten(self, steps: _Steps) -> Array:
        """Mark the steps whose climb has joined its problem's leader, or has settled far below it."""
        climb = steps.climb
        first_rows = np.arange(0, len(self.value), self.per_problem)
        leaders = first_rows + self.value.reshape(-1, self.per_problem).argmax(axis=1)
        leader = leaders[climb // self.per_problem]
        apart = self.point[climb] - self.point[leader]
        joined = quadratic_form(self.bhhh[leader], apart) + JOINING_CURVATURE * dot(apart, apart) < JOINED
        far_below = self.value[leader] - self.value[climb] > HOPELESS_GAP + HOPELESS_STEPS * steps.gain
        hopeless = far_below & (self.damping[climb] < TRUSTED_DAMPING)
        return (climb != leader) & (joined | hopeless)

    def within_stride(self, steps: _Steps) -> _Steps:
        """Shorten the steps that exceed the objective's stride."""
        excess = (np.abs(steps.move) / self.objective.stride).max(axis=1, keepdims=True)
        if (excess <= 1).all():
            return steps
        move = steps.move / np.maximum(excess, 1)
        gain = promised_gain(self.gradient[steps.climb], steps.curvature, move)
        return _Steps(steps.climb, move, gain, steps.curvature)

    def attempt(self, steps: _Steps) -> None:
        """Evaluate the steps, learn from how they did, and keep those that gain."""
        point = np.clip(self.point[steps.climb] + steps.move, 0, 1)
        there = self.objective.derivatives(point, self.problem[steps.climb])
        rise = there.value - self.value[steps.climb]
        self._choose_curvature(steps, rise)
        self._adjust_damping(steps, rise)

        better = rise > 0
        climb = steps.climb[better]
        gradient = there.gradient[better]
        bhhh = there.curvature[better]
        piles_up = self.prefers_bfgs[climb] & (steps.gain[better] < NEAR_TOP)
        base = np.where(piles_up[:, None, None], self.bfgs[climb], bhhh)
        self.bfgs[climb] = bfgs_update(base, steps.move[better], self.gradient[climb] - gradient)
        self.bhhh[climb] = bhhh
        self.gradient[climb] = gradient
        self.point[climb] = point[better]
        self.value[climb] = there.value[better]
        self.converged[climb] = False

    def _choose_curvature(self, steps: _Steps, rise: Array) -> None:
        linear_gain = dot(self.gradient[steps.climb], steps.move)
        bfgs_miss = linear_gain - quadratic_form(self.bfgs[steps.climb], steps.move) / 2 - rise
        bhhh_miss = linear_gain - quadratic_form(self.bhhh[steps.climb], steps.move) / 2 - rise
        self.prefers_bfgs[steps.climb] = np.abs(bfgs_miss) < np.abs(bhhh_miss)

    def _adjust_damping(self, steps: _Steps, rise: Array) -> None:
        damping = self.damping[steps.climb]
        ratio = rise / steps.gain
        along_step = quadratic_form(steps.curvature, steps.move) / dot(steps.move, steps.move) + damping
        penalty = PENALTIES[(ratio[:, None] > POOR_RATIOS).sum(axis=1)]
        relief = np.where(ratio > GOOD_RATIO, RELIEF, 1)
        self.damping[steps.climb] = np.maximum(relief * damping + penalty * along_step, LEAST_DAMPING)

    def ends(self) -> Ascent:
        problems, starts, k = self.shape
        return Ascent(
            point=self.point.reshape(problems, starts, k),
            value=self.value.reshape(problems, starts),
            curvature=self.bhhh.reshape(problems, starts, k, k),
            converged=self.converged.reshape(problems, starts),
        )
