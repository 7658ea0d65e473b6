"""Config field types. A list may be written as one value, a list, or a decimal range."""

from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

MAX_RANGE_LENGTH = 100_000


def _expand_to_list(raw_value: Any) -> Any:
    """Return a list for a scalar, a list, or an inclusive range {start, stop, step}."""
    if not isinstance(raw_value, dict):
        return raw_value if isinstance(raw_value, list | tuple) else [raw_value]
    if not {"start", "stop"} <= set(raw_value) <= {"start", "stop", "step"}:
        raise ValueError(
            f"a range has start, stop and step, but this one has {', '.join(map(str, raw_value))}"
        )
    try:
        # Use Decimal, so that the third step of 0.05 is the double nearest to 0.15.
        start, stop, step = (
            Decimal(str(raw_value.get(key, 1))) for key in ("start", "stop", "step")
        )
        if step <= 0 or stop < start:
            raise ValueError(
                "a range needs a step above 0 and stop >= start, "
                f"but has start={start}, stop={stop}, step={step}"
            )
        length = int((stop - start) / step) + 1
    except ArithmeticError:
        raise ValueError("a range's start, stop and step must be numbers") from None
    if length > MAX_RANGE_LENGTH:
        raise ValueError(f"this range has {length:,} values, and the limit is {MAX_RANGE_LENGTH:,}")
    return [str(start + index * step) for index in range(length)]


def _parse_null(raw_value: Any) -> Any:
    """Convert a null string to None: Snakemake passes nested `--config` values as strings."""
    return None if raw_value in ("null", "~", "None", "") else raw_value


_T = TypeVar("_T")
UniqueList = Annotated[
    list[_T],
    BeforeValidator(_expand_to_list),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
]
SortedList = Annotated[UniqueList[_T], AfterValidator(sorted)]
GridAxis = Annotated[SortedList[_T], Field(min_length=1)]
Nullable = Annotated[_T | None, BeforeValidator(_parse_null)]
