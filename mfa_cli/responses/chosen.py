"""Choices in a sequence, with the rewards that they brought. Each cell is learned apart from the others.

The outcomes are `choice`, the arm from 0, which is -1 on a missed trial and in padding; `reward`, which is 0 there;
and `start`, which is true on the first trial of a block, where learning restarts.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mfa_cli.core.arrays import Array, Rng
from mfa_cli.core.design import Design
from mfa_cli.core.output import OBSERVED_STYLE, PREDICTED_STYLE, Panel, Rule, Series
from mfa_cli.core.trials import DEFAULT_FOLDS, Folds, Measure, Response, Rows, Summaries, Trials
from mfa_cli.responses.bins import binned

QUARTERS = 4
MOST_BLOCKS_SHOWN = 20


def choices(
    design: Design, weights: Array, choice: Array, reward: Array, start: Array, given: Array | None = None
) -> Trials:
    return Trials(CHOSEN, design, weights, {"choice": choice, "reward": reward, "start": start}, given)


class Previous(NamedTuple):
    trial: Array
    """This is the last trial before each one that had a choice."""
    in_block: Array
    """This says whether that trial lies in the same block."""


def previous_trial(choice: Array, start: Array) -> Previous:
    """Look back along the last axis."""
    trial = np.arange(choice.shape[-1])
    last = np.roll(np.maximum.accumulate(np.where(choice >= 0, trial, -1), axis=-1), 1, axis=-1)
    last[..., 0] = -1
    return Previous(last, last >= np.maximum.accumulate(start * trial, axis=-1))


class Chosen(Response):
    noun = "choices"
    depends_on_length = True
    padding = {"choice": -1}
    dv_limits = (0, 1)

    def blocks(self, data: Trials) -> int:
        return max(int(data["start"].sum(axis=2).max()), 1)

    def uneven_blocks(self, data: Trials) -> tuple[tuple[int, ...], ...]:
        lengths = []
        for block, choice in zip(_block(data)[0], data["choice"][0]):
            lengths.append(tuple(np.bincount(block[choice >= 0]).tolist()))
        blocks = self.blocks(data)
        are_even = all(own == own[:1] * blocks for own in lengths)
        return () if are_even else tuple(lengths)

    def contradiction(self, data: Trials) -> str:
        bandit = data.design.bandit
        if not bandit:
            return ""
        return bandit.contradiction(_block(data)[0], data["choice"][0], data["reward"][0], data.design.rewards)

    def folds(self, data: Trials, folds: int | None, rng: Rng) -> Folds:
        """Hold out whole blocks, or with one block runs of successive trials. Every trial still teaches."""
        folds = folds or DEFAULT_FOLDS
        fold = _block(data)[0] % folds if self.blocks(data) > 1 else (_progress(data)[0] * folds).astype(int)
        held = data.weights[0] * (fold == np.arange(folds)[:, None, None])
        held = held[held.any(axis=(1, 2))]
        return Folds(held, np.ones(len(held)), random=False)

    def dvs(self, data: Trials) -> Mapping[str, Array]:
        return _shares(_measures(data, None))

    def measures(self, data: Trials) -> Mapping[str, Measure]:
        return _for_bins(_measures(data, None))

    def default_dvs(self, design: Design) -> Sequence[str]:
        return ["accuracy", "stay"]

    def summaries(self, data: Trials, chances: Array | None = None) -> Summaries:
        """With `chances` (D, C, n, arms), these take the place of the choices, after the history that the data have."""
        measures = _measures(data, chances)
        shares = _shares(measures)
        cells = enumerate(data.design.cell_names)
        found = {(cell, name): share[:, c] for c, cell in cells for name, share in shares.items()}
        return found | binned(data, _for_bins(measures))

    def panels(self, design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
        def over_cells(values: Summaries, name: str) -> Array:
            return np.array([values[cell, name] for cell in design.cell_names])

        shares = [
            Series(over_cells(predicted, name), over_cells(observed, name), name.replace("_", " "))
            for name in ("stay", "win_stay", "lose_shift", "first_arm")
        ]
        panels = [Panel("Shares of choices", "Predicted", "Observed", [Rule("diagonal"), *shares], square=True)]
        if (design.cell_names[0], "accuracy") not in observed:
            return panels
        quarters = [str(at + 1) for at in range(QUARTERS)]
        curves = [
            Series(range(QUARTERS), np.array([values[cell, f"accuracy_q{at}"] for at in quarters]), cell, style)
            for values, style in ((observed, OBSERVED_STYLE), (predicted, PREDICTED_STYLE))
            for cell in design.cell_names
        ]
        return [*panels, Panel("Choices of the best arm", "Quarter of the block", "Share", curves, x_names=quarters)]

    def rows(self, data: Trials) -> Rows:
        made = data["choice"] >= 0
        dataset, cell, trial = np.nonzero(made)
        columns = {"block": _block(data)[made] + 1, "choice": data["choice"][made] + 1, "reward": data["reward"][made]}
        return Rows(dataset, cell, trial, columns)

    def reading(self, design: Design) -> dict[str, Any]:
        return {"choice": "choice", "reward": "reward", "block": "block", "arms": [*range(1, design.arms + 1)]}


CHOSEN = Chosen()


def _block(data: Trials) -> Array:
    """Return the block of each trial, from 0."""
    return np.cumsum(data["start"], axis=2) - 1


def _progress(data: Trials) -> Array:
    """Return how far through its block each trial comes, from 0 to below 1."""
    first = data["start"].copy()
    first[..., 0] = True
    run = np.cumsum(first) - 1
    made = (data["choice"] >= 0).ravel()
    before: Array = np.cumsum(made) - made
    progress = (before - before[first.ravel()][run]) / np.maximum(np.bincount(run, made), 1)[run]
    return progress.reshape(first.shape)


def _measures(data: Trials, chances: Array | None) -> dict[str, Measure]:
    """Return the events whose shares summarise choices. Accuracy, the share of the best arm, needs a task."""
    choice = data["choice"]
    previous = previous_trial(choice, data["start"])
    neutral = np.array([[scale.neutral] for scale in data.design.reward_scales])
    won = np.take_along_axis(data["reward"], previous.trial, 2) > neutral
    scored = data.weights > 0

    def takes(arm: Array) -> Array:
        return choice == arm if chances is None else np.take_along_axis(chances, arm[..., None], 3)[..., 0]

    def measure(event: Array, among: Array | bool = True) -> Measure:
        counted = scored & among
        return Measure(np.where(counted, event, False), counted)

    stay = takes(np.take_along_axis(choice, previous.trial, 2))
    found = {
        "stay": measure(stay, previous.in_block),
        "win_stay": measure(stay, previous.in_block & won),
        "lose_shift": measure(~stay if chances is None else 1 - stay, previous.in_block & ~won),
        "first_arm": measure(takes(np.zeros_like(choice))),
    }
    if not data.design.bandit:
        return found
    block = _block(data) % data.design.blocks
    quarter = (_progress(data) * QUARTERS).astype(int)
    best = data.design.bandit.is_best(block, choice)
    found["accuracy"] = measure(best)
    found |= {f"accuracy_q{at + 1}": measure(best, quarter == at) for at in range(QUARTERS)}
    if 1 < data.design.blocks <= MOST_BLOCKS_SHOWN:
        found |= {f"accuracy_block{at + 1}": measure(best, block == at) for at in range(data.design.blocks)}
    return found


def _for_bins(measures: Mapping[str, Measure]) -> dict[str, Measure]:
    return {name: measures[name] for name in ("stay", "first_arm", "accuracy") if name in measures}


def _shares(measures: Mapping[str, Measure]) -> dict[str, Array]:
    with np.errstate(invalid="ignore"):
        return {name: each.sums.sum(axis=2) / each.trials.sum(axis=2) for name, each in measures.items()}
