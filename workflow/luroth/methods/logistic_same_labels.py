"""Logistic regression that trains on the validation labels that GLS uses for tuning."""

from dataclasses import replace

import numpy as np

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import LabelledRows, TrainingData
from luroth.methods._scaled import ScaledClassifier
from luroth.methods.logistic_regression import LogisticRegressionMethod


class LogisticOnSameLabels(LogisticRegressionMethod):
    title = "logistic regression, same labels"
    inline_title = "logistic regression trained on the same labels"
    description = (
        "Logistic regression, trained on the training rows and on the validation rows that "
        "select GLS's parameters. It runs under holdout, at the primary sample size."
    )
    is_training_only = False
    is_trained_on_validation = True

    def fit(self, training_data: TrainingData, params: Params) -> ScaledClassifier:
        parts = (
            [training_data.train, training_data.tuning]
            if training_data.tuning
            else [training_data.train]
        )
        combined = LabelledRows(*map(np.concatenate, zip(*parts, strict=True)))
        return super().fit(replace(training_data, train=combined), params)


METHOD = LogisticOnSameLabels()
