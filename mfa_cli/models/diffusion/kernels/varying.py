"""Time-varying drift: join the early and the late solution, and estimate their error."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.diffusion.kernels.early import Frame, solve_early
from mfa_cli.models.diffusion.kernels.late import solve_late
from mfa_cli.models.diffusion.kernels.series import drift_exponent
from mfa_cli.models.diffusion.kernels.start import CENTRE, HALF, NODES, SD_DRIFT, B
from mfa_cli.numerics.simd.compiled import inline, kernel, routine
from mfa_cli.numerics.simd.elementary import exp, log
from mfa_cli.numerics.simd.lanes import (
    WIDTH,
    Lanes,
    absolute,
    largest,
    load,
    maximum,
    minimum,
    spread,
    sqrt,
    store,
    where,
)

OVERLAP = 4
"""Both solvers compute this many nodes."""
FADE = 200.0
"""This is the rate of `_soften` at a distance of 1. Its error is about exp(-sqrt(2 FADE))."""
TINY = 1e-100
"""This keeps that rate finite for a start on a bound."""
ONSET_NODES = 16
"""The first nodes span next to no time, and a drift may be infinite at 0, so their roughness does not count."""
CLOSING_IN = 0.5
"""The mean path closes in on a bound once it has covered this share of the distance."""
LARGEST_LOG_SCALE = 100.0
RARE = -3.0
"""Below this log density, a gap between the solvers counts in proportion to the density."""
LEAST_IMPORTANCE = 0.02
VANISHED = -200
"""It counts this much at least, down to a log density of VANISHED. Under a leak, rounding errors come far sooner."""
NEARLY_ALL = 0.999
SPENT = -18.0
"""All decisions are made once they add up to NEARLY_ALL and the log density has fallen to this."""
MOST_MASS = 1.02
"""A solution with more mass has gone astray, and the excess counts as a gap."""
GAP, ROUGHNESS, HASTE = range(3)
"""These are the rows of `errors`: the largest gap between the two solvers, `_roughness` and `_haste`."""


@routine
def _integrate(rate: Array, steps: Array, out: Array) -> None:
    """Integrate from 0 to each node but the last two, by the quintic through six nodes."""
    total = f0 = f1 = f2 = spread(0.0)
    f3 = load(rate, 0) * steps[0]
    f4 = load(rate, 1) * steps[1]
    for node in range(len(rate) - 2):
        f5 = load(rate, node + 2) * steps[node + 2]
        total += 11 / 1440 * (f0 + f5) - 93 / 1440 * (f1 + f4) + 802 / 1440 * (f2 + f3)
        store(out, node, total)
        f0, f1, f2, f3, f4 = f1, f2, f3, f4, f5


@routine
def _roughness(drift: Array, steps: Array, needed: Lanes) -> Lanes:
    """Return the largest sixth difference of the drift, against the drift 1 / sqrt(step) that rivals the noise."""
    worst = spread(0.0)
    for node in range(ONSET_NODES, len(drift)):
        sixth = load(drift, node) + load(drift, node - 6) - 20.0 * load(drift, node - 3)
        sixth += 15.0 * (load(drift, node - 2) + load(drift, node - 4))
        sixth -= 6.0 * (load(drift, node - 1) + load(drift, node - 5))
        worst = maximum(where(needed > node, sixth * sixth * steps[node - 3], 0.0), worst)
    return sqrt(worst)


@routine
def _haste(path: Array, centre: Lanes, times: Array, steps: Array) -> Lanes:
    """Return the largest fall of the Volterra kernel's log over a step, while the mean path closes in on a bound."""
    worst = spread(0.0)
    for node in range(len(path)):
        m = load(path, node)
        covered = where(m > 0.0, m / (1.0 - centre), m / (-1.0 - centre))
        fall = m * m * (0.5 * steps[node] / times[node] ** 2)
        worst = maximum(where((covered > CLOSING_IN) * (covered < 1.0), fall, 0.0), worst)
    return worst


@routine
def _soften(
    drift: Array, scale: Array, steady: Lanes, near: Lanes, times: Array, steps: Array, taken: Array, moved: Array
) -> Lanes:  # fmt: skip
    """Fade the drift in from a steady one, and return the displacement that this takes away.

    Before a path can reach a bound only the integral of the drift matters, so the start can be shifted
    instead. A polynomial carries a sharp peak poorly in a strong drift, and this spares it that.
    """
    rate = FADE / maximum(near * near, TINY)
    for node in range(len(drift)):
        excess = (load(drift, node) - steady) * exp(-rate * times[node])
        store(drift, node, load(drift, node) - excess)
        store(taken, node, excess * load(scale, node))
    _integrate(taken, steps, moved)
    return load(moved, len(drift) - 3)


@routine
def _fill_frame(drift: Array, leak: Array, times: Array, steps: Array, work: Array, frame: Frame) -> None:
    """Scale a process so that it has no leak."""
    _integrate(leak, steps, work)
    nodes = len(drift)
    for node in range(nodes):
        store(frame.scale, node, exp(minimum(load(work, min(node, nodes - 3)), LARGEST_LOG_SCALE)))
    for node in range(nodes):
        store(work, node, load(frame.scale, node) * load(frame.scale, node) - 1.0)
    _integrate(work, steps, frame.variance)
    for node in range(nodes - 2):
        store(frame.variance, node, load(frame.variance, node) + times[node])
    for node in range(nodes):
        store(work, node, load(frame.scale, node) * load(drift, node))
    _integrate(work, steps, frame.path)


@inline
def _importance(log_density: Lanes, is_leaky: bool) -> Lanes:
    """Return how much an error counts where the density is this low, and so few trials lie."""
    least = where(log_density > VANISHED, 0.0 if is_leaky else LEAST_IMPORTANCE, 0.0)
    return maximum(minimum(exp(log_density - RARE), 1.0), least)


