"""Find a model's columns in a table of new rows."""

import re
from collections import Counter
from collections.abc import Sequence

from luroth.datasets.readers.layout import LAYOUT_HINT
from luroth.datasets.readers.options import format_option
from luroth.datasets.readers.table import InputTable
from luroth.datasets.readers.tokens import casefold_name, format_list, is_number
from luroth.utils.errors import LurothError


def match_columns(table: InputTable, expected_names: Sequence[str]) -> list[int]:
    """Return the indices in `table` of a model's columns, `expected_names`."""
    default_name_matches = [re.fullmatch(r"column (\d+)", name) for name in expected_names]
    positions = (
        [int(match[1]) - 1 for match in default_name_matches if match]
        if all(default_name_matches)
        else []
    )
    is_matched_by_name = (
        table.has_header
        and expected_names
        and (not positions or {*expected_names} <= {*table.names})
    )
    columns = (
        _match_by_name(table, expected_names)
        if is_matched_by_name
        else _match_by_position(table, len(expected_names), positions)
    )
    if table.has_header and not is_matched_by_name:
        table.notes.append("Took the first row for names, but matched the columns by position.")
    if row_number := min(table.empty_rows, default=0):
        raise LurothError(
            f"{table.source_name}, row {row_number} has no values. Fill it in or remove it."
        )
    if table.extra_header_rows and not table.options.header_rows:
        header_row_count = len(table.extra_header_rows) + 1
        raise LurothError(
            f"{table.source_name}, row {table.extra_header_rows[0]} has text where numbers "
            f"belong. Correct it, or if it is part of the header, set "
            f"{format_option('header_rows', header_row_count)}."
        )
    return columns


def _match_by_name(table: InputTable, expected_names: Sequence[str]) -> list[int]:
    """Return each expected name's column index. An exact match precedes a case-insensitive one."""
    candidates: dict[str, list[int]] = {}
    for column in table.usable_indices:
        candidates.setdefault(casefold_name(table.names[column]), []).append(column)
    name_counts = Counter(map(casefold_name, expected_names))
    indices_by_name = {}
    for name in expected_names:
        casefold_matches = candidates.get(casefold_name(name), [])
        exact_matches = [column for column in casefold_matches if table.names[column] == name]
        indices_by_name[name] = (
            exact_matches
            if exact_matches or name_counts[casefold_name(name)] > 1
            else casefold_matches
        )
    if missing_names := [name for name in expected_names if not indices_by_name[name]]:
        raise LurothError(
            f"{table.source_name} lacks the column(s) {format_list(missing_names)}; it has "
            f"{format_list(table.names)}. Add or rename them. {LAYOUT_HINT}"
        )
    if duplicate_names := [name for name in expected_names if len(indices_by_name[name]) > 1]:
        raise LurothError(
            f"{table.source_name}: several columns are named {duplicate_names[0]!r}. Leave out all "
            f"but one with {format_option('ignore', 'POSITION')}."
        )
    return [indices_by_name[name][0] for name in expected_names]


def _match_by_position(table: InputTable, column_count: int, positions: list[int]) -> list[int]:
    """Return the indices of the model's `column_count` columns, excluding any label column.

    `positions` are the columns' indices in the training file, if that had no header.
    """
    usable_indices, label = table.usable_indices, table.options.label
    if len(usable_indices) == column_count:
        return usable_indices
    if label is not None and (table.has_header or is_number(str(label))):
        label_indices = {table.find_column(label, "label")}
    elif (
        positions
        and len(table.names) - max(positions) in (1, 2)
        and {*positions} <= {*usable_indices}
    ):
        return positions
    else:
        label_indices = {
            column
            for column in usable_indices
            if not any(map(is_number, table.format_column(column)))
        }
    columns = [column for column in usable_indices if column not in label_indices]
    if columns and (len(columns) == column_count or (not column_count and len(label_indices) <= 1)):
        return columns
    raise LurothError(
        f"{table.source_name} has {len(usable_indices)} columns, and no names by which to match "
        f"the model's {column_count}. Add a header, or leave out the label and any other extra "
        f"column with {format_option('ignore', 'POSITION')}."
    )
