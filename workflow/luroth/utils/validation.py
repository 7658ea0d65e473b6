"""Format Pydantic validation errors as messages that quote the key and its value."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from luroth.utils.errors import LurothError

ErrorDetails = Mapping[str, Any]  # An element of `ValidationError.errors()`.


def format_suggestion(name: str, choices: Iterable[str]) -> str:
    """Suggest the element of `choices` closest to `name`, or list them all if none is close."""
    choices = list(choices)
    matches = get_close_matches(name, choices, n=1)
    return f"Did you mean '{matches[0]}'?" if matches else f"Choose from: {', '.join(choices)}."


def get_error_keys(details: ErrorDetails) -> list[str]:
    """Return the path of keys to the invalid value, without list indices."""
    return [key for key in details["loc"] if isinstance(key, str)]


def format_validation_error(
    details: ErrorDetails, model: type[BaseModel], prefix: str | None = None
) -> str:
    """Format one validation error of `model`. `prefix` defaults to the dotted key.

    `details` is an element of Pydantic's `ValidationError.errors()`.
    """
    keys, value = get_error_keys(details), details["input"]
    prefix = prefix or ".".join(keys)
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "must")
    match details["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            suggestion = format_suggestion(keys[-1], _list_section_keys(model, keys[:-1]))
            return f"{prefix}: unknown key. {suggestion}"
        case "missing":
            return f"{prefix}: this key is needed."
        case "model_type" | "dataclass_type":
            return f"{prefix}: must be a section of keys and values, but is {value!r}."
    if isinstance(details.get("ctx", {}).get("error"), LurothError):
        return f"{prefix}: {message}"  # A complete sentence that already quotes the value.
    quoted_value = reprlib.repr(value) if isinstance(value, dict | list) else repr(value)
    if message.startswith("must"):
        return f"{prefix}: {message}, but is {quoted_value}."
    return f"{prefix}: {message}. The value is {quoted_value}."


def _list_section_keys(model: type[BaseModel], section_path: Sequence[str]) -> list[str]:
    """Return the valid keys of the section of `model` at `section_path`."""
    section: Any = model
    remaining_keys = iter(section_path)
    for key in remaining_keys:
        annotation = section.model_fields[key].annotation
        if get_origin(annotation) is dict:
            next(remaining_keys)  # Skip the user-defined name of the entry.
        section = next(_find_section_types(annotation))
    if is_dataclass(section):
        return [field.name for field in fields(section)]
    return list(section.model_fields)


def _find_section_types(annotation: Any) -> Iterator[type]:
    """Yield the Pydantic models and dataclasses in `annotation` and its type arguments."""
    section_type = get_origin(annotation) or annotation  # A dataclass may be generic.
    if isinstance(section_type, type) and (
        issubclass(section_type, BaseModel) or is_dataclass(section_type)
    ):
        yield section_type
    for argument in get_args(annotation):
        yield from _find_section_types(argument)
