"""Class offsets optimise balanced accuracy, and probabilities match the class prevalence."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, brier_score_loss

from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_table
from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.config import CrossValidationConfig
from luroth.leaderboard.decision import fit_offsets
from luroth.leaderboard.fitting import fit_model
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import ModelSpec, build_builtin_specs
from luroth.methods.configured import ConfiguredMethod
from luroth.utils.errors import LurothError
from tests.helpers.paths import CASES_DIRECTORY
from tests.helpers.study_data import fit_study, make_blob_frame

FOREST = ConfiguredMethod("sklearn.ensemble:RandomForestClassifier", {"n_estimators": 20})
MODEL_SPECS = build_builtin_specs() | {"forest": ModelSpec("forest", FOREST)}


def make_cross_validation(frame):
    return CrossValidation(
        read_study_table(frame, StudyReadOptions()), CrossValidationConfig(folds=3, rounds=1)
    )


@pytest.mark.parametrize("name", MODEL_SPECS)
def test_rare_class(name):
    """Each model detects a class of 4% prevalence. The best possible balanced accuracy is 0.86."""
    cv = make_cross_validation(make_blob_frame([480, 20], separation=1.5, columns=6))
    model = fit_model(cv, MODEL_SPECS[name], Estimate(0.5, 0, 1))
    rows = make_blob_frame([4_800, 200], separation=1.5, columns=6, seed=1).to_numpy()
    values, labels = rows[:, :-1], rows[:, -1]
    min_score = 0.68 if name in ("gls", "decision-tree") else 0.75
    assert balanced_accuracy_score(labels, model.predict(values)) > min_score
    probabilities = model.convert_to_probabilities(model.compute_scores(values), "training")[:, 1]
    assert probabilities.mean() == pytest.approx(0.04, abs=0.02)
    assert brier_score_loss(labels, probabilities) < 0.04 * 0.96


def test_offsets_recover_shift():
    """The offsets, added to the class scores before argmax, cancel a per-class bias."""
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [6_000, 1_000, 500])
    scores = 2 * np.eye(3)[labels] + rng.normal(size=(len(labels), 3))
    offsets = fit_offsets(scores + np.array([5, 0, -1]), labels)
    assert offsets - offsets[1] == pytest.approx([-5, 0, 1], abs=0.15)


def test_offsets_ignore_test_labels():
    original_cv = make_cross_validation(make_blob_frame([90, 15], separation=1))
    split = next(original_cv.generate_preprocessed_splits(MODEL_SPECS["svm"]))
    test_indices, labels = split.held_out.test_indices, original_cv.data.labels.copy()
    labels[test_indices] = labels[test_indices][::-1]
    permuted_cv = CrossValidation(replace(original_cv.data, labels=labels), original_cv.config)
    vars(permuted_cv)["_fold_assignments"] = original_cv._fold_assignments
    expected, actual = (
        cv.predict_out_of_fold(MODEL_SPECS["svm"])[0, test_indices]
        for cv in (original_cv, permuted_cv)
    )
    np.testing.assert_array_equal(actual, expected)


def test_class_prior():
    model = fit_study(CASES_DIRECTORY / "rare-class.csv").model
    values = np.loadtxt(
        CASES_DIRECTORY / "rare-class.csv", delimiter=",", skiprows=1, usecols=(0, 1)
    )
    training, uniform = model.predict_proba(values), model.predict_proba(values, "uniform")
    class_sizes = np.array(model.fitted.class_sizes)
    assert training.mean(axis=0) == pytest.approx(class_sizes / class_sizes.sum(), abs=0.01)
    np.testing.assert_allclose(training, uniform * class_sizes / (uniform @ class_sizes)[:, None])
    np.testing.assert_array_equal(model.predict(values), model.classes_[uniform.argmax(axis=1)])
    with pytest.raises(LurothError, match="class_prior='equal'"):
        model.predict_proba(values, "equal")


def test_one_vs_one_scores_are_ignored():
    cv = make_cross_validation(make_blob_frame([120, 30, 20], separation=6))
    method = ConfiguredMethod("sklearn.svm:SVC", {"decision_function_shape": "ovo"})
    predictions = cv.predict_out_of_fold(ModelSpec("pairwise", method))[0]
    assert balanced_accuracy_score(cv.data.labels, predictions) > 0.95
