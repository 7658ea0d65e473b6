"""Validate the arrays of binary files, and build a Dataset from them."""

import math
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.labels import encode_labels
from luroth.datasets.readers.limits import check_limit
from luroth.utils.arrays import Array
from luroth.utils.errors import LurothError


def validate_sample_array(path: Path, samples: Array) -> Array:
    """Return uint8 `samples` unchanged, and any other dtype as finite float64."""
    if samples.ndim < 2 or samples.size == 0 or samples.dtype.kind not in "biuf":
        raise LurothError(
            f"{path}: the samples must be numbers, one row or image each, but they are "
            f"{samples.dtype.name} of shape {samples.shape}. Are samples and labels swapped?"
        )
    check_limit(path, "rows", len(samples))
    check_limit(path, "columns", math.prod(samples.shape[1:]))
    if samples.dtype == np.uint8:
        return samples
    check_limit(path, "bytes once unpacked", samples.size * 8)
    samples = samples.astype(np.float64, copy=False)
    is_finite = np.isfinite(samples).reshape(len(samples), -1)
    if not is_finite.all():
        row, column = divmod(int(is_finite.argmin()), is_finite.shape[1])
        raise LurothError(
            f"{path}, row {row + 1}, column {column + 1}: {samples[row].flat[column]} is not a "
            "finite number. Fill it in or remove the row."
        )
    return samples


def validate_label_vector(path: Path, labels: Array, row_count: int) -> Array:
    """Return `labels` as a vector of `row_count` values, with bytes decoded. Reject NaN."""
    if labels.shape not in ((row_count,), (row_count, 1)):
        raise LurothError(
            f"{path}: the labels have shape {labels.shape}, but there are {row_count:,} samples. "
            "Give one label for each sample."
        )
    labels = labels.ravel()
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        row = np.isnan(labels).argmax() + 1
        raise LurothError(f"{path}, row {row}: the label is NaN. Fill it in or remove the row.")
    return np.char.decode(labels, "utf-8", "replace") if labels.dtype.kind == "S" else labels


def build_dataset(path: Path | str, samples: Array, labels: Array, test_start: int) -> Dataset:
    """Treat `samples` as tabular if it has two axes, and as images if it has more."""
    is_table = samples.ndim == 2
    names = [f"column {index + 1}" for index in range(samples.shape[1] if is_table else 0)]
    label_indices, classes = encode_labels(path, labels)
    return Dataset(
        values=np.ascontiguousarray(samples.reshape(len(samples), -1)),
        labels=label_indices,
        classes=classes,
        columns=np.array(names, dtype=str),
        test_start=test_start,
        image_shape=np.array(() if is_table else samples.shape[1:], dtype=np.int64),
    )
