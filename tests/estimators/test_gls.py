"""The single-neuron estimators, through their public scikit-learn API."""

import doctest
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneOut,
    ShuffleSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import luroth
from luroth import GLSClassifier, GLSClassifierCV, GLSTransformer, LurothError
from luroth.estimators import gls as estimators
from luroth.neuron import firing, tuning
from luroth.neuron.grid import BLOG_B
from luroth.neuron.maps import noise
from luroth.neuron.scaling import Range
from tests.helpers import reference
from tests.helpers.paths import ROOT

DOCS = (ROOT / "docs" / "estimators.md").read_text()
SMALL_GRID = {"b": [0.25, 0.55, 0.85], "q": [0.08, 0.5]}
ESTIMATOR_CLASSES = [GLSTransformer, GLSClassifier, GLSClassifierCV]
IRIS = load_iris(as_frame=True)
FRAME, SPECIES = IRIS.data, IRIS.target_names[IRIS.target]
# Shuffled classes of 4, 13 and 7 rows, so that balanced accuracy differs from accuracy.
IMBALANCED_INDICES = np.random.default_rng(0).permutation(np.r_[:4, 50:63, 100:107])
X, Y = FRAME.to_numpy()[IMBALANCED_INDICES], SPECIES[IMBALANCED_INDICES]


@parametrize_with_checks(
    [
        GLSTransformer(),
        GLSTransformer(features=("rate", "time"), scaling="per-feature"),
        GLSClassifier(),
        GLSClassifierCV(),
    ]
)
def test_sklearn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("module", [firing, estimators])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_documented_code_matches_chaosfex():
    """The docs' example gives the feature values of ChaosFEX, the published implementation."""
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL):
        exec(block, namespace)
    chaosfex_features = [
        0.5333333333333333,
        0.5,
        4.615530873170827,
        4.626056400726623,
        15.0,
        16.0,
        0.9967916319816366,
        1.0,
    ]
    assert_allclose(namespace["matrix"][0], chaosfex_features, rtol=1e-12)


def test_docs_list_search_limits():
    for name, limit in tuning.SEARCH_LIMITS.items():
        assert f"| {name} | {limit:,} |" in DOCS


