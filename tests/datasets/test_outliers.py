"""Outliers neither set the scale nor lose their information, in training and prediction alike."""

import numpy as np
import pandas as pd
import pytest

import luroth
from luroth.datasets.outliers import clip_outliers, fit_fences
from luroth.datasets.readers.dispatch import read_dataset
from luroth.experiments.learning_curves.jobs.refit import fit_final_model
from luroth.neuron.grid import ParameterGrid
from luroth.neuron.scaling import SCALINGS
from luroth.persistence.preprocessing import Preprocessor
from tests.helpers.paths import CASES_DIRECTORY
from tests.helpers.study_data import fit_study


def clip_column(values):
    """Return `values` clipped at their own fences (the lower and upper outlier bounds)."""
    column = np.array(values, dtype=float)[:, None]
    return clip_outliers(column, fit_fences(column))[:, 0]


def compute_reference_fences(column):
    """Return the lower and upper outlier bounds: 3 interquartile ranges beyond the quartiles.

    Each quartile is the more extreme of those of all values and of the distinct values.
    """
    column = column[~np.isnan(column)]
    distinct = np.unique(column)
    if len(column) < 10 or len(distinct) < 2:
        return -np.inf, np.inf
    low = min(np.quantile(values, 0.25, method="higher") for values in (column, distinct))
    high = max(np.quantile(values, 0.75, method="lower") for values in (column, distinct))
    width = max(high - low, np.diff(distinct).min())
    return low - 3 * width, high + 3 * width


@pytest.mark.parametrize("seed", range(20))
def test_fences_match_reference(seed):
    rng = np.random.default_rng(seed)
    values = (rng.standard_cauchy((rng.integers(8, 60), 30)) * rng.lognormal(0, 2, 30)).round()
    values[rng.random(values.shape) < rng.random(30) ** 3] = np.nan
    expected = np.array([compute_reference_fences(column) for column in values.T]).T
    np.testing.assert_allclose(fit_fences(values), expected)
    np.testing.assert_array_equal(
        Preprocessor.fit(values, [], "keep").fill, pd.DataFrame(values).median().fillna(0)
    )


@pytest.mark.parametrize("extreme", [[9999], [-3.4e38], [1.7e308, -1.7e308], [250, 500, 1e4]])
def test_clipping_bounds_range_and_keeps_order(extreme):
    values = np.r_[np.linspace(1, 5, 50), extreme]
    clipped = clip_column(values)
    assert clipped[:50].tolist() == values[:50].tolist() and np.ptp(clipped) < 16
    assert (np.diff(clipped[np.argsort(values)]) > 0).all()


@pytest.mark.parametrize(
    "values", [[0] * 48 + [1, 1], [0] * 49 + [9999], [0] * 40 + [*range(100, 1100, 100)], [7] * 50]
)
def test_sparse_column_unchanged(values):
    assert clip_column(values).tolist() == values


def test_flag_with_sentinel():
    """In a 0/1 column, 9999 is clipped to about the upper outlier bound, 4, and 1 is kept."""
    assert clip_column([0] * 45 + [1] * 4 + [9999])[-5:] == pytest.approx([1, 1, 1, 1, 4], abs=0.1)


def test_outlier_class_learned():
    """A class that only its outliers distinguish is still predicted after clipping."""
    frame = pd.read_csv(CASES_DIRECTORY / "outliers-are-the-class.csv")
    assert (fit_study(frame).model.predict(frame) == frame["state"]).all()


def test_sentinel_does_not_set_scale():
    result = fit_study(CASES_DIRECTORY / "code-minus-99.csv", "logistic-regression")
    assert result.leaderboard.set_index("model").cross_validated["logistic-regression"] > 0.6


@pytest.mark.parametrize("policy", ["clip", "replace"])
def test_prediction_repeats_training_preprocessing(tmp_path, policy):
    frame = pd.read_csv(CASES_DIRECTORY / "sentinel-9999.csv")
    fit_study(frame, wild_cells=policy).model.save(tmp_path / "model.json")
    model, values = luroth.load_model(tmp_path / "model.json"), frame.iloc[:, :2].to_numpy()
    expected = Preprocessor.fit(values, [], policy).transform(values)
    np.testing.assert_array_equal(model.fitted.inputs.transform(values), expected)
    assert expected.max() < 150
    assert (model.predict(frame) == frame["dx"])[frame["age"] == 9999].sum() >= 14


@pytest.mark.parametrize("policy", ["clip", "replace"])
def test_reproduction_model_repeats_cleaning(policy):
    path = CASES_DIRECTORY / "sentinel-9999.csv"
    data = read_dataset("table", {"table": path}, {"wild_cells": policy, "repeats": "keep"})
    model = fit_final_model(data, ParameterGrid(SCALINGS, b=(0.85,), q=(0.1,)), 10_000, "skew-tent")
    raw_values = pd.read_csv(path).iloc[:, :2].to_numpy()
    np.testing.assert_array_equal(model.inputs.transform(raw_values), data.values)
    assert data.values.max() < 150
