"""Nearest-centroid classification by cosine similarity."""

import numpy as np

from luroth._kernels.constants import TIE_TOLERANCE
from luroth.utils.arrays import Array, Floats, Ints


def compute_class_sums(
    rows: Array, labels: Ints, class_count: int, weights: Floats | None = None
) -> Floats:
    """Return each class's sum of rows: parallel to its mean, and exact for firing times."""
    if weights is not None:
        rows = rows * weights[:, None]
    return np.stack(
        [rows[labels == label].sum(axis=0, dtype=np.float64) for label in range(class_count)]
    )


def compute_inverse_norms(vectors: Floats) -> Floats:
    """Return each vector's inverse L2 norm, or 0 for a zero vector, so that its cosines are 0."""
    norms = np.sqrt(np.einsum("...j,...j->...", vectors, vectors))
    return np.asarray(1.0 / np.where(norms > 0, norms, np.inf))


def compute_cosines(rows: Array, sums: Floats) -> Floats:
    """Return the cosine similarities, of shape (len(rows), len(sums))."""
    vectors = np.asarray(rows, dtype=np.float64)
    products: Floats = vectors @ sums.T
    products *= compute_inverse_norms(sums)
    products *= compute_inverse_norms(vectors)[:, None]
    return products


def compute_leave_one_out_cosines(
    rows: Array, labels: Ints, sums: Floats, weights: Floats
) -> Floats:
    """Return cosine similarities, with each row times its weight subtracted from its class sum.

    `rows` and `sums` may have leading axes, for many classifiers at once.
    """
    vectors = np.asarray(rows, dtype=np.float64)
    true_class_index = (..., np.arange(len(labels)), labels)
    dots = vectors @ sums.swapaxes(-1, -2)
    if (weights == 1).all():
        row_squares, sum_squares = (
            np.einsum("...j,...j->...", array, array) for array in (vectors, sums)
        )
        squares = np.repeat(sum_squares[..., None, :], len(labels), axis=-2)
        squares[true_class_index] += row_squares - 2 * dots[true_class_index]
        dots[true_class_index] -= row_squares
        return compute_cosines_from_products(dots, row_squares[..., None], squares)
    # Expanding the square as above would cause catastrophic cancellation for a large weight.
    scores = dots * compute_inverse_norms(sums)[..., None, :]
    remaining_sums = sums[..., labels, :] - weights[:, None] * vectors
    scores[true_class_index] = np.einsum(
        "...j,...j->...", vectors, remaining_sums
    ) * compute_inverse_norms(remaining_sums)
    return np.asarray(scores * compute_inverse_norms(vectors)[..., None])


def compute_cosines_from_products(dots: Floats, row_squares: Floats, squares: Floats) -> Floats:
    """Return cosines from dot products and the squared norms of rows and (leave-one-out) sums."""
    # Treat a sum that is zero up to rounding error as zero.
    norm_products = np.sqrt(np.where(squares > 1e-12 * row_squares, squares * row_squares, 0))
    return np.asarray(dots / np.where(norm_products > 0, norm_products, np.inf))


def score_cosines(similarities: Floats, labels: Ints, row_weights: Floats) -> Floats:
    """Return the weighted sums over rows of correct predictions and of cosine margins.

    `similarities` has shape (..., rows, classes), and the result (2, ...). This is the NumPy
    equivalent of `search.score_neurons`, for features or class sums that are not integers.
    """
    is_true_class = labels[:, None] == np.arange(similarities.shape[-1])
    best_other = np.where(is_true_class, -1, similarities).max(axis=-1)
    margins = similarities[..., is_true_class] - best_other
    return np.stack([(find_argmax(similarities) == labels) @ row_weights, margins @ row_weights])


def find_argmax(scores: Floats) -> Ints:
    """Return the first index along the last axis whose score is within tolerance of the maximum."""
    # NumPy is slow along a short last axis, so move it first and replace argmax with max.
    axis_length, transposed = scores.shape[-1], np.ascontiguousarray(np.moveaxis(scores, -1, 0))
    is_tied = transposed >= transposed.max(axis=0) - TIE_TOLERANCE
    descending_ranks = np.arange(axis_length, 0, -1, dtype=np.min_scalar_type(axis_length))
    max_rank = (is_tied * descending_ranks.reshape(-1, *[1] * (scores.ndim - 1))).max(axis=0)
    return np.asarray((axis_length - max_rank.astype(np.int64)) % axis_length)
