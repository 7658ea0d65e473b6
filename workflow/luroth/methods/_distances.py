"""Cosine and Euclidean distance classifiers, with leave-one-out that needs no refitting."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from luroth.methods._leave_one_out import LeaveOneOutRows, compute_class_means
from luroth.neuron.cosine import (
    compute_class_sums,
    compute_cosines_from_products,
    compute_inverse_norms,
    find_argmax,
)
from luroth.utils.arrays import Array, Floats, Ints

_MODEL_BATCH_SIZE = 32


class CosineCentroidClassifier:
    def fit(self, rows: Array, labels: Ints) -> None:
        self.class_sums_ = compute_class_sums(rows, labels, labels.max() + 1)

    def predict(self, rows: Array) -> Ints:
        return next(predict_cosine_batch([self.class_sums_], rows))

    def predict_leave_one_out(self, rows: LeaveOneOutRows) -> Ints:
        return find_argmax(compute_cosines_from_products(*rows.compute_class_mean_products()))


class NearestCentroid:
    def fit(self, rows: Array, labels: Ints) -> None:
        self.means_ = compute_class_means(rows, labels)

    def predict(self, rows: Array) -> Ints:
        return find_argmax(build_similarity_function(self.means_)(rows))

    def predict_leave_one_out(self, rows: LeaveOneOutRows) -> Ints:
        return find_argmax(-rows.compute_class_mean_products().squared_distances)


class NearestNeighbours:
    """A tied vote goes to the class of the nearest neighbour among those tied."""

    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, rows: Array, labels: Ints, sample_weight: Floats | None = None) -> None:
        self.rows_, self.labels_, self.weights_ = rows, labels, sample_weight

    def predict(self, rows: Array) -> Ints:
        return np.asarray(self.compute_votes(rows).argmax(axis=1))

    def compute_votes(self, rows: Array) -> Floats:
        """Return the votes of the `k` nearest training rows, with shape (rows, classes)."""
        compute_similarities, train_count = build_similarity_function(self.rows_), len(self.rows_)
        return np.concatenate(
            [
                self._accumulate_votes(
                    compute_similarities(rows[batch_slice]),
                    self.labels_,
                    self.weights_,
                    train_count,
                )
                for batch_slice in generate_batch_slices(len(rows), train_count)
            ]
        )

    def predict_leave_one_out(self, rows: LeaveOneOutRows) -> Ints:
        predictions, train_count = [], len(rows.labels)
        for batch_slice in generate_batch_slices(train_count, train_count):
            similarities = -rows.compute_row_products(batch_slice).squared_distances
            np.fill_diagonal(similarities[:, batch_slice.start :], -np.inf)
            votes = self._accumulate_votes(
                similarities, rows.labels, rows.sample_weight, train_count - 1
            )
            predictions.append(votes.argmax(axis=1))
        return np.concatenate(predictions)

    def _accumulate_votes(
        self, similarities: Array, labels: Ints, weights: Floats | None, candidate_count: int
    ) -> Floats:
        """Sum the votes of each row's `k` most similar training rows. Overwrites `similarities`.

        `candidate_count` is the number of eligible neighbours. A bonus of 1/2, 1/4, ... by rank
        breaks ties in favour of the nearest.
        """
        row_indices, votes = (
            np.arange(len(similarities)),
            np.zeros((len(similarities), labels.max() + 1)),
        )
        for rank in range(min(self.k, candidate_count)):
            nearest = similarities.argmax(axis=1)
            weight = 1 if weights is None else weights[nearest]
            votes[row_indices, labels[nearest]] += weight * (1 + 0.5 ** (rank + 1))
            similarities[row_indices, nearest] = -np.inf
        return votes


def predict_cosine_batch(class_sums: Iterable[Floats], rows: Array) -> Iterator[Ints]:
    """Yield each cosine classifier's predictions, with one pass over `rows` per model batch."""
    remaining = iter(class_sums)
    # A row's norm scales all of its cosines equally, so float32 suffices for integer rows.
    dtype = np.float32 if rows.dtype.kind == "u" else np.float64
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=dtype), dtype=np.float64)
    inverse_row_norms = 1 / np.where(norms > 0, norms, np.inf)
    while batch := list(islice(remaining, _MODEL_BATCH_SIZE)):
        stacked_sums = np.stack(batch, axis=1).reshape(-1, rows.shape[1])
        compute_dot_products, inverse_class_norms = (
            build_dot_product_function(stacked_sums),
            compute_inverse_norms(stacked_sums),
        )
        predictions = np.empty((len(rows), len(batch)), dtype=np.int64)
        for batch_slice in generate_batch_slices(
            len(rows), max(len(stacked_sums), rows.shape[1] // 4)
        ):
            cosines = compute_dot_products(rows[batch_slice]) * inverse_class_norms
            cosines *= inverse_row_norms[batch_slice, None]
            predictions[batch_slice] = find_argmax(
                cosines.reshape(len(cosines), -1, len(batch)).swapaxes(1, 2)
            )
        yield from predictions.T.copy()


def build_dot_product_function(points: Array) -> Callable[[Array], Array]:
    """Return a function for `queries @ points.T`, with a fast path for unsigned integers."""

    @cache
    def build_integer_kernel() -> Callable[[Array], Floats]:
        from luroth._kernels.integer_products import PackedIntegerVectors

        return PackedIntegerVectors(points).compute_dot_products

    def compute_dot_products(queries: Array) -> Array:
        return build_integer_kernel()(queries) if queries.dtype.kind == "u" else queries @ points.T

    return compute_dot_products


def build_similarity_function(points: Array) -> Callable[[Array], Array]:
    """Return a function for 2 q·p - |p|², which ranks `points` by proximity to each query q."""
    float_points = points.astype(np.float64) if points.dtype.kind == "u" else points
    compute_dot_products, squared_norms = (
        build_dot_product_function(2 * float_points),
        np.square(float_points).sum(axis=1),
    )

    def compute_similarities(queries: Array) -> Array:
        products = compute_dot_products(queries)
        products -= squared_norms
        return products

    return compute_similarities


def generate_batch_slices(query_count: int, point_count: int) -> Iterator[slice]:
    """Yield slices of the queries, sized so that their distance matrix fits in the CPU cache."""
    batch_size = max(256, 2**17 // max(point_count, 1))
    return (slice(start, start + batch_size) for start in range(0, query_count, batch_size))
