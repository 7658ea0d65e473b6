"""Duplicates, index columns, outliers and ambiguous formats that could silently change results."""

import bz2
import gzip
import lzma
import subprocess
import sys
import tracemalloc
from pathlib import Path

import click
import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from luroth.cli.read_options import cleaning_options, filter_specified_options, layout_options
from luroth.datasets.readers.dispatch import read_dataset
from luroth.datasets.readers.options import ReadOptions, StudyReadOptions
from luroth.datasets.readers.selection import select_features
from luroth.datasets.readers.table import load_table
from luroth.utils.errors import LurothError
from tests.helpers.paths import BUNDLED, CASES_DIRECTORY, ROOT, SOURCE_DIRECTORY, SUITE_CATALOGUE

TREES = pd.read_csv(CASES_DIRECTORY / "trees.csv.gz")


@pytest.fixture
def table_reader(tmp_path):
    """A function that reads a Dataset from a path, or from a file's text or bytes."""

    def read_content(content, **options):
        if not isinstance(path := content, Path):
            path = tmp_path / "t.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset("table", {"table": path}, options)

    return read_content


def compute_cv_score(data, model):
    return cross_val_score(make_pipeline(MinMaxScaler(), model), data.values, data.labels).mean()


def assert_trees_dataset(data):
    """Assert that `data` has the columns, values and labels of the TREES frame."""
    assert data.columns.tolist() == ["len", "wid", "mass"]
    assert data.values.tolist() == TREES.iloc[:, :3].to_numpy().tolist()
    assert data.classes[data.labels].tolist() == TREES["kind"].tolist()


def format_column_csv(cells, labels="ab", delimiter=","):
    """Return CSV text with `cells` as column x, and `labels` cycled as column kind."""
    rows = (f"{cell}{delimiter}{labels[index % len(labels)]}\n" for index, cell in enumerate(cells))
    return f"x{delimiter}kind\n" + "".join(rows)


def test_duplicated_noise_scores_at_chance(table_reader):
    data = table_reader(CASES_DIRECTORY / "noise-repeated.csv")
    assert len(data.values) == 30
    assert "Dropped 90 repeated rows" in data.notes[0]
    assert compute_cv_score(data, KNeighborsClassifier(1)) < 0.65
    assert (
        compute_cv_score(
            table_reader(CASES_DIRECTORY / "noise-repeated.csv", repeats="keep"),
            KNeighborsClassifier(1),
        )
        > 0.95
    )


def test_duplicates_match_values_and_label(table_reader):
    data = table_reader("x,kind\n0,a\n-0.0,a\n0,b\n1.5,a\n1.50,a\n")
    assert data.values.ravel().tolist() == [0, 0, 1.5]
    assert data.labels.tolist() == [0, 1, 0]
    assert data.test_start == 3
    assert data.notes[0].endswith(": 3, 6.")


def test_index_column_excluded(table_reader):
    data = table_reader(CASES_DIRECTORY / "pandas-index.csv")
    assert data.columns.tolist() == ["a", "b", "c"]
    assert compute_cv_score(data, LogisticRegression()) < 0.65
    assert table_reader(CASES_DIRECTORY / "pandas-index.csv", keep=1).columns[0] == "column 1"
    assert_trees_dataset(table_reader(CASES_DIRECTORY / "r-row-names.txt", label="kind"))


@pytest.mark.parametrize(
    "text",
    [
        TREES.set_axis([f"tree {index}" for index in TREES.index]).to_csv(),
        TREES.set_axis([f"t{index}" for index in TREES.index]).to_csv(index_label=False),
        TREES.set_axis(pd.MultiIndex.from_product([range(4), range(10)])).to_csv(),
        TREES.reset_index(names="Unnamed: 0").to_csv(),
    ],
    ids=["words", "no cell above it", "two levels", "saved twice"],
)
def test_index_variants_excluded(table_reader, text):
    assert_trees_dataset(table_reader(text))


