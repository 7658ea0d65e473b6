"""Find the header and the data rows in delimited text or a worksheet."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import mode

import numpy as np
from numpy.dtypes import StringDType

from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.options import ReadOptions, format_option
from luroth.datasets.readers.sources import NumberedRow, RawTable
from luroth.datasets.readers.tokens import casefold_name, is_number, is_word, normalize_whitespace
from luroth.utils.arrays import Array
from luroth.utils.errors import LurothError

HEAD_ROW_COUNT = 200  # the layout is inferred from this many rows
HEADER_HINT = f"If it holds names, use {format_option('header', True)}; if it is data, --no-header."
LAYOUT_HINT = f"If the layout is misread, set {format_option('skip_rows', 'N')} or --delimiter."
_MAX_HEADER_ROWS = 5
_QUALIFIED_NUMBER = re.compile(r"[<>≤≥~=\s]*[-+]?[.,]?\d(?!/)")  # such as <0.6, but not 1/s


class TableLayout:
    """The `header` (empty strings where there is no name) and the rectangular `cells` below it."""

    def __init__(
        self, raw_table: RawTable, options: ReadOptions, expected_names: Sequence[str]
    ) -> None:
        """A first row that has all `expected_names` is the header, regardless of other evidence."""
        self._raw_table, self._options = raw_table, options
        self.row_numbers: list[int] = []
        blank_widths: dict[int, int] = {}
        remaining_rows = self._skip_blank_rows(blank_widths)
        head = list(islice(remaining_rows, HEAD_ROW_COUNT))
        if head and options.skip_rows is None:
            head = self._skip_titles(head)
        self.has_header = bool(head) and self._is_header(head, expected_names)
        header_number, header = head.pop(0) if self.has_header else (0, [])
        extra_rows = self._extract_extra_header_rows(head) if self.has_header else []
        self.extra_header_rows = [number for number, _ in extra_rows]
        # Headings that span several columns may stand above the names.
        header = next(
            filter(_has_distinct_cells, [header, *(cells for _, cells in extra_rows)]), header
        )
        if not head:
            raise LurothError(
                f"{raw_table.name} has no rows of data. Check that it is the right file."
            )
        self.header = self._normalize_header(header_number, header, head)
        self.cells = self._stack_rows(chain(head, remaining_rows))

        # Rows with no values are not in `cells`, but each may be a sample.
        width, last_header_number = len(self.header), max([header_number, *self.extra_header_rows])
        self.empty_rows = {
            number
            for number, cell_count in blank_widths.items()
            if number > last_header_number and cell_count >= width
        }
        if width == 1 or not raw_table.delimiter:  # here only the row numbers show them
            expected_numbers = range((last_header_number or head[0][0]) + 1, self.row_numbers[-1])
            self.empty_rows |= {*expected_numbers} - {*self.row_numbers}

    def _skip_blank_rows(self, blank_widths: dict[int, int]) -> Iterator[NumberedRow]:
        """Yield the non-blank rows. Record blank rows' cell counts in `blank_widths`, by number."""
        for row_count, (number, cells) in enumerate(self._raw_table.rows):
            check_limit(self._raw_table.name, "rows", row_count)
            if any(cells):
                yield number, cells
            elif cells:
                blank_widths[number] = len(cells)

    def _skip_titles(self, head: list[NumberedRow]) -> list[NumberedRow]:
        """Return `head`, the file's first rows, without the title rows above the table."""
        width = _find_modal_width(head)
        start = next(
            index for index, (_, cells) in enumerate(head) if _measure_width(cells) == width
        )
        is_above_header = _has_name_above_numbers(head[start:])
        for index, (number, cells) in enumerate(head[:start]):
            non_empty_cells = list(filter(None, cells))
            number_count = sum(map(is_number, non_empty_cells))
            # Any other row may be a damaged row of data, or a header that is short.
            if not (
                number_count <= 1
                if is_above_header
                else len(non_empty_cells) == 1 and is_word(*non_empty_cells)
            ):
                return head[index:]
            self._raw_table.notes.append(f"Skipped row {number}, above the table.")
        return head[start:]

    def _is_header(self, head: list[NumberedRow], expected_names: Sequence[str]) -> bool:
        """Return whether the first row of `head` holds column names. Raise if it is ambiguous."""
        (number, first_row), lower_rows = head[0], head[1:]
        if self._options.header is not None:
            return self._options.header
        if self._options.header_rows:
            return True
        if expected_names and set(map(casefold_name, expected_names)) <= set(
            map(casefold_name, first_row)
        ):
            return True
        if not any(map(is_number, first_row)):
            is_mostly_text = 2 * sum(map(is_word, first_row)) > len(first_row)
            return _has_name_above_numbers(head) or (
                is_mostly_text and not _has_recurring_cell(head)
            )
        # The column names that pandas writes by default.
        default_names = list(map(str, range(max(3, len(first_row) - (not first_row[0])))))
        if lower_rows and (
            _has_name_above_numbers(head) or first_row in (default_names, ["", *default_names])
        ):
            raise LurothError(
                f"{self._raw_table.name}, row {number} is unclear. {HEADER_HINT} {LAYOUT_HINT}"
            )
        return False

    def _extract_extra_header_rows(self, head: list[NumberedRow]) -> list[NumberedRow]:
        """Remove the rows of units or descriptions below the first, and return them."""
        if self._options.header_rows:
            extra_row_count = self._options.header_rows - 1
        else:
            extra_row_count = 0
            while extra_row_count + 1 < min(_MAX_HEADER_ROWS, len(head)) and _is_description_row(
                head[extra_row_count:]
            ):
                extra_row_count += 1
        rows, head[:extra_row_count] = head[:extra_row_count], []
        if rows:
            numbers_text = ", ".join(str(number) for number, _ in rows)
            self._raw_table.notes.append(f"Took row(s) {numbers_text} as part of the header.")
        return rows

    def _normalize_header(
        self, number: int, header: list[str], head: list[NumberedRow]
    ) -> list[str]:
        """Return one name per column. `number` is the header's row; `head` the rows below."""
        width = max(_measure_width(header), _find_modal_width(head))
        check_limit(self._raw_table.name, "columns", width)
        row_names = {cells[0] for _, cells in head if cells[0].isdigit() or is_word(cells[0])}
        if 0 < len(header) == width - 1 and len(row_names) == len(head):
            header = ["", *header]  # R's write.table has no cell above them
        if 0 < len(header) < width:
            raise LurothError(
                f"{self._raw_table.name}, row {number} names {len(header)} column(s), but the rows "
                f"below have {width}. Give each column a name. {LAYOUT_HINT}"
            )
        return [*map(normalize_whitespace, header), *[""] * width][:width]

    def _stack_rows(self, rows: Iterator[NumberedRow]) -> Array:
        """Return `rows` as a matrix of strings, or of typed values for a workbook."""
        # Convert in batches: a StringDType array needs a quarter of the memory of str objects.
        padded_rows = map(self._normalize_row_width, rows)
        batches = iter(lambda: list(islice(padded_rows, 1000)), [])
        cells = np.concatenate([np.array(batch, StringDType()) for batch in batches])
        if (typed_rows := self._raw_table.typed_rows) is None:
            return cells
        typed_cells = np.full(cells.shape, None)
        for target, number in zip(typed_cells, self.row_numbers, strict=True):
            values = typed_rows[number][: len(target)]
            target[: len(values)] = values
        return typed_cells

    def _normalize_row_width(self, row: NumberedRow) -> list[str]:
        """Record the row's number, and return its cells at the header's width, or raise."""
        (number, cells), width, delimiter = row, len(self.header), self._raw_table.delimiter
        self.row_numbers.append(number)
        check_limit(self._raw_table.name, "bytes once unpacked", len(self.row_numbers) * width * 8)
        if len(cells) == width:
            return cells
        length, non_empty_cells = _measure_width(cells), list(filter(None, cells))
        if delimiter == "\t" and length > width == len(non_empty_cells):
            return non_empty_cells  # tabs doubled to align the columns
        if length <= width and (len(cells) > width or not delimiter):
            return (cells + [""] * width)[:width]
        if length < width and self._options.missing == "drop-rows":
            return [""] * width  # any of its cells may be the missing one
        raise LurothError(
            f"{self._raw_table.name}, row {number} has {length} cell(s), but the table has {width} "
            f"columns. Correct or remove the row. {LAYOUT_HINT}"
        )


