"""Of a recovery study: the difference in fit of each pair of models under either generator.

This is the parametric bootstrap cross-fitting method of Wagenmakers, Ratcliff, Gomez & Iverson (2004).
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mfa_cli.core.arrays import Array
from mfa_cli.core.data.base import Participant
from mfa_cli.core.design import Design
from mfa_cli.core.output import Figure, Panel, Row, Rule, Section, Series, Table
from mfa_cli.core.task import Runner
from mfa_cli.estimators import citations
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.confusion import Run
from mfa_cli.estimators.fit import fit_all
from mfa_cli.inference.fit import FAILED

RESAMPLES = 40
MOST_PANELS = 15
NOTE = (
    "The difference is the deviance of the model less that of the other; "
    "below the cut it speaks for the model. "
    "`correct` is how often the cut names the generator, on data sets that did not set it."
)


def comparable(setup: Setup, designs: Sequence[Design]) -> list[tuple[Participant, Design]]:
    """The participants whose trials are within a fifth of a simulated design's in every cell, with that
    design."""
    found = []
    for each in setup.observed.participants if setup.observed else ():
        if type(each.data) is setup.models[0].family.observes and each.data.design.trees == designs[0].trees:
            own = each.data.trials()[0]
            for design in (design for design in designs if design.cells == each.data.design.cells):
                if np.allclose(own, design.blocks * np.array(design.trials), rtol=0.2):
                    found.append((each, design))
                    break
    return found


def add_landscapes(section: Section, setup: Setup, runs: Sequence[Run], runner: Runner) -> None:
    placed = comparable(setup, [run.design for run in runs])
    if placed:
        fits = [fit_all(model, [each for each, _ in placed], runner) for model in setup.models]
        observed = _deviances(
            *(np.transpose([own[key] for own in fits]) for key in ("log_likelihood", "status"))
        )
    rows, places, panels = list[Row](), list[Row](), []
    for first, second in (pair for pair in combinations(runs, 2) if pair[0].trials == pair[1].trials):
        pair = [setup.names.index(run.generator.name) for run in (first, second)]
        below, above = (
            _differences(_deviances(run.result["log_likelihood"], run.result["status"]), pair)
            for run in (first, second)
        )
        below, above = below[~np.isnan(below)], above[~np.isnan(above)]
        if min(len(below), len(above)) < 10:
            continue
        head: Row = {"trials": first.trials, "model": first.generator.name, "other": second.generator.name}
        rows.append(head | _separation(below, above))
        own: list[Row] = [
            {"participant": each.name} | head | _place(value, below, above, rows[-1]["cut"], head)
            for (each, design), value in zip(placed, _differences(observed, pair) if placed else ())
            if design == first.design and not np.isnan(value)
        ]
        places += own
        if own or (first.trials == runs[-1].trials and not placed):
            panels.append(
                _panel(first, second, below, above, rows[-1]["cut"], [row["difference"] for row in own])
            )
    if not rows:
        return
    cuts, shares = ([row[key] for row in rows] for key in ("cut_se", "correct_se"))
    tolerance = dict.fromkeys(("cut", "cut_se"), 0.01 + 3 * np.array(cuts)) | dict.fromkeys(
        ("correct", "correct_se"), 0.005 + np.array(shares)
    )
    role = "main" if len(rows) <= 10 else "data"
    section.tables.append(
        Table.from_rows(
            f"{setup.name}_landscape",
            "The cut that separates two models best",
            rows,
            notes=(NOTE,),
            role=role,
            tolerance=tolerance,
        )
    )
    if places:
        slack = dict.fromkeys(("difference", "share_model", "share_other"), 0.01) | {"favours": np.inf}
        section.tables.append(
            Table.from_rows(
                f"{setup.name}_observed", "Observed differences", places, role="data", tolerance=slack
            )
        )
    caption = (
        "The difference in deviance under each generator, with the best cut. "
        "The outer bars hold all beyond them."
    )
    section.figures.append(Figure(f"{setup.name}_landscape", caption, panels[:MOST_PANELS]))
    section.citations.append(citations.CROSS_FITTING)


def _deviances(log_likelihood: Array, status: Array) -> Array:
    return np.where((status == FAILED) & (log_likelihood > -np.inf), np.nan, -2 * log_likelihood)


def _differences(deviances: Array, pair: list[int]) -> Array:
    """Rounded, so that the optimiser's last digits do not tell fits apart that are the same."""
    with np.errstate(invalid="ignore"):
        return (deviances[:, pair[0]] - deviances[:, pair[1]]).clip(-1e9, 1e9).round(2)


def best_cut(below: Array, above: Array) -> float:
    """The value that leaves the greatest mean share of `below` under it and of `above` over it."""
    values = np.unique(np.concatenate([below, above]))
    cuts = np.append((values[1:] + values[:-1]) / 2, values[-1] + 0.005)
    merit = np.searchsorted(np.sort(below), cuts) * len(above) - np.searchsorted(np.sort(above), cuts) * len(
        below
    )
    best = cuts[merit == merit.max()]
    return float(best[len(best) // 2])


def _separation(below: Array, above: Array) -> Row:
    rng = np.random.default_rng(0)
    cuts = [best_cut(rng.choice(below, len(below)), rng.choice(above, len(above))) for _ in range(RESAMPLES)]
    halves = [best_cut(below[1 - half :: 2], above[1 - half :: 2]) for half in (0, 1)]
    hits = [below < np.resize(halves, len(below)), above > np.resize(halves, len(above))]
    variance = sum((side.sum() + 0.5) * ((~side).sum() + 0.5) / len(side) ** 3 for side in hits)
    row = {"cut": best_cut(below, above), "cut_se": np.std(cuts, ddof=1) or np.nan}
    return row | {"correct": np.mean([side.mean() for side in hits]), "correct_se": variance**0.5 / 2}


def _place(value: float, below: Array, above: Array, cut: float, head: Row) -> Row:
    shares = {"share_model": (below <= value).mean(), "share_other": (above <= value).mean()}
    return {"difference": value} | shares | {"favours": head["model"] if value < cut else head["other"]}


def _panel(first: Run, second: Run, below: Array, above: Array, cut: float, observed: list[float]) -> Panel:
    low, high = np.quantile(np.concatenate([below, above]), [0.04, 0.96])
    edges = np.linspace(min(low, cut - 1), max(high, cut + 1), 41)
    marks: list[Series | Rule] = [
        Series(
            edges,
            np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / len(values),
            run.generator.label,
            "steps",
        )
        for run, values in ((first, below), (second, above))
    ]
    marks.append(Rule("x", cut, "best cut"))
    if observed:
        marks.append(Series(np.clip(observed, edges[0], edges[-1]), np.zeros(len(observed)), "observed"))
    return Panel(
        f"{first.generator.label} less {second.generator.label}",
        "Difference in deviance",
        "Share of data sets",
        marks,
    )
