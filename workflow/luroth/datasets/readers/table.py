"""A table from a file or a DataFrame, with each column in the type that its source gives."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from luroth.datasets.readers.layout import HEAD_ROW_COUNT, TableLayout
from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.lookup import find_index
from luroth.datasets.readers.number_formats import infer_decimal_mark
from luroth.datasets.readers.options import ReadOptions, format_option
from luroth.datasets.readers.sources import RawTable, TypedFrame, open_source
from luroth.datasets.readers.tokens import casefold_name, format_value, normalize_whitespace
from luroth.utils.errors import LurothError

_INDEX_NAME = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")  # as pandas and R write it


@dataclass(eq=False)
class InputTable:
    """Columns are identified by their index, since names may repeat."""

    source_name: str
    options: ReadOptions
    header: list[str]  # empty strings where there is no name
    # NumPy or pandas arrays. The levels of a DataFrame's index come last, if named or dates.
    columns: list[Any]
    row_numbers: list[int]  # as a spreadsheet shows them
    notes: list[str]
    index_level_count: int = 0
    has_header: bool = True
    has_declared_types: bool = False  # whether a string such as "1" is known to be a string
    delimiter: str | None = None
    decimal: str | None = None  # None if neither an option nor the first rows determine it
    empty_rows: set[int] = field(default_factory=set)
    extra_header_rows: list[int] = field(default_factory=list)
    usable_indices: list[int] = field(default_factory=list)  # neither ignored, empty nor an index
    excluded_column_notes: list[str] = field(default_factory=list)  # about the other columns
    expects_decimal_comma: bool = False  # if so, 1.250 is ambiguous unless `decimal` is known

    @cached_property
    def names(self) -> list[str]:
        return [name or f"column {position}" for position, name in enumerate(self.header, start=1)]

    @property
    def data_column_count(self) -> int:
        return len(self.columns) - self.index_level_count

    def find_column(self, reference: str | int, option_name: str) -> int:
        """Look up a name, or a position from 1 among the columns that are not index levels."""
        data_names = self.names[: self.data_column_count]
        for index in range(self.data_column_count, len(self.names)):
            if isinstance(reference, str) and casefold_name(reference) == casefold_name(
                self.names[index]
            ):
                return index
        return find_index(self.source_name, data_names, reference, option_name)

    def find_columns(self, option_name: str) -> set[int]:
        """Return the columns that a repeatable option names."""
        references = getattr(self.options, option_name, ())
        return {self.find_column(reference, option_name) for reference in references}

    @cached_property
    def keep_option_indices(self) -> set[int]:
        """The columns that the `keep` option exempts from automatic exclusion."""
        return self.find_columns("keep")

    @property
    def keep_option_names(self) -> set[str]:
        return {self.names[index] for index in self.keep_option_indices}

    @cached_property
    def categorical_indices(self) -> set[int]:
        """The columns that the `categorical` option or the source's dtypes declare categorical."""
        has_dtype = (isinstance(column, pd.Categorical) for column in self.columns)
        return self.find_columns("categorical") | {
            index for index, is_categorical in enumerate(has_dtype) if is_categorical
        }

    def format_column(self, index: int) -> list[str]:
        values = np.asarray(self.columns[index].astype(object))
        return list(map(format_value, np.where(pd.isna(values), "", values)))

    def format_location(self, row_index: int, column_index: int) -> str:
        name = self.names[column_index]
        suffix = "" if name == f"column {column_index + 1}" else f" ({name!r})"
        row_number = self.row_numbers[row_index]
        return f"{self.source_name}, row {row_number}, column {column_index + 1}{suffix}"

    def describe_missing_value(self, row_index: int, column_index: int) -> str:
        cell = self.format_column(column_index)[row_index] or "empty"
        location = self.format_location(row_index, column_index)
        return f"{location}: the value is missing ({cell}). Fill it in"


