"""Softmax regression by mini-batch gradient descent, as in Andrew Carter's PHP network.

Weights are (features + 1, classes): the last row is the bias, the weight of a constant 1.
"""

from typing import Any

import numpy as np

from luroth._kernels.cache import compile_kernel
from luroth._kernels.products import allocate_vectors, clear_vectors
from luroth._kernels.simd import (
    LANE_COUNT,
    broadcast_scalar,
    load_vector,
    store_vector,
)
from luroth.utils import seeds
from luroth.utils.arrays import Array, Floats, Ints

# The columns that `_fill_scores` computes in one pass, and so the steps in a block.
_BLOCK_WIDTH = 4 * LANE_COUNT
# Relative to the weights' norm. It far exceeds the float64 rounding errors of margins and radii.
_ROUNDING_SLACK = 1e-5


def initialize_weights(feature_count: int, class_count: int, *seed: seeds.SeedPart) -> Floats:
    """Return weights k / 1000, with each k a uniform random integer from 1 to 1000."""
    integers = seeds.generate_integers(1000, (feature_count + 1) * class_count, *seed)
    return ((integers + 1) / 1000).reshape(feature_count + 1, class_count)


class SparseBatches:
    """Training rows in CSR format, in training order. The network's input is `inputs / divisor`."""

    def __init__(self, inputs: Array, labels: Ints, batch_size: int, divisor: float = 1.0) -> None:
        self.batch_size = batch_size
        self.labels = np.array(labels, dtype=np.int64)
        padded = np.hstack([inputs, np.full((len(inputs), 1), divisor, dtype=inputs.dtype)])
        is_nonzero = padded != 0
        self.row_offsets = np.concatenate([[0], np.cumsum(is_nonzero.sum(axis=1))])
        self.feature_indices = np.broadcast_to(
            np.arange(padded.shape[1], dtype=np.uint32), padded.shape
        )[is_nonzero]
        self.values = np.divide(padded[is_nonzero], divisor, dtype=np.float64)

    @property
    def csr_arrays(self) -> tuple[Ints, Array, Floats]:
        return self.row_offsets, self.feature_indices, self.values


def train_softmax(
    batches: SparseBatches,
    weights: Floats,
    step_count: int,
    learning_rate: float,
    keep_all: bool = False,
) -> tuple[Floats, Floats]:
    """Return each step's mean loss before its update, and the weights after it.

    The weights have a leading axis of steps, which holds only the last unless `keep_all`.
    """
    losses = np.empty(step_count)
    history = np.empty((step_count if keep_all else 1, *weights.shape))
    history[0] = weights
    _run_gradient_descent(
        batches.csr_arrays,
        batches.labels,
        int(batches.batch_size),
        float(learning_rate),
        losses,
        history,
    )
    return losses, history


def predict_softmax(inputs: Array, weights: Floats) -> Ints:
    return np.asarray((inputs @ weights[:-1].astype(inputs.dtype) + weights[-1]).argmax(axis=1))


class SoftmaxEvaluator:
    """Counts the correct predictions of many weight matrices on one set of 8-bit images.

    Consecutive training steps have similar weights. The scores at a block's mean weights therefore
    decide most comparisons of two classes for all its steps, and only the others are computed.
    """

    def __init__(self, pixels: Array, labels: Ints) -> None:
        self.pixels = pixels
        self._rows = rows = SparseBatches(pixels, labels, len(labels), divisor=255)
        # The bias input makes every row non-empty, as reduceat requires.
        self._row_norms = np.sqrt(np.add.reduceat(np.square(rows.values), rows.row_offsets[:-1]))

    def count_correct(self, history: Floats) -> Ints:
        """Return the correct count of each matrix in `history`. Ties go to the first class."""
        blocks = np.split(history, range(_BLOCK_WIDTH, len(history), _BLOCK_WIDTH))
        means = [block.mean(axis=0) for block in blocks]
        all_rows, columns = np.arange(len(self.pixels)), np.hstack(means)
        mean_scores = np.hstack(
            [
                self._compute_scores(all_rows, columns[:, start : start + _BLOCK_WIDTH])
                for start in range(0, columns.shape[1], _BLOCK_WIDTH)
            ]
        )
        return np.concatenate(
            list(map(self._count_block, blocks, means, np.hsplit(mean_scores, len(blocks))))
        )

    def _count_block(self, block: Floats, mean_weights: Floats, mean_scores: Floats) -> Ints:
        """Return each step's correct count. `mean_scores` are the scores at `mean_weights`."""
        labels = self._rows.labels
        true_class_index = np.arange(len(labels)), labels
        margins = mean_scores[true_class_index][:, None] - mean_scores
        # By Cauchy-Schwarz, no step changes a margin by more than its bound.
        bounds = self._row_norms[:, None] * _compute_pair_radii(block, mean_weights)[labels]
        is_undecided = ~(margins > bounds)
        is_undecided[true_class_index] = False
        may_be_correct, has_undecided = ~(margins < -bounds).any(axis=1), is_undecided.any(axis=1)
        rows = np.flatnonzero(may_be_correct & has_undecided)
        labels, is_undecided = labels[rows], is_undecided[rows]

        weights_by_class = np.ascontiguousarray(block.transpose(2, 1, 0))
        true_scores = np.empty((len(rows), len(block)))
        for label, weights in enumerate(weights_by_class):
            true_scores[labels == label] = self._compute_scores(rows[labels == label], weights)
        is_correct = np.ones(true_scores.shape, dtype=bool)
        for label, weights in enumerate(weights_by_class):
            indices = np.flatnonzero(is_undecided[:, label])
            step_margins = true_scores[indices] - self._compute_scores(rows[indices], weights)
            wins_ties = labels[indices, None] < label
            is_correct[indices] &= (step_margins > 0) | (wins_ties & (step_margins == 0))
        return np.asarray((may_be_correct & ~has_undecided).sum() + is_correct.sum(axis=0))

    def _compute_scores(self, rows: Ints, weights: Floats) -> Floats:
        """Return the inputs at `rows` times `weights`, which has at most _BLOCK_WIDTH columns."""
        padded = allocate_vectors(len(weights) * _BLOCK_WIDTH // LANE_COUNT)[
            : len(weights) * _BLOCK_WIDTH
        ]
        padded.reshape(-1, _BLOCK_WIDTH)[:, : weights.shape[1]] = weights
        scores = np.empty((len(rows), _BLOCK_WIDTH))
        _fill_scores(self._rows.csr_arrays, rows, padded, scores.ravel())
        return scores[:, : weights.shape[1]]


