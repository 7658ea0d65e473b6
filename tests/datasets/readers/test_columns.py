"""Types survive from a file or a DataFrame to the saved model, and text is parsed one way."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import luroth
from luroth.cli import main
from luroth.datasets.readers.dispatch import read_dataset
from luroth.datasets.readers.number_formats import parse_number
from luroth.utils.errors import LurothError
from tests.datasets.helpers import read_study_input
from tests.helpers.paths import CASES_DIRECTORY
from tests.helpers.study_data import fit_study, make_blob_frame, read_features


@pytest.fixture
def column_writer(tmp_path):
    """A function that writes a CSV file whose column x is `cells` four times, with labels."""

    def write_cells(cells, delimiter=","):
        frame = pd.DataFrame({"x": cells * 4, "kind": list("ab") * 2 * len(cells)})
        frame.to_csv(tmp_path / "t.csv", index=False, sep=delimiter)
        return tmp_path / "t.csv"

    return write_cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$2446.27", "-$3.50", "$-1", "($4.00)", "0"], [2446.27, -3.5, -1, -4, 0]),
        (["(2.29)", "2.29-", "\N{MINUS SIGN}1e3"], [-2.29, -2.29, -1000]),
        (["1,234.50", "980.25", "12,000"], [1234.5, 980.25, 12000]),
        (["1.250,5", "9,5 €", "1.000"], [1250.5, 9.5, 1000]),
        (["980", "1.250.000", "1.250"], [980, 1250000, 1250]),
        (["980", "1'250", "1\N{NO-BREAK SPACE}000 000"], [980, 1250, 1000000]),
        (["1,23,456.5", "7"], [123456.5, 7]),
        (["1.5", "-", ".", "--", "n/a", "2"], [1.5, *[np.nan] * 4, 2]),
    ],
)
def test_number_formats(column_writer, cells, expected):
    values = read_study_input(column_writer(cells, ";"), independent=True).values
    np.testing.assert_array_equal(values[: len(cells), 0], expected)


@pytest.mark.parametrize("token", ["1,23", "1,2345.6", "--1", "(-1)", "$5%", "1_000", "1e999", "-"])
def test_malformed_number(token):
    assert parse_number(token, ".") is None


def test_formatted_number_round_trip():
    rng = np.random.default_rng(0)
    for value in (rng.normal(size=200) * 10.0 ** rng.integers(0, 9, 200)).round(2).tolist():
        assert parse_number(f"{value:,.2f}", ".").value == value
        decimal_comma_text = f"{value:,.2f}".translate(str.maketrans(",.", ".,"))
        assert parse_number(decimal_comma_text, ",").value == value


@pytest.mark.parametrize("cells", [["$5.5", "€7.5"], ["1.5", "1,5", "2.5"], ["1,500", "2"]])
def test_ambiguous_numbers(column_writer, cells):
    with pytest.raises(LurothError, match=r"row \d, column 1"):
        read_study_input(column_writer(cells, "\t"))


@pytest.mark.parametrize("token_count", [1, 10, 30, 70])
def test_non_numeric_token_rejected(token_count):
    frame = make_blob_frame([40, 40]).astype({"x0": str})
    frame.loc[np.random.default_rng(0).permutation(80)[:token_count], "x0"] = "<0.6"
    with pytest.raises(LurothError, match=r"'x0'.*'<0.6'.*--na-values.*--categorical"):
        read_study_input(frame)
    assert np.isnan(read_study_input(frame, na_values="<0.6").values[:, 0]).sum() == token_count
    assert "<0.6" in read_study_input(frame, categorical="x0").categories[0]


@pytest.mark.parametrize(
    ("name", "options", "label", "columns", "categorical"),
    [
        ("dash-for-missing.csv", {}, "y", ["glucose", "x"], []),
        ("dot-for-missing.csv", {}, "diabetic", ["glucose", "age"], []),
        ("sorted-by-feature.csv", {}, "y", ["income", "x"], []),
        ("integer-codes.csv", {"categorical": "region"}, "y", ["region", "x"], [0]),
        ("nominal-codes.arff", {}, "stay", ["ward", "age"], [0]),
        ("quoted-class.arff", {}, "bird", ["mass", "wing"], []),
        ("likert-three-headers.csv", {}, "Q5", ["Q1", "Q2", "Q3", "Q4"], []),
        ("survey-three-headers.csv", {}, "Q4", ["Duration (in seconds)", "Q1", "Q2", "Q3"], []),
    ],
)
def test_case_columns(name, options, label, columns, categorical):
    """`columns` are the expected feature names, and `categorical` the categorical ones' indices."""
    data = read_study_input(CASES_DIRECTORY / name, **options)
    assert (data.label, data.columns.tolist(), [*data.categories]) == (label, columns, categorical)
    assert len(data.classes) == 2


