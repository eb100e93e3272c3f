import numpy as np

from mfa_cli.api import DiffusionModel


class RisingDrift(DiffusionModel):
    # b, non_dec, variability, bias and contaminants come with the base class.
    parameters = {"muc": (0.5, 9), "rise": (0.01, 0.5)}

    def drift(self, p, t):
        return p["muc"] * (1 - np.exp(-t / p["rise"]))
