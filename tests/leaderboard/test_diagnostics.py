"""A study's error tables match scikit-learn, and no test label affects a fold's probabilities."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_dataset, read_study_table
from luroth.leaderboard.config import CrossValidationConfig
from luroth.leaderboard.diagnostics import compute_diagnostics
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import build_builtin_specs
from luroth.leaderboard.out_of_fold import OutOfFoldResult
from tests.helpers.study_data import fit_study, make_blob_frame, write_image_directory

MODEL_SPECS = build_builtin_specs()


def make_cross_validation(sizes, **options):
    dataset = read_study_table(make_blob_frame(sizes), StudyReadOptions())
    return CrossValidation(dataset, CrossValidationConfig(**options))


@pytest.fixture(scope="module")
def imbalanced_study():
    return fit_study(make_blob_frame([460, 40], separation=1.2))


def test_tables_match_sklearn(imbalanced_study):
    rows, class_metrics = imbalanced_study.out_of_fold, imbalanced_study.class_metrics
    labels, predictions = rows["true_class"], rows["predicted_class"]
    expected = metrics.confusion_matrix(labels, predictions).ravel()
    assert imbalanced_study.confusion["row_count"].tolist() == expected.tolist()
    np.testing.assert_allclose(
        class_metrics[["precision", "recall", "f1"]].T,
        metrics.precision_recall_fscore_support(labels, predictions)[:3],
    )
    lda = imbalanced_study.leaderboard.set_index("model").loc["lda"]
    auc = metrics.roc_auc_score(labels, rows["probability_1"])
    assert [lda.roc_auc, *class_metrics["roc_auc"]] == pytest.approx([auc] * 3)
    assert lda.log_loss == pytest.approx(metrics.log_loss(labels, rows["probability_1"]))
    assert lda.cross_validated == pytest.approx(class_metrics["recall"].mean())


def test_probabilities_use_training_prior(imbalanced_study):
    probabilities = imbalanced_study.out_of_fold["probability_1"]
    frame = make_blob_frame([460, 40], separation=1.2)
    assert probabilities.mean() == pytest.approx(0.08, abs=0.02)
    assert np.abs(probabilities - imbalanced_study.model.predict_proba(frame)[:, 1]).mean() < 0.04


def test_multiclass_confidence_matches_saved_model():
    result = fit_study(make_blob_frame([12] * 20, separation=5, columns=20))
    new_rows = make_blob_frame([12] * 20, separation=5, columns=20, seed=1)
    expected = result.model.predict_proba(new_rows).max(axis=1).mean()
    actual = result.out_of_fold.filter(like="probability_").max(axis=1).mean()
    assert actual == pytest.approx(expected, abs=0.1)


def test_summary_reports_low_precision(imbalanced_study):
    summary = " ".join(imbalanced_study.summary)
    precision = imbalanced_study.class_metrics["precision"][1]
    assert f"predicts '1', it is correct {precision:.0%} of the time" in summary
    false_positive_count = imbalanced_study.confusion["row_count"][1]
    assert f"'0' predicted as '1': {false_positive_count} of its 460 rows" in summary
    assert "Low precision" not in " ".join(fit_study(make_blob_frame([20, 20], 4)).summary)


@pytest.mark.parametrize("name", ["logistic-regression", "nearest-neighbour"])
def test_probabilities_ignore_test_labels(name):
    cv = make_cross_validation([60, 20], rounds=1)
    is_test = cv.first_round_folds == 0
    labels = np.where(is_test, 1 - cv.data.labels, cv.data.labels)
    relabelled_cv = CrossValidation(replace(cv.data, labels=labels), cv.config)
    vars(relabelled_cv)["_fold_assignments"] = cv._fold_assignments
    expected, actual = (
        design.evaluate_model(MODEL_SPECS[name]).probabilities for design in (cv, relabelled_cv)
    )
    np.testing.assert_array_equal(actual[is_test], expected[is_test])
    assert not np.allclose(actual[~is_test], expected[~is_test])


@pytest.mark.parametrize("name", ["lda", "gls", "svm", "decision-tree"])
def test_calibration_preserves_predictions(name):
    cv = make_cross_validation([12, 4, 4], rounds=2, folds=3)
    result = cv.evaluate_model(MODEL_SPECS[name])
    np.testing.assert_array_equal(result.predictions, cv.predict_out_of_fold(MODEL_SPECS[name]))
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1)


def test_misclassified_images_are_opt_in(tmp_path):
    files = {"folder": write_image_directory(tmp_path)}
    dataset = read_study_dataset("images", files, StudyReadOptions())
    result = OutOfFoldResult(np.zeros((1, 16), dtype=int), np.tile([0.7, 0.3], (16, 1)))
    assert not compute_diagnostics(dataset, result).misclassified_images
    images = compute_diagnostics(dataset, result, show_errors=True).misclassified_images
    assert [image[:2] for image in images] == [("light", "dark")] * 8
