"""The JSON Schema of snowdock.yaml, for editors. It describes what may be typed, shorthands included."""

from __future__ import annotations

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from snowdock.config.model import Config
from snowdock.config.values import as_list

PLAIN_VALUE = {"type": ["string", "number", "boolean"]}


class _AsTyped(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        if "json_schema_input_schema" in schema:
            return described
        # A list may be written as a single item. Any other shorthand with no declared input type is a plain value.
        short = described["items"] if schema["function"]["function"] is as_list else PLAIN_VALUE
        return {"anyOf": [described, short]}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """An editor reads `job: 34` as a number, and snowdock takes it as text."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> str:
    schema = Config.model_json_schema(schema_generator=_AsTyped)
    return json.dumps({"$schema": _AsTyped.schema_dialect, **schema, "title": "snowdock.yaml"}, indent=2) + "\n"
