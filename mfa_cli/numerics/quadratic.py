"""Quadratic approximations of B functions at once: gradients are (B, k), and curvatures (B, k, k)."""

import numpy as np

from mfa_cli.core.arrays import Array

RIDGE = 1e-11
"""The diagonal grows by this share, since rounding would swallow a small damping beside a large curvature."""
POWELL = 0.2
"""A BFGS update takes the curvature along a step to be at least this share of what the matrix expected."""
TINY = 1e-30
"""This keeps a step of no length from dividing by zero."""


def dot(a: Array, b: Array) -> Array:
    return np.einsum("bk,bk->b", a, b)


def quadratic_form(matrix: Array, vector: Array) -> Array:
    return dot(np.einsum("bjk,bk->bj", matrix, vector), vector)


def promised_gain(gradient: Array, curvature: Array, step: Array) -> Array:
    return dot(gradient, step) - quadratic_form(curvature, step) / 2


def bounded_step(point: Array, gradient: Array, curvature: Array, damping: Array) -> tuple[Array, Array]:
    """Return the damped Newton step within the cube, and the gain that it promises.

    This is an active-set method: go as far as the first bound, hold that coordinate there, and solve for the rest.
    """
    k = point.shape[1]
    diagonal = np.arange(k)
    damped = curvature.copy()
    damped[:, diagonal, diagonal] = damped[:, diagonal, diagonal] * (1 + RIDGE) + damping[:, None]
    held = ((point <= 0) & (gradient <= 0)) | ((point >= 1) & (gradient >= 0))
    step = np.zeros_like(point)
    rows = np.arange(len(point))
    for _ in range(k):
        so_far = step[rows]
        move = _free_move(damped[rows], gradient[rows], so_far, ~held[rows])
        to_bound = np.where(move > 0, 1.0, 0.0) - point[rows]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            room = np.where(move != 0, (to_bound - so_far) / move, np.inf)
        share = np.clip(room.min(axis=1, keepdims=True), 0, 1)
        hit = room <= share
        step[rows] = np.where(hit, to_bound, so_far + share * move)
        held[rows] |= hit
        rows = rows[share[:, 0] < 1]
        if not rows.size:
            break
    return step, promised_gain(gradient, curvature, step)


def _free_move(system: Array, gradient: Array, so_far: Array, free: Array) -> Array:
    """Return the move from `so_far` to the top, along the free coordinates only. `system` is overwritten."""
    diagonal = np.arange(free.shape[1])
    residual = (gradient - (system @ so_far[..., None])[..., 0]) * free
    system *= free[:, None] & free[..., None]
    system[:, diagonal, diagonal] += ~free
    return np.linalg.solve(system, residual[..., None])[..., 0]


def bfgs_update(curvature: Array, step: Array, fall: Array) -> Array:
    """Update the curvature from the gradient's fall over a step. Powell's damping keeps it positive definite."""
    expected_fall = (curvature @ step[..., None])[..., 0]
    expected = np.maximum(dot(step, expected_fall), TINY)
    seen = dot(step, fall)
    damped_trust = (1 - POWELL) * expected / np.maximum(expected - seen, TINY)
    trust = np.where(seen < POWELL * expected, damped_trust, 1)[:, None]
    gained = (trust * fall + (1 - trust) * expected_fall) / np.sqrt(np.maximum(seen, POWELL * expected))[:, None]
    lost = expected_fall / np.sqrt(expected)[:, None]
    return curvature + gained[:, None] * gained[..., None] - lost[:, None] * lost[..., None]
