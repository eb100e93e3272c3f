"""From tables of the decision time to the response time, by convolution with the non-decision time."""

import math

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.delays import LOG_HEIGHT, LONGEST, MEAN, PRECISION, SHORTEST
from mfa_cli.models.diffusion.kernels.start import NODES, B
from mfa_cli.models.diffusion.kernels.table import Edge, View, accumulate, leading_edge, read, root_of, time_of, view_of
from mfa_cli.numerics.simd.compiled import inline, kernel, routine
from mfa_cli.numerics.simd.elementary import exp, log
from mfa_cli.numerics.simd.lanes import WIDTH, Lanes, largest, load, maximum, minimum, spread, sqrt, store, where

DEPTH = 16.0
"""The integrand counts where its log is within this of the largest."""
SCAN = 0.056
"""The table is searched for that part at this step in u."""
TINY = 1e-200
"""This stands for the precision of a uniform non-decision time."""
EARLIEST_SHARE = 1e-6
"""The integrand is probed no earlier than this share of its range, since the table cannot be read at 0."""
STEEP = 100.0
"""Where depth / t exceeds this, the integrand rises by more between nodes than they can show."""
STEEP_DEPTH = 2.5 * DEPTH
"""There it counts until depth / t has grown by this, which leaves room for the other factors."""
UNIFORM_RULE = 1.2
NORMAL_RULE = 2.6
NODES_PER_RULE = 32
"""Rule r has 8 (r + 1) points. The weight needs one of the rules above, and every so many nodes crossed the next."""


@inline
def _support(
    raw: Array, times: Array, nodes: int, stride: int, upper: Lanes, centre: Lanes, low: Lanes, high: Lanes,
    best: Lanes, precision: float,
) -> tuple[Lanes, Lanes]:  # fmt: skip
    """Return the part of (low, high) where the integrand counts. `best` is its log somewhere in there."""
    for node in range(0, nodes, stride):
        t = times[node]
        value = where(upper, raw[1, node], raw[0, node]) - 0.5 * precision * (centre - t) * (centre - t)
        best = maximum(where((low < t) * (high > t), value, -math.inf), best)
    # The part starts empty, and grows by what counts of each stretch between two scanned nodes.
    begin = high
    end = low
    before = 0.0
    twice_variance = 2 / max(precision, TINY)
    for node in range(0, nodes, stride):
        last = max(node - stride, 0)
        after = times[node] if node + stride < nodes else math.inf
        top = where(upper, max(raw[1, last], raw[1, node]), max(raw[0, last], raw[0, node]))
        reach = sqrt(maximum((top - best + DEPTH) * twice_variance, 0.0))
        left = maximum(maximum(centre - reach, before), low)
        right = minimum(minimum(centre + reach, after), high)
        begin = where(left < right, minimum(left, begin), begin)
        end = where(left < right, maximum(right, end), end)
        before = after
    return where(begin < end, begin, low), where(begin < end, end, high)


