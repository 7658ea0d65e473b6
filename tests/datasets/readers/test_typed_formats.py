"""The Parquet, ARFF and workbook readers. The Parquet fixtures were written by pyarrow."""

import io
import tracemalloc
import zipfile
from datetime import datetime, time, timedelta

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

from luroth.datasets.readers.arff import read_arff
from luroth.datasets.readers.limits import INPUT_LIMITS
from luroth.datasets.readers.parquet import read_parquet
from luroth.datasets.readers.workbook import read_workbook
from luroth.utils.errors import LurothError
from tests.helpers.paths import CASES_DIRECTORY

ARFF_HEADER = "@relation r\n@attribute mass numeric\n@attribute bird {wren,'blue tit'}\n@data\n"
SHEET_XML = "xl/worksheets/sheet1.xml"


def read_parquet_case(name):
    return read_parquet((CASES_DIRECTORY / f"{name}.parquet").read_bytes(), "input")


def test_parquet_dtypes_and_names():
    expected = pd.DataFrame(
        {
            "T": [1.5, 2.5, None],
            "t": pd.array([2**53 + 1, None, 3], dtype="Int64"),
            "t_1": ["a", None, "é"],
            "flag": pd.array([True, None, False]),
            "price": [1.1, None, 2.25],
            "day": pd.to_datetime(["2020-01-02", None, "2021-01-01"]),
            "moment": pd.to_datetime(["2020-01-02 02:04", None, "2020-12-31 23:00"], utc=True),
            "region": pd.Categorical(pd.array([3, None, 1])),
            "soil": pd.Categorical(["clay", "sand", None]),
            "nested": ["{'a': 1, 'b': [1, 2]}", None, "{'a': 2, 'b': []}"],
            "list": ["[1, 2]", None, "[]"],
            "blob": ["oak", None, r"\xFF\x00"],
            "single": np.array([0.1, 0.2, 0.3], "float32"),
            "empty": pd.array([None] * 3, dtype="str"),
            "clock": ["01:02:00", None, "03:04:00"],
            "duration": pd.array([1_000_000, None, 2_000_000]),
            "unsigned": np.array([2**64 - 1, 0, 1], "uint64"),
        }
    )
    assert_frame_equal(read_parquet_case("types"), expected, check_exact=True)


def test_parquet_duplicate_names():
    frame = read_parquet_case("duplicate-names")
    assert (frame.columns.tolist(), frame.to_numpy().tolist()) == (["a", "a", ""], [[1, 2, 3]])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("unnamed-index", pd.Index([5, 1, 2])),
        ("range-index", pd.RangeIndex(10, 16, 2, name="id")),
        ("stale-metadata", pd.RangeIndex(2)),
        (
            "multi-index",
            pd.MultiIndex.from_arrays(
                [["p", "p", "q"], [7, 5, 9], [4, 5, 6]], names=["site", None, "x"]
            ),
        ),
    ],
)
def test_parquet_index(name, expected):
    frame = read_parquet_case(name)
    assert_index_equal(frame.index, expected)
    assert frame.columns.tolist() == ["x", "kind"]


def test_parquet_extensions_disabled(monkeypatch):
    settings, connect = [], duckdb.connect

    def record_settings(**arguments):
        """Wrap `duckdb.connect`, recording its extension autoinstall and autoload settings."""
        connection = connect(**arguments)
        query = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        settings.extend(connection.execute(query).fetchall())
        return connection

    monkeypatch.setattr(duckdb, "connect", record_settings)
    read_parquet_case("trees")
    assert settings == [("false",), ("false",)]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: content[:-20],
        lambda content: content[:4] + bytes(200) + content[204:],
        lambda content: content.replace(b'"index_columns"', b'"index_columns '),
    ],
    ids=["footer", "page", "metadata"],
)
def test_parquet_damaged(corrupt):
    with pytest.raises(LurothError, match=r"^input is damaged Parquet") as error:
        read_parquet(corrupt((CASES_DIRECTORY / "multi-index.parquet").read_bytes()), "input")
    assert "table.parquet" not in str(error.value)


