"""Find outliers, and limit their effect on the scaling. Bounds are arrays of (2, columns)."""

from itertools import product

import numpy as np

from luroth.utils.arrays import Array, Bools, Floats

MIN_ROW_COUNT = 10  # the minimum for outlier detection
_MAX_FIT_ROWS = 10_000  # for the quartiles
_FENCE_FACTOR = 3  # Tukey's outer fences, in interquartile ranges
_BAND_WIDTH = 0.1  # of the clipped values, in the same unit
# An isolated value's distance from the column's other values, as a multiple of their range.
_MIN_DISTANCE, _MIN_DISTANCE_IF_REPEATED, _MIN_DISTANCE_IF_SPARSE = 10, 1, 1000


def fit_fences(values: Floats) -> Floats:
    """Return each column's clipping bounds (Tukey's outer fences); infinite if none apply.

    The quartiles are the wider of those of the rows and those of the distinct values, and at least
    the column's resolution apart. So a sparse or binary column keeps its information.
    """
    sample = values[:: len(values) // _MAX_FIT_ROWS + 1]
    sorted_columns = np.sort(np.ascontiguousarray(sample.T), axis=1)  # NaN goes last
    counts = (~np.isnan(sorted_columns)).sum(axis=1, keepdims=True)
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(sorted_columns, axis=1, prepend=sorted_columns[:, :1])
        ranks = np.cumsum(steps > 0, axis=1, dtype=np.int32)  # among the distinct values
        trimmed_count, trimmed_rank = (counts + 2) // 4, (ranks[:, -1:] + 3) // 4
        first = np.minimum(trimmed_count, (ranks < trimmed_rank).sum(axis=1, keepdims=True))
        last = (ranks <= ranks[:, -1:] - trimmed_rank).sum(axis=1, keepdims=True) - 1
        last = np.minimum(np.maximum(last, counts - 1 - trimmed_count), counts - 1)
        low, high = np.take_along_axis(sorted_columns, np.hstack([first, last]), axis=1).T
        width = np.maximum(high - low, np.min(steps, axis=1, where=steps > 0, initial=np.inf))
        fences = np.array([low - _FENCE_FACTOR * width, high + _FENCE_FACTOR * width])
        is_valid = np.isfinite(fences[1] - fences[0]) & (counts[:, 0] >= MIN_ROW_COUNT)
    return np.where(is_valid, fences, [[-np.inf], [np.inf]])


def find_out_of_bounds(values: Array, bounds: Floats) -> Bools:
    return np.asarray((values < bounds[0]) | (values > bounds[1]))


def clip_outliers(values: Array, fences: Floats) -> Floats:
    """Compress the values beyond a fence into a narrow band outside it, keeping their order.

    `fences` holds each column's lower and upper bound, from `fit_fences`.
    """
    clipped = np.array(values, dtype=np.float64)
    outlier_indices = np.nonzero(find_out_of_bounds(clipped, fences))
    low, high = fences[:, outlier_indices[1]]
    fence, width = (
        np.clip(clipped[outlier_indices], low, high),
        (high - low) / (2 * _FENCE_FACTOR + 1),
    )
    with np.errstate(over="ignore"):
        excess = (clipped[outlier_indices] - fence) / width
    fraction = 1 - 1 / (1 + np.log1p(np.abs(excess)))
    clipped[outlier_indices] = fence + np.sign(excess) * _BAND_WIDTH * width * fraction
    return clipped


def fit_isolation_bounds(values: Floats) -> Floats:
    """Return bounds that only isolated values such as 9999 exceed; infinite if there are none.

    An isolated value is separated from the rest of its column by more than the range of the rest.
    Unlike `fit_fences`, these bounds do not flag a heavy tail.
    """
    bounds = np.repeat([[-np.inf], [np.inf]], values.shape[1], axis=1)
    columns = np.sort(np.ascontiguousarray(values.T), axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.nan_to_num(np.diff(columns, axis=1))
        # The range is at most four outer steps and the inner range, which one of them exceeds.
        has_wide_step = 5 * steps.max(axis=1, initial=0) >= steps.sum(axis=1)
    for index in np.flatnonzero(has_wide_step):
        if len(non_missing := columns[index, ~np.isnan(columns[index])]) >= MIN_ROW_COUNT:
            bounds[:, index] = _find_isolation_bounds(non_missing)
    return bounds


def _find_isolation_bounds(column: Floats) -> tuple[float, float]:
    """Return the bounds that separate the isolated values of `column` from the others.

    At most two distinct values at each end are isolated, in under half of the rows.
    A heavy tail decays gradually, so it has no isolated values.
    """
    distinct, counts = np.unique(column, return_counts=True)
    if (distinct_count := len(distinct)) < 3:
        return -np.inf, np.inf
    # Python's floats overflow without a warning.
    values_by_rank = {
        index: float(distinct[index])
        for index in (0, 1, 2, distinct_count - 3, distinct_count - 2, distinct_count - 1)
    }
    for first, last in product(
        (2, 1, 0), (distinct_count - 3, distinct_count - 2, distinct_count - 1)
    ):
        if first >= last or last - first + 1 == distinct_count:
            continue
        inner_counts, width = counts[first : last + 1], values_by_rank[last] - values_by_rank[first]
        neighbours = [(first - 1, first)] * (first > 0) + [(last + 1, last)] * (
            last < distinct_count - 1
        )
        factor = _MIN_DISTANCE
        if inner_counts.max() > 0.8 * len(column):
            factor = _MIN_DISTANCE_IF_SPARSE
        elif len(inner_counts) >= 5 and all(counts[outer] >= 3 for outer, _ in neighbours):
            factor = _MIN_DISTANCE_IF_REPEATED
        distance = min(
            abs(values_by_rank[outer] - values_by_rank[inner]) for outer, inner in neighbours
        )
        if distance > factor * width and 2 * inner_counts.sum() > len(column):
            return values_by_rank[first] - factor * width, values_by_rank[last] + factor * width
    return -np.inf, np.inf