def load_table(
    source: Path | pd.DataFrame, options: ReadOptions, expected_names: Sequence[str] = ()
) -> InputTable:
    """Read `source` and select its usable columns, without converting their values.

    Columns in `expected_names` identify the header, and are never left out as an index.
    """
    if isinstance(source, pd.DataFrame):
        table = _convert_frame(TypedFrame("the DataFrame", source, []), options)
    elif isinstance(opened := open_source(source, options), TypedFrame):
        table = _convert_frame(opened, options)
    else:
        table = _convert_raw_table(opened, options, expected_names)
    table.usable_indices = _select_usable_columns(table, set(expected_names))
    return table


def _convert_frame(source: TypedFrame, options: ReadOptions) -> InputTable:
    frame = source.frame
    check_limit(source.name, "rows", len(frame))
    check_limit(source.name, "columns", frame.shape[1])
    check_limit(source.name, "bytes once unpacked", frame.size * 8)
    if frame.empty:
        raise LurothError(f"{source.name} has no rows of data. Check that it is the right table.")
    named_columns: list[tuple[object, Any]] = list(frame.items())
    named_columns += [
        (name, values)
        for level, level_name in enumerate(frame.index.names)
        if (values := frame.index.get_level_values(level)).dtype.kind == "M"
        or level_name is not None
        if (name := "index" if level_name is None else level_name) not in frame.columns
    ]
    return InputTable(
        source.name,
        options,
        header=[normalize_whitespace(format_value(name)) for name, _ in named_columns],
        columns=[column.array for _, column in named_columns],
        row_numbers=list(range(1, len(frame) + 1)),
        notes=source.notes,
        index_level_count=len(named_columns) - frame.shape[1],
        has_declared_types=source.has_typed_categories,
        decimal=options.decimal,
    )


def _convert_raw_table(
    raw_table: RawTable, options: ReadOptions, expected_names: Sequence[str]
) -> InputTable:
    """Find the header and data rows of `raw_table`, and infer its decimal mark."""
    layout = TableLayout(raw_table, options, expected_names)
    table = InputTable(
        raw_table.name,
        options,
        header=layout.header,
        columns=list(layout.cells.T),
        row_numbers=layout.row_numbers,
        notes=raw_table.notes,
        has_header=layout.has_header,
        delimiter=raw_table.delimiter,
        expects_decimal_comma=raw_table.delimiter == ";",
        empty_rows=layout.empty_rows,
        extra_header_rows=layout.extra_header_rows,
    )
    head = np.delete(layout.cells[:HEAD_ROW_COUNT], list(table.find_columns("ignore")), axis=1)
    marks = (infer_decimal_mark(cell) for cell in head.flat if isinstance(cell, str))
    counts = Counter(() if options.decimal else islice(filter(None, marks), 1000))
    table.decimal = options.decimal or max(
        sorted(counts)[::-1], key=counts.__getitem__, default=None
    )
    return table


def _select_usable_columns(table: InputTable, expected_names: set[str]) -> list[int]:
    """Return the columns that are not ignored, unnamed and empty, or an unrequested index."""
    ignored_indices, usable_indices = table.find_columns("ignore"), list[int]()
    for index, (header_cell, name) in enumerate(zip(table.header, table.names, strict=True)):
        is_index = index >= table.data_column_count or (
            table.has_header
            and _INDEX_NAME.fullmatch(header_cell)
            and (header_cell.startswith("_") or not usable_indices)
        )
        is_requested = (
            index in table.keep_option_indices
            or name in expected_names
            or str(table.options.label) == str(index + 1)
        )
        if index in ignored_indices:
            table.excluded_column_notes.append(f"Ignored column {name!r}.")
        elif not header_cell and not any(table.format_column(index)):
            table.excluded_column_notes.append(f"Left out {name}, which is empty.")
        elif is_index and not is_requested:
            hint = f"To use it, set {format_option('keep', header_cell or index + 1)}."
            table.excluded_column_notes.append(f"Left out {name!r}, which is an index. {hint}")
        else:
            usable_indices.append(index)
    return usable_indices
