"""Where settings come from: flags beat variables, which beat the config file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import click
import yaml
from pydantic import ValidationError

from gateway.errors import UserError, did_you_mean
from gateway.settings import Settings

PREFIX = "PGINTENT_"
# Kubernetes sets these for every Service whose name starts with pgintent.
_INJECTED = re.compile(r"(.*_)?(PORT(_\d+_(TCP|UDP|SCTP).*)?|SERVICE_HOST|SERVICE_PORT_.*)")
_NOT_SETTINGS = ("CONFIG", "POSTGRES_BIN")


@dataclass(frozen=True, slots=True)
class _Given:
    value: object
    origin: str
    folder: Path = Path()  # what a relative path starts from


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def load_settings(
    flags: Mapping[str, object], variables: Mapping[str, str], config: str | None, needs_upstream: bool = True
) -> Settings:
    config = variables.get(f"{PREFIX}CONFIG") or None if config is None else config
    given = {
        **({} if config is None else _from_file(Path(config).expanduser())),
        **_from_variables(variables),
        **{name: _Given(value, flag_name(name)) for name, value in flags.items()},
    }
    values = {name: _value(name, item) for name, item in given.items() if not _is_blank(name, item)}
    if needs_upstream and "upstream" not in values:
        raise UserError(
            "name the server with --upstream postgresql://USER@HOST/DATABASE, or PGINTENT_UPSTREAM"
        )
    try:
        return Settings.model_validate({"upstream": "", **values})
    except ValidationError as error:
        raise UserError(_explain(error, given)) from None


def without_settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not name.startswith(PREFIX)}


def as_variables(settings: Settings) -> dict[str, str]:
    """For a child process: unlike flags, variables do not show passwords in the process list."""
    values = settings.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    return {PREFIX + name.upper(): str(value) for name, value in values.items()}


def _is_blank(name: str, item: _Given) -> bool:
    if item.value != "":
        return False
    if name == "policies":  # an unset shell variable must not switch the policy off
        raise UserError(f"{item.origin} is empty: name the folder of policy files, or leave it out")
    return True


def _value(name: str, item: _Given) -> object:
    annotation = Settings.model_fields[name].annotation
    if isinstance(item.value, str):
        path = item.folder / (Path.home() / item.value[2:] if item.value.startswith("~/") else item.value)
        if Path in (annotation, *get_args(annotation)):
            return path
        if name == "embedding_model" and path.is_dir():
            return str(path.resolve())
    return item.value


def _from_variables(variables: Mapping[str, str]) -> dict[str, _Given]:
    given = {}
    for variable, value in variables.items():
        suffix = variable.removeprefix(PREFIX)
        if suffix == variable or suffix in _NOT_SETTINGS:
            continue
        name = suffix.lower()
        if name in Settings.model_fields:
            if value.strip() or name == "policies":
                given[name] = _Given(value.strip(), variable)
        elif not _INJECTED.fullmatch(suffix):
            known = [*(field.upper() for field in Settings.model_fields), *_NOT_SETTINGS]
            if advice := did_you_mean(suffix, known, PREFIX):
                raise UserError(f"{variable} is not a setting{advice}")
            click.echo(f"pgintent: {variable} is not a setting and is ignored", err=True)
    return given


def _from_file(path: Path) -> dict[str, _Given]:
    try:
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        raise UserError(f"cannot read the config file {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"{path} is not YAML text: save it as UTF-8") from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise UserError(f"{path} must hold lines of the form 'key: value', such as 'workers: 2'")
    given: dict[str, _Given] = {}
    for key, node in root.value:
        where = f"{path}:{key.start_mark.line + 1}"
        name = str(key.value).replace("-", "_")
        if name not in Settings.model_fields:
            raise UserError(f"{where}: {name!r} is not a setting{did_you_mean(name, Settings.model_fields)}")
        if name in given:
            raise UserError(f"{where}: {name} is set twice; keep one")
        if not isinstance(node, yaml.ScalarNode):
            raise UserError(f"{where}: {name} takes one value; put it in quotes if it starts with [ or {{")
        text = "" if node.tag.endswith(":null") else node.value.strip()
        given[name] = _Given(text, f"{where}: {name}", path.parent)
    return given


def _explain(error: ValidationError, given: Mapping[str, _Given]) -> str:
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    message = message.partition(", unable to")[0]
    if not problem["loc"]:
        return message
    name = str(problem["loc"][0])
    item = given[name]
    if not Settings.model_fields[name].repr:  # it may hold a password
        return f"{item.origin} {message}"
    choices = re.findall(r"'([^']+)'", message) if problem["type"] == "literal_error" else []
    return f"{item.origin} {message}, not {item.value!r}{did_you_mean(str(item.value), choices)}"
