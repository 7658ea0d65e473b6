"""Calibrate a fold's model within its training rows, so that no test label affects it."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from luroth.evaluation.method import Method, Params
from luroth.evaluation.training_data import TrainingData
from luroth.leaderboard.decision import BalancedMethod, CodePredictor, fit_temperature
from luroth.neuron.cosine import find_argmax
from luroth.persistence.predictors import Predictor
from luroth.utils.arrays import Array
from luroth.utils.errors import LurothError

# Inner folds are added up to this size. With fewer rows, label smoothing lowers the confidence.
_TARGET_ROWS_PER_CLASS = 20
_CalibratedModel = tuple[Predictor | CodePredictor, float]  # a predictor and its temperature


@dataclass(frozen=True)
class CalibratedMethod(Method):
    """Its `predict` yields the columns: class index, temperature, and each class's score."""

    method: BalancedMethod

    def select_params(self, training_data: TrainingData) -> Params:
        return self.method.select_params(training_data)

    def fit(self, training_data: TrainingData, params: Params) -> _CalibratedModel:
        predictor = self.method.fit(training_data, params)
        scores, labels = [], []
        # A user's classifier may reject the smaller training set of an inner fold.
        with suppress(*([LurothError, ValueError] if self.method.is_code else [])):
            for fold_scores, fold_labels in self.method.score_inner_folds(training_data, params):
                scores.append(fold_scores + (0 if predictor.offsets is None else predictor.offsets))
                labels.append(fold_labels)
                if sum(map(len, labels)) >= _TARGET_ROWS_PER_CLASS * training_data.class_count:
                    break
        if not labels:  # an infinite temperature gives every row the class prior
            return predictor, math.inf
        return predictor, fit_temperature(
            np.concatenate(scores), np.concatenate(labels), np.bincount(training_data.train.labels)
        )

    def predict(self, models: Iterable[_CalibratedModel], rows: Array) -> Iterator[Array]:
        for predictor, temperature in models:
            scores = predictor.compute_scores(rows)
            predictions = predictor.predict(rows) if self.method.is_code else find_argmax(scores)
            yield np.column_stack([predictions, np.full(len(rows), temperature), scores])