def test_parquet_index_excluded(table_reader, tmp_path):
    frame = TREES.assign(__index_level_0__=TREES.index * 7 % 40)
    duckdb.from_df(frame).write_parquet(str(path := tmp_path / "t.parquet"))
    assert_trees_dataset(table_reader(path))


def test_numeric_labels(table_reader):
    assert table_reader(CASES_DIRECTORY / "labels-1-and-1.0.csv").classes.tolist() == ["0", "1"]
    data = table_reader(format_column_csv([0.5, 1.5, 2.5, 3.5], ["+2", "1e1", "02", "10"]))
    assert (data.classes.tolist(), data.labels.tolist()) == (["+2", "10"], [0, 1, 0, 1])
    codes = ["9007199254740992", "9007199254740993"]
    assert table_reader(format_column_csv([0.5, 1.5], codes)).classes.tolist() == codes
    with pytest.raises(LurothError, match=r"row 5, column 4 \('kind'\): .* missing \(NA\)"):
        table_reader(CASES_DIRECTORY / "labels-missing.csv")
    assert table_reader(
        CASES_DIRECTORY / "labels-missing.csv", missing="drop-rows"
    ).classes.tolist() == [
        "0",
        "1",
    ]


@pytest.mark.parametrize(
    ("name", "cell"), [("one-typo.csv", "9999"), ("no-data-value.csv", "-3.4028235e+38")]
)
def test_outlier_policies_bound_range(table_reader, name, cell):
    """File `name` is Iris with the outlier `cell` at [0, 2]; `wild_cells` sets its policy."""
    data, clean = table_reader(CASES_DIRECTORY / name), table_reader(CASES_DIRECTORY / "iris.csv")
    assert "Clipped 1 outlier(s), in 'petal_length'" in data.notes[1] and cell not in data.notes[1]
    assert np.argwhere(data.values != clean.values).tolist() == [[0, 2]]
    assert np.ptp(data.values[:, 2]) < 3 * np.ptp(clean.values[:, 2])
    replaced = table_reader(CASES_DIRECTORY / name, wild_cells="replace")
    assert np.ptp(replaced.values, axis=0).tolist() == np.ptp(clean.values, axis=0).tolist()
    expected = compute_cv_score(clean, NearestCentroid())
    assert compute_cv_score(replaced, NearestCentroid()) == pytest.approx(expected, abs=0.02)
    assert compute_cv_score(data, NearestCentroid()) == pytest.approx(expected, abs=0.025)
    assert table_reader(CASES_DIRECTORY / name, wild_cells="keep").values[0, 2] == float(cell)


@pytest.mark.parametrize(
    ("extreme_values", "is_outlier"),
    [
        ([-9999] * 4, True),
        ([9999, -3.4e38], True),
        ([999, 1e30], True),
        ([1.7e308, -1.7e308], True),
        ([15, 60, 300, 2000], False),  # a heavy tail
        ([500, 510, 520, 530], False),  # a rare class
        ([9999] * 20, True),
        ([9999] * 50, False),  # half of the rows
    ],
)
def test_outlier_detection(table_reader, extreme_values, is_outlier):
    """Values detected as outliers are replaced by 3, the median of the inliers."""
    inliers = np.linspace(1, 5, 50).tolist()
    values = (
        table_reader(
            format_column_csv(inliers + extreme_values), repeats="keep", wild_cells="replace"
        )
        .values.ravel()
        .tolist()
    )
    assert values == inliers + ([3] * len(extreme_values) if is_outlier else extreme_values)


def test_sparse_counts_unchanged(table_reader):
    counts = [0] * 47 + [1, 1, 40]
    assert table_reader(format_column_csv(counts), repeats="keep").values.ravel().tolist() == counts


