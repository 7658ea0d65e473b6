"""Delimited text and workbooks in common layouts, with and without labels."""

import re

import numpy as np
import openpyxl
import pytest

from luroth.datasets.readers.dispatch import read_dataset
from luroth.datasets.readers.limits import INPUT_LIMITS
from luroth.utils.errors import LurothError
from tests.helpers.paths import BUNDLED
from tests.helpers.study_data import read_features

NAMES = ["länge", "width", "mass"]
VALUES = [[index * 7 % 10 + 0.5, -0.25 * index - 1, index * 3 % 7 + 0.125] for index in range(10)]
LABELS = ["café", "tea"] * 5
ROWS = [[*values, label] for values, label in zip(VALUES, LABELS, strict=True)]
HEADER = "länge,width,mass,kind\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
VALID_CSV = HEADER + BODY


@pytest.fixture
def table_writer(tmp_path):
    """A function that writes text or bytes as CSV, or {sheet name: rows} as a workbook."""

    def write_content(content):
        if isinstance(content, dict):
            workbook = openpyxl.Workbook(write_only=True)
            for name, rows in content.items():
                sheet = workbook.create_sheet(name)
                for row in rows:
                    sheet.append(row)
            workbook.save(path := tmp_path / "t.xlsx")
        else:
            path = tmp_path / "t.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture
def table_reader(table_writer):
    """A function that writes `content` with `table_writer` and reads it as a Dataset."""
    return lambda content, **options: read_dataset(
        "table", {"table": table_writer(content)}, options
    )


def assert_expected_dataset(data, names=NAMES):
    """Assert that `data` has VALUES, LABELS and the column `names`."""
    assert data.values.tolist() == VALUES
    assert data.classes[data.labels].tolist() == LABELS
    assert data.columns.tolist() == names


