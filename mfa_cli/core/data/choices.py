"""Choices and rewards in a bandit task. Each cell is learned apart from the others."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.data.base import Data, Folds, Summaries
from mfa_cli.core.design import Bandit, Design

PHASES = 4


def neutral_reward(rewards: tuple[float, float]) -> float:
    """What parts wins from losses: zero where rewards have both signs, else the middle of their range."""
    low, high = rewards
    return 0.0 if low < 0 < high else (low + high) / 2


def previous_trial(choice: Array, start: Array) -> tuple[Array, Array]:
    """Along the last axis: the last trial before each that had a choice, and whether that was in its block."""
    trial = np.arange(choice.shape[-1])
    last = np.roll(np.maximum.accumulate(np.where(choice >= 0, trial, -1), axis=-1), 1, axis=-1)
    last[..., 0] = -1
    return last, last >= np.maximum.accumulate(start * trial, axis=-1)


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
        design = replace(self.design, blocks=blocks, bandit=self.design.bandit or self.take([index])._bandit(blocks))
        return design.with_trials(self.trials()[index] / blocks)

    def _bandit(self, blocks: int) -> Bandit:
        """What the arms paid in each block, for predictions where the spec does not say."""
        made, size = self.choice >= 0, blocks * self.design.arms
        slot, reward = (self._places()[0] * self.design.arms + self.choice)[made], self.reward[made]
        seen = np.bincount(slot, minlength=size)
        means = np.where(seen, np.bincount(slot, reward, size) / np.maximum(seen, 1), reward.mean())
        (low, high), sd = self.design.rewards, float((reward - means[slot]).std())
        if binary := np.isin(reward, (low, high)).all():
            means = (means - low) / (high - low)
        return Bandit(tuple(map(tuple, means.reshape(blocks, -1).tolist())), None if binary else sd)

    def _places(self) -> tuple[Array, Array]:
        """The block of each trial, and how far through that block it comes, from 0 to below 1."""
        block = np.cumsum(self.start, axis=2) - 1
        first = self.start.copy()
        first[..., 0] = True
        run, made = np.cumsum(first) - 1, (self.choice >= 0).ravel()
        before: Array = np.cumsum(made) - made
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
        last, follows = previous_trial(self.choice, self.start)
        stay = self.choice == np.take_along_axis(self.choice, last, 2)
        won = np.take_along_axis(self.reward, last, 2) > neutral_reward(self.design.rewards)

        scored = self.weights > 0

        def share(event: Array, among: Array | bool = True) -> Array:
            counted = scored & among
            with np.errstate(invalid="ignore"):
                return np.count_nonzero(event & counted, axis=2) / np.count_nonzero(counted, axis=2)

        found = {
            "stay": share(stay, follows),
            "win_stay": share(stay, follows & won),
            "lose_shift": share(~stay, follows & ~won),
            "first_arm": share(self.choice == 0),
        }
        if self.design.bandit:
            block, progress = self._places()
            means, block, phase = (np.array(self.design.bandit.means), block % self.design.blocks, progress * PHASES)
            best = (means == means.max(axis=1, keepdims=True))[block % len(means), self.choice]
            found["accuracy"] = share(best)
            found |= {f"accuracy_q{q + 1}": share(best, (q <= phase) & (phase < q + 1)) for q in range(PHASES)}
            if 1 < self.design.blocks <= 20:
                found |= {f"accuracy_block{b + 1}": share(best, block == b) for b in range(self.design.blocks)}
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
        return {"choice": "choice", "reward": "reward", "block": "block", "arms": [*range(1, design.arms + 1)]}
