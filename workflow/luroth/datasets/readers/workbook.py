"""Read one sheet of an .xlsx workbook as rows of typed cells."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from datetime import timedelta
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.xml.constants import ARC_ROOT_RELS, SHEET_MAIN_NS

from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.lookup import find_index
from luroth.datasets.readers.options import format_option
from luroth.datasets.readers.tokens import format_list
from luroth.utils.errors import LurothError

_STRICT_NAMESPACE = b"purl.oclc.org/ooxml"
_NAMESPACE = f"{{{SHEET_MAIN_NS}}}"
# Tab, line feed, carriage return and underscore. openpyxl removes the escape that protects a
# literal such as tile_x0001_y0002, so decoding every code point would corrupt such names.
_ESCAPE = re.compile("_x(000[9ADad]|005[Ff])_")

WorksheetRows = dict[int, list[object]]  # by row number


class Worksheet(NamedTuple):
    source_name: str  # includes the sheet's name
    rows: list[tuple[int, list[object]]]  # row number from 1, and cells up to the last value
    notes: list[str]


class _CellRange(NamedTuple):
    """Inclusive bounds, from 1."""

    min_column: int
    min_row: int
    max_column: int
    max_row: int


def read_workbook(
    content: bytes, source_name: str, sheet: int | str | None, skip_rows: int | None
) -> Worksheet:
    """Return the non-empty rows below `skip_rows`, with None for each blank cell.

    If `sheet` is None, read the first visible sheet that has such rows.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that openpyxl drops
            return _read_sheet(_open_workbook(content, source_name), source_name, sheet, skip_rows)
    except (LurothError, MemoryError):
        raise
    except Exception as error:  # a damaged file can make the parser raise any exception type
        raise LurothError(
            f"{source_name} is not a readable workbook. Save it as .xlsx with no password, or as "
            f"CSV; or if it is an archive, unpack it. ({error})"
        ) from error


def _open_workbook(content: bytes, source_name: str) -> ExcelReader:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        byte_count = sum(member.file_size for member in archive.infolist())
        check_limit(source_name, "bytes once unpacked", byte_count)
        if _STRICT_NAMESPACE in archive.read(ARC_ROOT_RELS):
            raise LurothError(
                f"{source_name} is a Strict Open XML workbook, which is not supported. In Excel, "
                "choose Save As and the type 'Excel Workbook (.xlsx)', or save it as CSV."
            )
    reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
    reader.read()
    return reader


def _read_sheet(
    reader: ExcelReader, source_name: str, sheet: int | str | None, skip_rows: int | None
) -> Worksheet:
    """Read `sheet` (a name or position) or, if None, the first visible sheet that has rows."""
    worksheets, first_row = reader.wb.worksheets, (skip_rows or 0) + 1
    names = [worksheet.title for worksheet in worksheets]
    if sheet is not None:
        candidates = [worksheets[find_index(source_name, names, sheet, "sheet")]]
    else:
        candidates = [worksheet for worksheet in worksheets if worksheet.sheet_state == "visible"]
    if not candidates:
        raise LurothError(
            f"{source_name} has no visible sheet. Unhide one, or set "
            f"{format_option('sheet', 'NAME')}."
        )
    members = {entry.name: relation.target for entry, relation in reader.parser.find_sheets()}
    root = ElementTree.fromstring(reader.archive.read(reader.parser.workbook_part_name))
    needs_recalculation = root.find(f"{_NAMESPACE}calcPr[@fullCalcOnLoad='1']") is not None
    for worksheet in candidates:
        sheet_name, notes = f"{source_name}, sheet {worksheet.title!r}", []
        if len(names) > 1 and sheet is None:
            sheet_name += (
                f" [one of {format_list(names)}; choose with {format_option('sheet', 'NAME')}]"
            )
            notes = [f"Read only {worksheet.title!r} of the sheets {format_list(names)}."]
        with reader.archive.open(members[worksheet.title]) as file:
            merged_ranges, formula_location = _scan_sheet_xml(file, first_row, needs_recalculation)
        if formula_location:
            raise LurothError(
                f"{sheet_name}, {formula_location}: the formula has no cached value. Recalculate "
                "and save the workbook in Excel or LibreOffice, or replace formulas with values."
            )
        rows = _read_rows(worksheet, sheet_name)
        _fill_merged_ranges(rows, merged_ranges, sheet_name)
        if selected_rows := [row for row in rows.items() if row[0] >= first_row]:
            break
    return Worksheet(sheet_name, selected_rows, notes)


