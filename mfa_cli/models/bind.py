"""From a model's options, and those of the models that it extends, to a checked model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mfa_cli.core.design import Design
from mfa_cli.core.distributions import PriorOptions
from mfa_cli.core.errors import Faults, InputError, nearest, refuse
from mfa_cli.core.expression import parse
from mfa_cli.models.contract import Family
from mfa_cli.models.kinds.counts import CountFamily
from mfa_cli.models.model import Model
from mfa_cli.models.public import Parameter
from mfa_cli.models.recipe import ModelOptions, Recipe
from mfa_cli.models.registry import TYPES
from mfa_cli.models.settings import ParameterOptions, Setting
from mfa_cli.models.space import COVARIATE_HINT, Space
from mfa_cli.models.trial_run import try_out, try_prior

REACH = 100
"""Where a parameter has no limit, fits follow it for this many widths of its default range."""


def inherit(lineage: Sequence[ModelOptions]) -> ModelOptions:
    """The options of the last model, over those of its ancestors. `bind` merges the parameters."""
    merged: dict[str, Any] = {}
    for options in lineage:
        for key in options.model_fields_set & {*type(lineage[-1]).model_fields} - {"label", "extends"}:
            new, old = getattr(options, key), merged.get(key)
            adds = key == "constraints" and old and new
            merged[key] = old + new if adds else (old or {}) | new if isinstance(new, dict) else new
    return lineage[-1].model_copy(update=merged)


def make_recipe(options: ModelOptions, folder: Path, seed: int) -> Recipe:
    recipe = options.recipe(TYPES[str(options.type)][0], folder)
    family = recipe.build()
    if isinstance(family, CountFamily) and not (
        family.trees and all(len(names) > 1 for names in family.trees.values())
    ):
        raise refuse("a count model needs `trees`, each with two categories or more", "See docs/cookbook.md.")
    if not (family.has_simulator or family.defines("predict")):
        raise refuse("the model has no predictions, likelihood or simulator", "See docs/cookbook.md for the methods.")
    if options.likelihood and not (family.has_simulator and type(family).estimate is not Family.estimate):
        cause = "a likelihood can be simulated only for a simulator of counts or response times"
        raise refuse(cause, "Remove `likelihood`.", "likelihood")
    return replace(recipe, simulated=options.likelihood.simulated if options.likelihood else None, seed=seed)


def defaults_of(family: Family, design: Design) -> dict[str, Parameter]:
    def spelled_out(value: Any) -> Parameter:
        if isinstance(value, Parameter):
            return _within_reach(value)
        return Parameter(tuple(value)) if isinstance(value, tuple | list) else Parameter(value=value)

    own = {name: spelled_out(value) for name, value in family.own_defaults(design).items()}
    return own | {name: value for name, value in family.kind_defaults(design).items() if name not in own}


def _within_reach(parameter: Parameter) -> Parameter:
    """Let fits go past a default range, where the parameter's limits say that it has a meaning there."""
    if parameter.reach or not parameter.range or parameter.limits in (Parameter.limits, tuple(parameter.range)):
        return parameter
    low, high = parameter.range
    far = REACH * (high - low)
    return replace(parameter, reach=(max(parameter.limits[0], low - far), min(parameter.limits[1], high + far)))


def bind(name: str, lineage: Sequence[ModelOptions], recipe: Recipe, design: Design) -> Model:
    """Raises InputError, with keys relative to the model."""
    options, family = inherit(lineage), recipe.build()
    defaults = defaults_of(family, design)
    settings = _settings(family, defaults, lineage, design)
    space = Space(defaults, settings, design, [*family.constraints, *options.constraints], options.prior_where)
    model = Model(name, options.label or name, recipe, space)
    try_out(model)
    try_prior(model)
    return model


def undeclared_names(lineage: Sequence[ModelOptions], recipe: Recipe) -> list[str]:
    """Return the names in a model's expressions that are none of its parameters, and so may be covariates."""
    family = recipe.build()
    defaults = defaults_of(family, Design())
    settings = {name: ParameterOptions.default(default) for name, default in defaults.items()}
    for options in lineage:
        for name, new in options.parameters.items():
            settings[name] = settings[name].overridden(new) if name in settings else new
    written = {name for options in lineage for name in options.parameters}
    spelled_out = [name for name in family.mentions() if name not in written and not defaults[name].range]
    found = list(spelled_out)
    for name, setting in settings.items():
        for tie in (each.value for each in [setting, *setting.levels.values()] if isinstance(each.value, str)):
            with suppress(InputError):
                found += [used for used in parse(tie).names if used == name or used not in settings]
    return list(dict.fromkeys(found))


def with_priors(model: Model, priors: Mapping[str, PriorOptions]) -> Model:
    """With these priors on every level of the parameters that they name, where those are free."""
    settings = dict(model.space.settings)
    if not (names := {free.base for free in model.space.free} & set(priors)):
        return model
    for name in names:
        settings[name] = settings[name].with_prior(priors[name])
    changed = replace(model, space=model.space.with_settings(settings))
    try_prior(changed)
    return changed


def _settings(
    family: Family, defaults: Mapping[str, Parameter], lineage: Sequence[ModelOptions], design: Design
) -> dict[str, ParameterOptions]:
    written = dict.fromkeys(name for options in lineage for name in options.parameters)
    mentions, faults = family.mentions(), Faults()
    # A formula may use a numeric factor, a covariate, or one level of a parameter; the space looks those up.
    columns = {*design.factors, *(design.covariates.names if design.covariates else ())}
    borrowed = {n for n in mentions if n not in written and (n in columns or n.split(".")[0] in written)}
    borrowed -= {n for n in borrowed if n not in design.factors and defaults[n].range}
    for name, key in mentions.items():
        if name in written or name in borrowed or defaults[name].range:
            continue
        if defaults[name].about:
            remedy = f"Give it a range under `parameters`, such as {name}: [-5, 5], or [0.01, 5] if it is positive."
            faults.add(f"'{name}' is {defaults[name].about}, so it has no default range", remedy, "file")
        else:
            remedy = f"{nearest(name, written)} Else list it" if written else "List it"
            faults.add(
                f"unknown parameter '{name}'", f"{remedy} under `parameters`, as {name}: [0, 1]. {COVARIATE_HINT}", *key
            )
    faults.raise_any()
    spelled_out = mentions and not any(each.range or each.about for each in defaults.values())
    order = [*written, *defaults] if spelled_out else [*defaults, *written]
    settings = {n: ParameterOptions.default(defaults.get(n, Parameter())) for n in order if n not in borrowed}
    for options in lineage:
        for name, new in options.parameters.items():
            settings[name] = settings[name].overridden(new)
    for name, default in defaults.items():
        if name not in written and len({cell.value for cell in default.in_cells}) > 1:
            levels = {level: Setting(value=cell.value) for level, cell in zip(design.cell_names, default.in_cells)}
            settings[name] = settings[name].model_copy(update={"by": list(design.factors), "levels": levels})
    return settings
