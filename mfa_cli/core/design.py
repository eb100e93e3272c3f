"""An experiment without its data: cells, trial counts and what can be observed."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.bandit import Bandit
from mfa_cli.core.covariates import Covariates, Stimuli


def label(value: float | bool) -> str:
    """Return the name of a level that was written as a number or a truth value: 1.0 is `1`."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int) else f"{value:.15g}"


@dataclass(frozen=True)
class Tree:
    """One multinomial: an item type and the responses that it can get."""

    name: str
    categories: tuple[str, ...]


def category_names(trees: tuple[Tree, ...]) -> list[str]:
    """Return one name per category. Where trees share a name, all are written `<tree>_<category>`."""
    names = [category for tree in trees for category in tree.categories]
    if len(set(names)) == len(names):
        return names
    return [f"{tree.name}_{category}" for tree in trees for category in tree.categories]


@dataclass(frozen=True)
class RewardScale:
    """The scale of a task's rewards, from which a learning model takes its defaults."""

    low: float
    high: float
    neutral: float
    """This reward parts wins from losses."""

    @classmethod
    def between(cls, low: float, high: float) -> "RewardScale":
        """Zero is neutral where rewards have both signs, and else the middle of their range is."""
        return cls(low, high, 0.0 if low < 0 < high else (low + high) / 2)


@dataclass(frozen=True)
class Seen:
    """What observed data say about their task. Models take their defaults from it."""

    latest: float = 0.0
    """No response time exceeds this round number of seconds."""
    upper_is_correct: bool = True
    rewards: tuple[RewardScale, ...] = ()
    """Each cell has its own scale."""


@dataclass(frozen=True)
class Design:
    factors: tuple[str, ...] = ()
    cells: tuple[tuple[str, ...], ...] = ((),)
    """Each cell is given by its level of each factor."""
    trees: tuple[Tree, ...] = ()
    """Only a design of counts has trees."""
    trials: tuple[tuple[int, ...], ...] = ()
    """These count a block's trials by cell and tree, with one entry where there are no trees. They may be unknown."""
    rt_range: tuple[float, float] = (0.0, inf)
    arms: int = 0
    blocks: int = 1
    uneven_blocks: tuple[tuple[int, ...], ...] = ()
    """These are the trials that a participant had in each block of each cell, where a cell's blocks differ."""
    rewards: tuple[float, float] = (0.0, 1.0)
    """These are the lowest and the highest reward."""
    bandit: Bandit | None = None
    seen: Seen | None = None
    """Only the design of observed response times or choices has this."""
    covariates: Covariates | None = None
    stimuli: Stimuli | None = None
    """Simulations use these values of the covariates. Data carry their own."""

    @property
    def identity(self) -> list[Any]:
        """Seeds derive from this, so a field that is not in use leaves it unchanged."""
        task = [self.rt_range, self.arms, self.blocks, self.rewards, self.bandit]
        optional = filter(None, [self.seen, self.covariates, self.stimuli, self.uneven_blocks])
        return ["Design", self.factors, self.cells, self.trees, self.trials, *task, *optional]

    @property
    def pattern(self) -> bytes:
        """Encode what decides identification: which trees of which cells have trials, and which covariates vary."""
        present = np.array(self.trials) > 0
        if not self.stimuli:
            return present.tobytes()
        varies = np.fmax.reduce(self.stimuli.values, axis=1) > np.fmin.reduce(self.stimuli.values, axis=1)
        return present.tobytes() + varies.tobytes()

    @property
    def stimulus_trials(self) -> Array:
        """Return the trials (C, m, trees) of each stimulus. Without covariates, a cell has one stimulus."""
        trials = np.array(self.trials)
        return self.stimuli.shared_out(trials) if self.stimuli else trials[:, None]

    @property
    def reward_scales(self) -> tuple[RewardScale, ...]:
        """Return the scale of each cell's rewards."""
        if self.seen and self.seen.rewards:
            return self.seen.rewards
        return (RewardScale.between(*self.rewards),) * len(self.cells)

    @property
    def is_truncated(self) -> bool:
        return self.rt_range != (0, inf)

    def levels(self, factor: str) -> list[str]:
        column = self.factors.index(factor)
        return list(dict.fromkeys(cell[column] for cell in self.cells))

    @property
    def cell_names(self) -> list[str]:
        return [".".join(cell) for cell in self.cells]

    @property
    def tree_slices(self) -> list[slice]:
        ends = np.cumsum([len(tree.categories) for tree in self.trees]).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends)]

    @property
    def total(self) -> int:
        if self.uneven_blocks:
            return sum(int(self.block_lengths(cell).sum()) for cell in range(len(self.cells)))
        return self.blocks * sum(map(sum, self.trials))

    def block_lengths(self, cell: int) -> Array:
        """Return the trials of each of a cell's blocks. Uneven ones keep their proportions when `trials` changes."""
        (trials,) = self.trials[cell]
        if not self.uneven_blocks or not self.uneven_blocks[cell]:
            return np.full(self.blocks, trials)
        observed = np.array(self.uneven_blocks[cell])
        observed_mean = max(np.rint(observed.sum() / self.blocks), 1)
        return np.ceil(observed * trials / observed_mean).astype(int)

    @property
    def size(self) -> int:
        """Return the log-likelihood terms in one data set, which its cost and its memory grow with."""
        per_cell = sum(len(tree.categories) for tree in self.trees)
        if self.stimuli:
            per_cell *= self.stimuli.values.shape[1]
        return len(self.cells) * (per_cell or self.blocks * max((row[0] for row in self.trials), default=1))

    def cell(self, index: int) -> "Design":
        only = slice(index, index + 1)
        seen = self.seen and replace(self.seen, rewards=self.seen.rewards[only])
        stimuli = self.stimuli and self.stimuli.cell(index)
        counts: dict[str, Any] = {"trials": self.trials[only], "uneven_blocks": self.uneven_blocks[only]}
        return replace(self, cells=self.cells[only], seen=seen, stimuli=stimuli, **counts)

    def with_trials(self, trials: Array) -> "Design":
        """Return the design with these trials (cells, trees) in a block."""
        return replace(self, trials=tuple(map(tuple, np.rint(trials).astype(int).tolist())))

    def scaled(self, trials: int) -> "Design":
        """Return the design with a mean of `trials` in its cells and trees, which keep their proportions."""
        shape = len(self.cells), max(len(self.trees), 1)
        now = np.array(self.trials, float) if self.trials else np.ones(shape)
        return self.with_trials(np.where(now > 0, np.maximum(now * trials / now[now > 0].mean(), 1), 0))
