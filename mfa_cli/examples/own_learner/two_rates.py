import numpy as np
from scipy.special import softmax

from mfa_cli.api import LearningModel


class TwoRates(LearningModel):
    """Each method works on many learners at once: values are (learners, 1), the state (learners, arms)."""

    parameters = {"alpha_win": (0, 1), "alpha_loss": (0, 1), "beta": (0, 20)}

    def initial(self, p, arms):
        return {"q": np.full(arms, 0.5)}

    def policy(self, p, state):
        return softmax(p["beta"] * state["q"], axis=1)

    def update(self, p, state, chosen, reward):
        error = reward - state["q"]
        rate = np.where(error > 0, p["alpha_win"], p["alpha_loss"])
        return {"q": state["q"] + chosen * rate * error}
