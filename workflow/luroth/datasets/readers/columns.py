"""Convert a table's columns to numbers or categories, for training and prediction alike."""

from collections import Counter
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from luroth.datasets.readers.labels import sort_categories
from luroth.datasets.readers.number_formats import ParsedNumber, infer_decimal_mark, parse_number
from luroth.datasets.readers.options import format_option
from luroth.datasets.readers.table import InputTable
from luroth.datasets.readers.tokens import (
    MISSING_TOKENS,
    casefold_name,
    format_value,
    is_missing_number,
    is_number,
    normalize_whitespace,
    parse_exact_number,
)
from luroth.utils.arrays import Floats, Ints
from luroth.utils.errors import LurothError

_BOOLEANS = {"false": 0.0, "true": 1.0}


class NonNumericError(LurothError):
    """A column that must be numeric holds another token. The message has no hint yet."""

    def __init__(self, table: InputTable, row_index: int, column_index: int, is_text: bool) -> None:
        self.row_index, self.column_index = row_index, column_index
        self.is_text = is_text  # whether the column is mostly not numbers
        self.token = table.format_column(column_index)[row_index][:60]
        location = table.format_location(row_index, column_index)
        super().__init__(f"{location}: {self.token!r} is not a finite number.")


def convert_to_numbers(table: InputTable, index: int) -> Floats:
    """Return column `index` as floats, NaN if missing. Raise NonNumericError for other tokens."""
    values = _cast_to_float(table, index)
    if values is None:
        values = _parse_numbers(table, index)
    codes = np.array(parse_numeric_na_values(table))
    if table.columns[index].dtype in ("float32", "Float32"):
        codes = codes.astype(np.float32)
    if codes.size:
        values[np.isin(values, codes)] = np.nan
    for row_index in np.flatnonzero(np.isinf(values)):
        raise NonNumericError(table, int(row_index), index, is_text=False)
    return values


def parse_numeric_na_values(table: InputTable) -> list[float]:
    """Return the numeric `na_values`, which are compared by value and not as text."""
    codes = []
    for token in table.options.na_values:
        with suppress(ValueError):
            codes.append(float(token.replace(table.decimal or ".", ".")))
    return codes


def convert_to_categories(table: InputTable, index: int) -> pd.Categorical:
    """Return column `index` with sorted categories. Numeric ones compare by value: 1 equals 1.0."""
    codes, names = factorize_names(table, index)
    decimal = table.decimal or "."
    numeric_names = [name for name in names if not is_missing_number(name)]
    is_numeric = numeric_names and all(
        parse_exact_number(name, decimal) is not None for name in numeric_names
    )
    categories, positions = sort_categories(
        numeric_names if is_numeric else filter(None, names), decimal
    )
    if merged_count := len(positions) - len(categories):
        table.notes.append(
            f"Merged {merged_count:,} spelling(s) of equal numbers in {table.names[index]!r}."
        )
    recoded = np.array([positions.get(name, -1) for name in names])
    return pd.Categorical.from_codes(recoded[codes], pd.Index(categories, dtype=object))


def factorize_names(table: InputTable, index: int) -> tuple[Ints, list[str]]:
    """Return each row's code, and each code's normalised text, which is empty if it is missing."""
    codes, distinct = _factorize_column(table.columns[index])
    missing_tokens = MISSING_TOKENS | {*table.options.na_values}
    missing_codes = {parse_exact_number(token) for token in table.options.na_values} - {None}
    names = [normalize_whitespace(format_value(value)) for value in distinct]
    return codes, [
        ""
        if name in missing_tokens or (missing_codes and parse_exact_number(name) in missing_codes)
        else name
        for name in names
    ]


def resolve_case(table: InputTable, index: int, column: pd.Categorical) -> pd.Categorical:
    """Merge the categories that differ only in case, or keep them apart, as `merge_case` says."""
    if table.options.merge_case is False:
        return column
    names = column.categories.tolist()
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(names))
    codes_by_folded_name: dict[str, int] = {}
    target_codes = np.arange(len(names))
    for code in np.argsort(-counts, kind="stable").tolist():
        target_codes[code] = codes_by_folded_name.setdefault(casefold_name(names[code]), code)
    merged_codes = np.flatnonzero((target_codes != np.arange(len(names))) & (counts > 0))
    if not merged_codes.size:
        return column
    if table.options.merge_case is None:
        location = table.format_location(int(np.argmax(column.codes == merged_codes[0])), index)
        raise LurothError(
            f"{location}: {names[merged_codes[0]]!r} and {names[target_codes[merged_codes[0]]]!r} "
            f"differ only in case. Join them with {format_option('merge_case', True)}, or keep "
            f"them apart with {format_option('merge_case', False)}."
        )
    table.notes.append(
        f"Merged {merged_codes.size:,} spelling(s) in {table.names[index]!r} that differ only in "
        "case."
    )
    codes = np.where(column.codes < 0, -1, target_codes[column.codes])
    return pd.Categorical.from_codes(codes, column.categories).remove_unused_categories()


def _factorize_column(column: Any) -> tuple[Ints, list[object]]:
    """Return codes and distinct values. The last value is None, for the missing code -1."""
    values = np.asarray(column.astype(object))
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and dictionaries have no hash
        codes, distinct = pd.factorize(pd.Series(values).map(str, na_action="ignore").to_numpy())
    return codes, [*distinct.tolist(), None]


