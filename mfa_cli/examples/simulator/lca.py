import numpy as np

from mfa_cli.api import ResponseTimeModel

STEP = 0.01  # seconds


class Lca(ResponseTimeModel):
    """The leaky competing accumulator of Usher & McClelland (2001), with two units."""

    parameters = {"input": (1.5, 4), "threshold": (0.5, 1.2), "non_dec": (0.15, 0.45), "leak": 1, "inhibition": 2}

    def simulate(self, p, trials, rng):
        """The values are numbers. Take all randomness from `rng`, and give every trial a response."""
        rt = np.empty(trials)
        upper = np.empty(trials, bool)
        running = np.arange(trials)
        x = np.zeros((2, trials))
        steps = 0
        inputs = np.array([[p["input"]], [1.0]])
        while running.size:
            change = inputs - p["leak"] * x - p["inhibition"] * x[::-1]
            x = np.maximum(x + change * STEP + rng.normal(0, STEP**0.5, x.shape), 0)
            done = x.max(axis=0) >= p["threshold"]
            # A uniform place within the step keeps the times off a lattice, which has no density.
            rt[running[done]] = (steps + rng.random(done.sum())) * STEP + p["non_dec"]
            upper[running[done]] = x[0, done] > x[1, done]
            running = running[~done]
            x = x[:, ~done]
            steps += 1
        return rt, upper
