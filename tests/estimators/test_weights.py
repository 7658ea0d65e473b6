"""`sample_weight`, against repeated rows and explicit refitting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

from luroth import GLSClassifier, GLSClassifierCV, LurothError
from luroth.neuron import tuning
from luroth.neuron.cosine import compute_class_sums, compute_cosines, compute_leave_one_out_cosines

X, Y = (part[::6] for part in load_iris(return_X_y=True))
GRID = {"b": [0.25, 0.55, 0.85], "q": [0.0, 0.08, 0.5]}
REPEAT_COUNTS = np.random.default_rng(0).integers(0, 4, len(Y))
FRACTIONAL_WEIGHTS = np.random.default_rng(0).random(len(Y)) ** 3


def test_integer_weights_match_repeated_rows():
    rows_with_outliers = np.where(REPEAT_COUNTS[:, None], X, 9999)
    weighted = GLSClassifier().fit(rows_with_outliers, Y, sample_weight=REPEAT_COUNTS)
    repeated = GLSClassifier().fit(X.repeat(REPEAT_COUNTS, axis=0), Y.repeat(REPEAT_COUNTS))
    assert_array_equal(weighted.class_sums_, repeated.class_sums_)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X))


def test_weighted_fold_scores_match_repeated_rows():
    fold_indices = np.arange(len(Y)) % 3
    weighted = GLSClassifierCV(**GRID, cv=PredefinedSplit(fold_indices)).fit(
        X, Y, sample_weight=REPEAT_COUNTS
    )
    repeated = GLSClassifierCV(**GRID, cv=PredefinedSplit(fold_indices.repeat(REPEAT_COUNTS)))
    repeated.fit(X.repeat(REPEAT_COUNTS, axis=0), Y.repeat(REPEAT_COUNTS))
    for column in ("mean_test_score", "mean_test_margin"):
        assert_allclose(weighted.cv_results_[column], repeated.cv_results_[column], atol=1e-12)
    assert_array_equal(weighted.class_sums_, repeated.class_sums_)


def test_leave_one_out_removes_full_weight():
    weights = 10 * FRACTIONAL_WEIGHTS
    search = GLSClassifierCV(b=GRID["b"], q=0.08, scaling=(0, 8)).fit(X, Y, sample_weight=weights)
    for params, score in zip(search.cv_results_["params"], search.scores_.flat, strict=True):
        predicted = cross_val_predict(
            GLSClassifier(**params), X, Y, cv=LeaveOneOut(), params={"sample_weight": weights}
        )
        assert score == pytest.approx(balanced_accuracy_score(Y, predicted, sample_weight=weights))


def test_class_constant_weights_use_compiled_search(monkeypatch):
    """Weights that are constant within each class must not need `score_weighted`, deleted here."""
    monkeypatch.delattr(tuning, "score_weighted")
    weighted = GLSClassifierCV(**GRID).fit(X, Y, sample_weight=0.3 + Y)
    assert_array_equal(weighted.scores_, GLSClassifierCV(**GRID).fit(X, Y).scores_)


def test_normalised_uniform_weights_match_unweighted():
    weighted = GLSClassifier().fit(X, Y, sample_weight=1 / len(Y))
    assert_allclose(weighted.predict_proba(X), GLSClassifier().fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("model", [GLSClassifier(), GLSClassifierCV(**GRID)], ids=type)
def test_zero_weights_drop_class_and_preserve_indices(model):
    assert model.fit(X, Y, sample_weight=Y > 0).classes_.tolist() == [1, 2]
    with pytest.raises(LurothError, match=r"X\[20, 0\] is NaN"):
        model.fit(np.where(np.arange(25)[:, None] == 20, np.nan, X), Y, sample_weight=Y > 0)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (1 - Y, r"sample_weight\[17\] is -1"),
        (np.where(Y, np.nan, 1), r"sample_weight\[9\] is nan"),
        (1e200, r"sample_weight\[0\] is 1e\+200"),
        (np.ma.masked_equal(Y, 0), "masked"),
        (FRACTIONAL_WEIGHTS[1:], "each of the 25 rows"),
        (0, "zero"),
        (Y == 1, "Only one class"),
    ],
)
def test_invalid_weights_are_rejected(weights, message):
    with pytest.raises(LurothError, match=message):
        GLSClassifier().fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize("large_weight", [1, 1e3, 1e7])
def test_large_weight_avoids_catastrophic_cancellation(large_weight):
    rows, labels = np.random.default_rng(0).integers(9, size=(6, 5)) * 1.0, np.arange(6) // 3
    rows[0] *= 100
    weights = np.array([large_weight, 1, 1, 1, 1, 1])
    actual = compute_leave_one_out_cosines(
        rows, labels, compute_class_sums(rows, labels, 2, weights), weights
    )
    expected = compute_cosines(rows[:1], compute_class_sums(rows[1:], labels[1:], 2))
    assert_allclose(actual[:1], expected, atol=1e-13)
