"""Detection of dependent rows and target leakage, without false positives on independent rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from luroth.datasets.readers.dispatch import read_dataset
from luroth.datasets.readers.options import StudyReadOptions
from luroth.leaderboard.config import CrossValidationConfig
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import build_builtin_specs
from luroth.utils.errors import LurothError
from tests.datasets.helpers import read_study_input
from tests.helpers.paths import BUNDLED, CASES_DIRECTORY
from tests.helpers.study_data import fit_study, make_blob_frame


def score_neighbours(data):
    """Return the out-of-fold accuracy of the nearest-neighbour model on `data`."""
    predictions = CrossValidation(data, CrossValidationConfig(rounds=1)).predict_out_of_fold(
        build_builtin_specs()["nearest-neighbour"]
    )
    return (predictions == data.labels).mean()


def make_subjects(subject_count, visit_count, noise=0.3, has_mixed_labels=False):
    """Return `visit_count` similar rows per subject, shuffled, with the subject in column unit.

    The label y is random per subject, or per row with `has_mixed_labels`.
    """
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.repeat(np.arange(subject_count), visit_count))
    labels = rng.permutation(subject_count)[subjects] % 2
    if has_mixed_labels:
        labels = rng.integers(0, 2, len(subjects))
    means = rng.normal(size=(subject_count, 5))[subjects]
    means += rng.normal(size=(subject_count, 2, 5))[subjects, labels]
    values = means + noise * rng.normal(size=means.shape)
    return pd.DataFrame(values).add_prefix("x").assign(unit=subjects, y=labels)


def make_series(row_count):
    """Return an autocorrelated daily series whose random label y is constant for 20 rows."""
    rng = np.random.default_rng(0)
    values = lfilter([1], [1, -0.95], rng.normal(size=(row_count, 5)), axis=0)
    labels = np.repeat(rng.integers(0, 2, row_count // 20), 20)
    days = pd.date_range("2020", periods=row_count)
    return pd.DataFrame(values).add_prefix("x").assign(day=days, y=labels)


def make_independent_rows(seed, class_count):
    """Correlated measurements, some of them integers, and a category that shifts the class."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(300, 1)) + 0.5 * rng.normal(size=(300, 6))
    regions = rng.integers(0, 12, 300)
    effects = rng.normal(size=12)[regions]
    return (
        pd.DataFrame(values)
        .add_prefix("x")
        .assign(
            x5=values[:, 5] + effects,
            age=(values[:, 0] * 8 + 50).round(),
            rating=(values[:, 1] + 3).round().clip(1, 5),
            region=[f"r{region}" for region in regions],
            income=rng.integers(10_000, 90_000, 300),
            y=pd.qcut(values[:, 0] + effects + rng.normal(0, 0.5, 300), class_count, labels=False),
        )
    )


@pytest.mark.parametrize(
    ("name", "hint", "options", "score_range"),
    [
        ("repeated-subjects.csv", "--group mouse_id", {"group": "mouse_id"}, (0.3, 0.65)),
        ("redcap-visits.csv", "--group record_id", {"group": "record_id"}, (0.3, 0.65)),
        ("time-series.csv", "--ordered", {"ordered": True}, (0.3, 0.65)),
        ("factorial-design.csv", "--repeats keep", {"repeats": "keep"}, (0.8, 1)),
        ("noise-repeated.csv", "--repeats together", {"repeats": "together"}, (0.3, 0.7)),
    ],
)
def test_dependent_case(name, hint, options, score_range):
    """Dependent rows raise an error with `hint`; following it gives a score in `score_range`."""
    with pytest.raises(LurothError, match=hint) as error:
        read_study_input(CASES_DIRECTORY / name)
    assert "\n" not in str(error.value)
    assert (
        score_range[0]
        < score_neighbours(read_study_input(CASES_DIRECTORY / name, **options))
        < score_range[1]
    )
    assert not read_study_input(CASES_DIRECTORY / name, independent=True).is_grouped


@pytest.mark.parametrize(
    "frame",
    [
        make_subjects(100, 2),
        make_subjects(6, 30),
        make_subjects(12, 30, has_mixed_labels=True),
        make_subjects(40, 6, noise=99),
        make_subjects(1_500, 4),
        make_subjects(30, 5).set_index("unit"),
    ],
    ids=["pairs", "few subjects", "mixed labels", "memorised id", "sampled", "index"],
)
def test_groups_detected(frame):
    with pytest.raises(LurothError, match="--group unit"):
        read_study_input(frame)


def test_order_detected():
    for frame in (
        make_series(4_000),
        make_subjects(40, 6).sort_values("unit").drop(columns="unit"),
    ):
        with pytest.raises(LurothError, match=r"neighbouring rows.*--ordered"):
            read_study_input(frame)
    with pytest.raises(LurothError, match="sort the rows by 'day' and set --ordered"):
        read_study_input(make_series(400).sample(frac=1, random_state=0))


def test_oversampled_class_detected():
    frame = make_blob_frame([200, 15], separation=0)
    with pytest.raises(LurothError, match="--repeats together"):
        read_study_input(pd.concat([frame, *[frame.tail(15)] * 3]))


