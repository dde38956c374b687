"""The JSON Schema of a policy file."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gateway.policy.document import Document


class _AsWritten(GenerateJsonSchema):
    """Adds the short forms that the models' validators take, and drops what means nothing in a file."""

    def list_schema(self, schema: core_schema.ListSchema) -> JsonSchemaValue:
        many = super().list_schema(schema)
        return {"anyOf": [many["items"], many]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        mapping = super().model_schema(schema)
        return mapping if schema["cls"] is Document else {"anyOf": [{"type": "string"}, mapping]}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    schema = Document.model_json_schema(schema_generator=_AsWritten)
    schema["properties"]["version"] |= {"const": 1, "type": "integer"}
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "pgintent policy"}
