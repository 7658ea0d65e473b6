import doctest
import re
import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from luroth import GLSClassifierCV, GLSEnsembleClassifier, LurothError, firing_times
from luroth.ensemble import cells, model
from luroth.ensemble.kernel import compute_similarities
from luroth.ensemble.views import FeatureViews, _apply_piecewise_linear
from luroth.estimators import ensemble
from luroth.estimators.twins import NoNeuronEnsemble, RandomStepsEnsemble
from luroth.neuron.grid import BLOG_B, BLOG_Q
from luroth.neuron.maps import noise
from tests.helpers.kernels import assert_similarities_match
from tests.helpers.paths import ROOT

DOCS = (ROOT / "docs" / "ensemble.md").read_text()
WINE, WINE_LABELS = load_wine(return_X_y=True)


def sample_class_indices(labels, samples_per_class, seed=0):
    """Return `samples_per_class` random row indices of each class, concatenated."""
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [
            rng.permutation(np.flatnonzero(labels == label))[:samples_per_class]
            for label in {*labels}
        ]
    )


X, Y = WINE[sample_class_indices(WINE_LABELS, 5)], WINE_LABELS[sample_class_indices(WINE_LABELS, 5)]


def fit_predict_proba(rows=X, labels=Y, test_rows=WINE, weights=None, **parameters):
    """Fit the ensemble, by default on 15 Wine rows, and return `test_rows` probabilities."""
    return GLSEnsembleClassifier(**parameters).fit(rows, labels, weights).predict_proba(test_rows)


def make_gaussian_classes(class_sizes, column_count, separation, seed):
    """Return standard normal rows and labels, with class k shifted by `separation` in column k."""
    labels = np.repeat(range(len(class_sizes)), class_sizes)
    rows = np.random.default_rng(seed).normal(size=(len(labels), column_count))
    return rows + separation * np.eye(column_count)[labels], labels


@parametrize_with_checks([GLSEnsembleClassifier()])
def test_sklearn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("module", [cells, ensemble])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_documented_formula_matches_predict_proba():
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL):
        exec(block, namespace)
    fitted = GLSEnsembleClassifier().fit(X, Y)
    expected = [namespace["probabilities"](fitted.model_, row) for row in WINE]
    np.testing.assert_allclose(expected, fitted.predict_proba(WINE), atol=1e-5)


def test_agreement_matches_individual_neurons():
    """Agreement is the fraction of the grid's neurons that give two inputs one firing time."""
    pair, are_times_equal = cells.LEVEL_INPUTS[[120, 140]], []
    for b in BLOG_B:
        for q in BLOG_Q:
            try:
                are_times_equal.append(len({*firing_times(pair, b=b, q=q)}) == 1)
            except LurothError:
                continue
    # The grid has 19 x 99 neurons, of which 64 are silent (never fire for some input).
    assert len(are_times_equal) == 1817
    assert cells.agreement(pair)[0, 1] == pytest.approx(np.mean(are_times_equal))
    distances = GLSEnsembleClassifier().fit(X, Y).model_.distances
    assert distances[120, 140] == pytest.approx(1 - np.mean(are_times_equal))


@pytest.mark.parametrize(("column_count", "landmark_count"), [(0, 1), (3, 5), (8, 16), (21, 300)])
def test_similarities_match_formula(column_count, landmark_count):
    assert_similarities_match(column_count, landmark_count)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_piecewise_linear_matches_numpy_interp(dtype):
    rng = np.random.default_rng(0)
    knots = np.sort(rng.integers(20, 60, size=(5, 30)) * 1.0)  # includes duplicates
    values = (80 * rng.random((5, 300))).astype(dtype)
    expected = [np.interp(x, xs, np.sqrt(xs)) for x, xs in zip(values, knots, strict=True)]
    np.testing.assert_allclose(
        _apply_piecewise_linear(values, knots, np.sqrt(knots)), expected, rtol=1e-15
    )


