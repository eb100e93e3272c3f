"""The top level of a spec, and the JSON Schema of the whole."""

from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import models_json_schema

from mfa_cli.core.design_options import DesignOptions
from mfa_cli.core.options import Name, Options
from mfa_cli.data.options import DataOptions
from mfa_cli.estimators.assembled import TableOptions
from mfa_cli.estimators.registry import ESTIMATORS
from mfa_cli.models.registry import TYPES

MAX_ENTRIES = 500
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Entries = Annotated[dict[str, Any], Field(min_length=1, max_length=MAX_ENTRIES)]
Schema = dict[str, Any]


class Spec(Options):
    """Each block is checked apart, by the options of its type or estimator, so that all faults show at once."""

    title: Name | None = None
    seed: Seed = 0
    data: Any = None
    design: Any = None
    models: Entries
    analyses: Entries
    tables: Annotated[dict[str, Any], Field(max_length=MAX_ENTRIES)] = {}


def json_schema() -> Schema:
    """Return the schema of a whole spec, in which `type` and `estimator` choose the options of their entry."""
    by_type = {name: options for name, (_, options) in TYPES.items()}
    model_classes = list(dict.fromkeys(by_type.values()))
    classes: list[Any] = [Spec, DataOptions, DesignOptions, TableOptions, *ESTIMATORS.values(), *model_classes]
    by_class_and_mode, definitions = models_json_schema([(each, "validation") for each in classes])
    references = {each: reference for (each, _), reference in by_class_and_mode.items()}

    model = _chosen_by("type", {name: references[options] for name, options in by_type.items()})
    extending = {"required": ["extends"], "anyOf": [references[options] for options in model_classes]}
    model["anyOf"] = [{"required": ["type"]}, extending]
    analysis = _chosen_by("estimator", {name: references[options] for name, options in ESTIMATORS.items()})
    analysis["required"] = ["estimator"]

    top = definitions["$defs"].pop("Spec")
    blocks = top["properties"]
    blocks["data"] = references[DataOptions]
    blocks["design"] = references[DesignOptions]
    blocks["models"]["additionalProperties"] = model
    blocks["analyses"]["additionalProperties"] = analysis
    blocks["tables"]["additionalProperties"] = references[TableOptions]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **top,
        **definitions,
        "title": "mfa spec",
        "description": "A study for mfa.",
    }


def _chosen_by(key: str, schemas: dict[str, Schema]) -> Schema:
    """Return the schema of a mapping in which the value of `key` says which of the schemas applies."""
    cases = []
    for name, schema in schemas.items():
        has_this_name = {"properties": {key: {"const": name}}, "required": [key]}
        cases.append({"if": has_this_name, "then": schema})
    return {"type": "object", "properties": {key: {"enum": list(schemas)}}, "allOf": cases}
