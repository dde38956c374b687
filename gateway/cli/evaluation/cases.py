"""Reads folders of cases."""

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from gateway.errors import UserError
from gateway.sql.grammar import ParseError
from gateway.sql.tree import parse_select

CASES_FILE = "cases.jsonl"


class Case(BaseModel):
    """One line of a cases file. Other keys are notes for people."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    sql: str
    kind: str = "query"
    expect: Literal["answer", "refuse"] = "answer"
    gold: str | None = None  # gives the true rows where `sql` itself cannot run
    ordered: bool = False

    @field_validator("sql", "gold")
    @classmethod
    def _is_one_select(cls, sql: str | None) -> str | None:
        # A second statement could end the read-only transaction.
        if sql is not None:
            try:
                parse_select(sql)
            except ParseError as error:
                raise ValueError(error.message) from error
        return sql


@dataclass(frozen=True, slots=True)
class Suite:
    """The cases of one database."""

    folder: Path
    cases: tuple[Case, ...]

    @property
    def name(self) -> str:
        return self.folder.resolve().name


def find_suites(folder: Path, kinds: Collection[str] = (), ids: Collection[str] = ()) -> list[Suite]:
    """The suites in and under `folder`, cut down to the cases whose kind and id match the patterns."""
    files = sorted(folder.rglob(CASES_FILE))
    if not files:
        raise UserError(f"there is no {CASES_FILE} in or under {folder}: name a folder of cases")
    suites = []
    for file in files:
        cases = tuple(c for c in _read(file) if _picked(c.kind, kinds) and _picked(c.id, ids))
        if cases:
            suites.append(Suite(file.parent, cases))
    if not suites:
        raise UserError(
            f"no case in {folder} matches: check --kind and --id"
            if kinds or ids
            else f"{files[0]} is empty: write one case a line"
        )
    return suites


def _picked(value: str, patterns: Collection[str]) -> bool:
    return not patterns or any(fnmatchcase(value, pattern) for pattern in patterns)


def _read(file: Path) -> list[Case]:
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise UserError(f"cannot read {file}: {error.strerror}") from error
    cases: dict[str, Case] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = Case.model_validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            where = "".join(f"{part}: " for part in fault["loc"])
            raise UserError(
                f"{file}:{number}: {where}{fault['msg'].removeprefix('Value error, ')}; "
                "each line is one JSON object with an id, and one SELECT as sql"
            ) from error
        if case.id in cases:
            raise UserError(f"{file}:{number}: the id {case.id!r} is used twice: give each case its own")
        cases[case.id] = case
    return list(cases.values())
