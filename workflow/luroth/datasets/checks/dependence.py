"""Find the groups, the order or the duplicates that make a table's rows depend on each other.

A rank-correlation test selects candidate groupings, and holdout_effect.py measures the strongest.
"""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from luroth.datasets.checks.holdout_effect import (
    HoldoutEffect,
    measure_holdout_effect,
    rank_columns,
)
from luroth.datasets.dataset import Dataset
from luroth.datasets.duplicates import find_first_occurrences
from luroth.utils import seeds
from luroth.utils.arrays import Array, Floats, Ints, count_earlier_occurrences

_MIN_GROUP_COUNT = 4
# A column with fewer levels is an ordinary category, whose levels new rows will share.
_MIN_IDENTIFIER_LEVELS = 16
_BLOCK_COUNT = 10
_MAX_FEATURES, _MAX_CANDIDATES, _MAX_MEASURED_CANDIDATES, _MAX_PAIRS = 500, 200, 3, 2_000
_MIN_Z_SCORE = 4


class Dependence(NamedTuple):
    kind: Literal["group", "order"]
    column: str | None  # None for the order of the rows
    effect: HoldoutEffect


class _GroupingCandidate(NamedTuple):
    name: str
    groups: Ints
    feature_indices: Ints
    strength: float


def assign_blocks(labels: Ints, block_count: int) -> Ints:
    """Return each row's contiguous block. Rows sorted by class are partitioned per class."""
    sizes = np.bincount(labels)
    if np.count_nonzero(np.diff(labels)) < np.count_nonzero(sizes):
        return count_earlier_occurrences(labels) * block_count // sizes[labels]
    return np.arange(len(labels)) * block_count // len(labels)


def measure_duplicate_effect(data: Dataset, row_ids: Ints) -> HoldoutEffect | None:
    """Measure the score decrease when equal rows, which share a `row_ids` value, stay in one fold.

    Return None if duplicates are under 10% of a class's rows, on average over the classes.
    """
    is_duplicate = np.bincount(row_ids)[row_ids] > 1
    if (np.bincount(data.labels, is_duplicate) / np.bincount(data.labels)).mean() < 0.1:
        return None
    return measure_holdout_effect(_extract_features(data)[0], data.labels, row_ids)


def find_dependence(
    data: Dataset,
    row_ids: Ints,
    group_columns: Mapping[str, Floats],
    time_columns: Mapping[str, Floats],
    is_ordered: bool,
) -> list[Dependence]:
    """Return the columns that group the rows or, if there are none, an order that matters.

    Rows that share a value of `row_ids` and a label count once. With `is_ordered`, columns
    whose values stay within contiguous blocks of the file are skipped.
    """
    row_indices = find_first_occurrences(data, row_ids)
    if is_ordered:
        blocks = assign_blocks(data.labels, _BLOCK_COUNT)
        group_columns, time_columns = (
            {
                name: column
                for name, column in columns.items()
                if _is_spread_across_blocks(column, blocks)
            }
            for columns in (group_columns, time_columns)
        )
    values, names = _extract_features(data)
    # Shuffled, so that the order of the rows is not mistaken for a group effect.
    shuffled_indices = row_indices[
        seeds.generate_permutation(len(row_indices), "dependence", "rows")
    ]
    columns = {name: column[shuffled_indices] for name, column in group_columns.items()}
    numeric_names = set(np.delete(data.columns, list(data.categories)).tolist())
    group_dependences = _find_groups(
        values[shuffled_indices], names, data.labels[shuffled_indices], columns, numeric_names
    )
    orders: dict[str | None, Ints] = {} if is_ordered else {None: np.arange(len(row_indices))}
    orders |= {
        name: np.argsort(times[row_indices], kind="stable") for name, times in time_columns.items()
    }
    return group_dependences or _find_order(values[row_indices], data.labels[row_indices], orders)


def _is_spread_across_blocks(column: Floats, blocks: Ints) -> bool:
    """Return whether rows with equal or adjacent values often lie in different blocks."""
    change_count = np.count_nonzero(np.diff(blocks[np.argsort(column, kind="stable")]))
    return bool(change_count > 2 * _BLOCK_COUNT)


def _find_groups(
    values: Array,
    names: list[str],
    labels: Ints,
    columns: Mapping[str, Floats],
    numeric_names: set[str],
) -> list[Dependence]:
    """Return the columns whose groups, when held out whole, lower the score significantly.

    `names` are the column names of the feature matrix `values`, and `numeric_names` the
    non-categorical ones. `columns` holds the candidate grouping columns, features or not.
    """
    dependences: dict[str, Dependence] = {}
    for name, groups, feature_indices, _ in _select_group_candidates(
        values, names, labels, columns, numeric_names
    ):
        if name not in dependences:
            effect = measure_holdout_effect(values[:, feature_indices], labels, groups)
            if effect.is_significant(name in names and groups.max() + 1 < _MIN_IDENTIFIER_LEVELS):
                dependences[name] = Dependence("group", name, effect)
    return list(dependences.values())


def _find_order(values: Array, labels: Ints, orders: Mapping[str | None, Ints]) -> list[Dependence]:
    """Return at most one order whose contiguous blocks, when held out, lower the score.

    `orders` maps a time column's name, or None for file order, to the row indices in that order.
    """
    for name, order in orders.items():
        if name is not None and (np.diff(order) == 1).all():
            continue
        if _measure_similarity(values, *_sample_adjacent_pairs(order, labels[order]), labels):
            blocks = assign_blocks(labels[order], _BLOCK_COUNT)
            effect = measure_holdout_effect(values[order], labels[order], blocks)
            sorted_values = values[order]
            is_sorted = (sorted_values[1:] >= sorted_values[:-1]).all(0) | (
                sorted_values[1:] <= sorted_values[:-1]
            ).all(0)
            if effect.is_significant((is_sorted & (sorted_values[0] != sorted_values[-1])).any()):
                return [Dependence("order", name, effect)]
    return []


