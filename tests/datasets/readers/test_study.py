"""Column selection, label validation, duplicates and notes in a study's dataset."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.images import compute_path_checksum
from luroth.utils.errors import LurothError
from tests.datasets.helpers import read_study_input
from tests.helpers.paths import CASES_DIRECTORY, SEEDLINGS_PATH
from tests.helpers.study_data import make_blob_frame, write_image_directory


def test_mixed_column_selection():
    data = read_study_input(SEEDLINGS_PATH)
    assert data.columns.tolist() == ["site", "soil", "fenced", "height_cm", "stem_mm"]
    assert data.categories == {0: ["ridge", "slope", "valley", ""], 1: ["clay", "loam", "sand", ""]}
    assert len(data.labels) == 160
    assert np.isnan(data.values).sum() == pd.read_csv(SEEDLINGS_PATH)["stem_mm"].isna().sum() > 0
    assert "free text: 'tag'" in data.notes[0] and "dates or times: 'planted'" in data.notes[1]
    assert "planted" in read_study_input(SEEDLINGS_PATH, keep="planted").columns


@pytest.mark.parametrize("dtypes", [{}, {"site": "category", "fenced": "boolean"}])
def test_dataframe_matches_file(dtypes):
    frame = pd.read_csv(SEEDLINGS_PATH, parse_dates=["planted"]).astype(dtypes)
    np.testing.assert_array_equal(
        read_study_input(frame).values, read_study_input(SEEDLINGS_PATH).values
    )


@pytest.mark.parametrize(
    "column",
    [
        np.arange(40) + 1,
        np.random.default_rng(0).permutation(40) + 1000,
        [f"{day % 28 + 1}/{day // 28 + 1}/2021" for day in range(20)] * 2,
        [f"{day % 9 + 1} March 2021" for day in range(40)],
        [f"seen by the gate, no. {index}" for index in range(40)],
        [None] * 40,
    ],
)
def test_excluded_column_kinds(column):
    """Identifiers, dates, free text and empty columns are excluded, with a note."""
    data = read_study_input(
        make_blob_frame([20, 20]).assign(odd=column), label="kind", independent=True
    )
    assert "odd" not in data.columns and "'odd'" in data.notes[0]


def test_errors_aggregated():
    frame = (
        make_blob_frame([20, 20]).astype(object).assign(kind=["cat", "dog"] * 19 + ["Cat", "dog"])
    )
    frame.loc[3, "x0"], frame.loc[7, "x2"] = "oops", "<0.5"
    with pytest.raises(
        LurothError, match=r"(?s)3 problems.*row 4.*oops.*row 8.*<0.5.*only in case"
    ):
        read_study_input(frame)


def test_continuous_label_suggests_columns():
    with pytest.raises(LurothError, match=r"Which column holds the classes.*'kind'"):
        read_study_input(make_blob_frame([20, 20]), label="x0")


def test_excessive_missing_values_error():
    frame = make_blob_frame([150, 150])
    frame.loc[6:, "x1"] = np.nan
    with pytest.raises(LurothError, match=r"294 of 300 rows have missing values.*'x1'"):
        read_study_input(frame, missing="drop-rows")
    assert len(read_study_input(frame).labels) == 300


def test_unlabelled_rows_dropped():
    data = read_study_input(CASES_DIRECTORY / "labels-missing.csv")
    assert data.classes.tolist() == ["0", "1"] and "with no 'kind'" in data.notes[0]
    with pytest.raises(LurothError, match="missing"):
        read_study_input(CASES_DIRECTORY / "labels-missing.csv", missing="error")


def test_na_class_note():
    data = read_study_input(make_blob_frame([12]).assign(kind=["F", "M", "NA"] * 4))
    assert "NA" in data.classes and "Took 'NA' as a class" in data.notes[0]


@pytest.mark.parametrize("name", ["subjects.csv", "subjects-numbered.csv"])
def test_subject_column_requires_option(name):
    for options in ({}, {"ignore": "subject"}):
        with pytest.raises(LurothError, match=r"same 'subject' depend.*--group subject"):
            read_study_input(CASES_DIRECTORY / name, **options)
    with pytest.raises(LurothError, match="same 'q' depend"):
        read_study_input(pd.read_csv(CASES_DIRECTORY / name).rename(columns={"subject": "q"}))
    data = read_study_input(CASES_DIRECTORY / name, group="subject")
    assert set(np.bincount(data.groups)) == {10} and "subject" not in data.columns
    assert not read_study_input(CASES_DIRECTORY / name, independent=True).is_grouped


def test_imbalanced_count_column_not_grouped():
    """A count column is not taken for a group ID merely because one class dominates."""
    frame = make_blob_frame([298, 2]).assign(kind=["a"] * 296 + ["b"] * 4)
    counts = np.r_[np.random.default_rng(0).integers(0, 60, 296), [70] * 4]
    assert "visits" in read_study_input(frame.assign(visits=counts), label="kind").columns


def test_leakage_distinguished_from_groups():
    """A threshold that gives the label is leakage; an arbitrary value-to-label map marks groups."""
    minutes = np.random.default_rng(0).normal(70, 12, 270).round()
    frame = make_blob_frame([270]).assign(kind=minutes > 67, minutes=minutes)
    assert list(read_study_input(frame, label="kind").leakage) == ["minutes"]
    numbers = np.arange(270) % 30
    assert "'n'" in str(
        read_study_input(
            make_blob_frame([270]).assign(kind=numbers > 14, n=numbers), label="kind"
        ).leakage
    )
    is_case = np.random.default_rng(0).permutation(30)[numbers] > 14
    with pytest.raises(LurothError, match="same 'n' depend"):
        read_study_input(make_blob_frame([270]).assign(kind=is_case, n=numbers), label="kind")


def test_rare_class_removed():
    data = read_study_input(make_blob_frame([30, 3, 5]))
    assert data.classes.tolist() == ["0", "2"] and np.bincount(data.labels).tolist() == [30, 5]
    assert "'1' has 3" in data.notes[0]
    with pytest.raises(LurothError, match="'1' has 3"):
        read_study_input(make_blob_frame([30, 3]))


def test_target_leakage_reported():
    frame = make_blob_frame([20, 20])
    frame = frame.assign(word=frame.kind.map({0: "no", 1: "yes"}), near=frame.x3 - 20 * frame.kind)
    assert list(read_study_input(frame, label="kind").leakage) == ["word", "near"]


def test_duplicates_grouped():
    data = read_study_input(CASES_DIRECTORY / "noise-repeated.csv", repeats="together")
    assert np.bincount(data.groups).tolist() == [4] * 30 and "90 repeated" in data.notes[0]
    assert (
        len(read_study_input(CASES_DIRECTORY / "noise-repeated.csv", repeats="drop").labels) == 30
    )


def test_duplicate_merges_groups():
    """Two subjects of 10 rows each become one group if they share a duplicate row."""
    frame = pd.read_csv(CASES_DIRECTORY / "subjects.csv")
    frame.iloc[10, 1:-1] = frame.iloc[0, 1:-1]
    assert np.bincount(read_study_input(frame, group="subject").groups).max() == 20


def test_few_distinct_rows():
    frame = (make_blob_frame([100, 100]) > 0.5).iloc[:, 2:]
    with pytest.raises(LurothError, match=r"Are they copies.*--repeats keep"):
        read_study_input(frame, repeats="together")
    assert len(read_study_input(frame, repeats="keep").labels) == 200
    assert not read_study_input(frame).is_grouped  # the duplicates make no difference to the score


@pytest.mark.parametrize("name", ["one-typo.csv", "no-data-value.csv"])
def test_outlier_notes(name):
    data = read_study_input(CASES_DIRECTORY / name)
    assert "Clipped 1 outlier(s), in 'petal_length'" in data.notes[-1]
    token = str(data.values[0, 2]).removesuffix(".0")
    assert f"--na-values {token}" in data.private_notes[0] and token not in str(data.notes)
    assert np.argwhere(
        np.isnan(read_study_input(CASES_DIRECTORY / name, na_values=token).values)
    ).tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("name", "column_count"),
    [
        ("pandas-index.csv", 3),
        ("semicolon-in-label.csv", 3),
        ("r-row-names.txt", 3),
        ("labels-1-and-1.0.csv", 3),
        ("hidden-first-sheet.xlsx", 3),
        ("booleans.csv", 3),
        ("percent.csv", 3),
        ("trees.arff", 3),
        ("trees.parquet", 3),
    ],
)
def test_irregular_files_parsed_as_numeric(name, column_count):
    data = read_study_input(CASES_DIRECTORY / name)
    assert (len(data.classes), len(data.columns), data.categories) == (2, column_count, {})


def test_ambiguous_thousands_separator_rejected():
    with pytest.raises(LurothError, match="may group thousands"):
        read_study_input(CASES_DIRECTORY / "thousands.csv")


def test_image_directory(tmp_path):
    original_checksum = compute_path_checksum(write_image_directory(tmp_path))
    (tmp_path / "dark/.hidden.png").write_text("")
    (tmp_path / "dark/notes.txt").write_text("")
    data = read_study_input(tmp_path)
    assert data.classes.tolist() == ["dark", "light"] and data.values.shape == (16, 32 * 32 * 3)
    assert compute_path_checksum(tmp_path) == original_checksum
    for name in "ab":
        (tmp_path / f"dark/{name}.png").write_text("no picture")
    assert compute_path_checksum(tmp_path) != original_checksum
    with pytest.raises(LurothError, match=r"(?s)a\.png cannot be read.*b\.png"):
        read_study_input(tmp_path)


def test_16_bit_pixels_scaled(tmp_path):
    for number in range(8):
        (directory := tmp_path / "ab"[number // 4]).mkdir(exist_ok=True)
        Image.fromarray(np.full((2, 2), 256 * 30 * number + 64, np.uint16)).save(
            directory / f"{number}.png"
        )
    assert read_study_input(tmp_path).values[:, 0].tolist() == [
        30 * index + 0.25 for index in range(8)
    ]


def test_dataset_round_trip_preserves_dictionaries(tmp_path):
    frame = make_blob_frame([30, 30]).assign(soil=["clay", "sand", "loam"] * 20)
    expected = replace(
        read_study_input(frame, label="kind"), leakage={"x1": "evidence", "x0": "evidence"}
    )
    expected.save(tmp_path / "dataset.npz")
    actual = Dataset.load(tmp_path / "dataset.npz")
    assert actual.categories == expected.categories != {}
    assert list(actual.leakage.items()) == list(expected.leakage.items())
