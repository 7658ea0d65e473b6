"""Class probabilities from cosines, by temperature scaling fitted on leave-one-out scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from luroth.neuron.cosine import compute_cosines, compute_leave_one_out_cosines
from luroth.utils.arrays import Array, Floats, Ints

# Enough rows to estimate one parameter, and few enough to keep `fit` fast.
MAX_CALIBRATION_ROWS = 256
# Above the maximum, rounding could give equal probabilities to cosines that are not tied.
_MIN_TEMPERATURE, _MAX_TEMPERATURE = 1e-9, 100.0


@dataclass(frozen=True, eq=False)
class TemperatureCalibration:
    """Calibration data for the softmax temperature, which is fitted lazily: few callers need it."""

    class_sums: Floats
    scores: Floats  # leave-one-out cosines of training rows
    labels: Ints
    weights: Floats

    @classmethod
    def from_training_rows(
        cls, rows: Array, labels: Ints, sums: Floats, weights: Floats | None
    ) -> Self:
        """Store leave-one-out cosines of up to MAX_CALIBRATION_ROWS rows with the class `sums`."""
        weights = np.ones(len(rows)) if weights is None else weights
        # Weights are frequencies, and one copy of a row is left out. Weights with a mean below 1
        # are fractions, and are measured in units of their mean.
        unit_weight = min(1.0, weights.sum() / len(weights))
        left_out_weights = np.minimum(weights, unit_weight)
        selected_indices = np.flatnonzero(np.bincount(labels, weights)[labels] > left_out_weights)
        if len(selected_indices) > MAX_CALIBRATION_ROWS:
            selected_indices = selected_indices[
                np.arange(MAX_CALIBRATION_ROWS) * len(selected_indices) // MAX_CALIBRATION_ROWS
            ]
        scores = compute_leave_one_out_cosines(
            rows[selected_indices],
            labels[selected_indices],
            sums,
            left_out_weights[selected_indices],
        )
        return cls(sums, scores, labels[selected_indices], weights[selected_indices] / unit_weight)

    @cached_property
    def temperature(self) -> float:
        """The temperature that minimises the log loss.

        Targets are Laplace-smoothed, so that a few rows never yield certainty. The class sums are
        added as samples with a total weight of 1, for classes with no row to leave out.
        """
        class_count = len(self.class_sums)
        scores = np.vstack([self.scores, compute_cosines(self.class_sums, self.class_sums)])
        labels = np.append(self.labels, np.arange(class_count))
        weights = np.append(self.weights, np.full(class_count, 1 / class_count))
        total_weight = weights.sum()
        targets = (total_weight * (labels[:, None] == np.arange(class_count)) + 1) / (
            total_weight + class_count
        )

        def compute_loss_gradient(log_temperature: float) -> float:
            residuals = apply_softmax(scores, np.exp(log_temperature)) - targets
            return float(weights @ (residuals * scores).sum(axis=1))

        low, high = np.log([_MIN_TEMPERATURE, _MAX_TEMPERATURE])
        if compute_loss_gradient(high) >= 0:
            return _MAX_TEMPERATURE
        if compute_loss_gradient(low) <= 0:
            return _MIN_TEMPERATURE
        return float(np.exp(brentq(compute_loss_gradient, low, high)))


def apply_softmax(scores: Floats, temperature: float) -> Floats:
    return np.asarray(softmax(scores / temperature, axis=1))