def test_model_matches_exact_kernel_ridge():
    fitted = GLSEnsembleClassifier().fit(X, Y)
    ridge_model = fitted.model_
    train_kernel, test_kernel = (
        compute_similarities(
            ridge_model.views.quantize_rows(rows),
            ridge_model.views.quantize_rows(X),
            ridge_model.distances,
            ridge_model.column_weights,
        )
        for rows in (X, WINE)
    )
    assert -np.log(train_kernel).mean() == pytest.approx(2)
    system = np.block([[train_kernel + np.eye(15) / 4, np.ones((15, 1))], [np.ones(15), 0]])
    dual = np.linalg.solve(system, np.vstack([np.eye(3)[Y], np.zeros(3)]))
    expected = softmax((test_kernel @ dual[:-1] + dual[-1]) * 3 * np.log(6), axis=1)
    np.testing.assert_allclose(fitted.predict_proba(WINE), expected, atol=1e-5)


def test_second_view_whitens_shrunk_covariance():
    """A view is a transform of the features. The first interpolates `knots` to `heights`.

    The second also whitens the within-class covariance, shrunk towards the identity.
    """
    views, _ = FeatureViews.fit(X, Y, np.ones(15))
    normalised = np.column_stack([*map(np.interp, X.T, views.knots, views.heights)])
    np.testing.assert_allclose([normalised.mean(axis=0), normalised.std(axis=0) - 1], 0, atol=1e-12)
    residuals = normalised - np.array([normalised[label == Y].mean(axis=0) for label in Y])
    within_covariance = residuals.T @ residuals / 15
    shrunk_covariance = within_covariance / np.diag(within_covariance).mean() + np.eye(13)
    whitening = np.eye(13) - views.directions @ views.directions.T
    np.testing.assert_allclose(whitening @ shrunk_covariance @ whitening, np.eye(13), atol=1e-6)


@pytest.mark.parametrize(
    ("load_dataset", "min_accuracy"), [(load_iris, 0.9), (load_wine, 0.93), (load_digits, 0.8)]
)
def test_five_shot_ensemble_outperforms_single_neuron(load_dataset, min_accuracy):
    rows, labels = load_dataset(return_X_y=True)
    splits = [sample_class_indices(labels, 5, seed) for seed in range(8)]
    ensemble_accuracy, single_neuron_accuracy = (
        np.mean([estimator.fit(rows[train], labels[train]).score(rows, labels) for train in splits])
        for estimator in (GLSEnsembleClassifier(), GLSClassifierCV())
    )
    assert ensemble_accuracy > max(min_accuracy, single_neuron_accuracy)


def test_one_shot_accuracy():
    splits = [sample_class_indices(WINE_LABELS, 1, seed) for seed in range(10)]
    is_correct = [
        fit_predict_proba(WINE[train], WINE_LABELS[train]).argmax(axis=1) == WINE_LABELS
        for train in splits
    ]
    assert all(
        split_is_correct[train].all()
        for split_is_correct, train in zip(is_correct, splits, strict=True)
    )
    assert np.mean(is_correct) > 0.65


def test_learns_interaction_among_noise_columns():
    rows = np.random.default_rng(0).normal(size=(900, 4))
    labels = rows[:, 0] * rows[:, 1] > 0
    fitted = GLSEnsembleClassifier().fit(rows[:400], labels[:400])
    assert fitted.score(rows[400:], labels[400:]) > 0.85


def test_discriminative_columns_get_larger_weights():
    weights = (
        GLSEnsembleClassifier()
        .fit(*make_gaussian_classes([30, 30], 10, 3, 0))
        .model_.column_weights
    )
    assert weights[:2].min() > 5 * weights[2:10].max()


@pytest.mark.parametrize("class_sizes", [(6, 120), (12, 3000)])
def test_imbalanced_classes_get_balanced_predictions(class_sizes):
    test_rows, test_labels = make_gaussian_classes([300, 300], 6, 1.5, 99)
    predictions = np.array(
        [
            fit_predict_proba(*make_gaussian_classes(class_sizes, 6, 1.5, seed), test_rows).argmax(
                1
            )
            for seed in range(3)
        ]
    )
    assert 0.35 < predictions.mean() < 0.65
    assert (predictions == test_labels).mean() > 0.72


def test_mislabelled_row_preserves_accuracy():
    rows, labels = load_digits(return_X_y=True)
    train, test_rows = sample_class_indices(labels[:1000], 40), rows[1000:]
    noisy_labels = np.r_[10, labels[train][1:]]
    clean_accuracy, noisy_accuracy = (
        np.mean(
            fit_predict_proba(rows[train], train_labels, test_rows).argmax(axis=1) == labels[1000:]
        )
        for train_labels in (labels[train], noisy_labels)
    )
    assert noisy_accuracy > clean_accuracy - 0.03