@pytest.mark.parametrize("quantity", ["rows", "columns", "bytes once unpacked"])
def test_limits_precede_parsing(monkeypatch, quantity):
    """The inputs are also corrupt, so parsing them first would raise a different error."""
    monkeypatch.setitem(INPUT_LIMITS, quantity, 1)
    content = (CASES_DIRECTORY / "multi-index.parquet").read_bytes()
    with pytest.raises(LurothError, match=f"^input is past the limit of 1 {quantity}"):
        read_parquet(content[:4] + bytes(200) + content[204:], "input")
    with pytest.raises(LurothError, match=f"^input is past the limit of 1 {quantity}"):
        read_arff(ARFF_HEADER + "invalid\ninvalid\n", "input")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_arff_dtypes_and_syntax(newline):
    text = r"""% comment
        @RELATION 'a b'
        @attribute "wing span" REAL % in mm
        @attribute	'ward'	{ 3, 1, 2 }
        @attribute bird{'blue tit', "mésange, 5%", '?', great tit}
        @attribute note string
        @attribute seen date "yyyy-MM-dd HH:mm"

        @DATA % it's the data
        0.1, 1, 'blue tit', 'it\'s\n{2}', "2020-01-02 03:04" % trailing, 'comment'
        ?,?,?,?,?
        % comment
        -1e3 '3' "mésange, 5%" '?' ?
        4,3,'?',O'Brien,'2021-01-01 00:00',
        5,3,great tit,'',?
    """
    birds = ["blue tit", "mésange, 5%", "?", "great tit"]
    expected = pd.DataFrame(
        {
            "wing span": [0.1, None, -1000, 4, 5],
            "ward": pd.Categorical(["1", None, "3", "3", "3"], ["3", "1", "2"]),
            "bird": pd.Categorical([birds[0], None, *birds[1:]], birds),
            "note": ["it's\n{2}", None, "?", "O'Brien", ""],
            "seen": ["2020-01-02 03:04", None, None, "2021-01-01 00:00", None],
        }
    )
    assert_frame_equal(read_arff(text.replace("\n", newline), "input"), expected, check_exact=True)


def test_arff_sparse_rows():
    frame = read_arff(ARFF_HEADER + "{0 2.5, 1 'blue tit'}\n{}\n{0 7}\n", "input")
    assert frame.to_numpy().tolist() == [[2.5, "blue tit"], [0, "wren"], [7, "wren"]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,wren,3", "3 cell.* 2 attributes"),
        ("1,,wren", "3 cell"),
        ("1", "1 cell"),
        ("1,crow", "'crow' is not among the declared values of 'bird'"),
        ("heavy,wren", "'heavy' is not a number"),
        ("1,'blue tit", "quotation marks"),
        ("1,wren,{2}", "instance weights"),
        ("{2 1}", "index below 2"),
    ],
)
def test_arff_invalid_row(row, message):
    with pytest.raises(LurothError, match=rf"^input, row 2 \(line 7\): .*{message}"):
        read_arff(f"{ARFF_HEADER}1,wren\n\n{row}\n", "input")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@data", "", "no @data line"),
        ("numeric", "relational", "line 2: .*unsupported type 'relational'"),
        (" numeric", "", "line 2: expected '@attribute NAME TYPE'"),
        ("}", "", "line 3: .*unsupported type"),
    ],
)
def test_arff_invalid_header(old, new, message):
    with pytest.raises(LurothError, match=f"^input.*{message}"):
        read_arff(ARFF_HEADER.replace(old, new), "input")


def build_workbook(rows, merged_ranges=()):
    """Return the bytes of an .xlsx file with `rows`, and `merged_ranges` such as "A1:C2"."""
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    for merged_range in merged_ranges:
        workbook.active.merge_cells(merged_range)
    workbook.save(file)
    return file.getvalue()


def replace_xml(content, member, old, new):
    """Return the workbook bytes `content` with `old` replaced by `new` in the zip `member`."""
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name).decode() for name in source.namelist()}
    assert old in members[member]
    members[member] = members[member].replace(old, new)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def read_rows(content, skip_rows=None):
    """Return the (row number, cells) pairs of the default sheet of workbook bytes `content`."""
    return read_workbook(content, "input", None, skip_rows).rows


def test_workbook_cell_types():
    typed = [1, 2.5, True, None, "007", datetime(2020, 1, 2, 3, 4), time(5, 6)]
    text = [" a_x000D_\nb_x000D_", "tile_x0001_y", timedelta(hours=2), " "]
    rows = read_rows(build_workbook([["skipped"], typed, [" "], text, [0], [False]]), skip_rows=1)
    assert rows == [(2, typed), (4, ["a\r\nb", "tile_x0001_y", "2:00:00"]), (5, [0]), (6, [False])]
    assert list(map(type, rows[0][1])) == list(map(type, typed))


