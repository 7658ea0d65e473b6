"""The ensemble's two views of a row: its normalised columns, and those columns whitened."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from luroth._kernels.cache import compile_kernel
from luroth.ensemble.cells import LEVEL_COUNT, LEVELS_PER_DEVIATION
from luroth.utils.arrays import Array, Floats, Ints

QUANTILE_COUNT = 33
MAX_DIRECTIONS = 64
_MAX_Z_SCORE = 3.0
_VALUES_IN_CACHE = 2**18
# Far above rounding error, and far below any meaningful difference in standardised data.
_TOLERANCE = 1e-9
_INNER_QUANTILES = np.linspace(0, 1, QUANTILE_COUNT)[1:-1] - _TOLERANCE
_MAX_FLOAT = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class FeatureViews:
    """Quantises a row to two levels for each column that varied in training."""

    columns: Ints  # (varying,): indices of the columns that varied in training
    knots: Floats  # (varying, knots): with `heights`, an increasing piecewise-linear function
    heights: Floats
    directions: Floats  # (varying, directions): the axes of largest within-class variance
    gain: float  # gives the whitened view a mean variance of 1

    @classmethod
    def fit(cls, rows: Array, labels: Ints, weights: Floats) -> tuple[Self, Floats]:
        """Fit the two transforms (views) of the non-constant columns: normalising and whitening.

        Return them, and each such column's fraction of between-class variance.
        """
        weight_fractions = weights / weights.sum()
        columns = np.flatnonzero(rows.min(axis=0) < rows.max(axis=0))
        by_column = np.ascontiguousarray(rows.T[columns], dtype=np.float64)
        knots, heights = np.empty((2, len(columns), min(len(rows), QUANTILE_COUNT) + 2))
        for column, values in enumerate(by_column):
            knots[column], heights[column] = _fit_piecewise_linear(
                values, weight_fractions, knots.shape[1]
            )
        normalised = _apply_piecewise_linear(by_column, knots, heights)
        mean = normalised @ weight_fractions
        normalised -= mean[:, None]
        standard_deviation = np.maximum(np.sqrt(normalised**2 @ weight_fractions), _TOLERANCE)[
            :, None
        ]
        normalised = normalised / standard_deviation
        heights = (heights - mean[:, None]) / standard_deviation

        class_membership = np.eye(labels.max() + 1)[labels] * weight_fractions[:, None]
        class_means = (normalised @ (class_membership / class_membership.sum(axis=0)))[:, labels]
        directions = _compute_whitening_directions(
            (normalised - class_means) * np.sqrt(weight_fractions)
        )
        variance = (_whiten_columns(normalised, directions) ** 2 @ weight_fractions).sum() / max(
            len(columns), 1
        )
        gain = float(max(variance, _TOLERANCE**2) ** -0.5)
        return cls(columns, knots, heights, directions, gain), class_means**2 @ weight_fractions

    def quantize_rows(self, rows: Array) -> Array:
        """Return uint8 levels of shape (2 * varying, rows): normalised, then whitened."""
        chunk_size = max(256, _VALUES_IN_CACHE // rows.shape[1])
        chunks = np.split(rows, range(chunk_size, len(rows), chunk_size))
        return np.hstack([self._quantize_chunk(chunk) for chunk in chunks])

    def _quantize_chunk(self, rows: Array) -> Array:
        """Return uint8 levels of the normalised columns, stacked above the whitened columns'."""
        normalised = _apply_piecewise_linear(rows.T[self.columns], self.knots, self.heights)
        levels = np.empty((2, *normalised.shape), dtype=np.uint8)
        _round_to_levels(normalised, 1.0, levels[0])
        _round_to_levels(_whiten_columns(normalised, self.directions), float(self.gain), levels[1])
        return levels.reshape(2 * len(normalised), len(rows))


