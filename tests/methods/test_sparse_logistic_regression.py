"""Sparse logistic regression, and the datasets on which a study runs it."""

import numpy as np
import pytest

from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.config import StudyOptions
from luroth.leaderboard.fitting import fit_model
from luroth.leaderboard.model_specs import (
    build_builtin_specs,
    build_wide_data_specs,
    select_applicable_specs,
)
from luroth.methods import discover_methods
from luroth.persistence.schema import load_model_file
from luroth.utils.errors import LurothError
from tests.helpers.study_data import fit_study, make_blob_frame
from tests.leaderboard.test_importance import build_cv, make_dataset

NAME = "sparse-logistic-regression"
MODEL_SPECS = build_builtin_specs() | build_wide_data_specs()


def test_beats_l2_on_wide_data():
    cv = build_cv(make_dataset([30, 30], 5_000, {7: 2, 2_500: 2, 4_999: 2}))
    sparse_score, dense_score = (
        np.mean(cv.predict_out_of_fold(MODEL_SPECS[name]) == cv.data.labels)
        for name in (NAME, "logistic-regression")
    )
    assert sparse_score > max(0.85, dense_score + 0.15)


@pytest.mark.parametrize("class_sizes", [[30, 30], [60, 12], [25, 25, 25]])
def test_saved_model_is_sparse(class_sizes, tmp_path):
    dataset, new_dataset = (make_dataset(class_sizes, 300, {}, seed) for seed in (0, 1))
    for data in dataset, new_dataset:
        data.values[np.arange(len(data.labels)), data.labels] += 4
    fit_model(build_cv(dataset), MODEL_SPECS[NAME], Estimate(0.5, 0, 1)).save(tmp_path / "m.json")
    model = load_model_file(tmp_path / "m.json")
    (layer,) = model.predictor.classifier.layers
    assert layer.weights.any(axis=1).sum() < 40
    assert np.mean(model.predict(new_dataset.values) == new_dataset.labels) > 0.9


def test_constant_columns_and_tiny_classes():
    dataset = make_dataset([3, 3], 100, {})
    dataset.values[:] = 1
    assert (build_cv(dataset).predict_out_of_fold(MODEL_SPECS[NAME]) == 0).all()


@pytest.mark.parametrize(
    ("row_count", "column_count", "expected"),
    [(60, 99, False), (1_000, 100, True), (1_002, 100, False)],
)
def test_applies_to_wide_data(row_count, column_count, expected):
    dataset = make_dataset([row_count // 2] * 2, column_count, {})
    names = list(select_applicable_specs(MODEL_SPECS, dataset))
    assert names == [*build_builtin_specs(), *[NAME] * expected]


def test_request_on_narrow_data_raises():
    with pytest.raises(LurothError, match="have 4 named columns and 20 rows"):
        select_applicable_specs(MODEL_SPECS, make_dataset([10, 10], 4, {}), NAME)


def test_study_recommends_sparse_model():
    frame = make_blob_frame([30, 30], 3, 500).sample(frac=1, random_state=0)
    assert fit_study(frame, NAME, label="kind").recommended == NAME


def test_user_method_replaces_builtin():
    config = StudyOptions.parse({"methods": {NAME: {"estimator": "sklearn.svm:LinearSVC"}}})
    model_specs = config.build_model_specs(config.cross_validation)
    applicable_specs = select_applicable_specs(model_specs, make_dataset([9, 9], 4, {}))
    assert applicable_specs[NAME].method is config.methods[NAME]


def test_not_in_reproduction():
    assert NAME not in discover_methods()