def _iterate_cells_above_numbers(rows: list[NumberedRow]) -> Iterator[str]:
    """Yield the first row's cell in each column whose other cells are mostly numbers."""
    for first_cell, *lower_cells in zip_longest(*(cells for _, cells in rows), fillvalue=""):
        if sum(map(is_number, lower_cells)) > sum(map(is_word, lower_cells)):
            yield first_cell


def _has_name_above_numbers(rows: list[NumberedRow]) -> bool:
    return any(map(is_word, rows[0][1])) and any(map(is_word, _iterate_cells_above_numbers(rows)))


def _has_recurring_cell(rows: list[NumberedRow]) -> bool:
    """Return whether a cell of the first row occurs again in its column, as a category would."""
    first_row = rows[0][1]
    return any(
        first_cell == cell != ""
        for _, cells in rows[1:]
        for first_cell, cell in zip(first_row, cells, strict=False)
    )


def _is_description_row(rows: list[NumberedRow]) -> bool:
    """Return whether the first row has words, and no data, where the other rows have numbers."""
    cells = rows[0][1]
    if any(is_number(cell) or _QUALIFIED_NUMBER.match(cell) for cell in cells):
        return False
    return not _has_recurring_cell(rows) and _has_name_above_numbers(rows)


def _has_distinct_cells(cells: list[str]) -> bool:
    """Return whether `cells` can be column names: unique, with at most the first one blank."""
    names = cells[: _measure_width(cells)]
    return len(set(names)) == len(names) and all(names[1:])


def _find_modal_width(rows: list[NumberedRow]) -> int:
    return mode(_measure_width(cells) for _, cells in reversed(rows))


def _measure_width(cells: list[str]) -> int:
    """Return the number of cells up to the last that is not blank."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)