def _read_rows(worksheet: Any, sheet_name: str) -> WorksheetRows:
    worksheet.reset_dimensions()  # otherwise every row is padded to the declared width
    rows, cell_count = WorksheetRows(), 0
    for row_number, values in enumerate(worksheet.values, start=1):
        check_limit(sheet_name, "rows", row_number)
        cells = list(map(_normalize_cell, values))
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            rows[row_number] = cells
            cell_count += len(cells)
            check_limit(sheet_name, "bytes once unpacked", cell_count * 8)
    return rows


def _normalize_cell(value: object) -> object:
    """Unescape and strip a string (None if blank), and convert a duration to a string."""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value).strip() or None
    return str(value) if isinstance(value, timedelta) else value


def _scan_sheet_xml(
    file: IO[bytes], first_row: int, needs_recalculation: bool
) -> tuple[list[_CellRange], str | None]:
    """Return the merged ranges, and the location of a formula with no cached value, if any.

    openpyxl's streaming mode reports neither. Formulas above `first_row` are ignored.
    """
    merged_ranges, row_number = [], 0
    placeholder_location, has_computed_value = None, not needs_recalculation
    for _, element in ElementTree.iterparse(file):
        if element.tag == f"{_NAMESPACE}mergeCell":
            merged_ranges.append(_CellRange(*range_boundaries(element.attrib["ref"])))
        elif element.tag == f"{_NAMESPACE}row":
            row_number = int(float(element.get("r", row_number + 1)))
            for cell in element:
                if row_number < first_row or cell.find(f"{_NAMESPACE}f") is None:
                    continue
                location = f"cell {cell.get('r')}" if cell.get("r") else f"row {row_number}"
                value = cell.findtext(f"{_NAMESPACE}v")
                if value is None or (value == "" and cell.get("t") != "str"):
                    return merged_ranges, location
                # XlsxWriter stores the placeholder 0 for every formula and requests recalculation.
                placeholder_location = placeholder_location or location
                has_computed_value |= value != "0"
            element.clear()
    return merged_ranges, None if has_computed_value else placeholder_location


def _fill_merged_ranges(
    rows: WorksheetRows, merged_ranges: list[_CellRange], sheet_name: str
) -> None:
    """Copy the top-left value of each range to its other cells in `rows`, except for titles.

    A title is a range of several columns that holds the only value in its row.
    """
    row_numbers, cell_count = list(rows), 0
    column_count = max(map(len, rows.values()), default=0)
    # Narrow ranges first: a row that is part of a vertical range is not a title.
    for bounds in sorted(merged_ranges, key=lambda bounds: bounds.max_column - bounds.min_column):
        top_row = rows.get(bounds.min_row, [])
        start, stop = bounds.min_column - 1, min(bounds.max_column, column_count)
        value = top_row[start] if start < len(top_row) else None
        is_title = stop - start > 1 and top_row.count(None) == len(top_row) - 1
        if value is None or is_title:
            continue
        covered_rows = row_numbers[
            bisect_left(row_numbers, bounds.min_row) : bisect_right(row_numbers, bounds.max_row)
        ]
        for cells in map(rows.__getitem__, covered_rows):
            cell_count += max(stop - len(cells), stop - start)
            check_limit(sheet_name, "bytes once unpacked", cell_count * 8)
            cells.extend([None] * (stop - len(cells)))
            cells[start:stop] = [value] * (stop - start)
