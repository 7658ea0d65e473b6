"""Preprocessing of a dataset's columns, used in every fold and in prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from luroth.datasets.outliers import (
    clip_outliers,
    find_out_of_bounds,
    fit_fences,
    fit_isolation_bounds,
)
from luroth.utils.arrays import Array, Floats

MAX_CATEGORIES = 50  # of a column; the rarer ones count as unseen


@dataclass(frozen=True)
class Preprocessor:
    """Handles outliers, imputes missing values, and one-hot encodes categories, in that order."""

    fill: Floats | None  # each column's median; None if no value may be missing
    levels: Mapping[int, Array]  # for each categorical column, the codes that have an indicator
    outlier_policy: str = "keep"
    outlier_bounds: Floats | None = None  # (2, columns)

    @classmethod
    def fit(
        cls,
        rows: Floats,
        categorical_indices: list[int],
        outlier_policy: str,
        allows_missing: bool = True,
    ) -> Self:
        """Fit the outlier bounds, category codes and medians on the training `rows`.

        `outlier_policy` is "keep", "clip" or "replace" (with the median). Medians are computed only
        if `allows_missing`, or for "replace".
        """
        bounds = None
        if outlier_policy != "keep":
            bounds = (fit_fences if outlier_policy == "clip" else fit_isolation_bounds)(rows)
            bounds[:, categorical_indices] = [[-np.inf], [np.inf]]
            if outlier_policy == "replace":
                rows = np.where(find_out_of_bounds(rows, bounds), np.nan, rows)
        levels = {index: _find_common_codes(rows[:, index]) for index in categorical_indices}
        fill = _compute_medians(rows) if allows_missing or outlier_policy == "replace" else None
        return cls(fill, levels, outlier_policy, bounds)

    def transform(self, rows: Array) -> Array:
        """Return the numeric columns, then the one-hot columns. An unseen category is all zeros."""
        numeric_values = rows
        if (bounds := self.outlier_bounds) is not None and self.outlier_policy == "clip":
            numeric_values = clip_outliers(rows, bounds)
        elif bounds is not None:
            numeric_values = np.where(find_out_of_bounds(rows, bounds), np.nan, rows)
        if self.fill is not None and (is_missing := np.isnan(numeric_values)).any():
            numeric_values = np.where(is_missing, self.fill, numeric_values)
        if not self.levels:
            return numeric_values
        indicators = (rows[:, [index]] == codes for index, codes in self.levels.items())
        return np.hstack([np.delete(numeric_values, list(self.levels), axis=1), *indicators])


def _compute_medians(rows: Floats) -> Floats:
    """Return column medians, ignoring NaN (0 if all are). A sort is faster than np.nanmedian."""
    sorted_columns = np.sort(np.ascontiguousarray(rows.T), axis=1)
    counts = (~np.isnan(sorted_columns)).sum(axis=1, keepdims=True)
    middle_values = np.take_along_axis(
        sorted_columns, np.hstack([(counts - 1) // 2, counts // 2]), axis=1
    )
    return np.asarray(np.nan_to_num((middle_values / 2).sum(axis=1)))


def _find_common_codes(column: Floats) -> Array:
    """Return the MAX_CATEGORIES most frequent category codes, in ascending order."""
    codes, counts = np.unique(column, return_counts=True)
    return np.sort(codes[np.argsort(counts, kind="stable")[-MAX_CATEGORIES:]])