def test_npz_cleaning(tmp_path):
    values = np.r_[np.arange(20.0), 0, 1e9][:, None]
    np.savez(path := tmp_path / "a.npz", X=values, y=["1", "2"] * 10 + ["1.0", "1"])
    data = read_dataset("npz", {"table": path}, {"wild_cells": "replace"})
    assert data.values.ravel().tolist() == [*range(20), 9.5]
    assert data.classes.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    "content",
    [
        CASES_DIRECTORY / "thousands.csv",
        format_column_csv(["980", "1.250"], delimiter="\t"),
        format_column_csv(["980", "1,250"], delimiter=";"),
        format_column_csv(["9,5", "1.250"], delimiter=";"),
    ],
)
def test_ambiguous_thousands_separator_rejected(table_reader, content):
    with pytest.raises(LurothError, match=r"row 3, column 1.*thousands.*--decimal"):
        table_reader(content)


def test_inferred_and_explicit_decimal_mark(table_reader):
    assert table_reader(CASES_DIRECTORY / "thousands.csv", decimal=".").values[1, 0] == 1.25
    assert table_reader(format_column_csv(["1.250", "0.980"], delimiter=";")).values[0, 0] == 1.25
    assert table_reader(format_column_csv(["1.250", "2.125"])).values[0, 0] == 1.25


def test_booleans_and_percentages(table_reader):
    ripe = pd.read_csv(CASES_DIRECTORY / "booleans.csv")["ripe"]
    assert (
        table_reader(CASES_DIRECTORY / "booleans.csv").values[:, 2].tolist()
        == ripe.astype(int).tolist()
    )
    assert table_reader(CASES_DIRECTORY / "percent.csv").values[:2, 2].tolist() == [0.0053, 0.0087]
    assert table_reader(
        format_column_csv(["7,5 %", "0"], delimiter=";")
    ).values.ravel().tolist() == [0.075, 0]
    with pytest.raises(LurothError, match=r"row 3.*lacks the %"):
        table_reader(format_column_csv(["5%", "7"]))


def test_delimiter_detection_with_free_text(tmp_path):
    texts = ['"Call me on the way home, by 5 or so"', "See you at the old gate later on today"] * 4
    (path := tmp_path / "t.csv").write_text(
        "kind,text\n" + "".join(f"ham,{text}\n" for text in texts)
    )
    assert load_table(path, ReadOptions(header=True)).names == ["kind", "text"]


def test_delimiter_characters_in_labels(table_reader):
    data = table_reader(CASES_DIRECTORY / "semicolon-in-label.csv")
    assert data.values.shape == (40, 3)
    for labels in (["k;p;c;o;f;g;a", "k;p;c;o;f;g;b"], ["an old red elm", "an old red oak"]):
        assert table_reader(format_column_csv([0.5, 1.5, 2.5], labels)).classes.tolist() == labels


@pytest.mark.parametrize("name", ["trees.arff", "trees.parquet", "trees.csv.gz"])
def test_format_detected_by_content(table_reader, name):
    content = (CASES_DIRECTORY / name).read_bytes()
    assert_trees_dataset(table_reader(CASES_DIRECTORY / name))
    assert_trees_dataset(table_reader(content))
    with pytest.raises(LurothError, match=r"t\.csv( is|, line 6)"):
        table_reader(content[:90])


@pytest.mark.parametrize("compressor", [gzip, bz2, lzma])
def test_compressed_text(table_reader, compressor):
    assert_trees_dataset(table_reader(compressor.compress(TREES.to_csv(index=False).encode())))


def test_default_sheet_selection(table_reader, tmp_path):
    assert_trees_dataset(table_reader(CASES_DIRECTORY / "hidden-first-sheet.xlsx"))
    workbook = openpyxl.load_workbook(CASES_DIRECTORY / "hidden-first-sheet.xlsx")
    workbook.create_sheet("blank", 0)
    workbook.save(path := tmp_path / "t.xlsx")
    assert_trees_dataset(table_reader(path))


@pytest.mark.slow
def test_distant_cell_memory(table_reader):
    """A workbook with one cell far from its table is read without allocating the range between."""
    tracemalloc.start()
    data = table_reader(CASES_DIRECTORY / "stray-cell.xlsx", repeats="keep")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.values.shape == (150, 4)
    assert peak_bytes < 20e6


