"""Says in an admin's words what is wrong with a policy document."""

import re

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from gateway.errors import did_you_mean
from gateway.policy.document import AllowEntry, CostlyEntry, DenyEntry, Document

_ENTRIES: dict[str | int, type[BaseModel]] = {"allow": AllowEntry, "deny": DenyEntry, "costly": CostlyEntry}


def describe(error: ErrorDetails) -> str:
    place, value, kind = error["loc"], error["input"], error["type"]
    key = next((step for step in reversed(place) if isinstance(step, str)), None)
    if key is None:
        return "a policy is a set of keys, such as `roles: [analyst]` and `deny: [hr.*]`"
    if kind == "extra_forbidden":
        return _unknown_key(key, place[0] if len(place) > 1 else None)
    if kind == "missing":
        example = 'roles: [analyst], or roles: ["*"] for all' if key == "roles" else "table: schema.name"
        return f"`{key}` is missing: add {example}"
    if value is None or kind == "too_short":
        empty = f"an item of `{key}`" if isinstance(place[-1], int) else f"`{key}`"
        return f"{empty} is empty: fill it in" + ("" if key in ("roles", "table") else " or remove it")
    if isinstance(value, list | dict) and kind != "value_error":
        return f"`{key}` takes a single value here, not a {'list' if isinstance(value, list) else 'mapping'}"
    if kind == "literal_error":
        choices = re.findall(r"'(\w+)'", error["ctx"]["expected"])
        return f"`{key}` is {' or '.join(choices)}, not {value!r}{did_you_mean(value, choices)}"
    if kind == "value_error":
        return f"`{place[0] if key == 'table' else key}`: {error['ctx']['error']}"
    if key == "min_confidence":
        return f"`{key}` is a number from 0 to 1, such as 0.8, not {value!r}"
    if key == "max_cost":
        return f"`{key}` is a plain number from 0 up, such as 100000, not {value!r}"
    return f"`{key}`: {error['msg']}"


def _unknown_key(key: str, section: str | int | None) -> str:
    known = (Document if section is None else _ENTRIES[section]).model_fields
    homes = [f"`{name}`" for name, entry in _ENTRIES.items() if key in entry.model_fields]
    if homes:
        return f"`{key}` belongs in a rule under {' or '.join(homes)}"
    if key in Document.model_fields:
        return f"`{key}` belongs at the top level: remove its indentation"
    if section is not None and "." in key:
        return f"write `table: {key}`, with the rule's other keys below it"
    return f"unknown key {key!r}" + (did_you_mean(key, known) or f"; the keys here are {', '.join(known)}")
