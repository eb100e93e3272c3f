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


class Spec(Options):
    """Each block is checked apart, by the options of its type or estimator, so that all faults show at once."""

    title: Name | None = None
    seed: Seed = 0
    data: Any = None
    design: Any = None
    models: Entries
    analyses: Entries
    tables: Annotated[dict[str, Any], Field(max_length=MAX_ENTRIES)] = {}


def json_schema() -> dict[str, Any]:
    kinds: dict[Any, None] = dict.fromkeys(
        [Spec, DataOptions, DesignOptions, TableOptions, *ESTIMATORS.values(), *(o for _, o in TYPES.values())]
    )
    references, schema = models_json_schema([(kind, "validation") for kind in kinds])

    def ref(kind: Any) -> dict[str, Any]:
        return references[kind, "validation"]

    def chosen_by(key: str, options: dict[str, Any], otherwise: dict[str, Any]) -> dict[str, Any]:
        cases = [
            {"if": {"properties": {key: {"const": n}}, "required": [key]}, "then": ref(o)} for n, o in options.items()
        ]
        return {"type": "object", "properties": {key: {"enum": list(options)}}, "allOf": cases} | otherwise

    models = {name: options for name, (_, options) in TYPES.items()}
    extending = {"required": ["extends"], "anyOf": [ref(options) for options in dict.fromkeys(models.values())]}
    top = schema["$defs"].pop("Spec")
    top["properties"] |= {"data": ref(DataOptions), "design": ref(DesignOptions)}
    for key, entry in {
        "models": chosen_by("type", models, {"anyOf": [{"required": ["type"]}, extending]}),
        "analyses": chosen_by("estimator", ESTIMATORS, {"required": ["estimator"]}),
        "tables": ref(TableOptions),
    }.items():
        top["properties"][key]["additionalProperties"] = entry
    return (
        {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        | top
        | schema
        | {"title": "mfa spec", "description": "A study for mfa."}
    )