def test_exports_are_lazy():
    program = """
import sys, luroth
assert set(luroth.__all__) <= set(dir(luroth))
luroth.LurothError
assert "numpy" not in sys.modules
luroth.firing_times
import luroth.neuron.tuning
assert not {"sklearn", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert [getattr(luroth, name).__name__ for name in luroth.__all__] == luroth.__all__
    assert not hasattr(luroth, "GLS")


@pytest.mark.parametrize(
    ("scaling", "low", "high"),
    [("global", X.min(), X.max()), ("per-feature", X.min(0), X.max(0)), ([1, 6], 1, 6)],
)
def test_transform_uses_fitted_range(scaling, low, high):
    expected = reference.compute_firing_times(
        reference.normalise_values(FRAME, low, high), 0.55, 0.5, 0.1
    )
    transformer = GLSTransformer(scaling=scaling).fit(X)
    assert_array_equal(transformer.transform(FRAME.to_numpy()), expected)


def test_feature_names_match_column_blocks():
    frame = pd.DataFrame({"width": [95, 50], "depth": [15, 50]}, index=["a", "b"])
    transformer = GLSTransformer(features=["rate", "time"], scaling=(0, 100))
    result = transformer.set_output(transform="pandas").fit_transform(frame)
    expected = {"rate_width": 0, "rate_depth": 0.5, "time_width": 1, "time_depth": 2}
    assert list(result.loc["a"].items()) == list(expected.items())
    with pytest.raises(ValueError, match="same order"):
        transformer.transform(frame[["depth", "width"]])
    with pytest.warns(UserWarning, match="feature names"):
        transformer.transform(frame.to_numpy(float))


def test_pipelines_accept_frames_and_string_labels():
    pipeline = make_pipeline(GLSTransformer(), LogisticRegression(max_iter=1000))
    grid = {"glstransformer__q": [0.08, 0.5], "glstransformer__scaling": ["global", (0, 10)]}
    assert GridSearchCV(pipeline, grid, error_score="raise").fit(FRAME, SPECIES).best_score_ > 0.9
    assert cross_val_score(GLSClassifierCV(), FRAME, pd.Series(SPECIES), cv=3).mean() > 0.9


@pytest.mark.parametrize("class_count", [2, 4])
def test_decision_function_matches_predict_at_ties(class_count):
    # Classes of 1, 3, 5 and 7 copies of a row: cosines are equal up to rounding error.
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(class_count), 1 + 2 * np.arange(class_count))
    classifier = GLSClassifier(scaling=None).fit(np.tile(rng.random(6), (len(labels), 1)), labels)
    rows = np.vstack([rng.random((200, 6)), np.full(6, 0.5)])
    scores = classifier.decision_function(rows)
    assert not classifier.predict(rows).any()
    assert (classifier.predict_proba(rows) == 1 / class_count).all()
    assert not (scores > 0 if class_count == 2 else scores.argmax(axis=1)).any()


def test_refit_updates_cv_results():
    search = GLSClassifierCV(b=0.3, q=[0.2, 0.4], scaling="global")
    assert not hasattr(search, "cv_results_")
    assert len(search.fit(X, Y).cv_results_["params"]) == 2
    assert search.set_params(q=0.2).fit(X, Y).cv_results_["param_q"].tolist() == [0.2]


def test_leave_one_out_matches_refitting():
    search = GLSClassifierCV(**SMALL_GRID, scaling=[(0, 8), (1, 6)], epsilon=[0.1, 0.2]).fit(X, Y)
    results = pd.DataFrame(search.cv_results_)
    for row in results[::5].itertuples():
        predicted = cross_val_predict(GLSClassifier(**row.params), X, Y, cv=LeaveOneOut())
        assert row.mean_test_score == pytest.approx(balanced_accuracy_score(Y, predicted))
        assert (row.param_scaling, row.param_epsilon, row.param_b, row.param_q) == tuple(
            row.params.values()
        )
    assert search.scores_.shape == (2, 2, 3, 2)
    assert_array_equal(search.scores_.ravel(), results.mean_test_score)
    assert_array_equal(search.scores_, search.set_params(cv=LeaveOneOut()).fit(X, Y).scores_)


@pytest.mark.filterwarnings("ignore:y_pred contains classes", "ignore:A single label")
@pytest.mark.parametrize("cv", [3, ShuffleSplit(4, test_size=4, random_state=0), GroupKFold(2)])
def test_fold_scores_match_grid_search_cv(cv):
    groups = np.arange(len(Y)) % 4 if isinstance(cv, GroupKFold) else None
    params = {"scaling": (0, 8), "map": "skew-binary"}
    actual = GLSClassifierCV(**SMALL_GRID, **params, cv=cv).fit(X, Y, groups=groups)
    expected = GridSearchCV(GLSClassifier(**params), SMALL_GRID, cv=cv, scoring="balanced_accuracy")
    expected.fit(X, Y, groups=groups)
    for column in ("mean_test_score", "std_test_score"):
        assert_allclose(actual.cv_results_[column], expected.cv_results_[column], atol=1e-12)


def test_tie_selects_and_refits_largest_margin():
    """The margin is the true class's cosine minus the best other class's."""
    row_indices = [0, 1, 50, 51, 100, 101]
    rows, labels = FRAME.iloc[row_indices], SPECIES[row_indices]
    search = GLSClassifierCV().fit(rows, labels)
    results = pd.DataFrame(search.cv_results_)
    tied = results[np.isclose(results.mean_test_score, results.mean_test_score.max())]
    # For each of 2 scalings, 64 neurons are silent (never fire for some input).
    assert results.silent.sum() == 2 * 64
    assert search.n_tied_ == len(tied) > 1
    assert search.best_score_ == tied.mean_test_score.iloc[0]
    assert search.best_index_ == tied.mean_test_margin.round(11).idxmax()
    assert search.best_params_ == results.params[search.best_index_]
    expected_ranks = results.mean_test_score.round(9).rank(
        method="min", ascending=False, na_option="bottom"
    )
    assert_array_equal(results.rank_test_score, expected_ranks)
    refitted = GLSClassifier(**search.best_params_).fit(rows, labels)
    assert search.best_estimator_.get_params() == refitted.get_params()
    assert_array_equal(search.best_estimator_.predict_proba(FRAME), search.predict_proba(FRAME))
    assert_array_equal(search.decision_function(FRAME), refitted.decision_function(FRAME))


def test_scores_are_independent_of_block_size(monkeypatch):
    expected = GLSClassifierCV(b=0.55).fit(X, Y).scores_
    monkeypatch.setattr(tuning, "_STEPS_PER_BLOCK", 1)
    assert_array_equal(GLSClassifierCV(b=0.55).fit(X, Y).scores_, expected)


def test_grid_values_are_rounded_to_decimals():
    search = GLSClassifierCV(b=np.arange(0.05, 1, 0.05), q=[3 * 0.05, 0.15, 1 / 3]).fit(X, Y)
    assert search.grid_.b == BLOG_B == tuple(float(f"0.{k:02}") for k in range(5, 100, 5))
    assert search.grid_.q == (0.15, 1 / 3)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"q": 0}, "silent.*b (or|and) q"),
        ({"b": 1.5}, "b must be"),
        ({"map": "tent"}, "map must be"),
        ({"scaling": "standard"}, "scaling must be"),
        ({"scaling": (3, 3)}, "scaling must be"),
        ({"scaling": Range.from_bounds(3, 2)}, "scaling must be"),
        ({"scaling": Range.from_bounds(0, np.nan)}, "scaling must be"),
        ({"scaling": Range.fit(np.eye(3), "per-feature")}, "4 columns, but its range has 3"),
        ({"scaling": (-1e308, 1e308)}, "too wide"),
        ({"scaling": None}, r"X\[0, 0\] is .* outside \[0, 1\]"),
    ],
)
def test_invalid_parameters_leave_estimator_unfitted(estimator_class, parameters, message):
    estimator = estimator_class(**parameters)
    with pytest.raises(LurothError, match=message):
        estimator.fit(X, Y)
    with pytest.raises(NotFittedError):
        getattr(estimator, "transform" if estimator_class is GLSTransformer else "predict")(X)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_non_finite_value_error_reports_index(estimator_class, value):
    invalid_rows = X.copy()
    invalid_rows[5, 2] = value
    with pytest.raises(LurothError, match=r"X\[5, 2\] is"):
        estimator_class().fit(invalid_rows, Y)
    with pytest.raises(LurothError, match=r"X\[5, 2\] is"):
        getattr(
            estimator_class().fit(X, Y),
            "transform" if estimator_class is GLSTransformer else "predict",
        )(invalid_rows)


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (GLSClassifier(), (X, ["a"] * 24), "only one class, a"),
        (GLSClassifierCV(), (X[:2], ["a", "b"]), "2 per class"),
        (GLSClassifierCV(), (X, Y, Y), "ignores groups"),
        (GLSClassifierCV(n_jobs=0), (X, Y), "n_jobs must be"),
        (GLSClassifierCV(n_jobs=1.5), (X, Y), "n_jobs must be"),
        (GLSClassifierCV(b=[]), (X, Y), "b must list"),
        (GLSClassifierCV(cv=[]), (X, Y), "no fold"),
        (GLSClassifierCV(q=range(10**12)), (X, Y), "q must list"),
        (GLSClassifierCV(q=np.linspace(0, 1, 10_000)), (X, Y), "250,000 for settings:"),
        (GLSClassifierCV(cv=ShuffleSplit(10**9)), (X, Y), "1,000 for folds"),
        (GLSClassifierCV(max_steps=10**7), (X, Y), "settings x max_steps"),
    ],
)
def test_invalid_fit_is_rejected(estimator, arguments, message):
    with pytest.raises(LurothError, match=message):
        estimator.fit(*arguments)


@pytest.mark.parametrize("map", ["logistic", noise(1), lambda z, b: (z + b / 3.1) % 1])
def test_custom_map_scores_match_refitting(map):
    search = GLSClassifierCV(b=[0.25, 0.85], q=0.08, scaling=(0, 8), map=map).fit(X, Y)
    for params, score in zip(search.cv_results_["params"], search.scores_.flat, strict=True):
        predicted = cross_val_predict(GLSClassifier(**params, map=map), X, Y, cv=LeaveOneOut())
        assert score == pytest.approx(balanced_accuracy_score(Y, predicted))


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
@pytest.mark.parametrize(
    "scale", [Range.fit(X[:5], "global"), Range.fit(X[:5], "per-feature"), Range.from_bounds(2, 2)]
)
def test_prefitted_range_is_used_unchanged(estimator_class, scale):
    model = estimator_class(b=0.55, q=0.5, scaling=scale).fit(X, Y)
    expected = reference.compute_firing_times(
        reference.normalise_values(X, scale.low, scale.high), 0.55, 0.5, 0.1
    )
    assert_array_equal(model.extract_features(X), expected)


@pytest.mark.parametrize("scaling", ["global", "per-feature", Range.from_bounds(10, 200)])
@pytest.mark.parametrize(
    "params", [{}, {"epsilon": 0.005}, {"features": ("energy", "time")}], ids=str
)
def test_uint8_input_matches_float_input(scaling, params):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40), dtype=np.uint8)[:, ::2]
    labels = np.arange(30) % 3 * 2
    uint8_model = GLSClassifier(**params, scaling=scaling).fit(pixels, labels)
    float_model = GLSClassifier(**params, scaling=scaling).fit(pixels * 1.0, labels.tolist())
    assert_array_equal(uint8_model.class_sums_, float_model.class_sums_, strict=True)
    assert_array_equal(
        uint8_model.extract_features(pixels), float_model.extract_features(pixels * 1.0)
    )
    assert_array_equal(uint8_model.predict(pixels), float_model.predict(pixels * 1.0))
    assert GLSTransformer(**params, scaling=scaling).fit_transform(pixels).dtype == np.float64


def transform_or_predict(estimator, rows):
    return getattr(estimator, "transform" if hasattr(estimator, "transform") else "predict")(rows)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
@pytest.mark.parametrize("convert", [np.ma.asarray, list])
def test_masked_values_are_rejected(estimator_class, convert):
    masked_rows = convert(np.ma.masked_equal(np.where(X.max() == X, 9999, X), 9999))
    with pytest.raises(LurothError, match="X has masked"):
        estimator_class().fit(masked_rows, Y)
    with pytest.raises(LurothError, match="X has masked"):
        transform_or_predict(estimator_class().fit(X, Y), masked_rows)
    assert_array_equal(
        transform_or_predict(estimator_class().fit(convert(np.ma.array(X)), Y), X),
        transform_or_predict(estimator_class().fit(X, Y), X),
    )


def test_masked_labels_are_rejected():
    with pytest.raises(LurothError, match="y has masked"):
        GLSClassifier().fit(X, np.ma.masked_equal(np.arange(24) % 3, 2))


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_failed_refit_clears_fitted_attributes(estimator_class):
    estimator, reversed_frame = estimator_class().fit(FRAME, SPECIES), FRAME.iloc[:, ::-1]
    with pytest.raises(LurothError, match="NaN"):
        estimator.fit(reversed_frame.mask(reversed_frame > 7), SPECIES)
    with pytest.raises(NotFittedError):
        transform_or_predict(estimator, reversed_frame)
    assert not any(hasattr(estimator, name) for name in ("classes_", "best_params_", "range_"))


def test_refit_on_array_clears_feature_names():
    refitted = GLSClassifier().fit(FRAME, SPECIES).fit(X[:, :3], np.arange(24) % 2)
    assert not hasattr(refitted, "feature_names_in_")
    assert refitted.n_features_in_ == 3


def test_float32_parameters_are_parsed_as_decimals():
    params, inputs = {"b": 0.55, "q": 0.34, "epsilon": 0.01}, np.linspace(0, 1, 999)
    float32_params = {name: np.float32(value) for name, value in params.items()}
    assert_array_equal(
        luroth.firing_times(inputs, **float32_params), luroth.firing_times(inputs, **params)
    )
    for convert in (np.float32, np.array, np.atleast_1d, pd.Series, lambda value: [value]):
        search = GLSClassifierCV(**{name: convert(value) for name, value in float32_params.items()})
        assert search.fit(X, Y).grid_[1:] == ((0.01,), (0.55,), (0.34,))


@pytest.mark.parametrize("cv", [GroupKFold(2), None])
def test_groups_are_routed_to_splitter(cv):
    groups, search = np.arange(150) % 6, GLSClassifierCV(**SMALL_GRID, cv=cv)
    with config_context(enable_metadata_routing=True):
        nested_results = cross_validate(
            make_pipeline(search),
            FRAME,
            SPECIES,
            cv=GroupKFold(2),
            params={"groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    train = nested_results["indices"]["train"][0]
    search.fit(FRAME.iloc[train], SPECIES[train], groups=groups[train] if cv else None)
    assert_array_equal(nested_results["estimator"][0][-1].scores_, search.scores_)


def test_cv_results_require_fit():
    with pytest.raises(NotFittedError, match="not fitted yet"):
        _ = GLSClassifierCV().cv_results_


def test_estimators_import_no_posix_only_modules():
    program = """
