"""A neural network with one hidden layer."""

from typing import Any

import numpy as np

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import (
    ScaledClassifier,
    ScalingFunction,
    SklearnMethod,
    derive_random_state,
)
from luroth.utils.arrays import Array


class NeuralNetwork(SklearnMethod):
    title = "small neural network"
    inline_title = "a small neural network"
    description = (
        "One layer of 64 ReLUs; Adam at rate 0.005, on batches of at most 200, for at most 100 "
        "epochs (20 above 1,000 training rows). Inputs are centred on their training mean."
    )

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(
            (64,),
            learning_rate_init=0.005,
            max_iter=100 if len(training_data.train.labels) <= 1000 else 20,
            random_state=derive_random_state(training_data, "neural-network"),
        )

    def build_scaler(self, training_data: TrainingData, scaling: str) -> ScalingFunction:
        """Return a scaler to zero mean on the training rows.

        If all inputs are positive, an Adam step moves a unit's weights in the same direction. Over
        thousands of pixels, that makes the ReLU inactive on every row, and it never recovers.
        """
        scale = super().build_scaler(training_data, scaling)
        if not training_data.is_image:  # standardised, so already centred
            return scale
        mean = _compute_mean_image(training_data)
        return lambda rows: scale(rows) - scale(mean)

    def fit(self, training_data: TrainingData, params: Params) -> ScaledClassifier:
        """Fit on centred inputs, then fold the mean image into the hidden layer's biases.

        All image models then have the same scaler, so `predict` scales the test rows only once.
        """
        network = (fitted := super().fit(training_data, params)).classifier
        if not training_data.is_image:
            return fitted
        scale = super().build_scaler(training_data, params["scaling"])
        network.intercepts_[0] -= scale(_compute_mean_image(training_data)) @ network.coefs_[0]
        return ScaledClassifier(scale, network)


def _compute_mean_image(training_data: TrainingData) -> Array:
    return np.asarray(training_data.train.values.mean(axis=0))


METHOD = NeuralNetwork()