def test_merged_cells():
    data = read_study_input(CASES_DIRECTORY / "merged-feature.xlsx")
    assert "" not in [data.categories[0][int(code)] for code in data.values[:, 0]]


def test_named_index():
    assert read_study_input(CASES_DIRECTORY / "named-index.parquet").label == "kind"
    frame = make_blob_frame([20, 20]).set_index(pd.Index(np.arange(40) // 2, name="site"))
    assert "site" not in read_study_input(frame).columns
    assert read_study_input(frame, group="site").groups.max() == 19
    assert read_study_input(frame, keep="site").columns[-1] == "site"


def test_missing_numeric_label(tmp_path):
    frame = make_blob_frame([20, 20]).astype({"kind": str})
    frame.loc[[0, 1, 38, 39], "kind"] = [".", "-", "-", "-"]
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    assert (
        read_study_input(path).classes.tolist() == ["0", "1"]
        and len(read_study_input(path).labels) == 36
    )
    assert read_study_input(make_blob_frame([8]).assign(kind=["+", "-"] * 4)).classes.tolist() == [
        "+",
        "-",
    ]


def test_transposed_table():
    with pytest.raises(LurothError, match="looks transposed") as error:
        read_study_input(CASES_DIRECTORY / "features-in-rows.csv")
    assert "\n" not in str(error.value)


def test_extra_header_rows_in_prediction():
    path, columns = CASES_DIRECTORY / "likert-three-headers.csv", ["Q1", "Q2"]
    with pytest.raises(LurothError, match="--header-rows 3"):
        read_features(path, columns, {})
    assert read_features(path, columns, {"header_rows": 3}).values.shape == (60, 2)


def test_declared_categories_in_reproduction():
    """The reproduction's reader rejects a categorical ARFF column unless `keep` names it."""
    files = {"table": CASES_DIRECTORY / "nominal-codes.arff"}
    with pytest.raises(LurothError, match=r"'ward'.*declared categorical.*--keep 1"):
        read_dataset("table", files, {})
    assert read_dataset("table", files, {"keep": 1}).values[0, 0] == 5


def test_category_case_and_spacing():
    frame = make_blob_frame([20, 20]).assign(
        soil=["wet clay", " wet  clay", "sand", "Sand", "sand"] * 8
    )
    with pytest.raises(LurothError, match=r"row 4.*'Sand' and 'sand'.*--merge-case"):
        read_study_input(frame, label="kind")
    assert read_study_input(frame, label="kind", merge_case=True).categories == {
        4: ["sand", "wet clay", ""]
    }
    assert len(read_study_input(frame, label="kind", merge_case=False).categories[4]) == 4


def test_declared_categories_survive_saving(tmp_path):
    frame = pd.read_csv(CASES_DIRECTORY / "integer-codes.csv")
    result = fit_study(frame.astype({"region": "category"}), "logistic-regression")
    assert result.leaderboard.set_index("model").cross_validated["logistic-regression"] > 0.83
    result.model.save(tmp_path / "model.json")
    model = luroth.load_model(tmp_path / "model.json")
    expected = result.model.predict_proba(frame)
    with warnings.catch_warnings(action="error"):
        for dtype in ("int", "float", "str", "category"):
            np.testing.assert_array_equal(
                model.predict_proba(frame.astype({"region": dtype})), expected
            )


@pytest.mark.parametrize(
    "labels", [[False, True], [0.0, 1.0], [0.5, 2.5], [-1, 2**60], ["0", "1"], ["False", "True"]]
)
@pytest.mark.parametrize("dtype", [None, "category"])
def test_label_type_survives_saving(tmp_path, labels, dtype):
    frame = make_blob_frame([6, 6], separation=9).assign(
        kind=pd.Series(np.repeat(labels, 6), dtype=dtype)
    )
    fit_study(frame).model.save(tmp_path / "model.json")
    predictions = luroth.load_model(tmp_path / "model.json").predict(frame).tolist()
    assert list(map(repr, predictions)) == list(map(repr, frame["kind"].tolist()))


@pytest.mark.parametrize("name", ["boolean-label.csv", "float-label.csv"])
def test_label_type_of_text_file(tmp_path, name):
    fit_study(CASES_DIRECTORY / name).model.save(tmp_path / "model.json")
    frame = pd.read_csv(CASES_DIRECTORY / name)
    predictions = luroth.load_model(tmp_path / "model.json").predict(frame)
    assert predictions.dtype == frame["y"].dtype and (predictions == frame["y"]).mean() > 0.9


def test_recased_categories_warn():
    frame, model = (
        pd.read_csv(CASES_DIRECTORY / "categories.csv"),
        fit_study(CASES_DIRECTORY / "categories.csv").model,
    )
    with pytest.warns(UserWarning, match="'soil'.*differ in case.*'Sand'"):
        predictions = model.predict(frame.assign(soil=frame["soil"].str.title()))
    np.testing.assert_array_equal(predictions, model.predict(frame))


def test_category_read_as_missing_warns():
    model = fit_study(path := CASES_DIRECTORY / "category-named-none.csv").model
    with pytest.warns(UserWarning, match="'symptom'.*'None'.*keep_default_na=False"):
        model.predict(pd.read_csv(path))
    with warnings.catch_warnings(action="error"):
        model.predict(pd.read_csv(path, keep_default_na=False))


def test_python_warnings_match_command_notes(tmp_path):
    path = CASES_DIRECTORY / "code-minus-99.csv"
    with pytest.warns(UserWarning) as record:
        result = luroth.study(path, rivals=["lda"], cross_validation={"rounds": 1})
    assert [str(warning.message) for warning in record] == result.notes
    assert "--na-values -99" in result.notes[-1]

    result.model.save(model_path := tmp_path / "model.json")
    frame = pd.DataFrame({"score": [np.nan, 1e6], "age": [40, 50]})
    with pytest.warns(UserWarning) as record:
        result.model.predict(frame)
    output = CliRunner().invoke(main, ["predict", str(model_path), "-"], frame.to_csv(index=False))
    assert [str(warning.message) for warning in record] == output.stderr.splitlines()


def test_na_values_stored(tmp_path):
    model = fit_study(CASES_DIRECTORY / "code-minus-99.csv", na_values=-99).model
    model.save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["inputs"]["na_values"] == ["-99"]
    with pytest.warns(UserWarning, match="Imputed 2 missing"):
        first, second = model.predict_proba(pd.DataFrame({"score": [-99, np.nan], "age": 40}))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "header", ["Size,,,Outcome,\na,b,c,kind,note", "a,b,c,kind,note\ncm,cm,kg,,"]
)
def test_two_row_header(tmp_path, header):
    body = (
        make_blob_frame([10, 10], columns=3).assign(note="seen").to_csv(index=False, header=False)
    )
    (tmp_path / "t.csv").write_text(f"{header}\n{body}")
    data = read_study_input(tmp_path / "t.csv", label="kind")
    assert data.columns.tolist() == ["a", "b", "c", "note"] and len(data.labels) == 20


def test_keep_does_not_make_categories():
    frame = make_blob_frame([20, 20]).astype({"x0": object})
    frame.loc[3, "x0"] = "<0.1"
    with pytest.raises(LurothError, match="--categorical"):
        read_study_input(frame, keep="x0")


def test_decimal_comma_stored(tmp_path):
    frame = make_blob_frame([10, 10], columns=2)
    frame.loc[0, "x0"] = -99.9
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    model = fit_study(tmp_path / "t.csv", na_values="-99,9").model
    for dtype in ("float64", "float32"):
        with pytest.warns(UserWarning, match="Imputed 1 missing"):
            model.predict(frame.astype(dtype))
    model.save(tmp_path / "model.json")
    result = CliRunner().invoke(
        main, ["predict", str(tmp_path / "model.json"), "-"], "x0\tx1\n3.412\t1"
    )
    assert result.exit_code == 1 and "--decimal" in result.stderr


def test_python_column_references():
    """`label` and `ignore` accept the tuples of a DataFrame's MultiIndex columns."""
    frame = make_blob_frame([8, 8], separation=9).assign(kind=[1] * 8 + ["x"] * 8)
    frame.columns = pd.MultiIndex.from_product([["t"], frame.columns])
    model = fit_study(frame, label=("t", "kind"), ignore=frame.columns[2:4]).model
    assert model.predict(frame).tolist() == frame["t", "kind"].tolist()
    with pytest.raises(LurothError, match="must be a DataFrame or an array"):
        model.predict({"x0": 1})


def test_array_file_labels_and_options(tmp_path):
    values = make_blob_frame([8, 8], separation=9).to_numpy()[:, :-1]
    np.savez(path := tmp_path / "a.npz", X=values, y=["01"] * 8 + ["02"] * 8)
    assert fit_study(path).model.classes_.tolist() == ["01", "02"]
    with pytest.raises(LurothError, match="npz format has no option categorical"):
        fit_study(path, categorical=[1])


@pytest.mark.parametrize(
    ("cells", "options", "has_note"),
    [
        (["94110", "", "02134"], {}, True),
        (["94110", "", "02134"], {"categorical": ["x"]}, False),
        (["94110", "", "02134"], {"keep": ["x"]}, False),
        (["94110", "", "2134"], {}, False),
        (["12", "07", "01"], {}, False),
        (["0.125", "7", "1000"], {}, False),
    ],
)
def test_zero_padded_codes_note(column_writer, cells, options, has_note):
    notes = read_study_input(column_writer(cells), independent=True, **options).notes
    assert any("'x' as numbers, despite leading zeros" in note for note in notes) == has_note
