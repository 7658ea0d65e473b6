"""`luroth predict` prints one prediction per input row, or fails without output."""

import io
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import luroth
from luroth.cli import main
from tests.helpers.paths import (
    CASES_DIRECTORY,
    RELEASED_DIRECTORY,
    SEEDLINGS_PATH,
    SOURCE_DIRECTORY,
)

HEADER = "sepal_length,sepal_width,petal_length,petal_width\n"
ROW = "5.0,3.4,1.4,0.2\n"


def run_predict(file, *flags, model=RELEASED_DIRECTORY / "model.json", input=None, charset="utf-8"):
    arguments = ["predict", str(model), str(file), *flags]
    return CliRunner(charset).invoke(main, arguments, input=input, catch_exceptions=False)


def write_modified_model(directory, **changes):
    """Write the released version 1 model with the keys in `changes` replaced; return its path."""
    path = directory / "model.json"
    path.write_text(
        json.dumps(json.loads((RELEASED_DIRECTORY / "model.json").read_text()) | changes)
    )
    return path


def test_version_1_predictions():
    result = run_predict(RELEASED_DIRECTORY / "measurements.csv")
    assert result.stdout_bytes == (RELEASED_DIRECTORY / "predictions.csv").read_bytes()
    assert not result.stderr


def test_standard_input():
    result = run_predict("-", input=(RELEASED_DIRECTORY / "measurements.csv").read_bytes())
    assert result.stdout_bytes == (RELEASED_DIRECTORY / "predictions.csv").read_bytes()
    assert "standard input has no rows" in run_predict("-", input="").stderr


def test_duplicates_and_outliers_are_predicted():
    """The output has 22 lines: the header, 20 duplicates and one outlier."""
    assert run_predict("-", input=HEADER + ROW * 20 + "5,3,9999,1\n").stdout.count("\n") == 22


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ((CASES_DIRECTORY / "first-row-empty.csv").read_text(), 1),
        (HEADER + ",,,\n" + ROW, 2),
        (HEADER + ROW + ",,,\n" + ROW, 3),
        (HEADER + ROW + ",,,\n", 3),
        ("NA,NA,NA,NA\n" + ROW * 3, 1),
        ("NA,,,\n" + ROW * 3, 1),
        ("5.0,3.4\n" + ROW * 3, 1),
        ("0,1,2,3\n" + ROW * 3, 1),
    ],
)
def test_ambiguous_row_is_rejected(text, row):
    result = run_predict("-", input=text)
    assert (result.exit_code, result.stdout) == (1, "")
    assert f"row {row}" in result.stderr


def test_empty_workbook_row_is_rejected(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (HEADER.strip().split(","), [5, 3, 1, 0.2], [], [5, 3, 1, 0.2]):
        workbook.active.append(row)
    workbook.save(path := tmp_path / "t.xlsx")
    assert "row 3 has no values" in run_predict(path).stderr


def test_blank_lines_are_skipped():
    assert run_predict("-", input=f"\n{HEADER}\n{ROW}\n{ROW}\n").stdout.count("\n") == 3


def test_range_warning_names_columns():
    result = run_predict(CASES_DIRECTORY / "petals-mm.csv")
    assert result.stdout.count("\n") == 151
    assert "'petal_length' runs from 10 to 69" in result.stderr
    assert "'petal_width'" in result.stderr
    assert "sepal" not in result.stderr


def test_range_warning_threshold():
    """A value far outside the training range warns, and one slightly outside does not."""
    assert "'petal_length'" in run_predict("-", input=HEADER + "5,3,0.014,0.2\n" * 5).stderr
    assert not run_predict("-", input=HEADER + "8.1,3,6,2\n").stderr


def test_reader_notes_are_printed():
    result = run_predict(CASES_DIRECTORY / "two-sheets.xlsx")
    assert result.exit_code == 0
    assert "only 'old' of the sheets 'old', 'new'" in result.stderr


def test_output_is_single_line_utf8(tmp_path):
    model = write_modified_model(tmp_path, classes=["鳶尾\nsetosa", "b", "c"])
    result = run_predict("-", model=model, input=ROW, charset="cp1252")
    assert result.stdout_bytes == "prediction\n鳶尾 setosa\n".encode()


def test_predict_without_unix_modules():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'termios']));"
        "from luroth.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "predict", RELEASED_DIRECTORY / "model.json", "-"]
    result = subprocess.run(
        command, input=ROW, capture_output=True, text=True, cwd=SOURCE_DIRECTORY
    )
    assert result.stdout.split() == ["prediction", "Iris-setosa"], result.stderr


@pytest.fixture(scope="module")
def seedlings_model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "model.json"
    fast_options = {"rivals": ["lda"], "cross_validation": {"rounds": 1}}
    luroth.study(SEEDLINGS_PATH, **fast_options).model.save(path)
    return path


def test_ids_and_probabilities(seedlings_model_path):
    default_lines = run_predict(SEEDLINGS_PATH, model=seedlings_model_path).stdout.split()
    detailed_output = run_predict(
        SEEDLINGS_PATH,
        "--proba",
        "--class-prior",
        "uniform",
        "--id",
        "tag",
        model=seedlings_model_path,
    ).stdout
    frame = pd.read_csv(io.StringIO(detailed_output))
    assert list(frame) == ["tag", "prediction", "probability_alive", "probability_dead"]
    assert frame["tag"].equals(pd.read_csv(SEEDLINGS_PATH)["tag"])
    assert default_lines == ["prediction", *frame["prediction"]]
    assert (frame["probability_alive"] > 0.5).equals(frame["prediction"] == "alive")
    assert np.allclose(frame.iloc[:, 2:].sum(axis=1), 1, atol=1e-5)


def test_missing_values_and_unseen_categories(seedlings_model_path):
    rows = "id,site,soil,fenced,height_cm,stem_mm\n007,moor,,TRUE,,NA\n=1+1,ridge,sand,,20,2\n"
    result = run_predict("-", "--id", "id", model=seedlings_model_path, input=rows)
    assert result.stdout.split() == ["id,prediction", "007,alive", "'=1+1,dead"]
    assert "'moor'" in result.stderr and "3 missing" in result.stderr


def test_non_numeric_error_lists_all_columns(seedlings_model_path):
    rows = "site,soil,fenced,height_cm,stem_mm\nridge,sand,TRUE,30,5\nridge,sand,TRUE,tall,thin\n"
    stderr = run_predict("-", model=seedlings_model_path, input=rows).stderr
    assert "'tall'" in stderr and "'thin'" in stderr and "--ignore" not in stderr


def test_version_1_ids_and_probabilities():
    assert run_predict("-", "--id", "1", input="7," + ROW).stdout.split()[1] == "7,Iris-setosa"
    assert "--model gls" in run_predict("-", "--proba", input=ROW).stderr