def _cast_to_float(table: InputTable, index: int) -> Floats | None:
    """Convert a numeric dtype, or text that needs no inspection. Return None for the rest."""
    column = table.columns[index]
    if column.dtype.kind in "biuf":
        return np.array(column.to_numpy(np.float64, na_value=np.nan))
    if table.delimiter and table.decimal == ".":
        tokens = column.tolist()
        with suppress(ValueError):
            values = np.array([float(token or "nan") for token in tokens])
            # float() reads 1_2 as 12.
            if "_" not in "".join(tokens) and not np.isinf(values).any():
                return values
    return None


def _parse_numbers(table: InputTable, index: int) -> Floats:
    """Parse each distinct value of column `index` as a formatted number or a boolean.

    A missing value becomes NaN. Raise NonNumericError for any other text.
    """
    codes, distinct = _factorize_column(table.columns[index])
    codes = codes % len(distinct)
    values = np.full(len(distinct), np.nan)
    tokens: dict[int, str] = {}
    for code, value in enumerate(distinct):
        if isinstance(value, Real | Decimal):
            values[code] = float(value)
        elif not is_missing_number(token := normalize_whitespace(format_value(value))):
            tokens[code] = token
    tokens = {code: token for code, token in tokens.items() if token not in table.options.na_values}
    if all(token.lower() in _BOOLEANS for token in tokens.values()):
        values[list(tokens)] = [_BOOLEANS[token.lower()] for token in tokens.values()]
        return values[codes]

    first_rows = dict(zip(*np.unique(codes, return_index=True), strict=True))
    rows_by_token = {token: int(first_rows[code]) for code, token in reversed(tokens.items())}
    mark_counts = Counter(
        () if table.decimal else filter(None, map(infer_decimal_mark, rows_by_token))
    )
    decimal = table.decimal or max(mark_counts, key=mark_counts.__getitem__, default=None)
    numbers = {token: parse_number(token, decimal or ".") for token in tokens.values()}
    if non_numeric_codes := [
        code for code, token in tokens.items() if not (numbers[token] or is_number(token))
    ]:
        counts = np.bincount(codes, minlength=len(distinct))
        numeric_codes = [
            *np.flatnonzero(~np.isnan(values)),
            *(tokens.keys() - {*non_numeric_codes}),
        ]
        is_text = (
            len(numeric_codes) <= len(non_numeric_codes)
            and counts[numeric_codes].sum() <= counts[non_numeric_codes].sum()
        )
        raise NonNumericError(table, int(first_rows[non_numeric_codes[0]]), index, bool(is_text))
    parsed = _validate_formats(table, index, numbers, rows_by_token, has_decimal_mark=bool(decimal))
    values[list(tokens)] = [parsed[token].value for token in tokens.values()]
    if table.has_declared_types:
        table.notes.append(f"Read the text in {table.names[index]!r} as numbers.")
    return values[codes]


def _validate_formats(
    table: InputTable,
    index: int,
    numbers: dict[str, ParsedNumber | None],
    rows_by_token: dict[str, int],
    has_decimal_mark: bool,
) -> dict[str, ParsedNumber]:
    """Return the parsed `numbers`. Reject ambiguous separators and mixed units."""
    parsed = {token: number for token, number in numbers.items() if number}
    inconsistent = [token for token in numbers if token not in parsed]
    for token in inconsistent or _find_ambiguous_tokens(table, parsed, has_decimal_mark):
        raise LurothError(
            f"{table.format_location(rows_by_token[token], index)}: the mark in {token!r} may "
            "group thousands or start the decimals. Use one decimal mark throughout, and name it: "
            f"{format_option('decimal', ',')} or --decimal ."
        )
    if unit := next((number.unit for number in parsed.values() if number.unit), None):
        allowed_units = {unit} if unit == "%" else {unit, ""}
        for token, number in parsed.items():
            if number.value and number.unit not in allowed_units:
                location = table.format_location(rows_by_token[token], index)
                raise LurothError(
                    f"{location}: {token!r} lacks the {unit} sign of its column. Correct it."
                )
        if unit == "%":
            table.notes.append(f"Read the percentages in {table.names[index]!r} as fractions of 1.")
    return parsed


def _find_ambiguous_tokens(
    table: InputTable, numbers: dict[str, ParsedNumber], has_decimal_mark: bool
) -> list[str]:
    """Return the tokens such as 1,250 or 1.250, unless their context shows what they mean."""
    grouped = [token for token, number in numbers.items() if number.is_grouped]
    if table.options.decimal or (has_decimal_mark and not grouped):
        return []
    separator_tokens = [token for token in numbers if "." in token or "," in token]
    ambiguous = [token for token in separator_tokens if not infer_decimal_mark(token)]
    if {*grouped} - {*ambiguous}:
        return []
    if grouped:  # among decimals, a lone separator may be a mistyped decimal mark
        return [] if has_decimal_mark and len(grouped) == len(separator_tokens) else grouped
    # A fixed-point format that writes 1.25 as 1.250 would also write 980 as 980.000.
    is_padded = len(separator_tokens) < len(numbers) and any(
        token.endswith("0") for token in separator_tokens
    )
    return ambiguous if is_padded or table.expects_decimal_comma else []
