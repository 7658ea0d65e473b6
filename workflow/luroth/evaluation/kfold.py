"""Repeated, stratified k-fold cross-validation that keeps each group in one fold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.splitters import ALL_ROWS, Schedule, Split, Splitter
from luroth.utils import seeds
from luroth.utils.arrays import Bools, Ints, count_earlier_occurrences
from luroth.utils.errors import LurothError

# Seeds every random stream. It is constant, so that results do not depend on a file's name.
_STREAM_NAME = "study"


class FoldAssignment(NamedTuple):
    """One round of cross-validation. Both arrays have one element for each row."""

    folds: Ints
    group_ranks: Ints  # the index of the row's group in this round's random order


@dataclass(frozen=True, eq=False)
class KFoldSplitter(Splitter):
    """Seed `round_index * fold_count + fold` tests on that fold. An empty fold has no split."""

    fold_count: int
    assignments: Sequence[FoldAssignment]  # one for each round
    train_fraction: float = 1  # of each class's groups in the other folds
    max_train_rows: int | None = None  # at train_fraction=1

    @property
    def full_schedule(self) -> Schedule:
        """Every fold of every round."""
        return dict.fromkeys(range(len(self.assignments) * self.fold_count), (ALL_ROWS,))

    def generate_splits(self, data: Dataset, schedule: Schedule) -> Iterator[Split]:
        for seed, training_sizes in schedule.items():
            round_index, fold = divmod(seed, self.fold_count)
            folds, group_ranks = self.assignments[round_index]
            if (is_test := folds == fold).any():
                is_train = self._subsample_groups(data, ~is_test, group_ranks)
                train_indices = self._subsample_rows(data, np.flatnonzero(is_train), seed)
                yield _build_split(
                    data, seed, training_sizes, train_indices, np.flatnonzero(is_test), folds
                )

    def build_refit_split(self, data: Dataset) -> Split:
        """Return a split with no test rows, for the final fit."""
        indices = self._subsample_rows(data, np.arange(len(data.labels)), seed=-1)
        return _build_split(data, 0, (ALL_ROWS,), indices, indices[:0], self.assignments[0].folds)

    def _subsample_groups(self, data: Dataset, is_train: Bools, group_ranks: Ints) -> Bools:
        """Select `train_fraction` of each class's groups, and at least two."""
        if self.train_fraction == 1:
            return is_train
        selected_ranks = []
        for label in range(len(data.classes)):
            ranks = np.unique(group_ranks[is_train & (data.labels == label)])
            selected_ranks.append(ranks[: max(2, math.ceil(self.train_fraction * len(ranks)))])
        return np.isin(group_ranks, np.concatenate(selected_ranks))

    def _subsample_rows(self, data: Dataset, indices: Ints, seed: int) -> Ints:
        """Apply `max_train_rows`. The largest classes lose rows first, down to three each."""
        if self.max_train_rows is None:
            return indices
        if len(indices) <= (limit := self.max_train_rows * self.train_fraction):
            return indices
        indices = indices[seeds.generate_permutation(len(indices), _STREAM_NAME, "sample", seed)]
        ranks_in_class = count_earlier_occurrences(data.labels[indices])
        row_count = max(int(limit), int((ranks_in_class < 3).sum()))
        return np.sort(indices[np.argsort(ranks_in_class, kind="stable")[:row_count]])


def assign_folds(data: Dataset, fold_count: int, round_index: int) -> FoldAssignment:
    """Shuffle the groups within each stratum, and assign them to folds round-robin."""
    labels, groups, class_count = data.labels, data.groups, len(data.classes)
    strata = compute_strata(data)
    # Reshuffle until every training set has two rows of each class, at most 100 times.
    for retry_index in range(100):
        order = np.lexsort(
            (seeds.generate_uniform(len(strata), _STREAM_NAME, round_index, retry_index), strata)
        )
        group_ranks = np.argsort(order)[groups]
        folds = group_ranks % fold_count
        if data.is_ordered and not retry_index:  # groups are numbered in row order
            folds = groups * fold_count // len(strata)
        fold_class_sizes = np.bincount(
            folds * class_count + labels, minlength=fold_count * class_count
        )
        # Only groups of mixed classes can leave a class with fewer than two training rows.
        if (np.bincount(labels) - fold_class_sizes.reshape(-1, class_count)).min() >= 2:
            return FoldAssignment(folds, group_ranks)
    raise LurothError(
        f"The groups cannot be assigned to {fold_count} folds so that every training set has two "
        "rows of each class. Add rows of the rarest classes, or remove those classes."
    )


def compute_strata(data: Dataset) -> Ints:
    """Return each group's stratum: the frequency rank of the rarest class among its rows."""
    class_ranks = np.argsort(np.argsort(data.count_groups_per_class(), kind="stable"))
    strata = np.full(data.groups.max() + 1, len(data.classes))
    np.minimum.at(strata, data.groups, class_ranks[data.labels])
    return strata


def _build_split(
    data: Dataset,
    seed: int,
    training_sizes: Sequence[int],
    train_indices: Ints,
    test_indices: Ints,
    folds: Ints,
) -> Split:
    """Return a class-balanced Split. `folds`, one per row, is kept only for grouped data."""
    split = Split.from_rows(_STREAM_NAME, data, seed, training_sizes, train_indices, test_indices)
    return replace(split, folds=folds if data.is_grouped else None, is_balanced=True)
