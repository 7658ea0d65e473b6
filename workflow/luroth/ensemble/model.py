"""Kernel ridge regression with a Nyström approximation, in memory independent of row count."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.parallel import Parallel, delayed

from luroth.ensemble.cells import LEVEL_COUNT
from luroth.ensemble.kernel import compute_similarities
from luroth.ensemble.views import FeatureViews
from luroth.utils import seeds
from luroth.utils.arrays import Array, Floats, Ints

RIDGE_PENALTY = 0.25
# Multiplied by log(2 * class_count), this scales fitted one-hot targets to roughly calibrated
# logits.
LOGIT_SCALE = 3.0
MAX_LANDMARKS = 1_024
MAX_LANDMARK_VALUES = 800_000  # landmarks x columns, which sets a saved model's size
MAX_ROWS_FOR_VIEWS = 2_048
_BLOCK_ROWS = 4_096
_BLOCK_VALUES = 2**22
# Diagonal jitter: keeps the normal equations non-singular if two landmarks have distance 0.
_JITTER = 1e-7


@dataclass(frozen=True)
class KernelRidgeModel:
    """The fitted arrays that prediction uses."""

    views: FeatureViews
    distances: Floats  # (levels, levels)
    column_weights: Floats  # (2 * varying columns,)
    landmarks: Array  # (2 * varying columns, landmarks) uint8: levels of sampled training rows
    coefficients: Floats  # (landmarks, classes)
    intercepts: Floats  # (classes,)

    @classmethod
    def fit(
        cls, rows: Array, labels: Ints, weights: Floats, distances: Floats, thread_count: int
    ) -> Self:
        """Fit the model. `labels` are consecutive integers from 0, and `weights` are positive.

        `distances` holds the distance between each pair of levels (quantised values).
        """
        class_totals = np.bincount(labels, weights)
        class_count = len(class_totals)
        # Scale each class's total weight to the geometric mean. The arithmetic mean would overfit a
        # rare class, and the minimum would let one mislabelled row underfit the rest.
        balancing_factors = (np.exp(np.log(class_totals).mean()) / class_totals)[labels]
        balanced_weights = weights * balancing_factors
        sample_indices, sample_weights = _sample_by_priority(
            labels, balanced_weights, MAX_ROWS_FOR_VIEWS
        )
        views, relevance = FeatureViews.fit(
            rows[sample_indices], labels[sample_indices], sample_weights
        )
        levels = views.quantize_rows(rows[sample_indices])
        # Add the variance that a noise column explains by chance, so that small samples give nearly
        # uniform column weights.
        relevance += max(float(np.mean(1 / class_totals)), class_count / MAX_ROWS_FOR_VIEWS)
        column_weights = _compute_column_weights(relevance, levels, sample_weights, distances)

        max_landmark_count = min(MAX_LANDMARKS, MAX_LANDMARK_VALUES // rows.shape[1])
        landmark_indices, _ = _sample_by_priority(
            labels[sample_indices], sample_weights, max(max_landmark_count, class_count)
        )
        landmarks = _deduplicate_levels(levels[:, landmark_indices])

        def build_design_matrix(levels: Array) -> Floats:
            similarities = compute_similarities(levels, landmarks, distances, column_weights)
            return np.column_stack([similarities, np.ones(len(similarities))])

        def compute_gram_matrix(block: slice) -> Floats:
            design_and_targets = np.hstack(
                [
                    build_design_matrix(views.quantize_rows(rows[block])),
                    np.eye(class_count)[labels[block]],
                ]
            )
            design_and_targets *= np.sqrt(balanced_weights[block, None])
            return design_and_targets.T @ design_and_targets

        # Normal equations for the landmark coefficients and an unpenalised intercept.
        gram_matrix = np.asarray(sum(_map_row_blocks(compute_gram_matrix, rows, thread_count)))
        gram_matrix = gram_matrix[:-class_count]
        normal_matrix, targets = gram_matrix[:, :-class_count], gram_matrix[:, -class_count:]
        landmark_kernel = compute_similarities(landmarks, landmarks, distances, column_weights)
        jitter = _JITTER + 1e-13 * balanced_weights.sum()
        identity = np.eye(len(landmark_kernel))
        normal_matrix[:-1, :-1] += RIDGE_PENALTY * landmark_kernel + jitter * identity
        solution = np.linalg.solve(normal_matrix, targets)

        # A small class is overfitted, and so would rarely be predicted for new rows. Shift the
        # intercepts by the leave-one-out residuals, in proportion to the class imbalance.
        if imbalance := 1 - class_totals.min() / class_totals.max():
            sample_design = build_design_matrix(levels)
            solved_design = np.linalg.solve(normal_matrix, sample_design.T).T
            leverage = (sample_design * solved_design).sum(axis=1)
            # A weight above 1 is a repeated row, of which one copy is left out.
            leverage *= (balancing_factors * np.minimum(weights, 1))[sample_indices]
            residuals = np.eye(class_count)[labels[sample_indices]] - sample_design @ solution
            leave_one_out_factors = leverage / np.maximum(1 - leverage, 1e-9)
            solution[-1] += (
                imbalance
                * (sample_weights / sample_weights.sum() * leave_one_out_factors)
                @ residuals
            )
        logit_coefficients = solution * LOGIT_SCALE * np.log(2 * class_count)
        return cls(
            views,
            distances,
            column_weights,
            landmarks,
            logit_coefficients[:-1],
            logit_coefficients[-1],
        )

    def predict_proba(self, rows: Array, thread_count: int = 1) -> Floats:
        def compute_logits(block: slice) -> Floats:
            levels = self.views.quantize_rows(rows[block])
            similarities = compute_similarities(
                levels, self.landmarks, self.distances, self.column_weights
            )
            return similarities @ self.coefficients + self.intercepts

        return np.asarray(
            softmax(np.concatenate([*_map_row_blocks(compute_logits, rows, thread_count)]), axis=1)
        )


def _sample_by_priority(labels: Ints, weights: Floats, max_size: int) -> tuple[Ints, Floats]:
    """Return at most `max_size` row indices that cover every class, and their adjusted weights.

    This is priority sampling (Duffield, Lund and Thorup, 2007), so a rare class keeps its rows.
    """
    if len(labels) <= max_size:
        return np.arange(len(labels)), weights
    priority = weights / (1 - seeds.generate_uniform(len(labels), "ensemble sample"))
    order = np.argsort(-priority, kind="stable")
    class_first_indices = np.unique(labels[order], return_index=True)[1]
    order = np.concatenate([order[class_first_indices], np.delete(order, class_first_indices)])
    selected_indices = np.sort(order[:max_size])
    return selected_indices, np.maximum(weights[selected_indices], priority[order[max_size]])


def _compute_column_weights(
    relevance: Floats, levels: Array, weights: Floats, distances: Floats
) -> Floats:
    """Return column weights scaled so that each view's mean distance between training rows is 1.

    The two views are the halves of `levels`: normalised columns, weighted by `relevance`, then
    whitened columns, weighted equally. `weights` are per row.
    """
    weight_fractions = weights / weights.sum()
    histograms = np.reshape(
        [np.bincount(column_levels, weight_fractions, LEVEL_COUNT) for column_levels in levels],
        (-1, LEVEL_COUNT),
    )
    mean_distances = ((histograms @ distances) * histograms).sum(axis=1).reshape(2, -1)
    relative_weights = np.stack([relevance, np.ones_like(relevance)])
    totals = (relative_weights * mean_distances).sum(axis=1, keepdims=True)
    return np.asarray(relative_weights / np.maximum(totals, 1e-12)).ravel()


def _deduplicate_levels(levels: Array) -> Array:
    """Return the unique columns of `levels`, sorted to be independent of the training row order."""
    unique_rows = sorted({row.tobytes() for row in levels.T})
    return (
        np.frombuffer(b"".join(unique_rows), dtype=np.uint8)
        .reshape(len(unique_rows), len(levels))
        .T
    )


def _map_row_blocks(
    function: Callable[[slice], Floats], rows: Array, thread_count: int
) -> Iterable[Floats]:
    """Apply `function` to slices of `rows`. Slices and result order ignore `thread_count`."""
    block_size = max(1, min(_BLOCK_ROWS, _BLOCK_VALUES // rows.shape[1]))
    blocks = [slice(start, start + block_size) for start in range(0, len(rows), block_size)]
    if len(blocks) == 1:
        return [function(blocks[0])]
    pool = Parallel(thread_count, require="sharedmem", return_as="generator")
    results: Iterable[Floats] = pool(delayed(function)(block) for block in blocks)
    return results
