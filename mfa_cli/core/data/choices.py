"""Choices and rewards in a bandit task. Each cell is learned apart from the others."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Folds, Summaries
from mfa_cli.core.design import Design

PHASES = 4


def neutral_reward(rewards: tuple[float, float]) -> float:
    """What parts wins from losses: zero where rewards have both signs, else the middle of their range."""
    low, high = rewards
    return 0.0 if low < 0 < high else (low + high) / 2


@dataclass(frozen=True)
class Choices(Data):
    choice: Array
    """The arm, from 0. A missed trial and padding are -1, with weight 0."""
    reward: Array
    """0 on a missed trial."""
    start: Array
    """True on the first trial of each block, where learning restarts."""

    noun = "choices"
    padding: ClassVar[dict[str, Any]] = {"choice": -1}

    def design_of(self, index: int) -> Design:
        blocks = max(int(self.start[index].sum(axis=1).max()), 1)
        return replace(self.design, blocks=blocks).with_trials(self.trials()[index] / blocks)

    def _places(self) -> tuple[Array, Array]:
        """The block of each trial, and how far through that block it comes, from 0 to below 1."""
        block = np.cumsum(self.start, axis=2) - 1
        first = self.start.copy()
        first[..., 0] = True
        run, made = np.cumsum(first) - 1, (self.choice >= 0).ravel()
        before = np.cumsum(made) - made
        progress = (before - before[first.ravel()][run]) / np.maximum(np.bincount(run, made), 1)[run]
        return block, progress.reshape(block.shape)

    def folds(self, folds: int | None, rng: Rng) -> Folds:
        """Hold out whole blocks, or with one block runs of successive trials. Every trial still teaches."""
        block, progress = self._places()
        blocks, folds = block.max() + 1, folds or 10
        fold = block[0] % folds if blocks > 1 else (progress[0] * folds).astype(int)
        held = self.weights[0] * (fold == np.arange(folds)[:, None, None])
        held = held[held.any(axis=(1, 2))]
        return Folds(held, np.ones(len(held)), random=False)

    def rates(self) -> dict[str, Array]:
        """Each (D, C). Accuracy, the share of choices of the best arm, needs the design's bandit."""
        made = self.choice >= 0
        block, progress = self._places()
        last = np.roll(np.maximum.accumulate(np.where(made, np.arange(made.shape[2]), 0), axis=2), 1, axis=2)
        choice, reward, in_block = (
            np.take_along_axis(a, last, axis=2) for a in (self.choice, self.reward, block)
        )
        follows = (choice >= 0) & (in_block == block) & ~self.start
        stay, won = self.choice == choice, reward > neutral_reward(self.design.rewards)

        def share(event: Array, among: Array | bool = True) -> Array:
            weights = self.weights * among
            with np.errstate(invalid="ignore"):
                return (event * weights).sum(axis=2) / weights.sum(axis=2)

        found = {
            "stay": share(stay, follows),
            "win_stay": share(stay, follows & won),
            "lose_shift": share(~stay, follows & ~won),
            "first_arm": share(self.choice == 0),
        }
        if self.design.bandit:
            means = np.array(self.design.bandit.means)
            best = (means == means.max(axis=1, keepdims=True))[block % len(means), self.choice]
            found["accuracy"] = share(best)
            found |= {f"accuracy_q{q + 1}": share(best, progress * PHASES // 1 == q) for q in range(PHASES)}
            if 1 < self.design.blocks <= 20:
                found |= {
                    f"accuracy_block{b + 1}": share(best, block == b) for b in range(self.design.blocks)
                }
        return found

    def summaries(self) -> Summaries:
        rates = self.rates()
        cells = enumerate(self.design.cell_names)
        return {(cell, name): rate[:, c] for c, cell in cells for name, rate in rates.items()}

    def columns(self) -> tuple[Array, Array, dict[str, Array]]:
        at = np.nonzero(self.choice >= 0)
        block = np.cumsum(self.start, axis=2)
        return at[0], at[1], {"block": block[at], "choice": self.choice[at] + 1, "reward": self.reward[at]}

    @classmethod
    def reading(cls, design: Design) -> dict[str, Any]:
        return {
            "choice": "choice",
            "reward": "reward",
            "block": "block",
            "arms": [*range(1, design.arms + 1)],
        }
