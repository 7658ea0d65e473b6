"""The optimised baselines match scikit-learn's predictions."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from luroth.methods._forest import Forest
from luroth.methods._trees import ForestNodes, compute_forest_probabilities
from luroth.methods.lda import LinearDiscriminant
from luroth.methods.svm import HighDimensionalSVC


def make_noisy_dataset(class_sizes, feature_count):
    """Return rows and labels of overlapping Gaussian classes, and 200 query rows."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    rows = rng.normal(size=(len(labels), feature_count)) + 0.3 * labels[:, None]
    return rows, labels, rng.normal(size=(200, feature_count))


@pytest.mark.parametrize(("class_sizes", "feature_count"), [([5, 5, 5], 4), ([2, 9, 4], 40)])
@pytest.mark.parametrize("reference_type", [ExtraTreesClassifier, RandomForestClassifier])
def test_forest_probabilities_match_sklearn(class_sizes, feature_count, reference_type):
    rows, labels, queries = make_noisy_dataset(class_sizes, feature_count)
    reference = reference_type(random_state=7).fit(rows, labels)
    (estimator := Forest(7, bootstrap=reference.bootstrap)).fit(rows, labels)
    np.testing.assert_array_equal(
        estimator.predict_proba(queries), reference.predict_proba(queries)
    )


@pytest.mark.parametrize("is_weighted", [False, True])
def test_forest_trees_match_sklearn(is_weighted):
    X, y, _ = make_noisy_dataset([3, 20, 8], 6)
    sample_weight = 1 / np.bincount(y)[y] if is_weighted else None
    min_leaf_fraction = 0.1 if is_weighted else 0.0
    forest = Forest(7, min_leaf_fraction)
    forest.fit(X, y, sample_weight)
    reference = ExtraTreesClassifier(min_weight_fraction_leaf=min_leaf_fraction, random_state=7)
    reference.fit(X, y, sample_weight)
    for actual, expected in zip(forest.trees_, reference.estimators_, strict=True):
        for name in ("feature", "threshold", "children_left", "children_right", "value"):
            np.testing.assert_array_equal(getattr(actual, name), getattr(expected.tree_, name))


@pytest.mark.parametrize(("class_sizes", "feature_count"), [([5, 5, 5], 4), ([2, 9, 4], 40)])
def test_lda_matches_sklearn(class_sizes, feature_count):
    rows, labels, queries = make_noisy_dataset(class_sizes, feature_count)
    (estimator := LinearDiscriminant()).fit(rows, labels)
    reference = LinearDiscriminantAnalysis("lsqr", shrinkage=0.5, priors=[1 / 3] * 3).fit(
        rows, labels
    )
    expected = reference.decision_function(queries) - np.log(1 / 3)
    np.testing.assert_allclose(estimator.decision_function(queries), expected, atol=1e-9)


def test_single_row_lda_equals_nearest_centroid():
    rows, labels, queries = make_noisy_dataset([1, 1, 1], 4)
    (estimator := LinearDiscriminant()).fit(rows, labels)
    nearest = np.linalg.norm(queries[:, None] - rows, axis=2).argmin(axis=1)
    assert estimator.predict(queries).tolist() == nearest.tolist()


@pytest.mark.parametrize("class_sizes", [[30, 30], [20, 9, 14, 20]])
@pytest.mark.parametrize("is_projected", [False, True])
def test_high_dimensional_svc_matches_sklearn(class_sizes, is_projected):
    rows, labels, queries = make_noisy_dataset(class_sizes, 8)
    queries = np.tile(queries + 0.15 * len(class_sizes), (400, 1))[7:]  # more than one slice
    labels, weights = 2 * labels, 0.01 + (np.arange(len(labels)) % 3 > 0)
    estimator, reference = (
        HighDimensionalSVC(SVC(C=10, kernel="precomputed"), None),
        make_pipeline(SVC(C=10)),
    )
    if is_projected:
        estimator, reference = (
            HighDimensionalSVC(SVC(C=10), PCA(4)),
            make_pipeline(PCA(4), SVC(C=10)),
        )
    estimator.fit(rows, labels, weights)
    expected = reference.fit(rows, labels, svc__sample_weight=weights).predict(queries)
    assert estimator.predict(queries).tolist() == expected.tolist()
    assert len(set(expected)) == len(class_sizes)


def test_forest_threshold_tie_and_single_leaf():
    roots, column, left, right = map(np.array, ([0, 3], [0] * 4, [1, -1, -1, -1], [2, 0, 1, 1]))
    nodes = ForestNodes(roots, column, np.array([0.5, 0, 0, 0.7]), left, right)
    probabilities = compute_forest_probabilities(np.array([[0.5], [0.6]]), nodes, np.eye(2))
    assert probabilities.tolist() == [[0.5, 0.5], [0, 1]]