def test_workbook_sheet_selection():
    workbook = openpyxl.Workbook()
    workbook.active.title = "blank"
    for name in ("hidden", "data"):
        workbook.create_sheet(name).append([name])
    workbook["hidden"].sheet_state = "hidden"
    workbook.save(file := io.BytesIO())
    default = read_workbook(file.getvalue(), "input", None, None)
    assert default.source_name.startswith("input, sheet 'data' [one of 'blank', 'hidden', 'data';")
    assert default.rows == [(1, ["data"])]
    assert default.notes == ["Read only 'data' of the sheets 'blank', 'hidden', 'data'."]
    for sheet in ("HIDDEN", 2):
        actual = read_workbook(file.getvalue(), "input", sheet, None)
        assert actual == ("input, sheet 'hidden'", [(1, ["hidden"])], [])


def test_workbook_merged_cells():
    rows = [
        ["Title"],
        [],
        ["site", "x", "y"],
        ["north", 1, "a"],
        [None, 2],
        [],
        [3, 4, "b"],
        [5, 6],
    ]
    content = build_workbook(rows, ["A1:C2", "A4:A6", "B5:C5", "C7:C8"])
    assert read_rows(content) == [
        (1, ["Title"]),
        (3, ["site", "x", "y"]),
        (4, ["north", 1, "a"]),
        (5, ["north", 2, 2]),
        (7, [3, 4, "b"]),
        (8, [5, 6, "b"]),
    ]
    assert read_rows(content, skip_rows=4)[0] == (5, ["north", 2, 2])


def test_workbook_merged_range_clipped():
    content = build_workbook([[1, 2], [3]], ["B1:B2"])
    content = replace_xml(content, SHEET_XML, 'ref="B1:B2"', 'ref="B1:XFD1048576"')
    assert read_rows(content) == [(1, [1, 2]), (2, [3, 2])]


@pytest.mark.slow
def test_workbook_distant_cell_memory():
    """A workbook with one cell far from its table is read without allocating the range between."""
    content = (CASES_DIRECTORY / "stray-cell.xlsx").read_bytes()
    tracemalloc.start()
    rows = read_rows(content)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [len(cells) for _, cells in rows] == [5] * 151
    assert peak_bytes < 5e6


def build_formula_workbook(cell_xml):
    """Return the bytes of a 3 x 2 workbook whose cell B2 is the raw XML `cell_xml`."""
    content = build_workbook([[1, 2], [3, 4], [5, 6]])
    return replace_xml(content, SHEET_XML, '<c r="B2" t="n"><v>4</v></c>', cell_xml)


@pytest.mark.parametrize(
    "cell_xml",
    [
        '<c r="B2"><f>A2+1</f><v/></c>',
        '<c r="B2" t="str"><f>A2+1</f></c>',
        '<c r="B2"><f>A2+1</f><v>0</v></c>',
    ],
)
def test_workbook_uncached_formula(cell_xml):
    content = build_formula_workbook(cell_xml)
    with pytest.raises(LurothError, match=r"^input, sheet 'Sheet', cell B2: .*Recalculate"):
        read_rows(content)
    assert read_rows(content, skip_rows=2) == [(3, [5, 6])]


def test_workbook_cached_formula():
    assert read_rows(build_formula_workbook('<c r="B2"><f>A2+1</f><v>4</v></c>'))[1] == (2, [3, 4])
    assert read_rows(build_formula_workbook('<c r="B2" t="str"><f>""</f><v/></c>'))[1] == (2, [3])
    content = build_formula_workbook('<c r="B2"><f>A2-3</f><v>0</v></c>')
    content = replace_xml(content, "xl/workbook.xml", 'fullCalcOnLoad="1"', "")
    assert read_rows(content)[1] == (2, [3, 0])


@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        (
            "_rels/.rels",
            "schemas.openxmlformats.org/officeDocument/2006",
            "purl.oclc.org/ooxml/officeDocument",
            "Strict Open XML.*Save As",
        ),
        ("xl/workbook.xml", 'state="visible"', 'state="hidden"', "no visible sheet"),
        (SHEET_XML, "</sheetData>", "", "not a readable workbook"),
        (SHEET_XML, '<row r="1"', '<row r="2000000000"', "past the limit"),
    ],
    ids=["strict", "hidden", "damaged", "row-number"],
)
def test_workbook_rejected(monkeypatch, member, old, new, message):
    monkeypatch.setitem(INPUT_LIMITS, "rows", 100)
    with pytest.raises(LurothError, match=f"^input.*{message}"):
        read_rows(replace_xml(build_workbook([[1]]), member, old, new))


def test_workbook_size_limit(monkeypatch):
    monkeypatch.setitem(INPUT_LIMITS, "bytes once unpacked", 1000)
    with pytest.raises(LurothError, match=r"^input is past the limit of 1,000 bytes"):
        read_rows(build_workbook([[1]]))
