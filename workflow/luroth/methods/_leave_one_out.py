"""Leave-one-out inner products of the training rows, in closed form."""

from typing import NamedTuple

import numpy as np

from luroth.utils.arrays import Array, Floats, Ints


def compute_class_means(rows: Array, labels: Ints) -> Array:
    return np.stack([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


class InnerProducts(NamedTuple):
    """Inner products of rows with points. Each array broadcasts to (rows, points)."""

    dot_products: Floats
    row_squared_norms: Floats
    point_squared_norms: Floats

    @property
    def squared_distances(self) -> Floats:
        return self.row_squared_norms - 2 * self.dot_products + self.point_squared_norms


class LeaveOneOutRows:
    """Training rows for leave-one-out prediction.

    With `standardise`, each row is standardised by the statistics of the other rows. Including the
    row itself would bias the score in favour of that scaling.
    """

    def __init__(
        self,
        train: Array,
        labels: Ints,
        standardise: bool = False,
        sample_weight: Floats | None = None,
    ) -> None:
        self.labels, self.sample_weight = labels, sample_weight
        self.rows = rows = train.astype(np.float64)
        self.feature_means, self.feature_weights = np.zeros_like(rows), np.ones_like(rows)
        if standardise:
            rows -= rows.mean(axis=0)
            squares, other_count = np.square(rows), len(rows) - 1
            self.feature_means = -rows / other_count
            variances = (squares.sum(axis=0) - squares) / other_count - np.square(
                self.feature_means
            )
            # A feature that is constant in the other rows is uninformative: give it weight 0.
            self.feature_weights = 1 / np.where(
                variances > 1e-9 * squares.mean(axis=0), variances, np.inf
            )

    def compute_row_products(self, row_slice: slice) -> InnerProducts:
        """Return the inner products of the rows in `row_slice` with every training row."""
        return self._compute_products(self.rows, row_slice)

    def compute_class_mean_products(self) -> InnerProducts:
        """Return the products with the class means, excluding each row from its class's mean."""
        dots, row_squares, mean_squares = self._compute_products(
            compute_class_means(self.rows, self.labels), slice(None)
        )
        true_class, n = (np.arange(len(dots)), self.labels), np.bincount(self.labels)[self.labels]
        mean_squares[true_class] = (
            n * n * mean_squares[true_class] - 2 * n * dots[true_class] + row_squares[:, 0]
        ) / (n - 1) ** 2
        dots[true_class] = (n * dots[true_class] - row_squares[:, 0]) / (n - 1)
        return InnerProducts(dots, row_squares, mean_squares)

    def _compute_products(self, points: Floats, row_slice: slice) -> InnerProducts:
        """Return the inner products of the rows in `row_slice` with `points`.

        Both are centred and weighted by that row's `feature_means` and `feature_weights`.
        """
        means, weights = self.feature_means[row_slice], self.feature_weights[row_slice]
        rows = self.rows[row_slice] - means
        weighted_rows, weighted_means = weights * rows, weights * means
        return InnerProducts(
            weighted_rows @ points.T - (weighted_rows * means).sum(axis=1, keepdims=True),
            (weighted_rows * rows).sum(axis=1, keepdims=True),
            weights @ np.square(points).T
            - 2 * weighted_means @ points.T
            + (weighted_means * means).sum(axis=1, keepdims=True),
        )
