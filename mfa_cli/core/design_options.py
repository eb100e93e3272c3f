"""The `design:` block of a spec."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from mfa_cli.core.bandit import Bandit
from mfa_cli.core.design import Design, label
from mfa_cli.core.distributions import PriorOptions
from mfa_cli.core.errors import Faults, nearest, refuse
from mfa_cli.core.options import Name, OpenRange, Options, Positive, Range

MAX_CELLS = 10_000
MAX_TRIALS = 10**8


def _trials(value: Any) -> Any:
    if isinstance(value, dict):
        return {key if isinstance(key, str) else label(key): _trials(inner) for key, inner in value.items()}
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= MAX_TRIALS or value % 1:
        raise ValueError(
            f"{str(value)[:40]} is no number of trials\n"
            f"Give a whole number up to {MAX_TRIALS:,}, or a mapping of them by tree or level."
        )
    return int(value)


def _distinct(levels: list[str]) -> list[str]:
    if len({level.casefold() for level in levels}) < len(levels):
        raise ValueError("a level is listed twice\nName each level once.")
    return levels


def _rows(value: Any) -> Any:
    return [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value


Arms = Annotated[list[float], Field(min_length=2, max_length=1000)]
ByBlock = Annotated[list[Arms], Field(min_length=1), BeforeValidator(_rows, json_schema_input_type=Arms | list[Arms])]


class BanditOptions(Options):
    probabilities: ByBlock | None = None
    """Each arm's chance of the higher reward; or a list of such lists, which blocks take in turn."""
    rewards: Range | None = None
    """The lower and higher reward, 0 and 1 unless given."""
    means: ByBlock | None = None
    """Of normal rewards, in the same form."""
    sd: Positive | None = None
    blocks: Annotated[int, Field(ge=1, le=100_000)] | None = None
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] | None = None
    """In each block."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.probabilities) == bool(self.means) or bool(self.means) != bool(self.sd):
            raise ValueError("the rewards are not defined\nGive either `probabilities`, or `means` and `sd`.")
        if len({len(row) for row in self.probabilities or self.means or ()}) > 1:
            raise ValueError("the blocks differ in their number of arms\nGive each block a number for every arm.")
        if any(not 0 <= chance <= 1 for row in self.probabilities or () for chance in row):
            raise ValueError("a probability is outside [0, 1]\nFor normal rewards give `means` and `sd`.")
        return self

    def applied(self, design: Design) -> Design:
        low, high = self.rewards or (0.0, 1.0)
        means = np.array(self.means or self.probabilities)
        if self.sd and not self.rewards:
            low, high = float(means.min() - 2 * self.sd), float(means.max() + 2 * self.sd)
        bandit = Bandit(tuple(map(tuple, means.tolist())), self.sd, (low, high) if self.rewards else None)
        return replace(
            design, arms=means.shape[1], blocks=self.blocks or len(means), rewards=(low, high), bandit=bandit
        )


class DesignOptions(Options):
    factors: dict[Name, Annotated[list[Name], Field(min_length=1), AfterValidator(_distinct)]] = {}
    trials: Annotated[Any, AfterValidator(_trials), WithJsonSchema({"type": ["integer", "object"]})] = None
    """Per cell and tree (and block); or a mapping by tree or level, which may be nested."""
    rt_range: OpenRange | None = None
    """Seconds within which response times are simulated."""
    bandit: BanditOptions | None = None
    covariates: Annotated[dict[str, PriorOptions], Field(max_length=20)] = {}
    """The distribution of each covariate over trials, written as a prior is."""
    stimuli: str | None = None
    """A file with a row for each trial, and a column for each covariate."""

    @property
    def states_trials(self) -> bool:
        return self.trials is not None or bool(self.bandit and self.bandit.trials)

    def outline(self) -> Design:
        """The design without trees and trials."""
        if (cells := prod(map(len, self.factors.values()))) > MAX_CELLS:
            raise refuse(f"the design has {cells:,} cells, and {MAX_CELLS:,} is the limit", "Drop a factor.", "factors")
        if self.trials is not None and self.bandit and self.bandit.trials:
            raise refuse("`trials` is given here and under `bandit`", "Keep one.", "trials")
        design = Design(tuple(self.factors), tuple(product(*self.factors.values())))
        design = replace(design, rt_range=(self.rt_range[0], self.rt_range[1])) if self.rt_range else design
        return self.bandit.applied(design) if self.bandit else design

    def counted(self, design: Design, trees: Sequence[Sequence[str]], known: Sequence[str]) -> Design:
        """With the trials, if there are any. `trees` has the names that each tree goes by; `known` has all trees'."""
        if (trials := self.bandit.trials if self.bandit and self.bandit.trials else self.trials) is None:
            return design
        valid, faults = ([*known, *design.cell_names, *(level for cell in design.cells for level in cell)], Faults())
        for key in _keys(trials):
            if key.casefold() not in map(str.casefold, valid):
                faults.add(f"'{key}' is no tree or level", nearest(key, filter(None, valid)), "trials", key)
        faults.raise_any()
        table = np.array(
            [[_look_up(trials, [*names, *cell, ".".join(cell)]) for names in trees or [[]]] for cell in design.cells]
        )
        if not table.any():
            raise refuse("the design has no trials", "Give a number above 0.", "trials")
        return design.with_trials(table)


def _keys(trials: Any) -> Iterator[str]:
    for key, inner in trials.items() if isinstance(trials, dict) else ():
        yield from (key, *_keys(inner))


def _look_up(trials: Any, names: list[str]) -> int:
    while isinstance(trials, dict):
        matches = [key for key in trials if key.casefold() in map(str.casefold, names)]
        if len(matches) != 1:
            cause = (
                f"{'several numbers' if matches else 'no number'} of trials for "
                f"{', '.join(dict.fromkeys(filter(None, names)))}"
            )
            raise refuse(cause, "Give each tree or level one number; nest mappings to cross them.", "trials")
        trials = trials[matches[0]]
    return int(trials)