def _extract_features(data: Dataset) -> tuple[Array, list[str]]:
    """Return evenly spaced columns, with category codes permuted to remove their ordering."""
    indices = np.unique(np.linspace(0, data.values.shape[1] - 1, _MAX_FEATURES).round().astype(int))
    values, categories = data.values[:, indices], data.categories
    for position, index in enumerate(indices.tolist()):
        if index in categories:
            permutation = seeds.generate_permutation(len(categories[index]), "dependence", index)
            values[:, position] = permutation[values[:, position].astype(np.int64)]
    return values, data.columns[indices].tolist() if data.columns.size else []


def _select_group_candidates(
    values: Array,
    names: list[str],
    labels: Ints,
    columns: Mapping[str, Floats],
    numeric_names: set[str],
) -> Iterator[_GroupingCandidate]:
    """Yield the columns within whose levels the other features, or the labels, are most alike.

    The parameters are those of `_find_groups`.
    """
    similarity_candidates, purity_candidates = (
        list[_GroupingCandidate](),
        list[_GroupingCandidate](),
    )
    all_rows, all_features = np.arange(len(labels)), np.arange(values.shape[1])
    class_count, no_strata = labels.max() + 1, np.zeros_like(labels)
    groupings = ((name, _convert_to_groups(column)) for name, column in columns.items())
    valid_groupings = [(name, groups) for name, groups in groupings if groups is not None]
    # An identifier has many levels.
    for name, groups in sorted(valid_groupings, key=lambda item: -item[1].max())[:_MAX_CANDIDATES]:
        other_features = (
            np.delete(all_features, names.index(name)) if name in names else all_features
        )
        first, second = _sample_adjacent_pairs(all_rows, groups)
        # Both tests are needed: within a class, two independent causes of it are correlated too.
        if other_features.size and _measure_similarity(
            values, first, second, no_strata, other_features
        ):
            keys = groups * class_count + labels
            strength = _measure_similarity(
                values, *_sample_adjacent_pairs(all_rows, keys), labels, other_features
            )
            if strength and name in numeric_names:
                # Rows with nearby values of a measurement are alike too, unlike those of an id.
                order = np.argsort(groups, kind="stable")
                occurrences = count_earlier_occurrences(keys[order])
                pairs = _sample_adjacent_pairs(order, occurrences * class_count + labels[order])
                if _measure_similarity(values, *pairs, labels, other_features) > strength / 2:
                    continue
            if strength:
                similarity_candidates.append(
                    _GroupingCandidate(name, groups, other_features, strength)
                )
        # The model can also memorise the column itself.
        chance = float(((np.bincount(labels) / len(labels)) ** 2).sum())
        purity = ((labels[first] == labels[second]).mean() - chance) / (1 - chance)
        if name in names and groups.max() + 1 >= _MIN_IDENTIFIER_LEVELS and purity > 0.7:
            # Repeated, so that trees which sample their features still find it.
            oversampled_features = np.append(all_features, np.full(len(names), names.index(name)))
            purity_candidates.append(_GroupingCandidate(name, groups, oversampled_features, purity))
    for candidates in (similarity_candidates, purity_candidates):
        yield from sorted(candidates, key=lambda candidate: -candidate.strength)[
            :_MAX_MEASURED_CANDIDATES
        ]


def _convert_to_groups(column: Floats) -> Ints | None:
    """Return each row's group index, or None if the values of `column` repeat too rarely.

    They must repeat in a fifth of the rows or, if fractional, in nearly all.
    """
    is_present = ~np.isnan(column)
    if is_present.mean() < 0.5:
        return None
    min_repeated_count = len(column) * (0.95 if (column[is_present] % 1).any() else 0.2)
    # Each missing value is a group of its own.
    groups = np.unique(column, return_inverse=True, equal_nan=False)[1]
    sizes = np.bincount(groups)
    is_repeated = sizes > 1
    if is_repeated.sum() < _MIN_GROUP_COUNT or sizes[is_repeated].sum() < min_repeated_count:
        return None
    return None if sizes.max() > len(column) / 2 else groups


def _sample_adjacent_pairs(rows: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Return a sample of the pairs of successive rows that have the same key."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order]) == 0)
    starts = starts[:: len(starts) // _MAX_PAIRS + 1]
    return rows[order[starts]], rows[order[starts + 1]]


def _measure_similarity(
    values: Array, first: Ints, second: Ints, strata: Ints, columns: Ints | slice = slice(None)
) -> float:
    """Return the features' mean rank correlation within pairs and strata; 0 if not significant.

    Pair i is rows `first[i]` and `second[i]` of `values`. Ranks are centred in each stratum.
    """
    if not len(first):
        return 0
    rows = np.concatenate([first, second])
    ranks = rank_columns(values[rows][:, columns])
    for stratum in np.unique(strata[rows]):
        is_member = strata[rows] == stratum
        ranks[is_member] -= ranks[is_member].mean(axis=0)
    products = ranks[: len(first)] * ranks[len(first) :]
    correlations = products.mean(axis=0) / np.maximum(np.square(ranks).mean(axis=0), 1e-9)
    z_scores = correlations * np.sqrt(len(first))
    if max(z_scores.max(), z_scores.sum() / np.sqrt(len(z_scores))) < _MIN_Z_SCORE:
        return 0
    return float(np.maximum(correlations, 0).mean())
