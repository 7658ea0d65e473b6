"""Open delimited text, a workbook, Parquet or ARFF by its content, whatever its file name."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import charset_normalizer
import clevercsv
import pandas as pd

from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.options import ReadOptions, format_option
from luroth.datasets.readers.tokens import format_value, is_number
from luroth.utils.errors import LurothError

NumberedRow = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells

# In order of prior probability. The detector's own ranking assumes natural-language text:
# unrestricted, it classifies a single "é" among numbers as Arabic.
ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be"]
DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip, b"BZh": bz2, b"\xfd7z": lzma}


class RawTable(NamedTuple):
    """Rows of cells whose layout, such as the position of the header, is yet to be found."""

    name: str  # how messages refer to it
    rows: Iterator[NumberedRow]
    notes: list[str]
    delimiter: str | None = None  # of text
    typed_rows: dict[int, list[object]] | None = None  # of a workbook, by row number


class TypedFrame(NamedTuple):
    """A table whose format declares its column names and types."""

    name: str
    frame: pd.DataFrame
    notes: list[str]
    has_typed_categories: bool = True  # ARFF has only text for a nominal value


def open_source(path: Path, options: ReadOptions) -> RawTable | TypedFrame:
    """Detect the format of `path` and open it. The path `-` is standard input."""
    name = "standard input" if str(path) == "-" else str(path)
    check_limit(name, "bytes once unpacked", path.stat().st_size if path.is_file() else 0)
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        content = _read_limited_bytes(name, file)
    if decompressor := DECOMPRESSORS.get(content[:3]):
        try:
            content = _read_limited_bytes(name, decompressor.open(io.BytesIO(content)))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise LurothError(
                f"{name} is truncated or damaged. Get a new copy. ({error})"
            ) from error
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):  # the second is .xls, or locked
        from luroth.datasets.readers.workbook import read_workbook

        sheet = read_workbook(content, name, options.sheet, options.skip_rows)
        rows = ((number, list(map(format_value, cells))) for number, cells in sheet.rows)
        return RawTable(sheet.source_name, rows, sheet.notes, typed_rows=dict(sheet.rows))
    if content.startswith(b"PAR1\x15"):
        from luroth.datasets.readers.parquet import read_parquet

        return TypedFrame(name, read_parquet(content, name), [])
    return _open_text(name, content, options)


def _read_limited_bytes(source_name: str, file: BinaryIO) -> bytes:
    with io.BytesIO() as content:
        while content.write(file.read(1 << 20)):
            check_limit(source_name, "bytes once unpacked", content.tell())
        return content.getvalue()


def _open_text(source_name: str, content: bytes, options: ReadOptions) -> RawTable | TypedFrame:
    """Decode `content`, and parse it as ARFF or split it as delimited text."""
    encoding, notes = options.encoding, []
    if not encoding:
        matches = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1)
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default="utf_8")
        if encoding == "cp1252":
            notes = [
                f"Read as Windows-1252. If names look odd, set {format_option('encoding', 'NAME')}."
            ]
    hint = (
        f"Save it as CSV in UTF-8, or name its encoding with {format_option('encoding', 'NAME')}."
    )
    try:
        text = content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except (UnicodeError, LookupError) as error:
        raise LurothError(
            f"{source_name} cannot be read as {encoding}. {hint} ({error})"
        ) from error
    if re.match(r"(?i)(\s*+%.*+)*+\s*+@relation", text):
        from luroth.datasets.readers.arff import read_arff

        return TypedFrame(
            source_name, read_arff(text, source_name), notes, has_typed_categories=False
        )
    # Not a StringIO, which takes four bytes for each character.
    lines = islice(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), options.skip_rows, None)
    head = list(islice(lines, 100))
    delimiter = options.delimiter or _detect_delimiter([line for line in head if line.strip()])
    if head and delimiter not in head[0] and head[0].count('"') == 2:
        head[0] = head[0].replace('"', "")  # a title is free text, and may begin with a quotation
    rows = _split_rows(source_name, chain(head, lines), delimiter, options.skip_rows or 0)
    return RawTable(source_name, rows, notes, delimiter)


def _detect_delimiter(lines: list[str]) -> str:
    lines = [line[:2000].rstrip("\n") for line in lines if "\0" not in line]
    # Labels such as "k__Plant;g__Oak" contain candidates, but only a delimiter isolates numbers.
    cells_by_mark = {
        mark: [cell for line in lines if mark in line for cell in line.split(mark)]
        for mark in ",;|\t "
    }
    number_counts = {
        mark: sum(is_number(cell.strip('" ')) for cell in cells_by_mark[mark])
        for mark in cells_by_mark
    }
    # Free text contains occasional numbers, so a space needs a higher threshold.
    candidates = [
        mark
        for mark in cells_by_mark
        if number_counts[mark] > (len(cells_by_mark[mark]) / 10 if mark == " " else 0)
    ] or [*",;|\t"]
    dialect = clevercsv.Detector().detect("\n".join(lines), candidates, method="consistency")
    return (dialect and dialect.delimiter) or candidates[0]


def _split_rows(
    source_name: str, lines: Iterable[str], delimiter: str, row_number: int
) -> Iterator[NumberedRow]:
    """Yield each row's number and stripped cells. `row_number` rows precede `lines`."""
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            row_number += 1
            yield row_number, list(map(str.strip, cells))
    except csv.Error as error:
        raise LurothError(
            f"{source_name}, row {row_number + 1}: cannot split the row ({error}). Check its "
            f"quotation marks, or set {format_option('delimiter', 'CHARACTER')} or "
            f"{format_option('skip_rows', 'N')}."
        ) from error
