"""Starting values for fits. Results are (D, S, C), or broadcast to it."""

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.timing import NO_OPTION
from mfa_cli.core.trials import Trials
from mfa_cli.models.kinds.time_sample import TINY, TimeSample

LEADS = np.geomspace(0.01, 0.7, 9)
"""The candidates for non_dec lie this share of the fastest time before it."""
PEAKS = (0.005, 0.2)
"""These limit the size of the starts for DMC's A."""
USUAL_SPREAD = 0.3
"""In a speeded task the mean time lies up to this many seconds above the fastest."""
LEAST_TIME = 1e-6
"""This keeps a cell without trials from dividing by zero."""
LEAST_INVERSE_SQUARE = 1e-3
"""This floor on 1 / b^2 keeps b finite where all times are the same."""
LEAD_LIMITS = (1e-3, 0.99)
"""Within these limits, atanh(lead) / lead is defined and moderate."""
PULSE_OVER = 50
"""After this many times tau, DMC's pulse is over."""
RIDGE = 1e-3
"""This shrinks A where the cells hardly tell it from muc."""


class Sample(TimeSample):
    def __init__(self, data: Trials, signs: Array) -> None:
        """`signs` (C,) is -1 in the cells whose drift points to the lower bound."""
        super().__init__(data)
        responses = data.weights * (data["option"] != NO_OPTION)
        uppers = (responses * (data["option"] == 0)).sum(axis=2)
        total = responses.sum(axis=2)
        self.lead = (signs * (2 * uppers - total) / np.maximum(total, TINY))[:, None]
        """This is the share of responses that a positive drift leads to, less that of the others."""
        self.slowness = np.maximum((self.pooled(self.mean(self.rt)) - self.fastest) / USUAL_SPREAD, 1)
        """How many times as long the decisions take as in a speeded task, and at least 1."""


def constant_drift(sample: Sample) -> dict[str, Array]:
    """Estimate `muc` by cell, `b` and `non_dec`, by maximum likelihood with the series' first term only.

    That term is b T^(-3/2) exp(-(b -+ muc T)^2 / 2T) for the decision time T. Given non_dec, its maximum lies
    at muc = b lead / E T and 1 / b^2 = E(1 / T) - lead^2 / E T, where its mean log is ln b - 1.5 E ln T.
    """
    non_dec = sample.fastest * (1 - LEADS[:, None])
    moments = []
    for candidate in non_dec.transpose(1, 0, 2):
        times = sample.rt - candidate[..., None, None]
        moments.append([sample.mean(values) for values in (times, 1 / times, np.log(times))])
    mean, reciprocal, logarithm = np.concatenate(moments, axis=2)
    rates = sample.lead / np.maximum(mean, LEAST_TIME)
    b = np.maximum(sample.pooled(reciprocal - sample.lead * rates), LEAST_INVERSE_SQUARE) ** -0.5
    best = (np.log(b) - 1.5 * sample.pooled(logarithm)).argmax(axis=1, keepdims=True)
    # With many errors that term sets b too low. There, b^2 = E T atanh(lead) / lead holds it better.
    lead = np.abs(sample.lead).clip(*LEAD_LIMITS)
    trust = sample.shares * (1 - lead**2)
    from_errors = (trust * mean * np.arctanh(lead) / lead).sum(axis=2, keepdims=True)
    b = np.sqrt(from_errors + (1 - trust.sum(axis=2, keepdims=True)) * b**2)
    # A cell without times, as of no-go trials, has only its lead to go by.
    from_lead = np.where(sample.lead, sample.lead / np.maximum(sample.pooled(mean), LEAST_TIME), sample.pooled(rates))
    rates = np.where(sample.shares > 0, rates, from_lead)
    found = {"muc": b * rates, "b": b, "non_dec": non_dec}
    return {name: np.take_along_axis(value, best, axis=1) for name, value in found.items()}


def pulse(sample: Sample, constant: dict[str, Array], congruency: Array, tau: Array) -> dict[str, Array]:
    """Estimate DMC's `muc` and `A` for each tau (D, S, 1), given the congruency (C,) of the cells.

    By Wald's identity b lead = muc E T + congruency E g(T) in each cell, which is solved by least squares.
    """
    times = sample.rt - constant["non_dec"][..., None]
    x = np.minimum(times / tau[..., None], PULSE_OVER)
    duration = sample.mean(times)
    height = congruency * sample.mean(x * np.exp(1 - x))
    reached = constant["b"] * sample.lead
    norm = np.maximum(sample.pooled(duration**2), LEAST_TIME**2)
    # Only the part of the height that the duration does not explain says anything of A.
    residual = height - duration * sample.pooled(height * duration) / norm
    peak = sample.pooled(residual * reached) / (sample.pooled(residual**2) + RIDGE)
    peak = np.copysign(np.clip(np.abs(peak), *PEAKS), peak)
    return {"muc": sample.pooled((reached - peak * height) * duration) / norm, "A": peak, "tau": tau}
