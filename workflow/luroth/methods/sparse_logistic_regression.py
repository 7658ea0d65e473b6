"""L1-penalised logistic regression. Only a study uses it, so this module defines no METHOD."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import SklearnMethod
from luroth.neuron.cosine import find_argmax
from luroth.utils.arrays import Array, Floats, Ints, count_earlier_occurrences

_RELATIVE_C_VALUES = (2, 6, 30)  # ascending, so that a tie selects the sparsest model
_INNER_FOLD_COUNT = 3


@dataclass
class SparseLogisticClassifier:
    """One-vs-rest liblinear models. C is `relative_c` times the C at which a weight leaves 0."""

    relative_c: float

    def fit(self, rows: Array, labels: Ints, sample_weight: Floats | None = None) -> None:
        from sklearn.linear_model import LogisticRegression

        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        targets = labels == np.unique(labels)[:, None]
        residuals = targets - np.average(targets, axis=1, weights=weights, keepdims=True)
        max_gradient = float(np.abs((residuals * weights) @ rows).max(axis=1).mean())
        models = [
            # liblinear penalises the intercept too; a large `intercept_scaling` cancels that.
            LogisticRegression(
                C=self.relative_c / (max_gradient or 1),
                l1_ratio=1,
                solver="liblinear",
                intercept_scaling=100,
                random_state=0,
            ).fit(rows, target, weights)
            for target in (targets[1:] if len(targets) == 2 else targets)
        ]
        self.coef_ = np.vstack([model.coef_ for model in models])
        self.intercept_ = np.concatenate([model.intercept_ for model in models])

    def predict(self, rows: Array) -> Ints:
        scores = rows @ self.coef_.T + self.intercept_
        return find_argmax(scores * [0, 1] if len(self.coef_) == 1 else scores)


class SparseLogisticRegressionMethod(SklearnMethod):
    title = "sparse logistic regression"

    description = (
        "One-vs-rest, with an L1 penalty that sets most weights to zero. The penalty is one of "
        "three, selected by cross-validation within the training rows."
    )
    is_tuned = True

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        (params,) = super().list_candidates(training_data)
        return [{**params, "relative_c": relative_c} for relative_c in _RELATIVE_C_VALUES]

    def select_params(self, training_data: TrainingData) -> Params:
        """Select on inner folds, since leave-one-out would need one fit for each row."""
        if training_data.folds is None:
            folds = count_earlier_occurrences(training_data.train.labels) % _INNER_FOLD_COUNT
            training_data = replace(training_data, folds=folds)
        if not training_data.list_inner_splits():
            return self.list_candidates(training_data)[1]
        return super().select_params(training_data)

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        return SparseLogisticClassifier(params["relative_c"])
