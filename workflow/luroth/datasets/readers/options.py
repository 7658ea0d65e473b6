"""The options for reading a file, which define both the config keys and the command's flags."""

import shlex
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from luroth.utils.errors import LurothError
from luroth.utils.validation import format_validation_error

DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _parse_delimiter(raw_value: Any) -> str:
    delimiter = DELIMITER_NAMES.get(str(raw_value), str(raw_value))
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError("give one character, 'tab' or 'space'")
    return delimiter


Delimiter = Annotated[str, BeforeValidator(_parse_delimiter)]
ColumnReference = int | str  # a name, or a position from 1
_SCALAR_TO_LIST_VALIDATOR = BeforeValidator(
    lambda raw_value: [raw_value] if isinstance(raw_value, ColumnReference) else raw_value
)
ColumnReferences = Annotated[tuple[ColumnReference, ...], _SCALAR_TO_LIST_VALIDATOR]


def _parse_tokens(value: Any) -> Any:
    """Accept one token or several, and numbers such as YAML's -99."""
    values = value if isinstance(value, list | tuple | set) else [value]
    return [str(token).strip() if isinstance(token, str | Real) else token for token in values]


Tokens = Annotated[tuple[str, ...], BeforeValidator(_parse_tokens)]


class ReadOptions(BaseModel, extra="forbid", frozen=True):
    """Options for reading a dataset. An option that is None is inferred from the file."""

    label: ColumnReference | None = Field(
        default=None, description="The classes; by default the last."
    )
    header: bool | None = Field(default=None, description="Whether the first row holds names.")
    header_rows: int | None = Field(default=None, ge=1, description="Rows in the header.")
    skip_rows: int | None = Field(default=None, ge=0, description="Rows above the table.")
    delimiter: Delimiter | None = Field(default=None, description="A character, 'tab' or 'space'.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    encoding: str | None = Field(default=None, description="Such as utf-8 or cp1250.")
    sheet: ColumnReference | None = Field(
        default=None, description="A workbook's sheet, by name or number."
    )
    ignore: ColumnReferences = Field(default=(), description="Leave out a column.")
    keep: ColumnReferences = Field(default=(), description="Use a column that would be left out.")
    na_values: Tokens = Field(default=(), description="A further marker of a missing value.")
    missing: Literal["error", "drop-rows"] = Field(default="error", description="For empty cells.")
    merge_case: bool | None = Field(default=None, description="Whether Cat and cat are the same.")
    repeats: Literal["drop", "keep"] = Field(default="drop", description="For duplicate rows.")
    wild_cells: Literal["clip", "replace", "keep"] = Field(
        default="clip", description="For outliers, such as 9999."
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_null_values(cls, raw_value: Any) -> Any:
        """Use the default for a null value, which `--config` passes as a string."""
        if isinstance(raw_value, Mapping):
            return {
                key: value for key, value in raw_value.items() if value not in (None, "null", "~")
            }
        return raw_value

    @classmethod
    def parse_options(cls, raw_value: Self | Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(raw_value)
        except ValidationError as error:
            details = error.errors()[0]
        option_text = format_option(str(details["loc"][0]), details["input"])
        prefix = f"{option_text} is not a valid reading option"
        raise LurothError(format_validation_error(details, cls, prefix))


class StudyReadOptions(ReadOptions, frozen=True):
    """Options for a study, which also imputes missing values and keeps groups within a fold."""

    missing: Literal["impute", "error", "drop-rows"] = Field(  # type: ignore[assignment]
        default="impute", description="For empty cells."
    )
    repeats: Literal["together", "drop", "keep"] | None = Field(  # type: ignore[assignment]
        default=None, description="For duplicate rows."
    )
    categorical: ColumnReferences = Field(
        default=(), description="A column of codes, not of quantities."
    )
    group: ColumnReference | None = Field(
        default=None, description="The column that tells which rows come from one subject."
    )
    ordered: bool | None = Field(
        default=None, description="Whether the rows are a sequence, such as a time series."
    )
    independent: bool | None = Field(
        default=None, description="Whether every row is a separate case, duplicates included."
    )

    @field_validator("independent")
    @classmethod
    def _reject_contradiction(cls, independent: bool | None, info: ValidationInfo) -> bool | None:
        if independent and info.data.get("ordered"):
            raise ValueError("it contradicts ordered=True. Set only one of them")
        return independent


def raise_for_problems(problems: Sequence[str]) -> None:
    """Raise one LurothError that lists all `problems`, so that they can be fixed together."""
    if len(problems) == 1:
        raise LurothError(problems[0])
    if problems:
        overflow_lines = [f"And {len(problems) - 50:,} more."] if len(problems) > 50 else []
        lines = [
            f"There are {len(problems):,} problems to resolve:",
            *problems[:50],
            *overflow_lines,
        ]
        raise LurothError("\n- ".join(lines))


def format_flags(options: ReadOptions) -> list[str]:
    """Return the command-line arguments that give `options`."""
    arguments = []
    for name, value in options.model_dump(exclude_defaults=True).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            arguments.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        for item in value if isinstance(value, tuple) else [value]:
            arguments += [f"--{flag}", "tab" if item == "\t" else str(item)]
    return arguments


def format_option(name: str, value: str | int) -> str:
    """Format an option for a message, both as a flag and as a config entry."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{flag} (config: read: {{{name}: {str(value).lower()}}})"
    entry = str(value) if str(value).replace("-", "").isalnum() else repr(value)
    if name in ("ignore", "keep", "categorical", "na_values"):
        entry = f"[{entry}]"
    return f"--{flag} {shlex.quote(str(value))} (config: read: {{{name}: {entry}}})"
