"""The field's plots of response times, each with observed points beside predicted lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.design import Design
from mfa_cli.core.output import OBSERVED_STYLE, PREDICTED_STYLE, Panel, Rule, Series, Style
from mfa_cli.core.timing import NO_OPTION
from mfa_cli.core.trials import Summaries
from mfa_cli.responses.timed_summaries import PERCENTILES, SPEED_BINS, Kind, contrasts, kinds

TIME = "Response time (s)"
FEWEST_LEVELS = 3
"""A numeric factor with fewer levels makes no curve."""


@dataclass(frozen=True)
class _Source:
    """The observed or the predicted summaries, with the style in which they are drawn."""

    values: Summaries
    style: Style

    def over_cells(self, cells: Sequence[str], statistic: str) -> Array:
        return np.array([self.values[cell, statistic] for cell in cells])

    def quantiles(self, cell: str, kind: Kind) -> Array:
        return np.array([self.values[cell, f"q{percent}{kind.suffix}"] for percent in PERCENTILES])

    def chance(self, cell: str, kind: Kind) -> float:
        """Return the share of all trials, those that time out included, that end in this kind of response."""
        return float(self.values[cell, kind.share] * (1 - self.values.get((cell, "missed"), 0)))


def panels(design: Design, observed: Summaries, predicted: Summaries) -> list[Panel]:
    """Return the plots that suit the design. The first shows the whole distributions."""
    sources = [_Source(observed, OBSERVED_STYLE), _Source(predicted, PREDICTED_STYLE)]
    stated = design.stated
    timed = [kind for at, kind in enumerate(kinds(design)) if at != design.timing.untimed]
    found = [_distributions(stated.cell_names, timed, sources)]
    if len(stated.cells) > 1:
        found.append(_quantile_probability(stated.cell_names, timed, *sources))
    if design.timing.untimed == NO_OPTION:
        found.append(_accuracy_by_speed(stated.cell_names, kinds(design)[0], sources))
    if contrasts(stated) and design.timing.untimed == NO_OPTION:
        found.append(_delta_functions(stated, kinds(design)[0], sources))
    return [*found, *_curves(design, timed[0], sources)]


def _share_label(kind: Kind) -> str:
    return "Accuracy" if kind.share == "accuracy" else f"Share of {kind.name} responses"


def _label(cell: str, kind: Kind, named: Sequence[Kind]) -> str:
    """Errors are rarer than correct responses, so they need no colour of their own."""
    if len(named) == 1 or named[0].name == "correct":
        return cell
    return ", ".join(filter(None, [cell, kind.name]))


def _distributions(cells: Sequence[str], named: Sequence[Kind], sources: Sequence[_Source]) -> Panel:
    """Plot defective distribution functions, each of which rises to the chance of its kind of response."""
    marks = []
    for source in sources:
        for cell in cells:
            for kind in named:
                heights = source.chance(cell, kind) * np.array(PERCENTILES) / 100
                times = source.quantiles(cell, kind)
                if np.isfinite(times).any():
                    marks.append(Series(times, heights, _label(cell, kind, named), source.style))
    title = "Correct responses and errors" if named[0].name == "correct" else "Distributions by response"
    return Panel(title, TIME, "Cumulative probability", marks, y_limits=(0, 1))


def _quantile_probability(cells: Sequence[str], named: Sequence[Kind], observed: _Source, predicted: _Source) -> Panel:
    """Plot the quantiles of each cell and kind above its chance (Ratcliff 2001). Lines join the cells."""
    marks = []
    for kind in named:
        for cell in cells:
            chances = np.full(len(PERCENTILES), observed.chance(cell, kind))
            marks.append(Series(chances, observed.quantiles(cell, kind), _label(cell, kind, named), observed.style))
    for kind in named:
        chances = np.array([predicted.chance(cell, kind) for cell in cells])
        quantiles = np.array([predicted.quantiles(cell, kind) for cell in cells])
        order = np.argsort(chances)
        marks += [Series(chances[order], times, style=predicted.style) for times in quantiles[order].T]
    return Panel("Quantiles by probability", "Probability of the response", TIME, marks, x_limits=(0, 1))


def _accuracy_by_speed(cells: Sequence[str], kind: Kind, sources: Sequence[_Source]) -> Panel:
    bins = [str(at + 1) for at in range(SPEED_BINS)]
    marks = [
        Series(range(SPEED_BINS), np.array([source.values[cell, f"caf{at}"] for at in bins]), cell, source.style)
        for source in sources
        for cell in cells
    ]
    share = _share_label(kind)
    return Panel(f"{share} by speed", "Speed bin, fast to slow", share, marks, x_names=bins)


def _delta_functions(design: Design, kind: Kind, sources: Sequence[_Source]) -> Panel:
    cells = design.cell_names
    marks = []
    for source in sources:
        for first, second in contrasts(design):
            label = f"{cells[second]} - {cells[first]}"
            means = (source.quantiles(cells[first], kind) + source.quantiles(cells[second], kind)) / 2
            deltas = np.array([source.values[label, f"delta{percent}"] for percent in PERCENTILES])
            marks.append(Series(means, deltas, label, source.style))
    return Panel("Delta function", "Mean response time (s)", "Difference (s)", [*marks, Rule("y")])


def _curves(design: Design, main: Kind, sources: Sequence[_Source]) -> Iterator[Panel]:
    """Yield a psychometric and a chronometric curve for each numeric factor."""
    stated = design.stated
    for at, factor in enumerate(stated.factors):
        try:
            levels = np.array([float(cell[at]) for cell in stated.cells])
        except ValueError:
            continue
        if len(set(levels)) < FEWEST_LEVELS:
            continue
        choice = main
        if design.timing.correct and levels.min() < 0 < levels.max():
            # The sign of such a factor says which response is correct, so its curve runs from one to the other.
            option = design.timing.options[0]
            choice = Kind(option, f"share_{option}", "")
        shares = _along(stated, at, levels, choice.share, sources)
        yield Panel("Psychometric curve", factor, _share_label(choice), shares)
        times = _along(stated, at, levels, f"mean_rt{main.suffix}", sources)
        yield Panel("Chronometric curve", factor, f"Mean time of {main.name} responses (s)", times)


def _along(design: Design, factor: int, levels: Array, statistic: str, sources: Sequence[_Source]) -> list[Series]:
    """Return a statistic along the levels of one factor, with a series for each combination of the others."""
    labels = np.array([".".join(cell[:factor] + cell[factor + 1 :]) for cell in design.cells])
    ascending = np.argsort(levels)
    marks = []
    for source in sources:
        values = source.over_cells(design.cell_names, statistic)
        for label in dict.fromkeys(labels.tolist()):
            own = ascending[labels[ascending] == label]
            marks.append(Series(levels[own], values[own], label, source.style))
    return marks
