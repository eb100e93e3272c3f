"""The curves of recovery against the number of trials, and the fewest trials that meet a target."""

from math import inf

from mfa_cli.core.output import Figure, Panel, Row, Rule, Series, Table, shared
from mfa_cli.estimators.base import Setup
from mfa_cli.estimators.shared import describe
from mfa_cli.models.model import Model


def curves(
    setup: Setup, generators: list[Model], diagonal: list[Row], criteria: list[str], target: float | None
) -> Figure:
    panels = []
    for criterion in criteria:
        marks: list[Series | Rule] = [Rule("y", target, "target")] if target else []
        for model in generators:
            own = [row for row in diagonal if (row["criterion"], row["simulated"]) == (criterion, model.name)]
            x, y, low, high = ([row[key] for row in own] for key in ("trials", "confusion", "low", "high"))
            marks.append(Series(x, y, model.label, "both", low, high))
        panels.append(
            Panel(describe.CRITERIA[criterion], "Trials per cell", "Recovered", marks, y_limits=(0, 1.02), log_x=True)
        )
    return Figure(f"{setup.name}_trials", "How often each generator is recovered, with 95% intervals.", panels)


def trials_needed(setup: Setup, diagonal: list[Row], criteria: list[str], target: float) -> Table:
    rows = []
    for criterion in criteria:
        by_trials: dict[float, list[Row]] = {}
        for row in (row for row in diagonal if row["criterion"] == criterion):
            by_trials.setdefault(row["trials"], []).append(row)
        enough = _fewest(by_trials, "confusion", target)
        worst = min(by_trials[enough or max(by_trials)], key=lambda row: row["confusion"])
        rows.append(
            {
                "criterion": criterion,
                "target": target,
                "trials": enough,
                "trials_low": _fewest(by_trials, "high", target),
                "trials_high": _fewest(by_trials, "low", target),
                "model": worst["simulated"],
                **{key: worst[key] for key in ("confusion", "low", "high")},
                "answer": f"reached at {enough:g}" if enough else f"not reached by {max(by_trials):g}",
            }
        )
    note = (
        "`trials_low` is the fewest at which every interval reaches the target, and `trials_high` the fewest at "
        "which every interval lies above it. The model is the one recovered least often."
    )
    errors = shared(0.002, "confusion low high") | shared(inf, "trials_low trials_high")
    return Table.from_rows(
        f"{setup.name}_target", "Trials needed", rows, notes=(note,), hidden=("trials",), errors=errors
    )


def _fewest(by_trials: dict[float, list[Row]], column: str, target: float) -> float | None:
    """Return the fewest trials at which this column reaches the target for every generator."""
    return next((trials for trials, rows in by_trials.items() if all(row[column] >= target for row in rows)), None)
