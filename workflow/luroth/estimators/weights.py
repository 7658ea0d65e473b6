"""Validate `sample_weight`, and drop the rows of weight 0."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from luroth.neuron.firing import fit_range, reject_masked_arrays
from luroth.neuron.parameters import Scaling
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError

# Outside these bounds, squares of weighted sums overflow or underflow.
MIN_WEIGHT, MAX_WEIGHT = 1e-100, 1e100


class WeightedRows(NamedTuple):
    """The training rows whose weight is above 0."""

    rows: Array
    classes: Array
    labels: Ints
    weights: Floats | None
    new_indices: Ints  # the new index of each original row, or -1 if it was dropped

    def map_indices(self, original_indices: Array) -> Ints:
        """Return the new indices of `original_indices`, omitting dropped rows."""
        indices: Ints = self.new_indices[original_indices]
        return indices[indices >= 0]


def apply_sample_weight(
    rows: Array,
    classes: Array,
    labels: Ints,
    sample_weight: ArrayLike | None,
    scalings: Iterable[Scaling] = ("global",),
) -> WeightedRows:
    """Drop the rows of weight 0, and any class that has no other rows.

    Dropped rows do not affect the fitted range, but must still be valid for each of `scalings`.
    """
    weights = None if sample_weight is None else _validate_sample_weight(sample_weight, len(rows))
    if weights is None or weights.all():
        return WeightedRows(rows, classes, labels, weights, np.arange(len(rows)))
    # Validate before dropping rows, so that an error reports the value's original index in X.
    for scaling in scalings:
        fit_range(rows, scaling)
    is_positive = weights > 0
    remaining_labels, labels = np.unique(labels[is_positive], return_inverse=True)
    if len(remaining_labels) < 2:
        raise LurothError("Only one class has a positive sample_weight. Two or more are required.")
    new_indices = np.where(is_positive, np.cumsum(is_positive) - 1, -1)
    return WeightedRows(
        rows[is_positive], classes[remaining_labels], labels, weights[is_positive], new_indices
    )


def _validate_sample_weight(sample_weight: ArrayLike, row_count: int) -> Floats:
    """Return one weight per row, not all 0. A scalar is broadcast to all rows."""
    reject_masked_arrays(sample_weight=sample_weight)
    raw_weights = np.full(row_count, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights: Floats = check_array(
        raw_weights,
        dtype=np.float64,
        ensure_2d=False,
        ensure_all_finite=False,
        input_name="sample_weight",
    )
    if weights.shape != (row_count,):
        raise LurothError(
            f"sample_weight has shape {weights.shape}. Provide one weight for each of the "
            f"{row_count:,} rows."
        )
    is_valid = (weights == 0) | ((weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT))
    if not is_valid.all():
        row = is_valid.argmin()
        raise LurothError(
            f"sample_weight[{row}] is {weights[row]}. Set it to 0, or to a number from "
            f"{MIN_WEIGHT:g} to {MAX_WEIGHT:g}."
        )
    if not weights.any():
        raise LurothError(
            "Every sample_weight is zero. Set positive weights in two or more classes."
        )
    return weights
