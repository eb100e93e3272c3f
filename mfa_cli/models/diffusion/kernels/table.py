"""Reading a tabulated density between its nodes.

Node j, from 0, lies at t = KNEE (exp((j + 1) h) - 1)^4. What is interpolated is the log density less its form
near t = 0, power ln t - near^2 / 2t, where `near` is the distance from the bound to the nearest start.
"""

from typing import NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.start import ALPHA, CENTRE, HALF
from mfa_cli.numerics.simd.compiled import inline, routine
from mfa_cli.numerics.simd.elementary import exp, log
from mfa_cli.numerics.simd.lanes import WIDTH, Lanes, floor, load, maximum, minimum, runs, spread, sqrt, store, where

KNEE = 0.25
"""This is the time at which the spacing of the nodes turns from a fourth power to geometric."""
AT_BOUND = 1e-3
"""Starts that come this near a bound have the leading edge of starts that reach it."""
GAUSS = tuple((float(x + 1) / 2, float(weight) / 2) for x, weight in zip(*np.polynomial.legendre.leggauss(3)))
"""These points and weights integrate the density from one node to the next."""
LANE_NUMBERS = np.arange(float(WIDTH))
LEAST_MASS = 1e-20
"""An integral starts from this, so that its log is finite."""


class Edge(NamedTuple):
    """The form of a log density near t = 0, which is power ln t - depth / t."""

    depth: float
    power: float


class View(NamedTuple):
    """How to read the table of each lane's response."""

    depth: Lanes
    power: Lanes
    offset: Lanes
    """This is where the response's nodes begin."""
    nodes: int
    nodes_per_unit: float
    """This is 1 / h."""


@inline
def leading_edge(problems: Array, column: int, bound: float) -> Edge:
    half = problems[HALF, column]
    alpha = problems[ALPHA, column]
    near = max(1.0 - bound * problems[CENTRE, column] - half, 0.0)
    if half == 0:
        power = -1.5
    elif near > AT_BOUND:
        power = alpha - 1.5
    else:
        power = alpha / 2 - 1
    return Edge(near * near / 2, power)


@inline
def view_of(upper: Lanes, edges: tuple[Edge, Edge], stride: int, nodes: int, h: float) -> View:
    low, high = edges
    return View(where(upper, high.depth, low.depth), where(upper, high.power, low.power), upper * stride, nodes, 1 / h)


@inline
def root_of(t: Lanes) -> Lanes:
    """Return (t / KNEE)^(1/4), the variable in which the table is read."""
    return sqrt(sqrt(t * (1 / KNEE)))


@inline
def time_of(root: Lanes) -> Lanes:
    return KNEE * (root * root) * (root * root)


@inline
def read(table: Array, view: View, root: Lanes) -> Lanes:
    """Return the log density, from the quintic through the six nearest nodes (Everett's formula)."""
    position = log(1.0 + root) * view.nodes_per_unit - 1.0
    first = minimum(maximum(floor(position) - 2.0, 0.0), view.nodes - 6)
    f0, f1, f2, f3, f4, f5, _, _ = runs(table, first + view.offset)
    x = position - first - 2.0
    y = 1.0 - x
    d1 = f0 + f2 - 2.0 * f1
    d2 = f1 + f3 - 2.0 * f2
    d3 = f2 + f4 - 2.0 * f3
    d4 = f3 + f5 - 2.0 * f4
    left = f2 + (y * y - 1.0) * (1 / 6 * d2 + 1 / 120 * (y * y - 4.0) * (d1 + d3 - 2.0 * d2))
    right = f3 + (x * x - 1.0) * (1 / 6 * d3 + 1 / 120 * (x * x - 4.0) * (d2 + d4 - 2.0 * d3))
    t = time_of(root)
    return y * left + x * right + view.power * log(t) - view.depth / t


@routine
def accumulate(table: Array, edges: tuple[Edge, Edge], nodes: int, h: float, raw: Array) -> None:
    """Turn a table of the density into one of its integral, which has no `Edge`. `raw` gets that too."""
    stride = raw.shape[1]
    for side in range(2):
        view = view_of(spread(side), edges, stride, nodes, h)
        for first in range(0, nodes, WIDTH):
            masses = spread(0.0)
            for point, weight in GAUSS:
                root = exp((first + point + load(LANE_NUMBERS, 0)) * h) - 1.0
                masses += weight * exp(read(table, view, root)) * time_of(root) * (1.0 + 1.0 / root)
            store(raw, (side, first), 4 * h * masses)
        total = LEAST_MASS
        for node in range(nodes):
            total += raw[side, node]
            raw[side, node] = total
        for first in range(0, nodes, WIDTH):
            store(raw, (side, first), log(load(raw, (side, first))))
        for node in range(nodes):
            table[side * stride + node] = raw[side, node]