@inline
def _join(early: Array, late: Array, grown: Array, is_leaky: bool, first: int, out: Array) -> Lanes:
    """Fill out with the early solution and then the late one, and return their largest gap where they overlap."""
    switch = early.shape[1]
    gap = spread(0.0)
    for side in range(2):
        for node in range(out.shape[1]):
            value = load(late, (side, node)) + load(grown, node)
            if node < switch:
                if node >= switch - OVERLAP:
                    before = load(early, (side, node))
                    own_gap = minimum(absolute(value - before), 1.0)
                    gap = maximum(own_gap * _importance(maximum(value, before), is_leaky), gap)
                value = load(early, (side, node))
            store(out, (side, node, first), value)
    return gap


@inline
def _tame_tail(out: Array, first: int, steps: Array) -> Lanes:
    """Keep the density from rising again once all decisions are made, and return how many nodes come before that.

    Moving bounds can take the equation anywhere by then, and its errors there say nothing of the rest.
    """
    total = spread(0.0)
    over = spread(0.0)
    before = spread(0.0)
    for node in range(out.shape[1]):
        lower = load(out, (0, node, first))
        upper = load(out, (1, node, first))
        total += (exp(lower) + exp(upper)) * steps[node]
        over = maximum((total > NEARLY_ALL) * (maximum(lower, upper) < SPENT), over)
        before += 1.0 - over
        store(out, (0, node, first), where(over, minimum(lower, SPENT), lower))
        store(out, (1, node, first), where(over, minimum(upper, SPENT), upper))
    return before


@inline
def _mass(out: Array, first: int, steps: Array, needed: Lanes) -> Lanes:
    """Return the chance of a decision within the nodes that are needed."""
    total = spread(0.0)
    for node in range(out.shape[1]):
        density = exp(load(out, (0, node, first))) + exp(load(out, (1, node, first)))
        total += where(needed > node, density * steps[node], 0.0)
    return total


@inline
def _add_drift_variability(centre: Lanes, sd: Lanes, frame: Frame, first: int, out: Array) -> None:
    """Average the densities in `out` over a normal constant that is added to the drift."""
    for side in range(2):
        for node in range(out.shape[1]):
            t = load(frame.variance, node)
            distance = (2.0 * side - 1.0) * load(frame.scale, node) - centre - load(frame.path, node)
            exponent = drift_exponent(t, distance, spread(0.0), sd * sd)
            store(out, (side, node, first), load(out, (side, node, first)) + exponent - 0.5 * log(1.0 + sd * sd * t))


@kernel
def tabulate(
    problems: Array, drifts: Array, leaks: Array, times: Array, steps: Array, pairs: Array, bands: Array,
    rule: Array, out: Array, errors: Array,
) -> None:  # fmt: skip
    """Fill out (2, N, J) with the log density at the lower and upper bound, from `Coefficients` (N + 2, J).

    `errors` (3, J) gets the estimates of their error. Drift variability is right only for a fixed start, and for a leak
    that comes from moving bounds alone.
    """
    nodes = len(drifts)
    switch = len(pairs)
    drift = np.zeros((nodes, WIDTH))
    leak = np.zeros((nodes, WIDTH))
    path = np.zeros((nodes, WIDTH))
    is_leaky = len(leaks) > 0
    frame = Frame(np.ones((nodes, WIDTH)), np.zeros((nodes, WIDTH)), np.zeros((nodes, WIDTH)) if is_leaky else path)
    for node in range(nodes):
        store(frame.variance, node, spread(times[node]))
    growth = np.zeros((nodes, WIDTH))
    grown = np.zeros((nodes, WIDTH))
    early = np.zeros((2, switch, WIDTH))
    work = np.zeros((2, switch, WIDTH))
    late = np.zeros((2, nodes, WIDTH))
    for first in range(0, drifts.shape[1], WIDTH):
        b = load(problems, (B, first))
        centre = load(problems, (CENTRE, first))
        sd = load(problems, (SD_DRIFT, first)) * b
        for node in range(nodes):
            store(drift, node, load(drifts, (node, first)))
        _integrate(drift, steps, path)
        needed = load(problems, (NODES, first))
        roughness = _roughness(drift, steps, needed)
        if is_leaky:
            for node in range(nodes):
                store(leak, node, load(leaks, (node, first)))
            _fill_frame(drift, leak, times, steps, growth, frame)
        store(errors, (HASTE, first), _haste(path[:switch], centre, times, steps))
        solve_early(problems, first, drift, leak, is_leaky, frame, times, pairs, rule, work, early)

        tilt = load(path, switch - 1) / times[switch - 1]
        near = 1.0 - absolute(centre) - load(problems, (HALF, first))
        # `growth` and `grown` serve as work space until the late solver fills them.
        shift = _soften(drift, frame.scale, tilt, near, times, steps, growth, grown)
        solve_late(
            problems, first, drift, leak, is_leaky, tilt, shift, steps, bands, rule, switch - OVERLAP, growth, late
        )
        _integrate(growth, steps, grown)

        gap = _join(early, late, grown, is_leaky, first, out)
        if is_leaky:
            needed = minimum(_tame_tail(out, first, steps), needed)
            for node in range(nodes):
                store(drift, node, load(drifts, (node, first)))
            roughness = maximum(_roughness(leak, steps, needed), _roughness(drift, steps, needed))
        store(errors, (ROUGHNESS, first), roughness)
        store(errors, (GAP, first), maximum(_mass(out, first, steps, needed) - MOST_MASS, gap))
        if largest(sd) > 0:
            _add_drift_variability(centre, sd, frame, first, out)
