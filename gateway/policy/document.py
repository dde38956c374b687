"""The format of a policy file. The JSON Schema for editors is generated from these models."""

import json
from functools import partial
from typing import Annotated, Any, Literal, Self, TypeVar

from pglast.parser import ParseError, parse_sql_json
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    field_validator,
    model_validator,
)
from pydantic_core import core_schema

from gateway.policy.patterns import Pattern

_Item = TypeVar("_Item")

_NOT_PLAIN = {
    "intoClause": "INTO",
    "lockingClause": "a locking clause",
    "ParamRef": "a parameter",
    "InsertStmt": "INSERT",
    "UpdateStmt": "UPDATE",
    "DeleteStmt": "DELETE",
    "MergeStmt": "MERGE",
}


def _plain_select(sql: str) -> str:
    def refuse_effects(node: dict[str, Any]) -> dict[str, Any]:
        for key in node.keys() & _NOT_PLAIN.keys():
            raise ValueError(f"it must be one plain SELECT, without {_NOT_PLAIN[key]}")
        return node

    try:
        statements = json.loads(parse_sql_json(sql), object_hook=refuse_effects)["stmts"]
    except ParseError as error:
        raise ValueError(f"its SQL is not valid: {error.args[0]}") from None
    except RecursionError:
        raise ValueError("its SQL is nested too deeply") from None
    if len(statements) != 1 or "SelectStmt" not in statements[0]["stmt"]:
        raise ValueError("it must be one plain SELECT")
    start, length = statements[0].get("stmt_location", 0), statements[0].get("stmt_len")
    return sql.encode()[start : start + length if length else None].decode().strip()


def _pattern(qualifiable: bool) -> GetPydanticSchema:
    read = partial(Pattern, qualifiable=qualifiable)
    text = core_schema.str_schema(strip_whitespace=True)
    return GetPydanticSchema(lambda *_: core_schema.no_info_after_validator_function(read, text))


def _column(name: Pattern) -> Pattern:
    if "." in name.text and not name.text.startswith('"'):
        raise ValueError(f"{name.text!r} is not a column's name: write it without its table")
    return name


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
OneOrMore = Annotated[list[_Item], BeforeValidator(_as_list)]
QualifiedName = Annotated[Pattern, _pattern(qualifiable=True)]
SingleName = Annotated[Pattern, _pattern(qualifiable=False)]
ColumnName = Annotated[SingleName, AfterValidator(_column)]
FallbackName = Annotated[Literal["rewrite", "suggest", "reject"], _ANY_CASE]
GradeName = Annotated[Literal["exact", "matched", "related"], _ANY_CASE]
Confidence = Annotated[float, Field(ge=0, le=1)]
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, str_strip_whitespace=True)

    @field_validator("*", mode="before")
    @classmethod
    def _filled_in(cls, value: object) -> object:
        if value is None:  # a key without a value may be the end of a file that was cut short
            raise ValueError("empty")
        return value


class AllowEntry(_Section):
    table: QualifiedName
    """schema.table, or a bare name for every schema. * and ? are wildcards."""
    reason: str | None = None
    """Why the rule exists. Users see it when they are refused."""
    means: str | None = None
    """What the table holds, in plain words. It guides the search for a substitute."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: object) -> object:
        return {"table": value} if isinstance(value, str) else value


class RewrittenEntry(AllowEntry):
    fallback: FallbackName | None = None
    """Run the best rewrite, only suggest it, or look for none."""
    accept: GradeName | None = None
    """The loosest grade of rewrite to run."""
    min_confidence: Confidence | None = None
    """The least confidence at which a rewrite runs."""
    instead: Annotated[str, AfterValidator(_plain_select)] | None = None
    """A SELECT over allowed tables that yields this table's rows, under its column names."""

    @model_validator(mode="after")
    def _instead_of_one_table(self) -> Self:
        if self.instead and self.table.has_wildcard:
            raise ValueError(f"`instead` stands for one table, so name it in place of {self.table}")
        return self


class DenyEntry(RewrittenEntry):
    columns: Annotated[OneOrMore[ColumnName], Field(min_length=1)] = []
    """Deny only these; other rules decide the rest of the table."""


class CostlyEntry(RewrittenEntry):
    max_cost: Cost | None = None
    """The planner cost up to which a query runs as written. Omitted: always rewrite."""
    otherwise: Annotated[Literal["run", "reject"], _ANY_CASE] = "run"
    """What happens when there is no acceptable rewrite."""


class Document(_Section):
    """A pgintent policy."""

    version: Literal["1"] = "1"
    """The version of this format."""
    roles: Annotated[OneOrMore[SingleName], Field(min_length=1)]
    """The policy holds for these roles and their members. "*" names all."""
    mode: Annotated[Literal["enforce", "observe"], _ANY_CASE] = "enforce"
    """observe only logs what would be rewritten or refused."""
    default: Annotated[Literal["deny", "allow"], _ANY_CASE] | None = None
    """For tables that no rule names. Default: deny."""
    fallback: FallbackName | None = None
    """For reads of denied tables. Default: rewrite."""
    missing: FallbackName | None = None
    """For reads of tables that do not exist. Default: suggest."""
    accept: GradeName | None = None
    """The loosest grade of rewrite to run. Default: matched."""
    min_confidence: Confidence | None = None
    """The least confidence at which a rewrite runs."""
    allow: OneOrMore[AllowEntry] = []
    """Tables and views that may be read."""
    deny: OneOrMore[DenyEntry] = []
    """Tables, views and columns that may not."""
    costly: OneOrMore[CostlyEntry] = []
    """Tables that may be read, but are better answered from something cheaper."""
    functions: OneOrMore[QualifiedName] = []
    """User-defined functions that may be called. They can read whatever the role's grants allow."""
    extensions: OneOrMore[str] = []
    """Extensions whose functions and views may all be used."""
