"""Shorthand for binding a model of response times, and for asking it for densities and samples."""

import json

import numpy as np
from scipy.integrate import cumulative_simpson
from scipy.stats import kstest

from mfa_cli.responses.timed import response_times

LEVEL = 1e-3
NOTHING_FREE = np.zeros((1, 0))
TIMES = np.geomspace(1e-3, 100, 6001)


def bound(project, declared, files=None, **design):
    spec = {"design": {"trials": 100} | design, "models": {"m": declared}, "analyses": {"a": {"estimator": "simulate"}}}
    return project.load(json.dumps(spec), **files or {}).models["m"]


def fixed(project, kind, parameters, **design):
    return bound(project, {"type": kind, "parameters": parameters}, **design)


def densities(model, times, cell=0):
    """Return the density (options, n) of a model without free parameters."""
    options = len(model.design.timing.options)
    shape = (1, len(model.design.cells), options * len(times))
    rt = np.broadcast_to(np.tile(times, options), shape)
    option = np.broadcast_to(np.arange(options).repeat(len(times)), shape)
    terms = model.terms(NOTHING_FREE[None], response_times(model.design, np.ones(shape), rt, option))
    return np.exp(terms.reshape(shape[1], options, -1)[cell])


def sample(model, trials, seed=0):
    data = model.simulate(NOTHING_FREE, model.design.scaled(trials), np.random.default_rng(seed))
    return data.rt[0, 0], data.option[0, 0]


def p_value(model, rt, option):
    """Apply the Kolmogorov-Smirnov test, with the trials ranked by their option and then by their time."""
    below = cumulative_simpson(densities(model, TIMES), x=TIMES, initial=0)
    of_earlier_options = np.cumsum(below[:, -1]) - below[:, -1]
    own = np.array([np.interp(rt, TIMES, row) for row in below])[option, np.arange(len(rt))]
    return kstest(of_earlier_options[option] + own, "uniform").pvalue
