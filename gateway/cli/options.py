"""The flags that every setting has."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from gateway.cli.sources import flag_name, load_settings
from gateway.settings import Settings

Command = Callable[..., Any]
_METAVARS = {int: "N", float: "NUMBER", Path: "PATH"}


def with_settings(*field_names: str, optional_upstream: bool = False) -> Callable[[Command], Command]:
    """Add --config and these settings' flags (all, if none are named), and pass `settings`.

    Other settings still come from the file and the variables. `settings.upstream` is "" if it is optional,
    or has no flag, and was not given.
    """
    names = field_names or tuple(Settings.model_fields)
    needs_upstream = "upstream" in names and not optional_upstream

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def command(*arguments: Any, config: str | None, **options: Any) -> Any:
            flags = {name: value for name in names if (value := options.pop(name)) is not None}
            settings = load_settings(flags, os.environ, config, needs_upstream)
            return function(*arguments, settings=settings, **options)

        decorated: Command = click.option(
            "--config",
            metavar="FILE",
            help="YAML file of settings. Flags beat PGINTENT_* variables, which beat it.",
        )(command)
        for name in reversed(names):
            decorated = _option(name)(decorated)
        return decorated

    return decorate


def _option(name: str) -> Callable[[Command], Command]:
    field = Settings.model_fields[name]
    flag = flag_name(name)
    if field.annotation is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=field.description)
    default = "" if field.is_required() or field.default is None else f"  [default: {field.default}]"
    return click.option(flag, name, metavar=_metavar(name), help=f"{field.description}{default}")


def _metavar(name: str) -> str:
    annotation = Settings.model_fields[name].annotation
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is Literal:
            return "|".join(get_args(kind))
        if kind in _METAVARS:
            return _METAVARS[kind]
    if name.endswith("listen"):
        return "HOST:PORT"
    return "URL" if name.endswith(("upstream", "store", "url")) else "TEXT"