def _compute_pair_radii(block: Floats, mean_weights: Floats) -> Floats:
    """Bound, for each class pair, the distance of its weight difference from that of the mean."""
    deviations = block - mean_weights
    gram = deviations.swapaxes(1, 2) @ deviations
    squares = np.einsum("scc->sc", gram)
    squared_radii = (squares[:, :, None] + squares[:, None] - 2 * gram).max(axis=0)
    slack = _ROUNDING_SLACK * (np.linalg.norm(mean_weights) + np.sqrt(squares.max()))
    return np.asarray(np.sqrt(np.maximum(squared_radii, 0)) + slack)


@compile_kernel
def _run_gradient_descent(
    csr_arrays: Any,
    labels: Ints,
    batch_size: int,
    learning_rate: float,
    losses: Floats,
    history: Floats,
) -> None:
    """Fill `losses` and `history`. Each lane holds one class, across `vector_count` vectors."""
    row_offsets, feature_indices, values = csr_arrays
    input_count, class_count = history.shape[1:]
    vector_count = -(-class_count // LANE_COUNT)
    weights = allocate_vectors(input_count * vector_count)
    gradient = allocate_vectors(input_count * vector_count)
    scores = allocate_vectors(vector_count)
    for feature in range(input_count):
        for label in range(class_count):
            weights[feature * vector_count * LANE_COUNT + label] = history[0, feature, label]
    for step in range(len(losses)):
        start = step % -(-len(labels) // batch_size) * batch_size
        end = min(len(labels), start + batch_size)
        clear_vectors(gradient, 0, input_count * vector_count)
        loss = 0.0
        for row in range(start, end):
            entries = range(np.uint64(row_offsets[row]), np.uint64(row_offsets[row + 1]))
            for vector_index in range(vector_count):
                total = broadcast_scalar(0.0)
                for entry in entries:
                    total = total + broadcast_scalar(values[entry]) * load_vector(
                        weights, feature_indices[entry] * vector_count + vector_index
                    )
                store_vector(scores, vector_index, total)
            max_score, exp_sum = -np.inf, 0.0
            for label in range(class_count):
                max_score = max(max_score, scores[label])
            loss -= scores[labels[row]] - max_score
            for label in range(class_count):
                scores[label] = np.exp(scores[label] - max_score)
                exp_sum += scores[label]
            loss += np.log(exp_sum)
            for label in range(class_count):
                scores[label] = scores[label] / exp_sum - (label == labels[row])
            for vector_index in range(vector_count):
                error = load_vector(scores, vector_index)
                for entry in entries:
                    index = feature_indices[entry] * vector_count + vector_index
                    store_vector(
                        gradient,
                        index,
                        load_vector(gradient, index) + broadcast_scalar(values[entry]) * error,
                    )
        losses[step] = loss / (end - start)
        for index in range(input_count * vector_count):
            store_vector(
                weights,
                index,
                load_vector(weights, index)
                - broadcast_scalar(learning_rate / (end - start)) * load_vector(gradient, index),
            )
        if len(history) > 1 or step == len(losses) - 1:
            snapshot = history[min(step, len(history) - 1)]
            for feature in range(input_count):
                for label in range(class_count):
                    snapshot[feature, label] = weights[feature * vector_count * LANE_COUNT + label]


@compile_kernel
def _fill_scores(csr_arrays: Any, rows: Ints, weights: Floats, scores: Floats) -> None:
    """Multiply the CSR `rows` by the flat matrix `weights`, whose width is four vectors."""
    row_offsets, feature_indices, values = csr_arrays
    for index in range(len(rows)):
        row = rows[index]
        a = b = c = d = broadcast_scalar(0.0)
        for entry in range(np.uint64(row_offsets[row]), np.uint64(row_offsets[row + 1])):
            value, offset = broadcast_scalar(values[entry]), 4 * np.int64(feature_indices[entry])
            a = a + value * load_vector(weights, offset)
            b = b + value * load_vector(weights, offset + 1)
            c = c + value * load_vector(weights, offset + 2)
            d = d + value * load_vector(weights, offset + 3)
        store_vector(scores, 4 * index, a)
        store_vector(scores, 4 * index + 1, b)
        store_vector(scores, 4 * index + 2, c)
        store_vector(scores, 4 * index + 3, d)
