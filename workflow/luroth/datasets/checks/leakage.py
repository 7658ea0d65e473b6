"""Find columns that may leak the label: by their values, their missing values or serial numbers."""

import math
from collections.abc import Collection

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.utils.arrays import Bools, Floats, Ints

_MIN_ROW_COUNT = 20
_FALSE_ALARM_RATE = 0.01  # over all the columns of a table in which no column is informative
_NEIGHBOUR_COUNT = 3  # on each side, in a column's sorted order
SERIAL_NUMBER_EVIDENCE = "looks like a serial number whose ranges predict the class"


def find_target_leakage(data: Dataset, skipped_names: Collection[str]) -> dict[str, str]:
    """Return the evidence of target leakage by column name, as phrases that quote no value."""
    # A categorical column's last category stands for a missing value.
    missing_codes = {index: len(levels) - 1 for index, levels in data.categories.items()}
    labels, names = data.labels, data.columns.tolist()
    if len(labels) < _MIN_ROW_COUNT or not names:
        return {}
    min_z_score = math.sqrt(2 * math.log(len(names) / _FALSE_ALARM_RATE))
    chance, sizes = 1 / len(data.classes), np.bincount(labels)
    # The standard error of the balanced accuracy of random predictions.
    standard_error = math.sqrt(chance * (1 - chance) * (1 / sizes).sum()) / len(sizes)
    min_score = chance + min_z_score * standard_error
    evidence_by_column = {}
    for index, name in enumerate(names):
        if name in skipped_names:
            continue
        column, is_categorical = data.values[:, index].astype(np.float64), index in missing_codes
        is_missing = column == missing_codes[index] if is_categorical else np.isnan(column)
        if is_missing.any() and _is_missing_by_class(is_missing, labels, min_z_score):
            evidence_by_column[name] = "is filled in for some classes and missing for others"
            continue
        if not is_categorical and is_missing.mean() > 0.1:
            continue
        column, column_labels = column[~np.isnan(column)], labels[~np.isnan(column)]
        score = _score_single_column(column, column_labels, len(sizes), is_categorical)
        if score < min_score and is_categorical:
            continue
        if not is_categorical and _is_serial_leak(column, column_labels, score, min_score, chance):
            evidence_by_column[name] = SERIAL_NUMBER_EVIDENCE
        elif score >= max(0.99, min_score):
            evidence_by_column[name] = "predicts the class of nearly every row on its own"
    return evidence_by_column


def _is_missing_by_class(is_missing: Bools, labels: Ints, min_z_score: float) -> bool:
    """Return whether the missing rate differs greatly between one class and the rest."""
    sizes, counts = np.bincount(labels), np.bincount(labels, is_missing)
    other_sizes, overall_rate = len(labels) - sizes, is_missing.mean()
    rates = np.array([counts / sizes, (counts.sum() - counts) / other_sizes])
    low, high = rates.min(axis=0), rates.max(axis=0)
    standard_errors = np.sqrt(overall_rate * (1 - overall_rate) * (1 / sizes + 1 / other_sizes))
    is_one_sided = (high >= 5 * low) | (1 - low >= 5 * (1 - high))
    return bool(
        (is_one_sided & (high - low >= np.maximum(0.25, min_z_score * standard_errors))).any()
    )


def _score_single_column(
    column: Floats, labels: Ints, class_count: int, is_categorical: bool
) -> float:
    """Return the balanced accuracy of a class for each category, or of one interval per class."""
    sizes = np.maximum(np.bincount(labels, minlength=class_count), 1)
    if is_categorical:
        bins = np.unique(column, return_inverse=True)[1]
        if 4 * bins.max() > len(bins):  # so many categories fit any labels
            return 0
    else:
        sorted_values = np.sort(column)
        mean_ranks = (
            np.bincount(labels, np.searchsorted(sorted_values, column), class_count) / sizes
        )
        ends = np.cumsum(sizes[np.argsort(mean_ranks)])[:-1] - 1
        bins = np.searchsorted(sorted_values[np.minimum(ends, len(sorted_values) - 1)], column)
    counts = np.bincount(bins * class_count + labels, minlength=(bins.max() + 1) * class_count)
    return float((counts.reshape(-1, class_count) / sizes).max(axis=1).sum() / class_count)


def _is_serial_leak(
    column: Floats, labels: Ints, interval_score: float, min_score: float, chance: float
) -> bool:
    """Return whether distinct integers separate the classes almost fully, or in alternating ranges.

    A measurement such as an income may be distinct integers too, but its classes overlap, and each
    lies in one range.
    `interval_score` is the balanced accuracy of one interval per class, `chance` that of guessing,
    and `min_score` the lowest that is significant.
    """
    if (column % 1).any() or len(np.unique(column)) < 0.9 * len(column):
        return False
    sorted_labels = labels[np.argsort(column, kind="stable")]
    sizes = np.bincount(sorted_labels)
    # Leave-one-out votes of the neighbouring numbers, with equal weight for each class.
    neighbours = np.lib.stride_tricks.sliding_window_view(
        np.pad(sorted_labels, _NEIGHBOUR_COUNT, mode="reflect"), 2 * _NEIGHBOUR_COUNT + 1
    )
    neighbours = np.delete(neighbours, _NEIGHBOUR_COUNT, axis=1)
    votes = (neighbours[:, :, None] == neighbours[:, None]).sum(axis=2) / sizes[neighbours]
    predicted = np.take_along_axis(neighbours, votes.argmax(axis=1)[:, None], axis=1)[:, 0]
    neighbour_score = float(((predicted == sorted_labels) / sizes[sorted_labels]).sum() * chance)
    # Neighbours share their votes, so this score varies more than that of independent rows.
    min_neighbour_score = chance + 1.5 * (min_score - chance)
    return interval_score >= max(0.97, min_score) or neighbour_score >= max(
        interval_score + 0.15, min_neighbour_score
    )