TEXT_VARIANTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "doubled tabs": lambda text: text.replace(",", "\t").replace("-2.0", "\t-2.0"),
    "spaces": lambda text: re.sub("(?m)^|,", "   ", text),
    "space after comma": lambda text: text.replace(",", ", "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted": lambda text: re.sub("[^,\n]+", r'"\g<0>"', text),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without bom": lambda text: text.encode("utf-16-le"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "cr": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Drinks of 2024\n\n" + text,
    "title with quotes": lambda text: '"Hot" drinks\n' + text,
    "padded title": lambda text: "Drinks,,,\n,,,\n" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n") + ",,,\n",
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "minus sign": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "invisible marks": lambda text: text.replace("tea", "\N{ZERO WIDTH SPACE}tea\xa0", 1),
    "nul": lambda text: text.replace("tea", "tea\0", 1),
    "split accent": lambda text: text.replace("é", "e\N{COMBINING ACUTE ACCENT}", 1),
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_text_variants(table_reader, variant):
    assert_expected_dataset(table_reader(TEXT_VARIANTS[variant](VALID_CSV)))
    assert_expected_dataset(
        table_reader(TEXT_VARIANTS[variant](BODY)), ["column 1", "column 2", "column 3"]
    )


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (VALID_CSV, {"label": " KIND "}),
        (VALID_CSV, {"label": "4"}),
        (VALID_CSV.encode("mac_roman"), {"encoding": "mac_roman"}),
        (VALID_CSV.replace(",", " ").replace(".", ","), {"delimiter": "space"}),
        (VALID_CSV.replace(",", ":"), {"delimiter": ":"}),
        ('"Sizes,,,Class\n' + VALID_CSV, {"skip_rows": 1}),
        ({"Data": [["Drinks"], [], [*NAMES, "kind"], *ROWS]}, {}),
        ({"Data": [[], *([None, *row] for row in [[*NAMES, "kind"], *ROWS])]}, {}),
        ({"Notes": [["Hello"]], "Data": [[*NAMES, "kind"], *ROWS]}, {"sheet": "data"}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_options_and_workbooks(table_reader, content, options):
    assert_expected_dataset(table_reader(content, **options))


NUMBERED_CSV = (
    "Id," + HEADER + "".join(f"{index},{row}\n" for index, row in enumerate(BODY.split(), 1))
)
INVALID_INPUTS = [
    ("", {}, "no rows"),
    (HEADER, {}, "no rows"),
    (bytes(range(256)), {}, "--encoding"),
    (VALID_CSV, {"encoding": "ascii"}, "cannot be read as ascii"),
    (VALID_CSV, {"label": "sort"}, "--label sort.*'kind'"),
    (VALID_CSV, {"label": 0}, "from 1 to 4"),
    (VALID_CSV, {"ignore": ["kind"]}, "must be left"),
    (VALID_CSV, {"missing": "drop"}, "'drop-rows'"),
    (VALID_CSV, {"label": 1}, r"row 2, column 4 \('kind'\).*--label 4.*--ignore 4"),
    (VALID_CSV + "\n1,?,2,tea\n", {}, r"row 13, column 2 \('width'\).*--missing drop-rows"),
    (VALID_CSV + "1,2,3,\n", {}, "row 12, column 4.*missing"),
    (VALID_CSV + "1,inf,3,tea\n", {"missing": "drop-rows"}, "row 12, column 2.*'inf'"),
    (VALID_CSV + "1,2_0,3,tea\n", {}, "'2_0' is not"),
    (VALID_CSV + '"1,234",2,3,tea\n', {}, "row 12, column 1.*--decimal ,"),
    (
        TEXT_VARIANTS["decimal commas"](VALID_CSV) + "1.234;2;3;tea\n",
        {},
        "row 12, column 1.*thousands",
    ),
    (VALID_CSV + "1,2,3,4,tea\n", {}, "row 12 has 5 cell"),
    (VALID_CSV + "Source: me\n", {}, "row 12 has 1 cell"),
    (VALID_CSV + '1,2,3,"tea\n1,2,3,tea\n', {}, "row 12.*quotation"),
    (VALID_CSV + "1,2,3,Tea\n", {}, "row 12.*'Tea' and 'tea'.*--merge-case"),
    (VALID_CSV.replace("café", "tea"), {}, "1 different value"),
    (VALID_CSV.replace("mass", "width"), {}, "2 columns are named 'width'"),
    ("1,2,tea\n" + BODY, {}, "row 1.*--skip-rows"),
    ("width,mass,kind\n" + BODY, {}, "row 1.*--skip-rows"),
    ("400,410,420,kind\n" + BODY, {}, "row 1.*--header"),
    ("?,1,2,tea\n" + BODY, {}, "row 1.*missing"),
    ("x,1,2,tea\n" + BODY, {}, "row 1.*--no-header"),
    (
        ",0,1,2,3\n" + NUMBERED_CSV.split("\n", 1)[1].replace("café", "0").replace("tea", "3"),
        {},
        "row 1 is unclear",
    ),
    (NUMBERED_CSV, {}, r"column 1 \('Id'\).*--ignore 1.*--keep 1"),
    ({"Notes": [["Hello"], ["there"]], "Data": ROWS}, {}, "--sheet"),
]


@pytest.mark.parametrize(
    ("content", "options", "message"), INVALID_INPUTS, ids=[case[2] for case in INVALID_INPUTS]
)
def test_invalid_input_rejected(table_reader, content, options, message):
    with pytest.raises(LurothError, match=message):
        table_reader(content, **options)


def test_exclusion_notes(table_reader):
    content = "Drinks\n" + NUMBERED_CSV.replace(",tea", ",TEA", 1) + "11,1,,3,tea\n12,1,2,3,?\n"
    data = table_reader(content, ignore=["id"], missing="drop-rows", merge_case=True)
    assert_expected_dataset(data)
    assert data.notes.tolist() == [
        "Skipped row 1, above the table.",
        "Ignored column 'Id'.",
        "Left out 2 row(s) with no 'width', 'kind': 13, 14.",
        "Merged 1 spelling(s) in 'kind' that differ only in case.",
    ]


def test_options_resolve_ambiguity(table_reader):
    assert table_reader(NUMBERED_CSV, keep=["Id"]).columns[0] == "Id"
    assert table_reader(VALID_CSV + "1,2,3,Tea\n", merge_case=False).classes.tolist() == [
        "Tea",
        "café",
        "tea",
    ]
    assert table_reader("a;b\n1,234;x\n2,345;y\n", decimal=",").values.tolist() == [
        [1.234],
        [2.345],
    ]
    for options in ({"header": True}, {"label": "kind"}):
        assert_expected_dataset(
            table_reader("400,410,420,kind\n" + BODY, **options), ["400", "410", "420"]
        )


@pytest.mark.parametrize("classes", [["01", "NA", "None", "nan", "x"], ["-1", "01", "2", "10"]])
def test_label_text_preserved(table_reader, classes):
    content = "size,kind\n" + "".join(f"0.5,{label}\n" for label in reversed(classes))
    assert table_reader(content).classes.tolist() == classes


def test_workbook_integer_labels(table_reader):
    assert table_reader({"Data": [["size", "kind"], [0.5, 1], [0.7, 10]]}).classes.tolist() == [
        "1",
        "10",
    ]


def test_float_round_trip(table_reader):
    values = np.random.default_rng(0).normal(size=500).tolist()
    content = "".join(f"{value!r},{index % 2}\n" for index, value in enumerate(values))
    assert table_reader(content).values.ravel().tolist() == values


@pytest.mark.parametrize("quantity", INPUT_LIMITS)
def test_limits(table_reader, monkeypatch, quantity):
    monkeypatch.setitem(INPUT_LIMITS, quantity, 1)
    with pytest.raises(LurothError, match=f" 1 {quantity}"):
        table_reader(VALID_CSV)


@pytest.mark.parametrize(
    ("path", "options", "feature_count", "class_sizes"),
    [
        (BUNDLED / "iris.data", {}, 4, [50, 50, 50]),
        (BUNDLED / "pima-indians-diabetes.csv", {}, 8, [500, 268]),
    ],
)
def test_published_datasets(path, options, feature_count, class_sizes):
    data = read_dataset("table", {"table": path}, options | {"repeats": "keep"})
    assert data.values.shape == (sum(class_sizes), feature_count)
    assert np.bincount(data.labels).tolist() == class_sizes


def write_uci_file(path, layout, feature_count, class_sizes):
    """Write random rows, sorted by class, in the headerless `layout` of a UCI dataset."""
    labels = np.repeat(list(class_sizes), list(class_sizes.values()))
    values = np.random.default_rng(0).uniform(-1, 30, (len(labels), feature_count))
    values = values.round({"haberman": 0, "heart": 1}.get(layout, 3))
    if layout == "ionosphere":
        values[:, 0], values[:, 1] = values[:, 0] > 3, 0  # A binary and a constant column.
    lines = []
    for index, (row, label) in enumerate(zip(values, labels, strict=True)):
        cells = [f"{value:.1f}" if layout == "heart" else f"{value:g}" for value in row]
        if layout == "wdbc":  # An identifier precedes the label.
            cells = [str(842302 + index * 7919 % 100_003), label, *cells]
        elif layout == "wine":  # The label comes first, and fractions have no leading zero.
            cells = [label, *(re.sub(r"^0\.", ".", cell) for cell in cells)]
        else:
            cells.append(label)
        lines.append({"heart": " ", "seeds": "\t"}.get(layout, ",").join(cells))
    path.write_text("\n".join(lines) + ("" if layout in ("banknote", "seeds") else "\n"))
    return values


@pytest.mark.parametrize(
    ("layout", "options", "feature_count", "class_sizes"),
    [
        ("wdbc", {"label": 2, "ignore": [1]}, 30, {"B": 357, "M": 212}),
        ("banknote", {}, 4, {"0": 762, "1": 610}),
        ("haberman", {}, 3, {"1": 225, "2": 81}),
        ("heart", {}, 13, {"1": 150, "2": 120}),
        ("ionosphere", {}, 34, {"b": 126, "g": 225}),
        ("seeds", {}, 7, {"1": 70, "2": 70, "3": 70}),
        ("wine", {"label": 1}, 13, {"1": 59, "2": 71, "3": 48}),
    ],
)
def test_uci_layouts(tmp_path, layout, options, feature_count, class_sizes):
    expected = write_uci_file(path := tmp_path / "data.txt", layout, feature_count, class_sizes)
    data = read_dataset("table", {"table": path}, options | {"repeats": "keep"})
    np.testing.assert_array_equal(data.values, expected)
    assert np.bincount(data.labels).tolist() == list(class_sizes.values())


@pytest.mark.parametrize(
    ("content", "columns", "options"),
    [
        ("note,MASS,länge ,width\nhi,3,1,2\n", NAMES, {}),
        ("länge,width,mass,kind\n1,2,3,\n", NAMES, {}),
        ("420,410,400\n3,2,1\n", ["400", "410", "420"], {}),
        ("a,A,b\n2,1,3\n", ["A", "a", "b"], {}),
        ("1,2,3\n", NAMES, {}),
        ("tea,1,2,3\n", NAMES, {}),
        ("1,0,2,3\n", NAMES, {"label": 2}),
        ("0,1,2,3\n", ["column 2", "column 3", "column 4"], {}),
        ("1,2,3,0\n", ["column 1", "column 2", "column 3"], {}),
        ("1,2,3\n", ["column 2", "column 3", "column 4"], {}),
        ("column 2,column 3,column 1\n2,3,1\n", ["column 1", "column 2", "column 3"], {}),
        ("1,2,3\n", [], {}),
        ({"Data": [NAMES[::-1], [3, 2, 1]]}, NAMES, {}),
    ],
)
def test_feature_matching(table_writer, content, columns, options):
    """The columns of `content` are matched to a three-feature model's `columns`, in its order."""
    assert read_features(table_writer(content), columns, options, 3)[0].tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("länge,mass\n1,3\n", r"lacks the column\(s\) 'width'"),
        ("länge,width,mass,mass\n1,2,3,4\n", "several columns are named 'mass'"),
        ("1,2,3,0\n", "--ignore"),
        (VALID_CSV + "1,,3,tea\n", "row 12, column 2"),
    ],
)
def test_feature_matching_errors(table_writer, content, message):
    with pytest.raises(LurothError, match=message):
        read_features(table_writer(content), NAMES, {"missing": "drop-rows"})


def test_missing_file(tmp_path):
    with pytest.raises(LurothError, match=r"Cannot read .*absent\.csv"):
        read_features(tmp_path / "absent.csv", NAMES, {})


@pytest.mark.parametrize(("name", "row_count"), [("n", 39), ("Id", 20)])
def test_shuffled_row_identifiers_detected(tmp_path, name, row_count):
    numbers = np.random.default_rng(0).permutation(40)[:row_count]
    path = tmp_path / "t.csv"
    path.write_text(
        f"{name},x,kind\n" + "".join(f"{index},{index % 7}.5,k{index // 20}\n" for index in numbers)
    )
    with pytest.raises(LurothError, match="seems to number the rows"):
        read_dataset("table", {"table": path}, {})
