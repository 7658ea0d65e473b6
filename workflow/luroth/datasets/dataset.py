"""A labelled dataset, as every reader returns it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from luroth.utils.archive import NpzRecord
from luroth.utils.arrays import Array, Bools, Floats, Ints

LabelType = Literal["boolean", "integer", "float", "string"]
# A study's minimum number of groups per class: one to test on, and enough for leave-one-out.
MIN_CLASS_SIZE = 4


@dataclass(frozen=True)
class Dataset(NpzRecord):
    """The features, labels and metadata of a classification dataset.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features)
        Feature values: uint8 for 8-bit images, otherwise float64. A categorical value is an index
        into its list in `categories`. Only a study and the suite allow NaN, for a missing number.
    labels : ndarray of shape (n_samples,)
        Indices into `classes`.
    classes : ndarray of shape (n_classes,)
        Class names, sorted.
    columns : ndarray of str
        Feature names; empty for images.
    test_start : int
        Index of the first row of the official test set; `len(values)` if there is none.
    image_shape : ndarray of int
        Shape of one image, such as (28, 28) or (3, 32, 32); empty for tabular data.
    notes : ndarray of str
        What the reader excluded or changed, for the report. They quote no feature value.
    na_values : ndarray of str
        Additional markers of a missing value. A saved model applies them to new rows.
    decimal : str
        The decimal mark. A saved model applies it to new rows.
    outlier_policy : {"keep", "clip", "replace"}
        The treatment of outliers. A saved model applies it to new rows.
    outlier_bounds : ndarray of shape (2, n_features)
        The bounds beyond which the reader changed values; empty if it changed none.
    private_notes : ndarray of str
        Notes that quote feature values, and are therefore excluded from the report.
    categories : dict of int to list of str
        Category names by column index. The last name is empty, and represents a missing value.
    leakage : dict of str to str
        Evidence of target leakage, by column name.
    label : str
        Name of the label column.
    label_type : {"boolean", "integer", "float", "string"}
        Type of the labels in the source, which predictions restore.
    group : str
        Name of the group column; empty if there is none.
    groups : ndarray of shape (n_samples,)
        Group indices from 0. A fold contains whole groups. By default each row is its own group.
    is_ordered : bool
        Whether each fold must be a contiguous range of groups.
    """

    values: Array
    labels: Ints
    classes: Array
    columns: Array
    test_start: int
    image_shape: Ints
    notes: Array = field(default_factory=lambda: np.array([], dtype=str))
    na_values: Array = field(default_factory=lambda: np.array([], dtype=str))
    decimal: str = "."
    outlier_policy: str = "keep"
    outlier_bounds: Floats = field(default_factory=lambda: np.empty((2, 0)))
    private_notes: Array = field(default_factory=lambda: np.array([], dtype=str))
    categories: dict[int, list[str]] = field(default_factory=dict)
    leakage: dict[str, str] = field(default_factory=dict)
    label: str = ""
    label_type: LabelType = "string"
    group: str = ""
    groups: Ints = field(default_factory=lambda: np.array([], dtype=np.int64))
    is_ordered: bool = False

    def __post_init__(self) -> None:
        if not self.groups.size:
            object.__setattr__(self, "groups", np.arange(len(self.labels)))

    @property
    def is_grouped(self) -> bool:
        """Whether any group has more than one row."""
        return bool(self.groups.max() + 1 < len(self.groups))

    def count_groups_per_class(self) -> Ints:
        class_count = len(self.classes)
        pairs = np.unique(self.groups * class_count + self.labels)
        return np.bincount(pairs % class_count, minlength=class_count)

    def add_note(self, note: str) -> Self:
        return replace(self, notes=np.append(self.notes, note))

    def select_rows(self, indices: Ints) -> Self:
        """Return the rows at the ascending `indices`, without the classes that become empty."""
        class_indices, labels = np.unique(self.labels[indices], return_inverse=True)
        return replace(
            self,
            values=self.values[indices],
            labels=labels,
            classes=self.classes[class_indices],
            test_start=int((indices < self.test_start).sum()),
            groups=np.unique(self.groups[indices], return_inverse=True)[1],
        )

    def select_classes(self, is_selected: Bools) -> Self:
        """Keep the rows of the classes for which `is_selected` is true."""
        return self.select_rows(np.flatnonzero(is_selected[self.labels]))
