"""Permutation importance, against scikit-learn's and on planted features."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import brier_score_loss
from sklearn.utils.class_weight import compute_sample_weight

from luroth.datasets.dataset import Dataset
from luroth.leaderboard import importance, importance_report
from luroth.leaderboard.config import CrossValidationConfig
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import ComplexityLevel, build_builtin_specs
from luroth.leaderboard.permutation import FoldModel

MODEL_SPECS = build_builtin_specs()
MODEL_SPECS["code"] = replace(MODEL_SPECS["lda"], complexity=ComplexityLevel.CODE)


def make_dataset(class_sizes, column_count, shifts, seed=0):
    """Return Gaussian noise. `shifts` maps a column to the difference between its class means."""
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    values = np.random.default_rng(seed).normal(size=(len(labels), column_count))
    values[:, list(shifts)] += np.outer(labels, list(shifts.values()))
    classes, columns = np.unique(labels).astype(str), [f"x{i}" for i in range(column_count)]
    return Dataset(values, labels, classes, np.array(columns), len(labels), labels[:0])


def build_cv(dataset):
    return CrossValidation(dataset, CrossValidationConfig())


def compute_importance(dataset, name="nearest-centroid"):
    return importance.compute_feature_importance(build_cv(dataset), MODEL_SPECS[name])


def make_categorical_dataset():
    dataset = make_dataset([40, 100], 5, {3: 1.5})
    rng = np.random.default_rng(1)
    dataset.values[:, 0] = rng.integers(0, 3, 140)
    dataset.values[:, 2] = 3 * dataset.labels + rng.integers(0, 3, 140)
    dataset.values[::9, 1] = np.nan
    return replace(dataset, categories={0: list("abc"), 2: list("abcdef")})


@pytest.mark.parametrize("name", ["logistic-regression", "svm"])
def test_matches_sklearn(name):
    dataset = make_dataset([150, 300], 3, {0: 2, 1: 1})
    folds = importance.fit_fold_models(build_cv(dataset), MODEL_SPECS[name])

    def compute_expected(fold):
        def score(_, rows, labels):
            probabilities = softmax(fold.predictor.compute_scores(rows) / 2, axis=1)[:, 1]
            weights = compute_sample_weight("balanced", labels)
            return -brier_score_loss(labels, probabilities, sample_weight=weights)

        return permutation_importance(
            DummyClassifier(), fold.rows, fold.labels, scoring=score, n_repeats=10, random_state=0
        ).importances_mean

    actual = [row.importance for row in sorted(importance.rank_features(dataset, folds, 2))]
    expected = np.mean([compute_expected(fold) for fold in folds], axis=0)
    np.testing.assert_allclose(actual, expected, rtol=0.1, atol=0.002)


@pytest.mark.parametrize("name", MODEL_SPECS)
def test_categorical_column_is_one_feature(name):
    rows = compute_importance(make_categorical_dataset(), name)
    assert sorted(row.feature for row in rows) == ["x0", "x1", "x2", "x3", "x4"]
    assert rows[0].feature == "x2"
    assert 0 < rows[0].ci_low < rows[0].importance < rows[0].ci_high


@pytest.mark.parametrize("name", ["lda", "neural-network"])
def test_incremental_update_is_exact(name, monkeypatch):
    dataset = make_categorical_dataset()
    actual = sorted(compute_importance(dataset, name))
    monkeypatch.setattr(FoldModel, "has_incremental_update", False)
    expected = sorted(compute_importance(dataset, name))
    np.testing.assert_allclose(
        [row[1:] for row in actual], [row[1:] for row in expected], atol=1e-9
    )


@pytest.mark.parametrize("name", ["nearest-centroid", "no-neuron-tuned"])
def test_wide_data_planted_features(name):
    rows = compute_importance(make_dataset([30, 30], 5_000, {7: 4, 2_500: 4, 4_999: 4}), name)
    assert len(rows) == 5_000
    assert {row.feature for row in rows[:3]} == {"x7", "x2500", "x4999"}
    assert all(row.ci_low > 0 for row in rows[:3])


def test_redundant_columns_have_importance():
    rows = compute_importance(make_dataset([50, 50], 12, dict.fromkeys(range(10), 3)))
    assert {row.feature for row in rows[-2:]} == {"x10", "x11"}
    assert all(row.importance > 0 for row in rows[:10])


def test_large_dataset_is_subsampled():
    cv = build_cv(make_dataset([99_950, 50], 2, {0: 2}))
    folds = importance.fit_fold_models(cv, MODEL_SPECS["nearest-neighbour"])
    assert np.bincount(np.concatenate([fold.labels for fold in folds])).tolist() == [1_950, 50]


@pytest.mark.parametrize(
    ("class_sizes", "group_size"), [([30, 30], 1), ([180, 20], 1), ([150, 150], 10)]
)
def test_noise_coverage(class_sizes, group_size):
    is_covered = []
    for seed in range(25):
        dataset = make_dataset(class_sizes, 21, {0: 1.5}, seed)
        groups = np.arange(len(dataset.labels)) // group_size
        values = dataset.values[groups * group_size]
        rows = compute_importance(replace(dataset, values=values, groups=groups))
        is_covered += [row.ci_low <= 0 <= row.ci_high for row in rows if row.feature != "x0"]
    assert np.mean(is_covered) >= 0.95


def test_figure_and_sentence():
    rows = compute_importance(make_dataset([100, 100], 25, {4: 3}))
    figure = importance_report.build_importance_figure("data", rows)
    assert [dot.value for dot in figure.rows] == [row.importance for row in rows[:20]]
    assert "first 20 of 25" in figure.caption
    assert importance_report.describe_importance(rows) == "The saved model relies most on 'x4'."
    assert importance_report.describe_importance(rows[1:]).startswith("No single feature")


def test_images_have_no_importance():
    dataset = replace(make_dataset([9, 9], 4, {0: 1}), columns=np.array([], dtype=str))
    assert compute_importance(dataset) == []
    assert importance_report.build_importance_figure("data", []) is None
    assert importance_report.describe_importance([]).startswith("Pixels")
