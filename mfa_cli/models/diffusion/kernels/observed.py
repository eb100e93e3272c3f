"""From tables of the decision time to the response time, by convolution with the non-decision time."""

import math

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.compiled import inline, kernel, routine
from mfa_cli.models.diffusion.kernels.elementary import exp, log
from mfa_cli.models.diffusion.kernels.lanes import (
    WIDTH,
    Lanes,
    largest,
    load,
    maximum,
    minimum,
    spread,
    sqrt,
    store,
    where,
)
from mfa_cli.models.diffusion.kernels.start import NODES, B
from mfa_cli.models.diffusion.kernels.table import View, accumulate, leading_edge, read, root_of, time_of, view_of

MEAN, SHORTEST, LONGEST, PRECISION, LOG_HEIGHT = range(5)
"""The rows of `delays`. Between its limits a non-decision time has the log density
LOG_HEIGHT - PRECISION (x - MEAN)^2 / 2, which covers the uniform and the truncated normal."""
DEPTH = 16.0
"""The integrand counts where its log is within this of the largest."""
SCAN = 0.056
"""The step in u at which the table is searched for that part."""
TINY = 1e-200


@inline
def _support(
    raw: Array, times: Array, nodes: int, stride: int, upper: Lanes, centre: Lanes, low: Lanes, high: Lanes,
    best: Lanes, precision: float,
) -> tuple[Lanes, Lanes]:  # fmt: skip
    """The part of (low, high) where the integrand counts. `best` is its log somewhere in there."""
    for node in range(0, nodes, stride):
        t = times[node]
        value = where(upper, raw[1, node], raw[0, node]) - 0.5 * precision * (centre - t) * (centre - t)
        best = maximum(where((low < t) * (high > t), value, -math.inf), best)
    begin, end, before, width = high, low, 0.0, 2 / max(precision, TINY)
    for node in range(0, nodes, stride):
        last, after = max(node - stride, 0), times[node] if node + stride < nodes else math.inf
        top = where(upper, max(raw[1, last], raw[1, node]), max(raw[0, last], raw[0, node]))
        reach = sqrt(maximum((top - best + DEPTH) * width, 0.0))
        left, right = (maximum(maximum(centre - reach, before), low), minimum(minimum(centre + reach, after), high))
        begin, end = (where(left < right, minimum(left, begin), begin), where(left < right, maximum(right, end), end))
        before = after
    return where(begin < end, begin, low), where(begin < end, end, high)


@routine
def _convolve(
    table: Array, view: View, raw: Array, times: Array, upper: Lanes, centre: Lanes, low: Lanes, high: Lanes,
    precision: float, rules: Array, work: Array,
) -> Lanes:  # fmt: skip
    """ln of the integral over (low, high) of the table times exp(-precision (t - centre)^2 / 2)."""
    best = spread(-math.inf)
    for t in (high, minimum(maximum(centre, maximum(low, 1e-6 * high)), high)):
        best = maximum(read(table, view, root_of(t)) - 0.5 * precision * (t - centre) * (t - centre), best)
    stride = max(int(SCAN * view[4]), 1)
    low, high = _support(raw, times, view[3], stride, upper, centre, low, high, best, precision)
    # Far into the leading edge the integrand rises as exp(-depth / t), by more than its nodes can show.
    depth = view[0]
    steep = (depth > 100.0 * high) * (depth > 2.0 * precision * (high - centre) * high * high)
    low = where(steep, maximum(high / (1.0 + 2.5 * DEPTH * high / depth), low), low)
    begin, span = root_of(low), root_of(high) - root_of(low)
    # Rule r has 8 (r + 1) points: enough for the weight, and more for every so many nodes of the table.
    crossed = log(1.0 + span / (1.0 + begin)) * view[4]
    rule = int(largest(minimum(crossed * (1 / 32) + (2.6 if precision else 1.2), len(rules) - 1)))
    best, total = spread(-math.inf), spread(0.0)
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
    variants, stride = len(out) // len(rt), tables.shape[1] + WIDTH
    raw, table, work = np.zeros((2, stride)), np.zeros(2 * stride), np.zeros((rules.shape[2], WIDTH))
    forms = np.zeros((2, stride))
    for node in range(tables.shape[1]):
        forms[0, node], forms[1, node] = 1 / times[node], math.log(times[node])
    edges = (0.0, 0.0), (0.0, 0.0)
    for index in range(len(rows)):
        row, column = rows[index], columns[index]
        nodes, rate, data = int(problems[NODES, column]), problems[B, column] ** -2, row // variants
        if index == 0 or column != columns[index - 1]:
            edges = leading_edge(problems, column, -1.0), leading_edge(problems, column, 1.0)
            for side in range(2):
                depth, power = edges[side]
                for node in range(nodes):
                    raw[side, node] = value = tables[side, node, column]
                    table[side * stride + node] = value + depth * forms[0, node] - power * forms[1, node]
            if cumulative:
                accumulate(table, edges, nodes, h, rules[0], raw)
                edges = (0.0, 0.0), (0.0, 0.0)
        fixed = delays[SHORTEST, row] == delays[LONGEST, row]
        shift = delays[LOG_HEIGHT, row] + math.log(rate) * (fixed - cumulative)
        for at in range(0, rt.shape[1], WIDTH):
            time, upper = load(rt, (data, at)), load(bound, (data, at)) > 0.0
            view, high = view_of(upper, edges, stride, nodes, h), (time - delays[SHORTEST, row]) * rate
            possible = high > 0.0
            high = where(possible, high, 1.0)
            if fixed:
                value = read(table, view, root_of(high))
            else:
                low = maximum(high - (delays[LONGEST, row] - delays[SHORTEST, row]) * rate, 0.0)
                centre = high - (delays[MEAN, row] - delays[SHORTEST, row]) * rate
                precision = delays[PRECISION, row] / (rate * rate)
                value = _convolve(table, view, raw, times, upper, centre, low, high, precision, rules, work)
            store(out, (row, at), where(possible, value + shift, -math.inf))
