"""Measure how much a score falls when whole groups of rows are held out."""

import math
from typing import NamedTuple

import numpy as np

from luroth.utils import seeds
from luroth.utils.arrays import Array, Bools, Ints, count_earlier_occurrences

_MIN_SCORE_DECREASE, _MIN_SCORE_DECREASE_IF_EXTRAPOLATING, _MIN_Z_SCORE = 0.1, 0.2, 3
_FOLD_COUNT, _ROUND_COUNT = 5, 12  # one tree for each fold of each round
_MAX_ROWS, _MAX_RUN_LENGTH = 2_000, 100
_SEED = "dependence"


class HoldoutEffect(NamedTuple):
    """Balanced accuracies, with the groups shuffled within each class and as they are."""

    shuffled_score: float
    grouped_score: float
    standard_error: float

    @property
    def score_decrease(self) -> float:
        return self.shuffled_score - self.grouped_score

    def is_significant(self, is_extrapolation: bool = False) -> bool:
        """Return whether the score decrease exceeds both a fixed and a z-score threshold.

        `is_extrapolation` raises the first: holding out a large part of a feature's range lowers
        the score on independent rows too.
        """
        min_decrease = (
            _MIN_SCORE_DECREASE_IF_EXTRAPOLATING if is_extrapolation else _MIN_SCORE_DECREASE
        )
        return self.score_decrease > max(min_decrease, _MIN_Z_SCORE * self.standard_error)


def measure_holdout_effect(values: Array, labels: Ints, groups: Ints) -> HoldoutEffect:
    """Compare grouped cross-validation on `groups` and on a permutation of them.

    Permuting within classes preserves each group's class sizes, so only the dependence differs.
    `groups` holds each row's group index. A lower score on them shows that rows are dependent.
    """
    sample_indices = _sample_rows(labels, groups)
    labels, groups = (
        labels[sample_indices],
        np.unique(groups[sample_indices], return_inverse=True)[1],
    )
    ranks = rank_columns(values[sample_indices])
    shuffled_groups = np.empty_like(groups)
    keys = seeds.generate_uniform(len(labels), _SEED, "shuffle")
    shuffled_groups[np.argsort(labels, kind="stable")] = groups[np.lexsort((keys, labels))]
    is_correct = np.array(
        [_cross_validate(ranks, labels, grouping) for grouping in (shuffled_groups, groups)]
    )
    sizes = np.bincount(labels)
    weights = 1 / (len(sizes) * sizes[labels])
    shuffled_score, grouped_score = is_correct @ weights
    standard_error = math.sqrt((weights**2) @ (is_correct[0] != is_correct[1]))
    # Holding out groups can score below chance, which is no sign that the other score is too high.
    return HoldoutEffect(shuffled_score, max(grouped_score, 1 / len(sizes)), standard_error)


def rank_columns(values: Array) -> Array:
    """Return each value's rank in its column, which is robust to outliers and NaN."""
    ranks = [np.searchsorted(np.sort(column), column) for column in values.T]
    return np.column_stack(ranks).astype(np.float32)


def _sample_rows(labels: Ints, groups: Ints) -> Ints:
    """Take equally many rows of each class, in runs from one group, so that dependence survives."""
    if len(labels) <= _MAX_ROWS:
        return np.arange(len(labels))
    class_count = labels.max() + 1
    runs = count_earlier_occurrences(groups * class_count + labels) // _MAX_RUN_LENGTH
    order = np.lexsort((seeds.generate_uniform(groups.max() + 1, _SEED, "sample")[groups], runs))
    priorities = count_earlier_occurrences(labels[order])
    return np.sort(order[np.argsort(priorities, kind="stable")[:_MAX_ROWS]])


def _cross_validate(values: Array, labels: Ints, groups: Ints) -> Bools:
    """Return whether each row's out-of-fold prediction by extremely randomised trees is correct."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    # On indicators a regressor splits by Gini impurity, and takes any subset of the classes.
    indicators = np.eye(labels.max() + 1)[labels]
    votes, group_count = np.zeros_like(indicators), groups.max() + 1
    for round_index in range(_ROUND_COUNT):
        folds = seeds.generate_permutation(group_count, _SEED, round_index)[groups] % _FOLD_COUNT
        for fold in np.unique(folds).tolist():
            is_test = folds == fold
            if is_test.all():
                continue
            tree = ExtraTreeRegressor(
                max_features="sqrt", random_state=round_index * _FOLD_COUNT + fold
            )
            with config_context(assume_finite=True, skip_parameter_validation=True):
                tree.fit(values[~is_test], indicators[~is_test])
                priors = np.maximum(indicators[~is_test].mean(axis=0), 1e-9)
                votes[is_test] += tree.predict(values[is_test]) / priors
    return np.asarray(votes.argmax(axis=1) == labels)
