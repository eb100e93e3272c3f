import numpy as np
from scipy.special import gammaincc, gammaln

from mfa_cli.api import RaceModel


class GammaRace(RaceModel):
    """Each accumulator counts Poisson events, and finishes at the `count`th."""

    # non_dec, its variability and contaminants come with the base class.
    parameters = {"rate": (2, 30), "count": (2, 10)}

    def density(self, p, t):
        events = p["rate"] * t
        return np.exp(p["count"] * np.log(events) - events - gammaln(p["count"])) / t

    def survivor(self, p, t):
        return gammaincc(p["count"], p["rate"] * t)

    def finish(self, p, shape, rng):
        """This is optional. Without it, simulations invert `survivor`."""
        return rng.gamma(p["count"], 1 / p["rate"], shape)
