"""A state that trials update. It knows nothing of how the state becomes a response, nor of the task that pays."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.models.faults import ModelError
from mfa_cli.models.public import State
from mfa_cli.parameters.parameter import Values


class Learner(Protocol):
    """A learning rule for R learners at once, whose values are (R, 1)."""

    def initial(self, p: Values, arms: int) -> State:
        """Return the state at the start of a block."""

    def update(self, p: Values, state: State, chosen: Array, reward: Array) -> State:
        """Return the state after a trial."""


class Walk:
    """R learners on their way through the trials. For each trial, call `enter`, read `p` and `state`, and `learn`."""

    def __init__(self, learner: Learner, p: Values, count: int, arms: int) -> None:
        """Each value has one entry per learner, or one per learner and trial."""
        self._learner = learner
        self._count = count
        self._arms = arms
        self._indicators = np.eye(arms)
        by_trial = {name: value.reshape(count, -1) for name, value in p.items()}
        self._varying = {name: value for name, value in by_trial.items() if value.shape[1] > 1}
        self.p = {name: value[:, :1] for name, value in by_trial.items()}
        self.state = self._fresh()

    def enter(self, trial: int, starts_block: Array) -> None:
        """Take up a trial's values, and start afresh the learners (R,) for whom it begins a block."""
        for name, value in self._varying.items():
            self.p[name] = value[:, trial, None]
        if starts_block.any():
            self.state = _merged(starts_block, self._fresh(), self.state)

    def learn(self, choice: Array, reward: Array) -> None:
        """Update on each learner's choice (R,) and reward (R,). A missed trial, with choice -1, changes nothing."""
        missed = choice < 0
        names = self.state.keys()
        # A rule may change its state in place, so what must survive is copied first.
        before = {name: np.array(value) for name, value in self.state.items()} if missed.any() else None
        after = self._learner.update(self.p, dict(self.state), self._indicators[choice], reward[:, None])
        if not isinstance(after, Mapping) or after.keys() != names:
            raise ModelError(f"update must return a mapping with the keys of `initial`: {', '.join(names)}")
        self.state = after if before is None else _merged(missed, before, after)

    def _fresh(self) -> State:
        initial = self._learner.initial(self.p, self._arms)
        return {name: np.zeros((self._count, 1)) + value for name, value in initial.items()}


def _merged(where: Array, these: State, others: State) -> State:
    return {name: np.where(where[:, None], these[name], others[name]) for name in these}