@routine
def _convolve(
    table: Array, view: View, raw: Array, times: Array, upper: Lanes, centre: Lanes, low: Lanes, high: Lanes,
    precision: float, rules: Array, work: Array,
) -> Lanes:  # fmt: skip
    """Return ln of the integral over (low, high) of the table times exp(-precision (t - centre)^2 / 2)."""
    best = spread(-math.inf)
    for t in (high, minimum(maximum(centre, maximum(low, EARLIEST_SHARE * high)), high)):
        best = maximum(read(table, view, root_of(t)) - 0.5 * precision * (t - centre) * (t - centre), best)
    stride = max(int(SCAN * view.nodes_per_unit), 1)
    low, high = _support(raw, times, view.nodes, stride, upper, centre, low, high, best, precision)
    # Far into the leading edge the integrand rises as exp(-depth / t), unless the normal weight falls as fast.
    steep = (view.depth > STEEP * high) * (view.depth > 2.0 * precision * (high - centre) * high * high)
    low = where(steep, maximum(high / (1.0 + STEEP_DEPTH * high / view.depth), low), low)

    begin = root_of(low)
    span = root_of(high) - begin
    nodes_crossed = log(1.0 + span / (1.0 + begin)) * view.nodes_per_unit
    needed = nodes_crossed * (1 / NODES_PER_RULE) + (NORMAL_RULE if precision else UNIFORM_RULE)
    rule = int(largest(minimum(needed, len(rules) - 1)))
    best = spread(-math.inf)
    total = spread(0.0)
    for k in range(8 * rule + 8):
        root = begin + span * rules[rule, 0, k]
        lag = time_of(root) - centre
        value = read(table, view, root) - 0.5 * precision * lag * lag
        best = maximum(value, best)
        store(work, k, value)
    for k in range(8 * rule + 8):
        root = begin + span * rules[rule, 0, k]
        total += rules[rule, 1, k] * root * root * root * exp(load(work, k) - best)
    return best + log(total * span * 4.0 * time_of(spread(1.0)))


@kernel
def evaluate(
    problems: Array, tables: Array, times: Array, h: float, rows: Array, columns: Array, delays: Array,
    rt: Array, bound: Array, rules: Array, cumulative: bool, out: Array,
) -> None:  # fmt: skip
    """Fill `rows` of out (D V, n) with the log density, or the log of the distribution function.

    `columns` says which of the problems, and of their tables (2, N, J), each row reads.
    `rt` and `bound` (+-1) are (D, n).
    """
    variants = len(out) // len(rt)
    stride = tables.shape[1] + WIDTH
    raw = np.zeros((2, stride))
    table = np.zeros(2 * stride)
    work = np.zeros((rules.shape[2], WIDTH))
    reciprocal_times = np.zeros(stride)
    log_times = np.zeros(stride)
    for node in range(tables.shape[1]):
        reciprocal_times[node] = 1 / times[node]
        log_times[node] = math.log(times[node])
    no_edges = Edge(0.0, 0.0), Edge(0.0, 0.0)
    edges = no_edges
    for index in range(len(rows)):
        row = rows[index]
        column = columns[index]
        nodes = int(problems[NODES, column])
        if index == 0 or column != columns[index - 1]:
            # `raw` gets the column's log densities, and `table` the same less their leading edge.
            edges = leading_edge(problems, column, -1.0), leading_edge(problems, column, 1.0)
            for side in range(2):
                depth, power = edges[side]
                for node in range(nodes):
                    value = tables[side, node, column]
                    raw[side, node] = value
                    table[side * stride + node] = value + depth * reciprocal_times[node] - power * log_times[node]
            if cumulative:
                accumulate(table, edges, nodes, h, raw)
                edges = no_edges

        data = row // variants
        rate = problems[B, column] ** -2
        fixed = delays[SHORTEST, row] == delays[LONGEST, row]
        # A density per b^2 becomes one per second by the rate, and each integral over time takes that factor out.
        integrals = int(cumulative) + int(not fixed)
        shift = delays[LOG_HEIGHT, row] + math.log(rate) * (1 - integrals)
        for at in range(0, rt.shape[1], WIDTH):
            upper = load(bound, (data, at)) > 0.0
            view = view_of(upper, edges, stride, nodes, h)
            high = (load(rt, (data, at)) - delays[SHORTEST, row]) * rate
            possible = high > 0.0
            high = where(possible, high, 1.0)
            if fixed:
                found = read(table, view, root_of(high))
            else:
                low = maximum(high - (delays[LONGEST, row] - delays[SHORTEST, row]) * rate, 0.0)
                centre = high - (delays[MEAN, row] - delays[SHORTEST, row]) * rate
                precision = delays[PRECISION, row] / (rate * rate)
                found = _convolve(table, view, raw, times, upper, centre, low, high, precision, rules, work)
            store(out, (row, at), where(possible, found + shift, -math.inf))