@compile_kernel
def _round_to_levels(values: Floats, gain: float, levels: Array) -> None:
    """Fill `levels` with the z-scores `values * gain`, quantised to uint8; 0 maps to 128."""
    for column in range(len(values)):
        for row in range(values.shape[1]):
            level = values[column, row] * gain * LEVELS_PER_DEVIATION + (LEVEL_COUNT // 2 + 0.5)
            levels[column, row] = np.int32(min(max(level, 0.0), LEVEL_COUNT - 1.0))


def _fit_piecewise_linear(
    values: Floats, weight_fractions: Floats, knot_count: int
) -> tuple[Floats, Floats]:
    """Return knots and heights that map a column to its clipped z-score plus standardised rank.

    Ranks reduce skew. Z-scores preserve distances, and extrapolate beyond the training values.
    Knots are the function's x coordinates, and heights its y coordinates.
    """
    unique_values, inverse_indices = np.unique(values, return_inverse=True)
    mass = np.bincount(inverse_indices, weight_fractions)
    cumulative_mass = np.cumsum(mass)
    ranks = cumulative_mass - mass / 2 - 0.5
    ranks /= np.maximum(np.sqrt(ranks**2 @ mass), _TOLERANCE)
    # Rescale to [0, 1], so that squares neither overflow nor underflow.
    low, width = unique_values[0], unique_values[-1] - unique_values[0]
    unit_values = (unique_values - low) / width
    mean = unit_values @ mass
    standard_deviation = max(np.sqrt((unit_values - mean) ** 2 @ mass), _TOLERANCE)
    if len(unique_values) > QUANTILE_COUNT:
        quantile_indices = np.searchsorted(cumulative_mass, _INNER_QUANTILES)
        knot_indices = np.concatenate([[0], quantile_indices, [-1]])
        unique_values = unique_values[knot_indices]
        unit_values = unit_values[knot_indices]
        ranks = ranks[knot_indices]
    clip_bounds = mean + np.array([-_MAX_Z_SCORE, _MAX_Z_SCORE]) * standard_deviation
    with np.errstate(over="ignore"):
        knots = np.sort(
            np.concatenate(
                [unique_values, (low + clip_bounds * width).clip(-_MAX_FLOAT, _MAX_FLOAT)]
            )
        )
        knots = knots[np.minimum(np.arange(knot_count), len(knots) - 1)]
        unit_knots = (knots - low) / width
    z_scores = np.clip((unit_knots - mean) / standard_deviation, -_MAX_Z_SCORE, _MAX_Z_SCORE)
    return knots, z_scores + np.interp(unit_knots, unit_values, ranks)


def _apply_piecewise_linear(by_column: Array, knots: Floats, heights: Floats) -> Floats:
    """Interpolate each `by_column[i]` through the points x = `knots[i]`, y = `heights[i]`."""
    normalised = np.empty(by_column.shape)
    # Require one memory layout, because Numba compiles a signature for each.
    by_column, knots, heights = (
        np.require(array, None, ["C", "W"]) for array in (by_column, knots, heights)
    )
    _interpolate_columns(by_column, knots, heights, normalised)
    return normalised


@compile_kernel
def _interpolate_columns(
    by_column: Array, knots: Floats, heights: Floats, normalised: Floats
) -> None:
    """Fill `normalised` with `np.interp` of each column, but search the knots faster.

    `knots[i]` and `heights[i]` are the x and y coordinates for `by_column[i]`.
    """
    last_knot = knots.shape[1] - 1
    slopes = np.zeros(last_knot + 1)
    segment_indices = np.empty(normalised.shape[1], dtype=np.uint64)
    for column in range(len(normalised)):
        xs, ys, values = knots[column], heights[column], normalised[column]
        for row in range(len(values)):
            values[row], segment_indices[row] = max(by_column[column, row], xs[0]), 0
        for knot in range(last_knot):
            slopes[knot] = (ys[knot + 1] - ys[knot]) / (xs[knot + 1] - xs[knot])
            next_knot = xs[knot + 1]
            for row in range(len(values)):
                segment_indices[row] += np.uint64(values[row] >= next_knot)
        for row in range(len(values)):
            segment = segment_indices[row]
            rise = slopes[segment] * (values[row] - xs[segment])
            # The slope can overflow between nearly equal knots.
            values[row] = min(
                max(ys[segment] + (0.0 if np.isnan(rise) else rise), ys[0]), ys[last_knot]
            )


def _compute_whitening_directions(residuals: Floats) -> Floats:
    """Return the directions with which `_whiten_columns` whitens the within-class covariance.

    The covariance is shrunk halfway to a multiple of the identity. Only the top MAX_DIRECTIONS
    principal axes are damped, and no lower than the variance of the next axis.
    """
    axes, singular_values, _ = np.linalg.svd(residuals, full_matrices=False)
    variances = singular_values**2
    shrinkage = variances.sum() / max(len(residuals), 1) + _TOLERANCE
    next_variance = variances[MAX_DIRECTIONS:].max(initial=0)
    damping = 1 - np.sqrt((next_variance + shrinkage) / (variances[:MAX_DIRECTIONS] + shrinkage))
    damped_indices = np.flatnonzero(damping > _TOLERANCE)
    return np.asarray(axes[:, damped_indices] * np.sqrt(damping[damped_indices]))


def _whiten_columns(normalised: Floats, directions: Floats) -> Floats:
    """Damp `normalised` (columns, rows) along the axes from `_compute_whitening_directions`."""
    correction = directions @ (directions.T @ normalised)
    return np.subtract(normalised, correction, out=correction)
