"""Splits of a dataset into training and held-out rows, and the interface that generates them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal, Self

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.training_data import FeatureBounds, LabelledRows
from luroth.utils import seeds
from luroth.utils.arrays import Array, Ints
from luroth.utils.errors import LurothError

Pool = Literal["all", "non-test"]
# For each seed, its training sizes (samples per class) in ascending order.
Schedule = Mapping[int, Sequence[int]]
ALL_ROWS = 0  # the training size that selects every training row
_CHUNK_ROW_COUNT = 1024


@dataclass(frozen=True, eq=False)
class HeldOutData:
    data: Dataset
    validation_indices: Ints
    test_indices: Ints
    is_shared: bool = False  # whether every seed holds out these same rows
    _feature_bounds: dict[Pool, FeatureBounds] = field(default_factory=dict)

    def select_rows(self, indices: Ints) -> LabelledRows:
        return LabelledRows(self.data.values[indices], self.data.labels[indices])

    @cached_property
    def validation(self) -> LabelledRows:
        return self.select_rows(self.validation_indices)

    @cached_property
    def test(self) -> LabelledRows:
        return self.select_rows(self.test_indices)

    @cached_property
    def pool_sizes(self) -> Ints:
        """The number of rows per class in the pool that the seeds sample from."""
        is_in_pool = np.arange(len(self.data.labels)) < self.data.test_start
        if self.is_shared:
            is_in_pool[self.validation_indices] = is_in_pool[self.test_indices] = False
        return np.bincount(self.data.labels[is_in_pool], minlength=len(self.data.classes))

    def compute_feature_bounds(self, pool: Pool) -> FeatureBounds:
        """Return each feature's minimum and maximum over all rows, or the non-test rows."""
        if pool not in self._feature_bounds:
            is_included = np.ones(len(self.data.labels), dtype=bool)
            if pool == "non-test":
                is_included[self.test_indices] = is_included[self.data.test_start :] = False
            # Use chunks: copying all the images would take longer than fitting most methods.
            indices = np.flatnonzero(is_included)
            chunks = np.split(indices, range(_CHUNK_ROW_COUNT, len(indices), _CHUNK_ROW_COUNT))
            chunk_bounds = [
                FeatureBounds.from_rows(self.data.values[chunk]).values for chunk in chunks
            ]
            self._feature_bounds[pool] = FeatureBounds.from_rows(np.concatenate(chunk_bounds))
        return self._feature_bounds[pool]


@dataclass(frozen=True)
class Split:
    """One seed's division of a dataset into training and held-out rows.

    Attributes
    ----------
    dataset_name : str
        The dataset's name, which seeds the methods' random streams.
    seed : int
        The seed that generated the split.
    training_sizes : sequence of int
        The numbers of samples per class to train on, ascending. `ALL_ROWS` selects every row.
    train_indices_by_class : sequence of ndarray
        Each class's training row indices. A training size of n uses the first n of each.
    held_out : HeldOutData
        The dataset, with its validation and test indices.
    folds : ndarray of shape (n_rows,) or None
        The fold of each row of the dataset, if grouped rows rule out leave-one-out.
    is_balanced : bool
        Whether a fit should weight all classes equally, regardless of their sizes.
    """

    dataset_name: str
    seed: int
    training_sizes: Sequence[int]
    train_indices_by_class: Sequence[Ints]
    held_out: HeldOutData
    folds: Ints | None = None
    is_balanced: bool = False

    @classmethod
    def from_rows(
        cls,
        dataset_name: str,
        data: Dataset,
        seed: int,
        training_sizes: Sequence[int],
        train_indices: Ints,
        test_indices: Ints,
    ) -> Self:
        """Build a split with no validation rows. Each class keeps its order in `train_indices`."""
        held_out = HeldOutData(data, test_indices[:0], test_indices)
        return cls(
            dataset_name, seed, training_sizes, group_rows_by_class(data, train_indices), held_out
        )

    def replace_values(self, values: Array) -> Self:
        """Return the same split of a dataset whose feature values are `values`."""
        held_out = self.held_out
        data = replace(held_out.data, values=values)
        return replace(
            self,
            held_out=HeldOutData(
                data, held_out.validation_indices, held_out.test_indices, held_out.is_shared
            ),
        )

    def select_training_indices(self, samples_per_class: int) -> Ints:
        """Return the first `samples_per_class` indices of each class, or all for ALL_ROWS."""
        return np.concatenate(
            [indices[: samples_per_class or None] for indices in self.train_indices_by_class]
        )

    def compute_pool_fraction(self, samples_per_class: int, uses_validation: bool) -> float:
        """Return the expected fraction of a model's labelled rows that another seed also uses."""
        held_out, indices = self.held_out, self.select_training_indices(samples_per_class)
        if uses_validation and not held_out.is_shared:
            indices = np.concatenate([indices, held_out.validation_indices])
        labels = held_out.data.labels[indices]
        sampled_counts = np.bincount(labels)[labels]
        return float(
            np.mean(sampled_counts / np.maximum(held_out.pool_sizes[labels], sampled_counts))
        )


