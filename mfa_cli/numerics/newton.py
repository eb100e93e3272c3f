"""Bounded Newton-type ascent of many weighted sums of log-likelihood terms at once, in the unit cube.

The curvature is the outer product of per-observation scores (BHHH: Berndt, Hall, Hall & Hausman 1974) or its
BFGS update, whichever foretold the last gain better. Steps are damped as in Levenberg-Marquardt.
"""

from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.numerics.objective import Objective

MAX_ITERATIONS = 200
FIRST_DAMPING = 100.0
"""A curvature that keeps the first steps within about a tenth of the cube, and so in their start's basin."""


@dataclass(frozen=True)
class Ascent:
    """Where each start ended. The leading axes are (problems, starts)."""

    point: Array
    value: Array
    curvature: Array
    converged: Array


def ascend(objective: Objective, starts: Array, which: Array, tolerance: float) -> Ascent:
    """Climb from starts (P, S, k) of the problems `which` (P,) until less than `tolerance` is left to gain."""
    problems, per, k = starts.shape
    point, owner = starts.reshape(-1, k).copy(), np.repeat(which, per)
    value, gradient, outer = objective.derivatives(point, owner)
    secant, use_secant = outer.copy(), np.zeros(len(point), bool)
    damping, restarts = np.full(len(point), FIRST_DAMPING), np.zeros(len(point), int)
    converged, live = np.zeros(len(point), bool), np.flatnonzero(np.isfinite(value))
    for iteration in range(MAX_ITERATIONS):
        model = np.where(use_secant[live, None, None], secant[live], outer[live])
        step, gain = bounded_step(point[live], gradient[live], model, damping[live])
        done = gain < tolerance
        if done.any():
            # Damping can hide a gain, so stopping needs an undamped step that promises none either.
            at = live[done]
            _, left = bounded_step(point[at], gradient[at], outer[at], np.full(len(at), 1e-2))
            converged[at] = left < max(10 * tolerance, 1e-3)
            again = (left > 10 * tolerance) & (restarts[at] < 2)
            at, place = at[again], np.flatnonzero(done)[again]
            restarts[at] += 1
            damping[at], secant[at], use_secant[at], model[place], done[place] = (1e-2, outer[at], 0, outer[at], 0)
            step[place], gain[place] = bounded_step(point[at], gradient[at], outer[at], damping[at])
        if per > 1 and iteration > 1:
            done |= _beaten(point, value, outer, live, per, gain, damping)
        live, step, gain, model = live[~done], step[~done], gain[~done], model[~done]
        if not live.size:
            break
        step, gain = _shortened(step, gain, gradient[live], model, objective.stride)
        trial = np.clip(point[live] + step, 0, 1)
        new_value, new_gradient, new_outer = objective.derivatives(trial, owner[live])
        rise, slope = new_value - value[live], _dot(gradient[live], step)
        misses = [np.abs(slope - _form(matrix[live], step) / 2 - rise) for matrix in (secant, outer)]
        use_secant[live] = misses[0] < misses[1]
        # Adding the curvature along a poor step halves the next one, whatever the problem's scale.
        along = _form(model, step) / _dot(step, step) + damping[live]
        ratio = rise / gain
        shrink = np.where(ratio > 0.25, 0, np.where(ratio > 0, 0.5, np.where(ratio > -3, 1.5, 4))) * along
        damping[live] = np.maximum(damping[live] * np.where(ratio > 0.6, 0.2, 1) + shrink, 1e-6)
        better = rise > 0
        at = live[better]
        base = np.where((use_secant[at] & (gain[better] < 1))[:, None, None], secant[at], new_outer[better])
        secant[at] = _bfgs(base, step[better], gradient[at] - new_gradient[better])
        point[at], value[at], converged[at] = trial[better], new_value[better], False
        gradient[at], outer[at] = new_gradient[better], new_outer[better]
    shape = (problems, per)
    return Ascent(point.reshape(*shape, k), value.reshape(shape), outer.reshape(*shape, k, k), converged.reshape(shape))


def bounded_step(point: Array, gradient: Array, matrix: Array, damping: Array) -> tuple[Array, Array]:
    """The damped Newton step within the cube, by an active set, and the gain that it promises."""
    k = point.shape[1]
    diagonal = np.arange(k)
    damped = matrix.copy()
    damped[:, diagonal, diagonal] = damped[:, diagonal, diagonal] * (1 + 1e-11) + damping[:, None]
    held = ((point <= 0) & (gradient <= 0)) | ((point >= 1) & (gradient >= 0))
    step, rows = np.zeros_like(point), np.arange(len(point))
    for _ in range(k):
        free, so_far, system = ~held[rows], step[rows], damped[rows]
        residual = (gradient[rows] - (system @ so_far[..., None])[..., 0]) * free
        system *= free[:, None] & free[..., None]
        system[:, diagonal, diagonal] += ~free
        move = np.linalg.solve(system, residual[..., None])[..., 0]
        # Go as far as the first bound, hold that coordinate there, and solve again for the rest.
        edge = np.where(move > 0, 1.0, 0.0) - point[rows]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            room = np.where(move != 0, (edge - so_far) / move, np.inf)
        share = np.clip(room.min(axis=1, keepdims=True), 0, 1)
        hit = room <= share
        step[rows] = np.where(hit, edge, so_far + share * move)
        held[rows] |= hit
        if not (rows := rows[share[:, 0] < 1]).size:
            break
    return step, _dot(gradient, step) - _form(matrix, step) / 2


def _shortened(step: Array, gain: Array, gradient: Array, matrix: Array, stride: Array | float) -> tuple[Array, Array]:
    """Shrink the steps that exceed the stride, and return all steps with the gains that they promise."""
    excess = (np.abs(step) / stride).max(axis=1, keepdims=True)
    if (excess <= 1).all():
        return step, gain
    step = step / np.maximum(excess, 1)
    return step, _dot(gradient, step) - _form(matrix, step) / 2


def _beaten(point: Array, value: Array, outer: Array, live: Array, per: int, gain: Array, damping: Array) -> Array:
    """Starts that have joined their problem's leader, or that have settled far below it."""
    leader = (value.reshape(-1, per).argmax(axis=1) + np.arange(0, len(value), per))[live // per]
    apart = point[live] - point[leader]
    joined = _form(outer[leader], apart) + 200 * _dot(apart, apart) < 0.3
    hopeless = (value[leader] - value[live] > 2 + 100 * gain) & (damping[live] < 30)
    return (live != leader) & (joined | hopeless)


def _bfgs(matrix: Array, step: Array, change: Array) -> Array:
    """With Powell's damping, which keeps the matrix positive definite."""
    image = (matrix @ step[..., None])[..., 0]
    expected, seen = np.maximum(_dot(step, image), 1e-30), _dot(step, change)
    mix = np.where(seen < 0.2 * expected, 0.8 * expected / np.maximum(expected - seen, 1e-30), 1)[:, None]
    gained = (mix * change + (1 - mix) * image) / np.sqrt(np.maximum(seen, 0.2 * expected))[:, None]
    lost = image / np.sqrt(expected)[:, None]
    return matrix + gained[:, None] * gained[..., None] - lost[:, None] * lost[..., None]


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("bk,bk->b", a, b)


def _form(matrix: Array, vector: Array) -> Array:
    return _dot(np.einsum("bjk,bk->bj", matrix, vector), vector)
