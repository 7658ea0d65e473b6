"""The input of a method: only the rows that the protocol allows it to use."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from luroth.neuron.scaling import Range
from luroth.utils.arrays import Array, Floats, Ints

_PIXEL_RANGE, _UNIT_RANGE = Range.from_bounds(0, 255), Range.from_bounds(0, 1)


class LabelledRows(NamedTuple):
    values: Array  # uint8 for 8-bit images, otherwise float64
    labels: Ints


@dataclass(frozen=True, eq=False)
class FeatureBounds:
    """The minimum and maximum of each feature, for min-max scaling."""

    values: Array  # (2, features)
    # Models that share a Range share the work of scaling their test rows.
    _ranges: dict[str, Range] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, rows: Array) -> "FeatureBounds":
        return cls(np.stack([rows.min(axis=0), rows.max(axis=0)]))

    def get_range(self, scaling: str) -> Range:
        """Return the min-max scaler for `scaling`: "none", "global" or "per-feature"."""
        if scaling == "none":
            return _UNIT_RANGE
        if scaling == "global" and self.values.dtype == np.uint8:
            return _PIXEL_RANGE
        if scaling not in self._ranges:
            self._ranges[scaling] = Range.fit(self.values, scaling)
        return self._ranges[scaling]


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The training and tuning rows of one split. Test rows are passed only to `predict`."""

    dataset_name: str
    seed: int
    samples_per_class: int  # training rows per class
    class_count: int
    train: LabelledRows  # sorted by class
    tuning: LabelledRows | None  # the rows to select parameters on; None for cross-validation
    feature_bounds: FeatureBounds  # of the rows that a min-max scaling may be fitted on
    # Each training row's fold, if grouped rows rule out leave-one-out.
    folds: Ints | None = None
    is_balanced: bool = False  # whether a fit should weight all classes equally

    @property
    def sample_weights(self) -> Floats | None:
        """Class-balancing weights with mean 1, or None if all rows have equal weight."""
        class_sizes = np.bincount(self.train.labels)
        if not self.is_balanced or class_sizes.min() == class_sizes.max():
            return None
        return np.asarray(class_sizes.mean() / class_sizes[self.train.labels])

    def list_inner_splits(self) -> list[tuple[Ints, Ints]]:
        """Return (train, tuning) indices for each fold whose training rows contain every class."""
        fold_masks = (
            () if self.folds is None else (self.folds == fold for fold in np.unique(self.folds))
        )
        return [
            (np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out))
            for is_held_out in fold_masks
            if len(np.unique(self.train.labels[~is_held_out])) == self.class_count
        ]

    def select_inner_split(self, train_indices: Ints, tuning_indices: Ints) -> "TrainingData":
        """Divide the training rows into a smaller training set and a tuning set."""
        values, labels = self.train
        train, tuning = (
            LabelledRows(values[indices], labels[indices])
            for indices in (train_indices, tuning_indices)
        )
        feature_bounds = FeatureBounds.from_rows(train.values)
        return replace(self, train=train, tuning=tuning, feature_bounds=feature_bounds, folds=None)

    @property
    def is_image(self) -> bool:
        return self.train.values.dtype == np.uint8
