"""The difference in fit of each pair of models under either generator.

This is the parametric bootstrap cross-fitting method of Wagenmakers, Ratcliff, Gomez & Iverson (2004).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.output import Figure, Panel, Row, Rule, Section, Series, Table, sampled, shared
from mfa_cli.core.precision import SE_SHARE
from mfa_cli.core.task import Result, Runner
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.recovery.runs import Run
from mfa_cli.estimators.shared import citations
from mfa_cli.estimators.shared.fitting import fit_all
from mfa_cli.inference.criteria import side_by_side
from mfa_cli.inference.fit import FAILED

RESAMPLES = 40
LEAST_DATASETS = 10
MOST_PANELS = 15
MOST_SHOWN = 10
NOTE = (
    "The difference is the deviance of the model less that of the other; below the cut it speaks for the "
    "model. `correct` is how often the cut names the generator, on data sets that did not set it."
)
CAPTION = (
    "The difference in deviance under each generator, with the cut that separates them best. The farthest 4% "
    "at each end are not drawn, and observed values beyond them stand at the edge."
)


def comparable(setup: Setup, sweep: Mapping[float, Sequence[Design]]) -> dict[int, float]:
    """Map each participant whose own trials are within a fifth of the simulated ones to that step of the sweep."""
    if not (setup.observed and setup.models[0].describes(setup.observed.participants[0].data)):
        return {}
    found: dict[int, float] = {}
    for trials, designs in sweep.items():
        for d, (each, design) in enumerate(zip(setup.observed.participants, designs)):
            if np.allclose(each.data.trials()[0], design.blocks * np.array(design.trials), rtol=0.2):
                found.setdefault(d, trials)
    return found


@dataclass(frozen=True)
class Landscape:
    first: Run
    second: Run
    below: Array
    """These are the differences under the first generator."""
    above: Array
    observed: dict[str, float]

    @cached_property
    def cut(self) -> float:
        return best_cut(self.below, self.above)

    @property
    def _head(self) -> Row:
        return {"trials": self.first.trials, "model": self.first.generator.name, "other": self.second.generator.name}

    def separation(self) -> Row:
        """The cut's error is from a bootstrap, and its merit from two-fold cross-validation."""
        rng = np.random.default_rng(0)
        sides = (self.below, self.above)
        resampled = [best_cut(*(rng.choice(side, len(side)) for side in sides)) for _ in range(RESAMPLES)]
        # The data sets at even places are judged by the cut of those at odd places, and the other way round.
        crossed = [best_cut(*(side[start::2] for side in sides)) for start in (1, 0)]
        hits = [self.below < np.resize(crossed, len(self.below)), self.above > np.resize(crossed, len(self.above))]
        variance = sum((side.sum() + 0.5) * ((~side).sum() + 0.5) / len(side) ** 3 for side in hits)
        return self._head | {
            "cut": self.cut,
            "cut_se": np.std(resampled, ddof=1) or np.nan,
            "correct": np.mean([side.mean() for side in hits]),
            "correct_se": variance**0.5 / 2,
        }

    def places(self) -> list[Row]:
        return [
            {
                "participant": name,
                **self._head,
                "difference": value,
                "share_model": (self.below <= value).mean(),
                "share_other": (self.above <= value).mean(),
                "favours": self._head["model" if value < self.cut else "other"],
            }
            for name, value in self.observed.items()
        ]

    def panel(self) -> Panel:
        values = np.concatenate([self.below, self.above, [self.cut]])
        low, high = np.quantile(values[np.isfinite(values)], [0.04, 0.96])
        edges = np.linspace(min(low, self.cut - 1), max(high, self.cut + 1), 41)
        shares = [np.histogram(side[np.isfinite(side)], edges)[0] / len(side) for side in (self.below, self.above)]
        labels = self.first.generator.label, self.second.generator.label
        marks: list[Series | Rule] = [Series(edges, share, label, "steps") for share, label in zip(shares, labels)]
        marks.append(Rule("x", self.cut, "best cut"))
        if self.observed:
            places = np.clip(list(self.observed.values()), edges[0], edges[-1])
            marks.append(Series(places, np.full(len(places), 1.08 * np.max(shares)), "observed"))
        return Panel(" less ".join(labels), "Difference in deviance", "Share of data sets", marks)


def add_landscapes(
    section: Section, setup: Setup, runs: Sequence[Run], placed: Mapping[int, float], runner: Runner
) -> None:
    """Add the tables and the figure. `placed` comes from `comparable`."""
    participants = setup.observed.participants if placed and setup.observed else ()
    fits = [fit_all(model, participants, runner).fits for model in setup.models if participants]
    landscapes = []
    for first, second in (pair for pair in combinations(runs, 2) if pair[0].trials == pair[1].trials):
        pair = [setup.names.index(run.generator.name) for run in (first, second)]
        below, above = (d[~np.isnan(d)] for d in (_differences(run.result, pair) for run in (first, second)))
        observed = _differences(side_by_side(fits), pair) if fits else np.empty(0)
        members = [d for d, trials in sorted(placed.items()) if trials == first.trials and not np.isnan(observed[d])]
        if min(len(below), len(above)) >= LEAST_DATASETS:
            own = {participants[d].name: observed[d] for d in members}
            landscapes.append(Landscape(first, second, below, above, own))
    if not landscapes:
        return
    name = f"{setup.name}_landscape"
    cuts = [each.separation() for each in landscapes]
    cut_se, correct_se = (np.nan_to_num([row[key] for row in cuts]) for key in ("cut_se", "correct_se"))
    # The data sets are the same on every machine, but one fit can move the best cut to another gap between them.
    errors = sampled("cut", cut_se, floor=0.002, se_column="cut_se")
    errors |= {"correct": 0.001 + correct_se / 5, "correct_se": SE_SHARE * correct_se}
    role = "main" if len(cuts) <= MOST_SHOWN else "data"
    title = "The cut that separates two models best"
    section.tables.append(Table.from_rows(name, title, cuts, notes=(NOTE,), role=role, errors=errors))
    places = [row for each in landscapes for row in each.places()]
    if places:
        errors = shared(0.002, "difference share_model share_other") | {"favours": np.inf}
        title = "Observed differences"
        section.tables.append(Table.from_rows(f"{setup.name}_observed", title, places, role="data", errors=errors))
    drawn = [each for each in landscapes if (each.observed if places else each.first.trials == runs[-1].trials)]
    section.figures.append(Figure(name, CAPTION, [each.panel() for each in drawn[:MOST_PANELS]]))
    section.citations.append(citations.CROSS_FITTING)


def _differences(fits: Result, pair: list[int]) -> Array:
    """Rounded, so that the optimiser's last digits do not tell fits apart that are the same."""
    value = fits["log_likelihood"][:, pair]
    value = np.where((fits["status"][:, pair] == FAILED) & (value > -np.inf), np.nan, value)
    with np.errstate(invalid="ignore"):
        return (2 * (value[:, 1] - value[:, 0])).round(2)


def best_cut(below: Array, above: Array) -> float:
    """Return the value that leaves the greatest mean share of `below` under it and of `above` over it."""
    values = np.unique(np.concatenate([below, above, [0.0]]))
    values = values[np.isfinite(values)]
    cuts = np.concatenate([[values[0] - 0.005], (values[1:] + values[:-1]) / 2, [values[-1] + 0.005]])
    under = [np.searchsorted(np.sort(side), cuts) for side in (below, above)]
    merit = under[0] * len(above) - under[1] * len(below)
    best = cuts[merit == merit.max()]
    return float(best[len(best) // 2])
