"""Linear discriminant analysis with covariance shrinkage, for small training sets."""

from typing import Any

import numpy as np

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._leave_one_out import compute_class_means
from luroth.methods._scaled import UntunedMethod
from luroth.utils.arrays import Array, Floats, Ints

SHRINKAGE = 0.5  # the Ledoit-Wolf estimate degenerates at 2 rows per class


class ShrinkageLDA(UntunedMethod):
    title = "shrinkage LDA"
    description = (
        "Linear discriminant analysis with equal priors. The covariance is shrunk by half towards "
        "a multiple of the identity."
    )

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        return LinearDiscriminant()


class LinearDiscriminant:
    """scikit-learn's shrinkage LDA, solved by the Woodbury identity if rows < features.

    With one row per class the covariance is zero, and the model is the nearest centroid.
    """

    def fit(self, rows: Array, labels: Ints) -> None:
        """Compute `coef_` and `intercept_` from the class means and the shrunk covariance."""
        means = compute_class_means(rows.astype(np.float64), labels)
        class_sizes = np.bincount(labels)
        residuals = (rows - means[labels]) / np.sqrt(class_sizes[labels] * len(class_sizes))[
            :, None
        ]
        ridge = SHRINKAGE * np.square(residuals).sum() / rows.shape[1] or 1.0
        residuals *= np.sqrt(1 - SHRINKAGE)
        if len(rows) < rows.shape[1]:
            gram = residuals @ residuals.T + ridge * np.eye(len(rows))
            weights = (means.T - residuals.T @ np.linalg.solve(gram, residuals @ means.T)) / ridge
        else:
            weights = np.linalg.solve(
                residuals.T @ residuals + ridge * np.eye(rows.shape[1]), means.T
            )
        self.coef_, self.intercept_ = weights.T, -0.5 * np.einsum("ij,ji->i", means, weights)

    def decision_function(self, rows: Array) -> Floats:
        return np.asarray(rows @ self.coef_.T.astype(rows.dtype) + self.intercept_)

    def predict(self, rows: Array) -> Ints:
        return np.asarray(self.decision_function(rows).argmax(axis=1))


METHOD = ShrinkageLDA()
