"""Metrics of a confusion matrix whose rows are the true classes."""

from typing import Any

import numpy as np

from luroth.utils.arrays import Array, Ints


def compute_confusion_matrix(labels: Array, predictions: Array, class_count: int) -> Ints:
    flat_indices = labels.astype(np.int64) * class_count + predictions
    return np.bincount(flat_indices, minlength=class_count**2).reshape(class_count, class_count)


def compute_balanced_accuracy(confusion: Ints) -> float:
    """Return the mean recall of the classes that have test rows."""
    class_sizes = confusion.sum(axis=1)
    return float(np.mean(confusion.diagonal()[class_sizes > 0] / class_sizes[class_sizes > 0]))


def compute_macro_f1(confusion: Array) -> Any:
    """Return the mean F1 of the classes in the labels or predictions, keeping trailing axes."""
    denominators = confusion.sum(axis=0) + confusion.sum(axis=1)
    true_positives = np.einsum("ii...->i...", confusion)
    scores = 2 * true_positives / np.maximum(denominators, 1)
    return scores.sum(axis=0) / np.maximum(np.count_nonzero(denominators, axis=0), 1)
