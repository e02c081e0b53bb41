"""The JSON Schema of job files, with the short forms that pydantic's own would not show."""

from __future__ import annotations

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from ..job.model import Job
from ..settings import Settings, as_list, split_names
from ..stages.naming import stage_from
from ..stages.registry import STAGES
from .reference import summary_of

_STAGE = "https://molbag.invalid/stage"  # pydantic lets a reference that it did not make pass only as a URL
_VARIABLE = {"type": "string", "pattern": r"\$\{\w+\}"}


def job_schema() -> dict[str, Any]:
    models: list[type[Settings]] = [Job, *STAGES.values()]
    references, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_AsTyped)
    settings = {name: references[stage, "validation"] for name, stage in STAGES.items()}
    job = schema["$defs"].pop(Job.__name__)
    whole = {
        "$schema": _AsTyped.schema_dialect,
        **job,
        "title": "A molbag job",
        "$defs": {**schema["$defs"], "Stage": _any_stage(settings)},
    }
    return dict(json.loads(json.dumps(whole).replace(_STAGE, "#/$defs/Stage")))


def _any_stage(settings: dict[str, JsonSchemaValue]) -> JsonSchemaValue:
    bare = list(filter(_needs_no_settings, STAGES))
    keys = {
        name: {
            "description": summary_of(STAGES[name]),
            **(_either(schema, {"type": "null"}) if name in bare else schema),
        }
        for name, schema in settings.items()
    }
    with_settings = {
        "type": "object",
        "properties": keys,
        "patternProperties": {f"^{name.replace('_', '-')}$": key for name, key in keys.items() if "_" in name},
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
    }
    return _either({"enum": sorted({*bare, *(name.replace("_", "-") for name in bare)})}, with_settings)


def _needs_no_settings(name: str) -> bool:
    try:
        STAGES[name].model_validate({})
    except ValueError:
        return False
    return True


def _either(*schemas: JsonSchemaValue) -> JsonSchemaValue:
    return {"anyOf": list(schemas)}


class _AsTyped(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        whole = super().model_schema(schema)
        if (main := schema["cls"].main) is None:
            return whole
        return _either(whole, {"allOf": [whole["properties"][main], {"not": {"type": ["object", "null"]}}]})

    def function_plain_schema(self, schema: core_schema.PlainValidatorFunctionSchema) -> JsonSchemaValue:
        if schema["function"]["function"] is stage_from:
            return {"$ref": _STAGE}
        return super().function_plain_schema(schema)

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        whole = super().function_before_schema(schema)
        if schema["function"]["function"] in (as_list, split_names):
            return _either(whole, whole["items"])
        takes_words_for_numbers = schema["schema"]["type"] in ("int", "nullable")  # as in `count: all`
        return _either(whole, {"type": "string"}) if takes_words_for_numbers else whole

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor reads `007` as a number and `NO` as false, where molbag keeps the text."""
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return _either(super().int_schema(schema), _VARIABLE)

    def float_schema(self, schema: core_schema.FloatSchema) -> JsonSchemaValue:
        return _either(super().float_schema(schema), _VARIABLE)

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return _either(super().bool_schema(schema), _VARIABLE)

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return _either(super().literal_schema(schema), _VARIABLE)