def test_outlier_does_not_compress_other_values():
    rows = np.r_[np.arange(19.0), 1e9][:, None]
    assert GLSEnsembleClassifier().fit(rows, rows[:, 0] > 9).score(rows, rows[:, 0] > 9) == 1


def test_small_uniform_weights_match_unweighted():
    np.testing.assert_array_equal(
        fit_predict_proba(weights=np.full(15, 1e-50)), fit_predict_proba()
    )


def test_weights_match_repeated_imbalanced_rows():
    rows, labels = make_gaussian_classes([8, 70], 3, 1, 0)
    repeat_counts = np.random.default_rng(0).integers(4, size=78)
    np.testing.assert_allclose(
        fit_predict_proba(rows, labels, rows, repeat_counts),
        fit_predict_proba(rows.repeat(repeat_counts, axis=0), labels.repeat(repeat_counts), rows),
        atol=1e-7,
    )


def test_zero_weight_class_is_dropped():
    assert GLSEnsembleClassifier().fit(X, Y, Y != 1).classes_.tolist() == [0, 2]


@pytest.mark.parametrize("scale", [1e-300, 1e300, np.logspace(-6, 6, 13)])
def test_probabilities_are_scale_invariant(scale):
    np.testing.assert_allclose(
        fit_predict_proba(X * scale, Y, WINE * scale), fit_predict_proba(), atol=1e-7
    )


def test_model_is_invariant_to_row_order():
    forward, backward = (
        GLSEnsembleClassifier().fit(X[::stride], Y[::stride]) for stride in (1, -1)
    )
    np.testing.assert_array_equal(forward.model_.landmarks, backward.model_.landmarks)
    np.testing.assert_allclose(forward.predict_proba(WINE), backward.predict_proba(WINE), atol=1e-7)


def test_constant_training_column_is_ignored():
    actual = fit_predict_proba(np.c_[X, np.full(15, 0.1)], Y, np.c_[WINE, np.arange(178)])
    np.testing.assert_allclose(actual, fit_predict_proba())