import sys
import numba, sklearn.model_selection
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
from luroth import GLSClassifierCV
GLSClassifierCV().fit([[0, 1], [0, 2], [3, 1], [4, 1]], [0, 0, 1, 1])
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("scaling", ["global", ("global", "per-feature")])
@pytest.mark.parametrize("cv", [None, 3])
def test_scores_are_independent_of_thread_count(scaling, cv, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    rng = np.random.default_rng(0)
    rows = rng.random((24, 70)) * (rng.random((24, 70)) < 0.3)
    serial, parallel = (
        GLSClassifierCV(scaling=scaling, cv=cv, n_jobs=n_jobs).fit(rows, Y) for n_jobs in (1, 5)
    )
    for column in ("mean_test_score", "mean_test_margin"):
        assert_array_equal(serial.cv_results_[column], parallel.cv_results_[column])


@pytest.mark.parametrize("epsilon", [1e-5, 1e-4])
def test_provably_silent_grid_is_not_traced(epsilon, monkeypatch):
    """A grid whose neurons cannot fire on every input is rejected before any neuron is built."""
    monkeypatch.delattr(tuning.NeuronBatch, "from_params")
    with pytest.raises(LurothError, match="Every neuron of the grid is silent"):
        GLSClassifierCV(epsilon=epsilon).fit(X, Y)