@pytest.mark.parametrize(
    ("sort_key", "class_count"), [("income", 2), ("y", 4), ("x0", 2), ("region", 2)]
)
@pytest.mark.parametrize("seed", range(2))
def test_independent_rows_pass(seed, sort_key, class_count):
    data = read_study_input(make_independent_rows(seed, class_count).sort_values(sort_key))
    assert data.leakage == {} and not data.is_grouped


def test_integer_measurements_not_grouped():
    frame = pd.read_csv(BUNDLED / "sleep.tsv.gz", sep="\t", nrows=20_000)
    assert (
        len(read_study_input(frame.sample(frac=1, random_state=0), label="target").labels) == 20_000
    )


def test_ordered_folds_are_contiguous():
    validation = CrossValidation(
        read_study_input(make_series(400), ordered=True), CrossValidationConfig()
    )
    test_indices = [
        split.held_out.test_indices.tolist()
        for split in validation.generate_preprocessed_splits(build_builtin_specs()["lda"])
    ]
    assert test_indices == np.arange(400).reshape(5, -1).tolist()


def test_ordered_rows_sorted_by_class():
    data = read_study_input(make_blob_frame([40] * 6), ordered=True)
    for split in CrossValidation(data, CrossValidationConfig()).generate_preprocessed_splits(
        build_builtin_specs()["lda"]
    ):
        assert np.bincount(split.held_out.test.labels).tolist() == [8] * 6


def test_contradictory_options():
    with pytest.raises(LurothError, match="contradicts"):
        StudyReadOptions.parse_options({"ordered": True, "independent": True})


@pytest.mark.parametrize(
    ("name", "column", "evidence"),
    [
        ("leak-by-missingness.csv", "days_to_relapse", "missing for others"),
        ("leak-by-serial-number.csv", "sample_no", "serial number"),
    ],
)
def test_leakage_first_in_summary(name, column, evidence):
    """`evidence` is the phrase in which the warning says how `column` reveals the label."""
    summary = fit_study(CASES_DIRECTORY / name).summary
    assert summary[0].startswith(f"Possible target leakage: '{column}'") and evidence in summary[0]
    assert f"ignore=['{column}']" in summary[0] and "Expect" not in "".join(summary)
    for options in ({"ignore": column}, {"keep": column}):
        assert read_study_input(CASES_DIRECTORY / name, **options).leakage == {}


def make_leaks():
    """Return labels, and columns that each leak them in a different way, by description."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(300) % 3)
    is_present = (labels == 0) & (rng.random(300) < 0.5)
    serials = np.sort(rng.choice(9_000, 300, replace=False))
    batches = np.argsort(
        np.argsort(
            labels + 3 * rng.integers(0, 3, 300) + 4.5 * (rng.random(300) < 0.05), kind="stable"
        )
    )
    return labels, {
        "partly filled": np.where(is_present, rng.random(300), np.nan),
        "missing category": np.where(labels == 1, None, rng.choice(["a", "b"], 300)),
        "noisy batches": serials[batches],
        "sorted serials": serials[np.argsort(np.argsort(labels, kind="stable"))],
    }


@pytest.mark.parametrize("kind", make_leaks()[1])
def test_leakage_kinds(kind):
    labels, columns = make_leaks()
    frame = make_blob_frame([300]).assign(suspect=columns[kind], kind=labels)
    assert list(read_study_input(frame, label="kind").leakage) == ["suspect"]


def test_no_leakage_in_wide_noise():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 10_000, (24, 2_000)).astype(float)
    values[:, :500][rng.random((24, 500)) < 0.3] = np.nan
    assert (
        read_study_input(pd.DataFrame(values).add_prefix("x").assign(y=[0, 1] * 12)).leakage == {}
    )


def test_serial_number_stops_reproduction():
    with pytest.raises(LurothError, match=r"'sample_no'.*serial number.*--ignore"):
        read_dataset("table", {"table": CASES_DIRECTORY / "leak-by-serial-number.csv"}, {})


@pytest.mark.parametrize("form", ["day first", "index", "counter"])
def test_order_of_shuffled_rows(form):
    """Time order is detected in shuffled rows, whichever `form` the time column takes."""
    frame = make_series(400).sample(frac=1, random_state=0)
    frame = {
        "day first": frame.assign(day=frame["day"].dt.strftime("%d/%m/%Y")),
        "index": frame.set_index("day").rename_axis(None),
        "counter": frame.assign(day=frame.index),
    }[form]
    for options in ({}, {"ordered": True}):
        with pytest.raises(LurothError, match="sort the rows by"):
            read_study_input(frame, **options)
    assert read_study_input(frame.sort_index(), ordered=True).is_ordered


def test_ordered_does_not_hide_groups():
    frame = make_subjects(30, 6).assign(unit=lambda rows: rows["unit"] / 10)
    with pytest.raises(LurothError, match=r"--group unit.*--keep unit"):
        read_study_input(frame, ordered=True)
    assert read_study_input(frame.sort_values("unit"), ordered=True).is_ordered
