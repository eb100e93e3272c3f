"""The model types as tables, for `mfa models`."""

import inspect

from mfa_cli.core.design import Design
from mfa_cli.core.errors import nearest, refuse
from mfa_cli.core.output import Row, Table
from mfa_cli.models.bind import defaults_of
from mfa_cli.models.contract import Family
from mfa_cli.models.public import Parameter
from mfa_cli.models.recipe import ModelOptions
from mfa_cli.models.registry import TYPES


def overview() -> Table:
    rows = []
    for name in TYPES:
        free = [key for key, each in defaults_of(_family(name), Design()).items() if each.range and each.value is None]
        rows.append({"type": name, "free by default": ", ".join(free) or "yours", "about": _about(name)[0]})
    return Table.from_rows("models", "Model types", rows, notes=("`mfa models TYPE` shows one in full.",), role="view")


def details(name: str) -> Table:
    if name not in TYPES:
        raise refuse(f"unknown model type '{name}'", nearest(name, TYPES))
    family, (summary, conventions) = _family(name), _about(name)
    rows = [_row(key, each) for key, each in defaults_of(family, Design()).items()] or [{"parameter": "yours"}]
    trees = "; ".join(f"{tree} ({', '.join(categories)})" for tree, categories in family.trees.items())
    keys = ", ".join(key for key in TYPES[name][1].model_fields if key not in ModelOptions.model_fields)
    notes = (conventions, trees and f"Trees: {trees}.", keys and f"Own keys: {keys}.", family.citation)
    return Table.from_rows(name, f"{name}: {summary}", rows, notes=tuple(filter(None, notes)), role="view")


def _row(name: str, parameter: Parameter) -> Row:
    unset = "free" if parameter.range else "give it"
    return {
        "parameter": name,
        "default": unset if parameter.value is None else f"{parameter.value:g}",
        "range": "{:g} to {:g}".format(*parameter.range) if parameter.range else "",
        "about": parameter.about,
    }


def _about(name: str) -> tuple[str, str]:
    summary, _, rest = (inspect.getdoc(TYPES[name][0]) or "").partition("\n\n")
    return summary, " ".join(rest.split())


def _family(name: str) -> Family:
    """An empty one for the types that the user spells out."""
    make = TYPES[name][0]
    required = any(each.default is each.empty for each in inspect.signature(make).parameters.values())
    return Family() if required else make()
