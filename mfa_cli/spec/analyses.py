"""The `analyses:` and `tables:` blocks."""

import re
from collections.abc import Mapping
from typing import Any

from mfa_cli.core.errors import Faults, RunError, nearest, refuse
from mfa_cli.core.observed import Observed
from mfa_cli.estimators.assembled import TableOptions
from mfa_cli.estimators.base import Analysis, Setup
from mfa_cli.estimators.registry import ESTIMATORS
from mfa_cli.models.model import Model
from mfa_cli.spec.study import Planned
from mfa_cli.spec.validation import validated

_FILE_STEM = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w[\w.-]{0,79}", re.IGNORECASE)
"""The first part rules out the names that Windows keeps for devices."""


def read_analyses(raw: Mapping[str, Any], models: Mapping[str, Any], faults: Faults) -> dict[str, Analysis]:
    """Return the analyses whose options can be read. `models` is the spec's block, as written."""
    found = {}
    for name, entry in raw.items():
        entry = entry if isinstance(entry, dict) else {}
        _check_chosen_models(name, entry.get("models", []), models, faults)
        options = _read_analysis(name, entry, faults)
        if options:
            found[name] = options
    return found


def _check_chosen_models(name: str, chosen: Any, models: Mapping[str, Any], faults: Faults) -> None:
    if not isinstance(chosen, list):
        chosen = [chosen]
    for model in chosen:
        if isinstance(model, str | int) and str(model) not in models:
            faults.add(f"there is no model '{model}'", nearest(str(model), models), "analyses", name, "models")


def _read_analysis(name: str, entry: dict[str, Any], faults: Faults) -> Analysis | None:
    estimator = entry.get("estimator")
    if estimator is None:
        remedy = f"Write {{estimator: ...}} with one of: {', '.join(ESTIMATORS)}."
        faults.add("`estimator` is missing", remedy, "analyses", name)
        return None
    if str(estimator) not in ESTIMATORS:
        remedy = nearest(str(estimator), ESTIMATORS)
        faults.add(f"unknown estimator '{estimator}'", remedy, "analyses", name, "estimator")
        return None
    return validated(ESTIMATORS[estimator], entry, faults, "analyses", name)


def check_names(blocks: Mapping[str, Mapping[str, Any]], analyses: Mapping[str, Analysis], faults: Faults) -> None:
    """Check that the names in each block can become distinct names of files, whatever their case."""
    owners: dict[str, str] = {}
    for key, names in blocks.items():
        for name in names:
            if not _FILE_STEM.fullmatch(name):
                remedy = "Use up to 80 letters, digits, `_` and `-`; free text goes in `title`."
                faults.add(f"'{name[:80]}' cannot be the name of a file", remedy, key, name)
            stems = analyses[name].stems(name) if key == "analyses" and name in analyses else [name]
            for stem in stems:
                if stem.casefold() in owners:
                    cause = f"'{name}' and '{owners[stem.casefold()]}' would both write files named {stem}"
                    faults.add(cause, "Rename one.", key, name)
                    break
            owners |= {stem.casefold(): name for stem in stems}


def plan(
    name: str,
    options: Analysis,
    models: list[Model],
    observed: Observed | None,
    parents: Mapping[str, str],
    stating_trials: frozenset[str],
) -> Planned:
    """Check and size an analysis, or raise InputError with keys relative to the analysis."""
    try:
        setup = Setup(name, options.adapted(models), observed, parents, stating_trials)
        return Planned(options, setup, options.plan(setup))
    except RunError as error:  # a model that breaks when it is tried is a fault of the input
        raise refuse(str(error)) from None


def read_tables(
    raw: Mapping[str, Any], analyses: Mapping[str, Any], planned: Mapping[str, Planned], faults: Faults
) -> dict[str, TableOptions]:
    """Return the tables whose options can be read. `analyses` is the spec's block, as written."""
    tables = {}
    for name, entry in raw.items():
        table = validated(TableOptions, entry, faults, "tables", name)
        if table:
            tables[name] = table
    for name, table in tables.items():
        for at, row in enumerate(table.rows):
            with faults.under("tables", name, "rows", at):
                if row.analysis not in analyses:
                    raise refuse(f"there is no analysis '{row.analysis}'", nearest(row.analysis, analyses), "analysis")
                if row.analysis in planned:
                    source = planned[row.analysis]
                    row.check(source.options, source.setup)
    return tables
