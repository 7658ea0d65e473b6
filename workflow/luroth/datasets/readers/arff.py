"""Parse dense or sparse ARFF into a typed DataFrame."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.tokens import format_list
from luroth.utils.errors import LurothError

_QUOTED = r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")"""
_QUOTED_VALUE = re.compile(_QUOTED)
# A quotation mark inside a word, as in O'Brien, does not open a quoted value.
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[\s,{{]++|[^%\s,{{]++)*+")
_COMMA_FIELD = re.compile(rf"((?:\s*+(?:{_QUOTED}|[^\s,]++))*+)\s*+,")
_WHITESPACE_FIELD = re.compile(rf"{_QUOTED}|\S+")
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_SPARSE_FIELD = re.compile(r"([0-9]{1,9})\s+(.+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

Line = tuple[int, str]  # the line number from 1, and the text without its comment


class _Attribute(NamedTuple):
    name: str
    dtype: str | pd.CategoricalDtype
    categories: dict[str, None] | None = None  # an ordered set, for a nominal attribute


def read_arff(text: str, source_name: str) -> pd.DataFrame:
    """Return numeric attributes as float64, nominal ones as category, and the others as str."""
    lines = _iterate_lines(text)
    attributes = _parse_header(lines, source_name)
    data_lines = []
    for line in lines:
        data_lines.append(line)
        check_limit(source_name, "rows", len(data_lines))
    check_limit(source_name, "bytes once unpacked", len(data_lines) * len(attributes) * 8)
    values = np.empty((len(data_lines), len(attributes)), dtype=object)
    for row_index, (line_number, row_text) in enumerate(data_lines):
        try:
            values[row_index] = _parse_row(row_text, attributes)
        except ValueError as error:
            location = f"{source_name}, row {row_index + 1} (line {line_number})"
            raise LurothError(f"{location}: {error}. Correct or remove the row.") from error
    columns = {
        index: pd.Series(values[:, index], dtype=attribute.dtype)
        for index, attribute in enumerate(attributes)
    }
    return pd.DataFrame(columns).set_axis([attribute.name for attribute in attributes], axis=1)


def _iterate_lines(text: str) -> Iterator[Line]:
    """Yield the lines that are neither blank nor comments."""
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if "%" in line and (match := _BEFORE_COMMENT.match(line)):
            line = match[0]
        if line := line.strip():
            yield line_number, line


def _parse_header(lines: Iterator[Line], source_name: str) -> list[_Attribute]:
    """Consume `lines` up to and including @data."""
    attributes: list[_Attribute] = []
    for line_number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if not line.lower().startswith("@relation"):
            try:
                attributes.append(_parse_attribute(line))
            except ValueError as error:
                raise LurothError(
                    f"{source_name}, line {line_number}: {error}. "
                    "Correct the ARFF header, or save the table as CSV."
                ) from error
            check_limit(source_name, "columns", len(attributes))
    raise LurothError(f"{source_name} is truncated ARFF: it has no @data line. Get a new copy.")


def _parse_attribute(line: str) -> _Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise ValueError(f"expected '@attribute NAME TYPE', but got {line[:80]!r}")
    name, declaration = _unquote_field(match[1]), match[2]
    if declaration.startswith("{") and declaration.endswith("}"):
        categories = dict.fromkeys(map(_unquote_field, _split_fields(declaration[1:-1])))
        return _Attribute(name, pd.CategoricalDtype(pd.Index([*categories], dtype=str)), categories)
    type_name = declaration.split()[0].lower()  # a date format or a numeric range may follow
    if type_name in ("numeric", "real", "integer", "int"):
        return _Attribute(name, "float64")
    if type_name in ("string", "date"):
        return _Attribute(name, "str")
    raise ValueError(
        f"attribute {name!r} has the unsupported type {declaration[:80]!r}; "
        "expected numeric, string, date or {VALUE, ...}"
    )


def _parse_row(line: str, attributes: list[_Attribute]) -> list[float | str | None]:
    if line.endswith("}") and re.search(r",\s*+\{[\d.\s]++\}$", line):
        raise ValueError("instance weights, such as {2}, are not supported")
    if line.startswith("{") and line.endswith("}"):
        return _parse_sparse_row(line[1:-1], attributes)
    fields = _split_fields(line)
    if len(fields) != len(attributes):
        raise ValueError(
            f"it has {len(fields)} cell(s), but the header declares {len(attributes)} attributes"
        )
    return list(map(_parse_field, fields, attributes))


def _parse_sparse_row(text: str, attributes: list[_Attribute]) -> list[float | str | None]:
    """Parse `INDEX VALUE` pairs. An omitted value is 0, the first category, or the empty string."""
    values: list[float | str | None] = [
        0.0 if attribute.dtype == "float64" else next(iter(attribute.categories or [""]))
        for attribute in attributes
    ]
    for field in _split_on_commas(text):
        if not (match := _SPARSE_FIELD.fullmatch(field)) or int(match[1]) >= len(attributes):
            raise ValueError(
                f"expected an index below {len(attributes)} and a value, but got {field[:80]!r}"
            )
        values[int(match[1])] = _parse_field(match[2], attributes[int(match[1])])
    return values


def _parse_field(field: str, attribute: _Attribute) -> float | str | None:
    """Return None for `?`. A quoted `'?'` is an ordinary string or category."""
    if field == "?":
        return None
    value = _unquote_field(field)
    if attribute.categories is not None:
        if value not in attribute.categories:
            raise ValueError(
                f"{value[:80]!r} is not among the declared values of {attribute.name!r}: "
                f"{format_list(list(attribute.categories))}"
            )
    elif attribute.dtype == "float64":
        try:
            return float(value)
        except ValueError:
            raise ValueError(
                f"{value[:80]!r} is not a number, but {attribute.name!r} is declared numeric"
            ) from None
    return value


def _split_fields(text: str) -> list[str]:
    """Split on unquoted commas, or on whitespace if there are none. Fields keep their quotes."""
    if "," in _QUOTED_VALUE.sub("", text):
        return _split_on_commas(text)
    return _WHITESPACE_FIELD.findall(text)


def _split_on_commas(text: str) -> list[str]:
    text = text.strip().removesuffix(",")
    return [field.strip() for field in _COMMA_FIELD.findall(f"{text},")] if text else []


def _unquote_field(field: str) -> str:
    if not field.startswith(("'", '"')):
        return field
    if not _QUOTED_VALUE.fullmatch(field):
        raise ValueError(f"the quotation marks in {field[:80]!r} do not enclose one value")
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), field[1:-1])