def test_constant_features_give_uniform_probabilities():
    np.testing.assert_allclose(fit_predict_proba(np.ones_like(X)), 1 / 3, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_extreme_values_give_finite_probabilities():
    rows = np.array([[0, 0, 0], [1e-310, 1e308, 5e-324], [1, 1.7e308, 0], [2, 0, 5e-324]])
    test_rows = np.array([[5e-311, -1.7e308, 1], [1.7e308, 1.7e308, -1]])
    assert np.isfinite(fit_predict_proba(rows, [0, 0, 1, 1], test_rows)).all()


def test_uint8_input_matches_float_input():
    rows, labels = load_digits(return_X_y=True)
    pixels = (rows[:200] * 15).astype(np.uint8)
    uint8_result, float_result = (
        fit_predict_proba(inputs[:50], labels[:50], inputs) for inputs in (pixels, pixels * 1.0)
    )
    np.testing.assert_array_equal(uint8_result, float_result)


def test_quantization_is_independent_of_batch():
    rows, labels = load_digits(return_X_y=True)
    views = GLSEnsembleClassifier().fit(rows[:50], labels[:50]).model_.views
    single_row_levels = np.hstack([views.quantize_rows(row[None]) for row in rows[:700]])
    np.testing.assert_array_equal(
        views.quantize_rows(np.tile(rows[:700], (13, 1))), np.tile(single_row_levels, 13)
    )


def test_large_fit_bounded_memory_and_thread_invariant(monkeypatch):
    monkeypatch.setattr(model, "MAX_LANDMARKS", 128)
    rows, labels = make_gaussian_classes([60_000, 40_000, 3], 4, 4, 0)
    fit_predict_proba()
    tracemalloc.start()
    fitted = GLSEnsembleClassifier().fit(rows, labels)
    probabilities = fitted.predict_proba(rows)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < len(rows) * 128 * 8 / 3
    assert fitted.model_.landmarks.shape[1] <= 128
    assert balanced_accuracy_score(labels, probabilities.argmax(axis=1)) > 0.95
    np.testing.assert_array_equal(fit_predict_proba(rows, labels, rows, n_jobs=2), probabilities)


def test_landmark_limit_keeps_one_per_class(monkeypatch):
    """Landmarks are the training rows that the model stores to compute its kernel."""
    monkeypatch.setattr(model, "MAX_LANDMARK_VALUES", 1)
    fitted = GLSEnsembleClassifier().fit(WINE, WINE_LABELS)
    is_landmark = (
        fitted.model_.views.quantize_rows(WINE).T[:, None] == fitted.model_.landmarks.T
    ).all(axis=2)
    assert WINE_LABELS[is_landmark.any(axis=1)].tolist() == [0, 1, 2]


def test_ablations_are_distinct_and_accurate():
    estimators = [
        GLSEnsembleClassifier(),
        GLSEnsembleClassifier(epsilon=0.2),
        GLSEnsembleClassifier(max_steps=10),
        *(GLSEnsembleClassifier(map=noise(seed)) for seed in (0, 1)),
        *(RandomStepsEnsemble(seed=seed) for seed in (0, 1)),
        NoNeuronEnsemble(),
    ]
    results = [clone(estimator).fit(X, Y).predict_proba(WINE) for estimator in estimators]
    assert len({probabilities.tobytes() for probabilities in results}) == len(estimators)
    assert (
        min((probabilities.argmax(axis=1) == WINE_LABELS).mean() for probabilities in results)
        > 0.88
    )


def test_random_step_distances_match_theory():
    """The distance is the probability that one of 10 uniform thresholds separates two inputs."""
    differences = cells.LEVEL_INPUTS - cells.LEVEL_INPUTS[0]
    distances = RandomStepsEnsemble().fit(X, Y).model_.distances
    np.testing.assert_allclose(distances[0], 1 - (1 - differences) ** 10, atol=0.04)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"epsilon": 0}, "epsilon must be"),
        ({"epsilon": 1e-4}, "at least 0.001"),
        ({"epsilon": 1}, "Lower epsilon"),
        ({"max_steps": 2}, "silent"),
        ({"max_steps": 10**6}, "at most 100,000"),
        ({"map": "tent"}, "map must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"weights": -np.ones(15)}, r"sample_weight\[0\] is -1"),
        ({"weights": np.full(15, 1e308)}, r"sample_weight\[0\] is 1e\+308"),
        ({"weights": np.ma.masked_equal(Y, 0)}, "masked"),
        ({"weights": Y == 0}, "Only one class"),
        ({"labels": Y * 0}, "only one class"),
        ({"rows": np.where(X[2, 0] == X, np.nan, X)}, r"X\[2, 0\] is NaN"),
        ({"test_rows": np.where(X[2, 0] == X, np.inf, X)}, r"X\[2, 0\] is inf"),
        ({"rows": np.ma.masked_greater(X, 100)}, "masked"),
        ({"test_rows": np.ma.masked_greater(X, 100)}, "masked"),
        ({"rows": np.eye(1025, 2), "labels": np.arange(1025)}, "1,025 classes"),
    ],
)
def test_invalid_input_is_rejected(parameters, message):
    with pytest.raises(LurothError, match=message):
        fit_predict_proba(**parameters)


@pytest.mark.parametrize("inputs", [[1.0], [-0.1], [np.nan], [], [[0.5]]])
def test_agreement_rejects_invalid_inputs(inputs):
    with pytest.raises(LurothError, match=r"list of numbers in \[0, 1\)"):
        cells.agreement(inputs)


def test_failed_refit_leaves_estimator_unfitted():
    estimator = GLSEnsembleClassifier().fit(X, Y)
    with pytest.raises(LurothError):
        estimator.fit(X, Y, Y == 0)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


def test_extreme_values_clip_to_end_levels():
    """Values are quantized to levels 0 to 255, in two views (transforms) of the one column.

    The first is the identity here, and `gain` multiplies the second.
    """
    knots = np.array([[-100.0, 100.0]])
    views = FeatureViews(np.array([0]), knots, knots, np.empty((1, 0)), gain=2.0)
    levels = views.quantize_rows(np.array([[-50], [0], [1], [50]]))
    assert levels.tolist() == [[0, 128, 144, 255], [0, 128, 160, 255]]
