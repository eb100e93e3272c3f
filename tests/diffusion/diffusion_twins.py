"""Slow, obvious versions of what the diffusion solver computes, and shorthand for calling it."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import logsumexp
from scipy.stats import beta, norm

from mfa_cli.core.design import Design
from mfa_cli.models.bind import defaults_of
from mfa_cli.models.diffusion.family import DiffusionFamily
from mfa_cli.models.diffusion.models import Ratcliff


class Steady(DiffusionFamily):
    """A constant drift that goes through the solver for time-varying ones."""

    parameters = Ratcliff.parameters

    def drift(self, p, t):
        return p["muc"]


def values(model, **given):
    defaults = defaults_of(model, Design())
    return {name: getattr(parameter, "value", None) for name, parameter in defaults.items()} | given


def both(method, p, times):
    """Call `log_density` or `cdf` for the lower and the upper response at each time, and return (2, n)."""
    rt = np.tile(times, 2)[None, None]
    upper = np.repeat([False, True], len(times))[None, None]
    return method({name: np.full((1, 1, 1), v, float) for name, v in p.items()}, rt, upper).reshape(2, -1)


def log_series(exponents, factors):
    """Return ln of the size of a sum, which rounding can make negative where the other series is the right one."""
    return logsumexp(exponents, axis=-1, b=factors, return_sign=True)[0]


def series(t, muc, b, start=0.0):
    """Return the log density (2, ...) of a constant drift, from 41 images or 40 sines (Navarro & Fuss 2009)."""
    t, muc, start = np.broadcast_arrays(t, muc, start)
    u = (t / (2 * b) ** 2)[..., None]
    k = np.arange(-20, 21)
    j = np.arange(1, 41)
    found = []
    for sign in (-1, 1):
        w = ((b - sign * start) / (2 * b))[..., None]
        distances = w + 2 * k
        images = log_series(-(distances**2) / (2 * u), distances / np.sqrt(2 * np.pi * u**3))
        sines = log_series(-((j * np.pi) ** 2) * u / 2, np.pi * j * np.sin(j * np.pi * w))
        plain = np.where(u[..., 0] < 0.5, images, sines) - 2 * np.log(2 * b)
        found.append(plain + muc * (sign * b - start) - muc**2 * t / 2)
    return np.array(found)


def gauss(low, high, panels):
    """Return the nodes and log weights of a composite rule whose panels shrink towards both ends."""
    edges = low + (high - low) * np.sin(np.linspace(0, np.pi / 2, panels + 1)) ** 2
    x, weights = np.polynomial.legendre.leggauss(8)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + x)).ravel(), np.log(half * weights).ravel()


def chebyshev(half_width, size):
    """Return the Chebyshev points on +-half_width, and the matrix that differentiates values at them."""
    k = np.arange(size + 1)
    x = -half_width * np.cos(np.pi * k / size)
    signs = (-1.0) ** k * np.where(k % size, 1, 2)
    slope = np.outer(signs, 1 / signs) / (x[:, None] - x + np.eye(size + 1))
    return x, slope - np.diag(slope.sum(axis=1))


def forward_equation(model, p, times, size=72):
    """Return the log density (2, n) of the decision time, by Chebyshev collocation and SciPy's Radau steps.

    The density is scaled up at about the rate at which it drains, and the log scale is integrated too.
    """
    b = p["b"]
    x, slope = chebyshev(b, size)
    inner = x[1:-1]
    diffusion = (slope @ slope)[1:-1, 1:-1] / 2
    flux = np.array([slope[0, 1:-1], -slope[-1, 1:-1]]) / 2
    if np.isfinite(p["alpha"]):
        begin = 1e-12
        density = beta.pdf(inner, p["alpha"], p["alpha"], -b, 2 * b)
    else:
        # So early, no path has met a bound, and the density is normal.
        begin = 0.01 * b**2
        nodes, log_weights = gauss(0, np.sqrt(begin), 8)
        moved = np.sum(np.exp(log_weights) * 2 * nodes * model.drift(p, nodes**2))
        density = norm.pdf(inner, p["bias"] * b + moved, np.sqrt(begin))

    def matrix(t, y):
        whole = np.zeros((size, size))
        loss = (flux @ y[:-1]).sum() / (np.gradient(x)[1:-1] @ y[:-1])
        whole[:-1, :-1] = diffusion - model.drift(p, np.array(t)) * slope[1:-1, 1:-1] + loss * np.eye(size - 1)
        return whole, loss

    def rate(t, y):
        whole, loss = matrix(t, y)
        return np.append((whole @ y)[:-1], -loss)

    solved = solve_ivp(
        rate, (begin, times[-1]), np.append(density, 0), "Radau", times, jac=lambda t, y: matrix(t, y)[0],
        rtol=1e-7, atol=1e-11,
    )  # fmt: skip
    return np.log(flux @ solved.y[:-1]) + solved.y[-1]


def moving_forward_equation(drift, bound, leak, times, bias=0.0, size=64):
    """Return the density (2, n) of the decision time between moving bounds, for functions of real time.

    The density of X / b(t) is collocated on Chebyshev points and stepped by SciPy, with no change of time.
    """
    y, slope = chebyshev(1.0, size)
    second = slope @ slope

    def bound_slope(t):
        return (bound(t * 1.0001) - bound(t * 0.9999)) / (0.0002 * t)

    def matrix(t, _):
        velocity = drift(t) / bound(t) - (leak + bound_slope(t) / bound(t)) * y
        return (second / (2 * bound(t) ** 2) - slope * velocity)[1:-1, 1:-1]

    # So early, no path has met a bound, and the density is normal.
    begin = 0.01 * (bound(0.0) * (1 - abs(bias))) ** 2
    begin = min(begin, times[0] / 2)
    moments = solve_ivp(
        lambda t, m: [drift(t) - leak * m[0], 1 - 2 * leak * m[1]], (0, begin), [bias * bound(0.0), 0], rtol=1e-10
    )
    mean, variance = moments.y[:, -1]
    density = norm.pdf(y[1:-1], mean / bound(begin), np.sqrt(variance) / bound(begin))
    solved = solve_ivp(
        lambda t, q: matrix(t, q) @ q, (begin, times[-1]), density, "Radau", times, jac=matrix, rtol=1e-7, atol=1e-12
    )
    flux = np.array([slope[0, 1:-1], -slope[-1, 1:-1]]) / 2
    return flux @ solved.y / bound(times) ** 2
