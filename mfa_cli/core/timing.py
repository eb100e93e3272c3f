"""The responses of a timed task: which there are, which is correct, and which get no time."""

from dataclasses import dataclass
from math import inf

import numpy as np

from mfa_cli.core.arrays import Array

BOUNDS = ("upper", "lower")
"""A task has these two options unless it lists its own."""
NO_OPTION = -1
"""This stands for the response of a trial that timed out, and for the correct one where none is."""
UNTIMED = inf
"""This is the time of a trial that has none, because it timed out or its response is never timed."""


@dataclass(frozen=True)
class Timing:
    options: tuple[str, ...] = BOUNDS
    """A response is its place among these. In a diffusion model the first is the upper bound."""
    correct: tuple[int, ...] = ()
    """Each cell has this correct option, if the spec says so."""
    adds_factor: bool = False
    """If this is set, the last factor is the correct response, and the spec does not list it as one."""
    deadline: float = inf
    untimed: int = NO_OPTION
    """This option never has a time, as in a go/no-go task. A trial that times out counts as such a response."""

    @property
    def censors(self) -> bool:
        """Say whether a trial can be without a time."""
        return self.deadline < inf or self.untimed != NO_OPTION

    @property
    def is_timed(self) -> Array:
        """Mark the options that have a time."""
        return np.arange(len(self.options)) != self.untimed

    def recorded(self, rt: Array, option: Array) -> tuple[Array, Array]:
        """Return the times and responses that the task records of decisions."""
        if not self.censors:
            return rt, option
        lost = (rt > self.deadline) | (option == self.untimed)
        return np.where(lost, UNTIMED, rt), np.where(lost, self.untimed, option)


def is_kept(rt: Array, window: tuple[float, float]) -> Array:
    """Mark the recorded trials that a window of times keeps, which includes all that have no time."""
    return ((window[0] <= rt) & (rt <= window[1])) | (rt == UNTIMED)
