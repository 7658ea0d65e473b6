"""Base classes and checks shared by the workflow's config and a study's config."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from luroth.methods.configured import ConfiguredMethod
from luroth.utils.errors import LurothError
from luroth.utils.validation import format_suggestion, format_validation_error, get_error_keys

MAX_REPORTED_ERRORS = 5


class ConfigSection(BaseModel):
    """An immutable mapping of config keys that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class RootConfig(ConfigSection):
    """The top level of a config."""

    error_hint: ClassVar[str | None] = None  # Appended to the list of validation errors.

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. Raise LurothError with one line for each invalid key."""
        try:
            config = cls.model_validate(dict(values))
        except ValidationError as error:
            messages = dict.fromkeys(
                format_validation_error(details, cls)
                for details in error.errors()
                if not cls._is_inherited_key(get_error_keys(details), values)
            )
            lines = list(messages)[:MAX_REPORTED_ERRORS]
            if cls.error_hint:
                lines.append(cls.error_hint)
            raise LurothError(format_config_errors(lines)) from None
        config._validate_names()
        return config

    @classmethod
    def _is_inherited_key(cls, keys: Sequence[str], values: Mapping[str, Any]) -> bool:
        """Whether the value at `keys` is copied from another key, which reports its errors."""
        return False

    def _validate_names(self) -> None:
        """Raise LurothError for an unknown or reserved name. Called after field validation."""


def format_config_errors(messages: Iterable[str]) -> str:
    return "\n  ".join(["The config has a mistake:", *messages])


def validate_names(
    config_key: str, noun: str, names: Iterable[str], choices: Iterable[str]
) -> None:
    """Raise LurothError if an element of `names` is not in `choices`."""
    choices = list(choices)
    for name in names:
        if name not in choices:
            suggestion = format_suggestion(name, choices)
            raise LurothError(f"{config_key}: there is no {noun} '{name}'. {suggestion}")


def validate_methods(
    methods: Mapping[str, ConfiguredMethod], reserved_names: Collection[str]
) -> None:
    """Raise LurothError if an entry of `methods` has a reserved name or cannot be built."""
    for name, method in methods.items():
        if name in reserved_names:
            raise LurothError(f"methods.{name}: Luroth uses that name. Choose another.")
        try:
            method.validate_estimator()
        except LurothError as error:
            raise LurothError(f"methods.{name}: {error}.") from None
