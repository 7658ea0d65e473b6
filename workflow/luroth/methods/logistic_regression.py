"""Logistic regression."""

from typing import Any

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import SklearnMethod


class LogisticRegressionMethod(SklearnMethod):
    title = "logistic regression"

    description = "Multinomial, with an L2 penalty at C = 1, and at most 100 steps of L-BFGS."

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=100)


METHOD = LogisticRegressionMethod()
