"""Select a neuron and a scaling by cross-validated balanced accuracy."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from math import prod

import numpy as np

from luroth.neuron.firing import fit_range
from luroth.neuron.grid import MAX_GRID_SIZE, NeuronParams, ParameterGrid, expand_pairs
from luroth.neuron.maps import ChaoticMap, MapLike, resolve_map
from luroth.neuron.parameters import MAX_STEPS, Scaling, check_max_steps
from luroth.neuron.scaling import Range
from luroth.neuron.search import (
    compute_class_weights,
    map_in_threads,
    quantize_inputs,
    score_neurons,
)
from luroth.neuron.selection import select_best_candidate
from luroth.neuron.steps import NeuronBatch, is_provably_silent
from luroth.neuron.weighted import score_weighted
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError

SEARCH_LIMITS = {
    "settings": MAX_GRID_SIZE,
    "folds": 1_000,
    "settings x folds": 25_000_000,
    "settings x max_steps": 10**10,
    "rows x columns": 100_000_000,
    "rows x classes": 100_000_000,
    "columns x classes": 4_000_000,
    # A row's squared norm must be exact in float64, for the leave-one-out subtraction.
    "columns x max_steps x max_steps": 10**15,
    "settings x folds x rows x columns x classes": 10**13,
}
# A neuron has about 1 / epsilon steps, and the search's tables grow with a block's steps.
_STEPS_PER_BLOCK = 2**18
_MIN_CANDIDATES_PER_BLOCK = 16


@dataclass(frozen=True)
class TuningResult:
    """Arrays are (scalings, epsilons, b, q, folds), with NaN where the neuron is silent."""

    accuracy: Floats  # balanced
    margin: Floats  # with the same weights
    best_params: NeuronParams[Scaling]
    best_index: int  # in grid order
    tied_count: int  # settings with the best mean accuracy, including the selected one


def tune_neuron(
    rows: Array,
    labels: Ints,
    grid: ParameterGrid[Scaling],
    folds: Iterable[tuple[Array, Array]] | None = None,
    max_steps: int = MAX_STEPS,
    map: MapLike = "skew-tent",
    *,
    weights: Floats | None = None,
    thread_count: int = 1,
) -> TuningResult:
    """Score every parameter setting of `grid`. `labels` are 0-based, with at least two classes.

    `folds` holds (train, test) index pairs. None means leave-one-out, reported as a single fold.
    Each scaling's range is fitted once, on all rows. `weights` must be positive, and apply to both
    the class sums and the scores.
    """
    # Bypass the cache for a callable, which may depend on mutable state.
    trace_neurons = trace_block.__wrapped__ if callable(map) else trace_block
    max_steps, map = check_max_steps(max_steps), resolve_map(map)
    row_indices, class_count = np.arange(len(rows)), int(labels.max()) + 1
    splits = (
        [(row_indices,) * 2] if folds is None else list(islice(folds, SEARCH_LIMITS["folds"] + 1))
    )
    _check_limits(
        settings=grid.size,
        folds=len(splits),
        max_steps=max_steps,
        rows=len(rows),
        columns=rows.shape[1],
        classes=class_count,
    )
    if folds is None and class_count == len(rows):
        raise LurothError("Each class has 1 sample, so none can be left out. Give 2 per class.")
    splits = [(row_indices[train], row_indices[test]) for train, test in splits if len(test)]
    if not splits:
        raise LurothError("cv yields no fold with test rows. Set cv=None, or pass other folds.")

    # Cosines and balanced accuracy are invariant to weights that are constant within each class.
    if weights is not None and len(np.unique(np.c_[labels, weights], axis=0)) == class_count:
        weights = None

    b, q = expand_pairs(grid.b, grid.q)
    scales = [fit_range(rows, scaling) or Range.from_bounds(0, 1) for scaling in grid.scaling]
    results = np.full((2, len(scales), len(grid.epsilon), len(b), len(splits)), np.nan)
    # Each scaling gets one thread to quantise the rows, and a fraction of the threads to score
    # them.
    scorer = _FoldScorer(
        rows, labels, weights, class_count, splits, folds is None, -(-thread_count // len(scales))
    )
    for epsilon_index, epsilon in enumerate(grid.epsilon):
        block_size = max(_MIN_CANDIDATES_PER_BLOCK, int(_STEPS_PER_BLOCK * epsilon))
        for start in range(0, len(b), block_size):
            block = slice(start, start + block_size)
            if neurons := trace_neurons(
                b[block].tobytes(), q[block].tobytes(), epsilon, max_steps, map
            ):
                block_scores = map_in_threads(
                    partial(scorer.score_folds, neurons), scales, thread_count
                )
                results[:, :, epsilon_index, block] = np.stack(block_scores, axis=1)

    if np.isnan(results).all():
        raise LurothError(
            "Every neuron of the grid is silent: its orbit leaves part of [0, 1) unreached. Add "
            "other values of b and q (q=0, q=b and b=0.5 often fail), or raise epsilon or "
            "max_steps."
        )
    accuracy, margin = results.reshape(2, *grid.shape, len(splits))
    # A sum of weights can round to just above 1.
    accuracy = np.minimum(accuracy, 1.0)
    best_index, tied_count = select_best_candidate(
        accuracy.mean(axis=-1).ravel(), margin.mean(axis=-1).ravel()
    )
    return TuningResult(accuracy, margin, grid.get_params(best_index), best_index, tied_count)


@lru_cache(maxsize=16)  # the default grid at epsilon=0.001 has 8 blocks, and a job may use 2 maps
def trace_block(
    b: bytes, q: bytes, epsilon: float, max_steps: int, map: ChaoticMap
) -> NeuronBatch | None:
    """Return the neurons for float64 buffers `b` and `q`, or None if all are provably silent.

    Cached, because tracing takes half of the fit time on a small dataset.
    `b` holds branch points and `q` initial orbit values, as bytes so that they are hashable.
    """
    b_and_q = np.frombuffer(b).copy(), np.frombuffer(q).copy()
    if is_provably_silent(*b_and_q, epsilon, max_steps, map):
        return None
    return NeuronBatch.from_params(*b_and_q, epsilon, max_steps, map)


@dataclass(frozen=True)
class _FoldScorer:
    """The rows and folds on which every setting is scored."""

    rows: Array
    labels: Ints
    weights: Floats | None
    class_count: int
    folds: list[tuple[Ints, Ints]]
    is_leave_one_out: bool
    thread_count: int

    def score_folds(self, neurons: NeuronBatch, scale: Range) -> Floats:
        """Return balanced accuracies and margins, stacked to shape (2, neurons, folds)."""
        codes, levels = quantize_inputs(scale.apply(self.rows), neurons)
        return np.stack(
            [self._score_fold(neurons, codes, levels, *fold) for fold in self.folds], axis=-1
        )

    def _score_fold(
        self, neurons: NeuronBatch, codes: Array, levels: Floats, train: Ints, test: Ints
    ) -> Floats:
        """Return balanced accuracies and margins, (2, neurons), for the inputs `levels[codes]`."""
        if self.weights is not None:
            return score_weighted(
                neurons,
                codes,
                levels,
                self.labels,
                self.weights,
                train,
                test,
                self.is_leave_one_out,
            )
        class_indices = _group_indices_by_class(train, self.labels, self.class_count)
        scores = score_neurons(
            neurons,
            codes,
            levels,
            class_indices[None],
            [class_indices.shape[1]],
            test,
            self.labels[test],
            compute_class_weights(self.labels[test], self.class_count),
            self.is_leave_one_out,
            self.thread_count,
        )
        return np.stack([scores.correct_counts[:, 0, 0], scores.margin_sums[:, 0, 0]])


def _check_limits(**sizes: int) -> None:
    """Raise LurothError if a product of `sizes` that SEARCH_LIMITS names exceeds its limit."""
    for name, limit in SEARCH_LIMITS.items():
        size = prod(sizes[factor] for factor in name.split(" x "))
        if size > limit:
            raise LurothError(
                f"The search exceeds the limit of {limit:,} for {name}: it has {size:,} or more. "
                "Use a smaller grid, fewer folds or steps, or a subset of the data."
            )


def _group_indices_by_class(indices: Ints, labels: Ints, class_count: int) -> Ints:
    """Return one row of `indices` per class, padded with -1."""
    class_sizes = np.bincount(labels[indices], minlength=class_count)
    class_indices = np.full((class_count, class_sizes.max()), -1)
    sorted_indices = indices[np.argsort(labels[indices], kind="stable")]
    class_indices[np.arange(class_sizes.max()) < class_sizes[:, None]] = sorted_indices
    return class_indices