def group_rows_by_class(data: Dataset, indices: Ints) -> list[Ints]:
    """Return each class's elements of `indices`, in their original order."""
    labels = data.labels[indices]
    return [indices[labels == label] for label in range(len(data.classes))]


@lru_cache(maxsize=128)
def _generate_shared_permutation(row_count: int, *seed_parts: str) -> Ints:
    """Return the read-only permutation of one class's rows that every seed shares."""
    permutation = seeds.generate_permutation(row_count, *seed_parts, "all")
    permutation.setflags(write=False)
    return permutation


class Splitter(ABC):
    """A strategy for dividing a dataset's rows."""

    @abstractmethod
    def generate_splits(self, data: Dataset, schedule: Schedule) -> Iterator[Split]:
        """Yield the splits for the seeds and training sizes of `schedule`, in its order.

        A seed's rows do not depend on the other seeds. A seed has one split for all its training
        sizes, or one for each size if the feature values depend on the size.
        """


@dataclass(frozen=True)
class HoldoutSplitter(Splitter):
    """Holds out fixed numbers of validation and test rows. Sizes are rows per class."""

    dataset_name: str
    # The config section's key. It seeds the splits, so protocols with the same key share them.
    name: str
    is_shared: bool  # whether all seeds have the same validation and test rows
    validation_size: int
    test_size: int | None  # None for the official test set
    has_overlap: bool = False  # sample training rows with replacement, test rows included

    def validate_class_size(
        self, samples_per_class: int, class_size: int, class_description: str
    ) -> None:
        """Raise LurothError if the split needs more than `class_size` rows per class."""
        training_size = 0 if self.has_overlap else samples_per_class
        required_size = training_size + self.validation_size + (self.test_size or 0)
        if required_size > class_size:
            raise LurothError(
                f"datasets.{self.dataset_name}: {self.name} needs {required_size} rows per class "
                f"({training_size} training, {self.validation_size} validation, "
                f"{self.test_size or 0} test), but {class_description} has {class_size}. "
                "Lower the sample counts, or the sizes under "
                f"datasets.{self.dataset_name}.{self.name}."
            )

    def generate_splits(self, data: Dataset, schedule: Schedule) -> Iterator[Split]:
        indices_by_class = group_rows_by_class(data, np.arange(data.test_start))
        held_out = None
        for seed, training_sizes in schedule.items():
            class_splits = (
                self._split_class_rows(indices, class_name, seed, training_sizes[-1])
                for indices, class_name in zip(indices_by_class, data.classes.tolist(), strict=True)
            )
            train, validation, test = zip(*class_splits, strict=True)
            if held_out is None or not self.is_shared:
                test_indices = (
                    self._get_official_test_indices(data)
                    if self.test_size is None
                    else np.concatenate(test)
                )
                held_out = HeldOutData(
                    data, np.concatenate(validation), test_indices, self.is_shared
                )
            yield Split(self.dataset_name, seed, training_sizes, train, held_out)

    def _split_class_rows(
        self, indices: Ints, class_name: str, seed: int, samples_per_class: int
    ) -> tuple[Ints, Ints, Ints]:
        """Return one class's training, validation and test indices."""
        self.validate_class_size(samples_per_class, len(indices), f"class '{class_name}'")
        seed_parts = (self.dataset_name, self.name, class_name)
        shuffled = indices[
            _generate_shared_permutation(len(indices), *seed_parts)
            if self.is_shared
            else seeds.generate_permutation(len(indices), *seed_parts, seed)
        ]
        # Held-out rows come from the end, so their number does not change the training rows.
        test_start = len(indices) - (self.test_size or 0)
        pool = shuffled[: test_start - self.validation_size]
        if self.has_overlap:
            pool = indices[
                seeds.generate_integers(len(indices), samples_per_class, *seed_parts, "train", seed)
            ]
        elif self.is_shared:
            pool = pool[
                seeds.sample_indices(len(pool), samples_per_class, *seed_parts, "train", seed)
            ]
        return (
            pool[:samples_per_class],
            shuffled[test_start - self.validation_size : test_start],
            shuffled[test_start:],
        )

    def _get_official_test_indices(self, data: Dataset) -> Ints:
        if data.test_start == len(data.labels):
            raise LurothError(
                f"{self.dataset_name} has no official test set. Set "
                f"datasets.{self.dataset_name}.holdout.test to the number of test rows per class."
            )
        return np.arange(data.test_start, len(data.labels))
