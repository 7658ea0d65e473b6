"""Choose the columns of a labelled table that become features, and convert them."""

import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from luroth.datasets.readers.columns import (
    NonNumericError,
    convert_to_categories,
    convert_to_numbers,
    resolve_case,
)
from luroth.datasets.readers.layout import LAYOUT_HINT
from luroth.datasets.readers.options import StudyReadOptions, format_option
from luroth.datasets.readers.table import InputTable
from luroth.datasets.readers.tokens import casefold_name, format_list, format_value
from luroth.utils.arrays import Floats
from luroth.utils.errors import LurothError

FeatureColumn = Floats | pd.Categorical
TRANSPOSED_HINT = "Save it with one row for each sample, and the classes in a column."
_MIN_ROWS_FOR_COUNTER = 8  # in fewer rows, a measurement may count up by chance
_MIN_CATEGORY_LIMIT = 10
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(\d{{4}}-\d\d(-\d\d)?|\d{{1,4}}([-/.])\d\d?\3\d{{1,4}}|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?:\d\d(:\d\d)?)([T ]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z](Id|ID)")
_ZERO_PADDED_CODE = re.compile(r"0\d{3,}")  # shorter ones are often months or days


def select_features(
    table: InputTable, indices: list[int]
) -> tuple[dict[int, FeatureColumn], list[str]]:
    """Return the features by column index, and a message for each column that stops the read."""
    features: dict[int, FeatureColumn] = {}
    excluded, errors = defaultdict[str, list[str]](list), list[LurothError]()
    select = _select_for_study if isinstance(table.options, StudyReadOptions) else _select_numeric
    for index in indices:
        try:
            result = select(table, index)
        except LurothError as error:
            errors.append(error)
            continue
        if isinstance(result, str):
            excluded[result].append(table.names[index])
        else:
            features[index] = result
    _reject_text_row(table, errors, len(indices))
    problems = [_add_hint(table, error) for error in errors]
    notes = [f"Left out, as {reason}: {format_list(names)}." for reason, names in excluded.items()]
    if excluded.keys() - {"empty"}:
        notes[-1] += f" To keep a column, set {format_option('keep', 'NAME')}."
    if not features and not problems:
        problems.append(" ".join([f"{table.source_name} has no column to learn from.", *notes]))
    table.notes += notes
    if isinstance(table.options, StudyReadOptions):
        table.notes += _describe_zero_padded_columns(table, features)
    return features, problems


def is_date_column(table: InputTable, index: int, column: pd.Categorical) -> bool:
    """Return whether column `index` has a time dtype, or its categories are mostly dates."""
    sample = column.categories[:200]
    has_date_text = sum(bool(_DATE.fullmatch(name)) for name in sample) > 0.9 * len(sample)
    return table.columns[index].dtype.kind in "Mm" or has_date_text


def _select_for_study(table: InputTable, index: int) -> FeatureColumn | str:
    """Return the converted column, or the reason to leave it out."""
    is_kept, is_declared = index in table.keep_option_indices, index in table.categorical_indices
    if not is_declared:
        try:
            values = convert_to_numbers(table, index)
        except NonNumericError as error:
            if not error.is_text:
                raise
        else:
            if np.isnan(values).all():
                return "empty"
            is_identifier = not is_kept and _is_row_identifier(table.names[index], values)
            return "identifiers" if is_identifier else values
    column = convert_to_categories(table, index)
    if not (present_count := int((column.codes >= 0).sum())):
        return "empty"
    if not is_kept and not is_declared:
        if is_date_column(table, index, column):
            return "dates or times"
        if len(column.categories) > max(
            present_count / 2, min(_MIN_CATEGORY_LIMIT, present_count - 1)
        ):
            return "identifiers or free text"
    return resolve_case(table, index, column)


def _select_numeric(table: InputTable, index: int) -> FeatureColumn | str:
    """Return a numeric column for the reproduction, which never excludes a column implicitly."""
    values = convert_to_numbers(table, index)
    if index in table.keep_option_indices:
        return values
    present_values = values[~np.isnan(values)]
    if index in table.categorical_indices and len(np.unique(present_values)) > 2:
        cause = "is declared categorical, but its codes would be used as quantities"
    elif _is_row_identifier(table.names[index], values):
        cause = "seems to number the rows, which can leak the class"
    else:
        return values
    raise LurothError(
        f"{table.format_location(0, index)}: this column {cause}. Leave it out with "
        f"{format_option('ignore', index + 1)}, or use it with {format_option('keep', index + 1)}."
    )


def _is_row_identifier(name: str, values: Floats) -> bool:
    """Return whether `values` are integers that number the rows, or whose `name` marks an ID."""
    values = values[~np.isnan(values)]
    if len(values) < _MIN_ROWS_FOR_COUNTER or (values % 1).any():
        return False
    # Rows may have been removed, repeated or shuffled since they were numbered.
    steps = np.diff(np.sort(values))
    is_named = casefold_name(name) == "id" or (
        _ID_NAME.fullmatch(name) and (steps > 0).mean() > 0.5
    )
    return bool(is_named or (steps == 1).mean() > 0.85)


def _describe_zero_padded_columns(
    table: InputTable, features: dict[int, FeatureColumn]
) -> list[str]:
    """Return a note if numeric `features` have leading zeros, as postcodes do.

    Among codes of a fixed width the minimum has the most zeros, so only that cell is inspected.
    """
    names = [
        table.names[index]
        for index, values in features.items()
        if not isinstance(values, pd.Categorical)
        and index not in table.keep_option_indices
        and _ZERO_PADDED_CODE.fullmatch(format_value(table.columns[index][np.nanargmin(values)]))
    ]
    note = (
        f"Read {format_list(names)} as numbers, despite leading zeros. For a column of codes, "
        f"such as postcodes, set {format_option('categorical', 'NAME')}."
    )
    return [note] if names else []


def _reject_text_row(table: InputTable, errors: list[LurothError], column_count: int) -> None:
    """Raise one error for a row that has text in many numeric columns, not one per column."""
    token_errors = [
        error for error in errors if isinstance(error, NonNumericError) and not error.is_text
    ]
    for row_index, error_count in Counter(error.row_index for error in token_errors).most_common(1):
        if error_count < max(3, column_count / 2):
            return
        token_count = len({error.token for error in token_errors if error.row_index == row_index})
        hint = "Correct or remove the row."
        if 1 < token_count <= error_count / 2:
            hint = f"If it holds the classes, the table looks transposed. {TRANSPOSED_HINT}"
        raise LurothError(
            f"{table.source_name}, row {table.row_numbers[row_index]} has text in {error_count:,} "
            f"columns of numbers. {hint}"
        )


def _add_hint(table: InputTable, error: LurothError) -> str:
    """Return the message of `error`; for a NonNumericError, add the options that resolve it."""
    if not isinstance(error, NonNumericError):
        return str(error)
    position = error.column_index + 1
    hints = [f"if it means a missing value, set {format_option('na_values', error.token)}"]
    if error.is_text:
        hints = [f"if this column holds the classes, set {format_option('label', position)}"]
    elif isinstance(table.options, StudyReadOptions):
        hints.append(f"if the column holds codes, {format_option('categorical', position)}")
    hints.append(f"if the column is not needed, {format_option('ignore', position)}")
    layout_hint = f" {LAYOUT_HINT}" if error.row_index == 0 else ""
    return f"{error} Correct it. Or {'; '.join(hints)}.{layout_hint}"
