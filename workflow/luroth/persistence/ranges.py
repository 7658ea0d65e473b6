"""Detect values outside a model's training range, which often indicate different units."""

import numpy as np

from luroth.datasets.readers.tokens import format_list
from luroth.persistence.inputs import InputSchema
from luroth.utils.arrays import Array, Bools

_FALSE_ALARM_RATE = 0.01  # per file, for rows from the training distribution
_MIN_VALUES_TO_POOL = 50
_MAX_DESCRIBED_COLUMNS = 3
_HINT = "Check the units."


def check_ranges(inputs: InputSchema, rows: Array, training_row_count: int) -> list[str]:
    """Return a list of at most one warning that `rows` lie outside the training range.

    The thresholds allow for the values that lie outside it by chance, as many do in wide data.
    """
    low, high, names = np.array(inputs.low), np.array(inputs.high), inputs.columns
    is_numeric = np.array([name not in inputs.categories for name in names] or [True] * len(low))
    is_outside = ((rows < low) | (rows > high)) & is_numeric
    is_suspect = np.zeros_like(is_numeric)
    if names:
        is_varying = is_numeric & (high > low)
        is_suspect = is_varying & _has_distant_value(rows, low, high, training_row_count)
        is_suspect |= _is_mostly_outside(is_outside, training_row_count)
    if not is_suspect.any():
        value_count = len(rows) * is_numeric.sum()
        if value_count < _MIN_VALUES_TO_POOL or 2 * is_outside.sum() <= value_count:
            return []
        fraction = is_outside.sum() / value_count
        return [f"{fraction:.0%} of the values lie outside the model's range. {_HINT}"]
    indices = np.flatnonzero(is_suspect)
    sentences = [
        f"Column {names[index]!r} runs from {np.nanmin(rows[:, index]):g} to "
        f"{np.nanmax(rows[:, index]):g}, but the model's range is {low[index]:g} to "
        f"{high[index]:g}."
        for index in indices[:_MAX_DESCRIBED_COLUMNS]
    ]
    if other_names := [names[index] for index in indices[_MAX_DESCRIBED_COLUMNS:]]:
        sentences.append(f"Also out of range: {format_list(other_names)}.")
    return [" ".join([*sentences, _HINT])]


def _has_distant_value(rows: Array, low: Array, high: Array, training_row_count: int) -> Bools:
    """Return a mask of the columns with a value further out of range than chance explains.

    Even with a Cauchy tail, a value lies k range widths outside the range of n training rows with a
    probability of about 1 / (n k).
    """
    factor = max(1, rows.size / training_row_count / _FALSE_ALARM_RATE / 5)
    with np.errstate(over="ignore"):
        margin = factor * (high - low)
        return np.asarray(((rows < low - margin) | (rows > high + margin)).any(axis=0))


def _is_mostly_outside(is_outside: Bools, training_row_count: int) -> Bools:
    """Return a mask of the columns in which a significant majority of values is out of range.

    For exchangeable rows, the out-of-range count is beta-binomial, whatever the distribution.
    """
    (row_count, column_count), outside_counts = is_outside.shape, is_outside.sum(axis=0)
    if not (is_majority := 2 * outside_counts > row_count).any() or row_count == 1:
        return np.zeros(column_count, dtype=bool)
    from scipy.stats import betabinom

    p_values = betabinom.sf(outside_counts - 1, row_count, 2, max(training_row_count - 1, 1))
    return np.asarray(is_majority & (p_values * column_count < _FALSE_ALARM_RATE))