def test_table_column_types(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(
        "Birds\n,id,mass,ringed,isle\n0,007,3.5,TRUE,NA\n\n1,008,NA,,?\n2,009,4,FALSE,Dream\n"
    )
    table = load_table(path, StudyReadOptions(keep=["id", "isle"]))
    features, problems = select_features(table, table.usable_indices)
    frame = pd.DataFrame(features, index=table.row_numbers)
    assert frame.index.tolist() == [3, 5, 6] and not problems
    assert frame.dtypes.astype(str).tolist() == ["float64", "float64", "float64", "category"]
    assert frame.loc[3].tolist() == [7, 3.5, True, "NA"]
    assert frame.loc[5].isna().tolist() == [False, True, True, True]
    assert table.format_column(table.find_column("id", "id")) == ["007", "008", "009"]


def test_options_parsed_from_strings():
    text = {"header": "false", "skip_rows": "2", "ignore": "id", "delimiter": "tab", "sheet": "~"}
    options = ReadOptions.parse_options(text)
    assert options == ReadOptions(header=False, skip_rows=2, ignore=("id",), delimiter="\t")
    assert ReadOptions.parse_options(options.model_dump(mode="json")) == options


@pytest.mark.parametrize("invalid_options", [{"lable": 1}, {"skip_rows": -1}, {"delimiter": "ab"}])
def test_invalid_option_message(invalid_options):
    with pytest.raises(LurothError, match=f"{next(iter(invalid_options))}: .* not a valid"):
        ReadOptions.parse_options(invalid_options)


def test_options_have_flags_and_documentation():
    parsed_options = {}
    command = click.command("c")(
        layout_options(cleaning_options(lambda **values: parsed_options.update(values)))
    )
    flags = "--no-header --skip-rows 0 --ignore a --ignore 2 --repeats keep"
    CliRunner().invoke(command, flags.split())
    assert {*parsed_options, "label"} == {*StudyReadOptions.model_fields}
    assert filter_specified_options(parsed_options) == {
        "header": False,
        "skip_rows": 0,
        "ignore": ["a", "2"],
        "repeats": "keep",
    }
    documentation = (ROOT / "docs/files.md").read_text(encoding="utf-8")
    assert all(f"| `{name}` |" in documentation for name in StudyReadOptions.model_fields)


@pytest.mark.parametrize(
    ("module", "excluded_modules"),
    [
        ("luroth.cli", "numpy"),
        ("luroth.datasets.readers.dispatch", "pandas"),
        ("luroth.datasets.readers.labelled", "duckdb openpyxl scipy"),
    ],
)
def test_lazy_imports(module, excluded_modules):
    code = (
        f"import sys, {module}; sys.exit(any(n in sys.modules for n in {excluded_modules.split()}))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=SOURCE_DIRECTORY, check=True)


def test_reproduction_data_unchanged():
    """The default config's read options neither drop rows nor alter Iris's and Pima's values."""
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    tables = next(part["tables"] for part in config.values() if "'tables': {" in str(part))
    assert {entry["read"]["repeats"] for entry in (config["datasets"] | tables).values()} == {
        "keep"
    }
    for name, file in ("iris", "iris.data"), ("pima", "pima-indians-diabetes.csv"):
        path = BUNDLED / file
        data = read_dataset("table", {"table": path}, config["datasets"][name]["read"])
        expected = np.loadtxt(path, delimiter=",", usecols=range(len(data.columns)))
        assert np.array_equal(data.values, expected)


@pytest.mark.slow
def test_suite_dataset_sizes_and_outliers(table_reader):
    suite = pd.read_csv(SUITE_CATALOGUE, keep_default_na=False).query("name != 'penguins'")
    for table in suite.itertuples():
        ignore = table.ignore.split(";") if table.ignore else []
        data = table_reader(BUNDLED / f"{table.name}.tsv.gz", label="target", ignore=ignore)
        sizes = np.bincount(data.labels)
        assert (sizes[sizes >= 30].sum(), len(data.columns)) == (table.rows, table.features)
        assert "outlier" not in str(data.notes)
