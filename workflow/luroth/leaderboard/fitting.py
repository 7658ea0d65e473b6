"""Fit a study's final model on the whole dataset."""

from itertools import islice

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.intervals import Estimate
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.method import Params
from luroth.evaluation.protocols import FEW_SHOT
from luroth.leaderboard.decision import BalancedMethod, CodePredictor, fit_temperature
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import ModelSpec
from luroth.persistence.code_model import CodeModel
from luroth.persistence.inputs import InputSchema, OutlierHandling
from luroth.persistence.preprocessing import Preprocessor
from luroth.persistence.schema import ModelFile

_CALIBRATION_ROW_COUNT = 5_000


def fit_model(cv: CrossValidation, spec: ModelSpec, score: Estimate) -> ModelFile | CodeModel:
    """Fit and calibrate `spec` on the whole dataset. `score` is stored as its estimated score."""
    dataset, method = cv.data, BalancedMethod.from_model_spec(spec)
    split, preprocessor = cv.build_full_split(spec)
    # A training size of 0 is ALL_ROWS.
    training_data = FEW_SHOT.build_training_data(split, 0)
    params = method.select_params(training_data)
    predictor, inputs = (
        method.fit(training_data, params),
        _build_input_schema(dataset, preprocessor),
    )
    class_sizes = np.bincount(dataset.labels).tolist()
    temperature = _calibrate_temperature(cv, spec, params)
    if isinstance(predictor, CodePredictor):
        return CodeModel(spec.name, class_sizes, temperature, inputs, predictor)
    return ModelFile(
        model=spec.name,
        balanced_accuracy=round(score.value, 9),
        ci_low=round(score.low, 9),
        ci_high=round(score.high, 9),
        holds_rows=predictor.classifier.holds_rows,
        label=dataset.label,
        label_type=dataset.label_type,
        classes=dataset.classes.tolist(),
        class_sizes=class_sizes,
        temperature=temperature,
        inputs=inputs,
        predictor=predictor,
    )


def _build_input_schema(dataset: Dataset, preprocessor: Preprocessor) -> InputSchema:
    category_names = dataset.categories
    return InputSchema(
        columns=dataset.columns.tolist(),
        image_shape=dataset.image_shape.tolist(),
        categories={
            str(dataset.columns[index]): [category_names[index][int(code)] for code in codes]
            for index, codes in preprocessor.levels.items()
        },
        na_values=dataset.na_values.tolist(),
        decimal=dataset.decimal,
        low=np.nan_to_num(np.fmin.reduce(dataset.values)).tolist(),
        high=np.nan_to_num(np.fmax.reduce(dataset.values)).tolist(),
        fill=None if preprocessor.fill is None else preprocessor.fill.tolist(),
        outliers=OutlierHandling.from_bounds(
            preprocessor.outlier_policy, preprocessor.outlier_bounds
        ),
    )


def _calibrate_temperature(cv: CrossValidation, spec: ModelSpec, params: Params) -> float:
    """Fit the softmax temperature on out-of-fold scores.

    Every fold uses the final `params`, since other parameters give scores on another scale.
    """
    fold_count, labels = cv.config.folds, cv.data.labels
    split_count = min(fold_count, 1 + fold_count * _CALIBRATION_ROW_COUNT // len(labels))
    method = BalancedMethod.from_model_spec(spec, returns_scores=True)
    splits = islice(cv.generate_preprocessed_splits(spec), split_count)
    results = list(
        evaluate_method(spec.name, method, FEW_SHOT, splits, select_params=lambda _: params)
    )
    return fit_temperature(
        np.concatenate([result.predictions for result in results]),
        np.concatenate([result.labels for result in results]),
        np.bincount(labels),
    )
