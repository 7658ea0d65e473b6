"""Click options generated from the fields of StudyReadOptions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from luroth.datasets.readers.options import StudyReadOptions

FILE_PATH_TYPE = click.Path(exists=True, dir_okay=False, path_type=Path)
DATA_PATH_TYPE = click.Path(exists=True, allow_dash=True, path_type=Path)
_Command = Callable[..., None]


def compose_decorators(
    *decorators: Callable[[_Command], _Command],
) -> Callable[[_Command], _Command]:
    def apply_decorators(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def filter_specified_options(options: dict[str, Any]) -> dict[str, Any]:
    """Drop the Click options that the user did not give, and convert tuples to lists."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value not in (None, ())
    }


def _build_click_option(name: str) -> Callable[[_Command], _Command]:
    """Return the option for field `name`. With no default, only specified values are passed."""
    field, flag = StudyReadOptions.model_fields[name], name.replace("_", "-")
    schema = _SCHEMA[name].get("anyOf", [_SCHEMA[name]])[0]
    if field.annotation == bool | None:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=field.description)
    if field.default == ():
        help_text = f"{field.description} Repeatable."
        metavar = "TEXT" if name == "na_values" else "COLUMN"
        return click.option(f"--{flag}", multiple=True, metavar=metavar, help=help_text)
    if "enum" in schema:
        default = f" By default, {field.default}." if field.default else ""
        choices = click.Choice(schema["enum"])
        return click.option(f"--{flag}", type=choices, help=f"{field.description}{default}")
    if name == "group":
        return click.option("--group", metavar="COLUMN", help=field.description)
    is_integer = "minimum" in schema
    return click.option(f"--{flag}", type=int if is_integer else str, help=field.description)


_SCHEMA = StudyReadOptions.model_json_schema()["properties"]
# These decide which rows and labels a study gets, so `predict` has no use for them.
_CLEANING_OPTION_NAMES = (
    "group",
    "ordered",
    "independent",
    "categorical",
    "keep",
    "missing",
    "merge_case",
    "repeats",
    "wild_cells",
)
cleaning_options = compose_decorators(*map(_build_click_option, _CLEANING_OPTION_NAMES))
# The cleaning options that a benchmark can apply: its splits treat rows as independent.
column_options = compose_decorators(
    *map(_build_click_option, ("categorical", "keep", "merge_case"))
)
# Each command defines --label with its own help text.
layout_options = compose_decorators(
    *(
        _build_click_option(name)
        for name in _SCHEMA
        if name not in ("label", *_CLEANING_OPTION_NAMES)
    )
)
