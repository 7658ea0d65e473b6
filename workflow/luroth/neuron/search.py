"""Score many (b, q) candidates at once, without materialising a matrix of firing times."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from luroth._kernels.scoring import score_neuron_batches
from luroth._kernels.simd import LANE_COUNT
from luroth._kernels.sparse_layout import pack_quads
from luroth.neuron.steps import NeuronBatch
from luroth.utils.arrays import Array, Floats, Ints

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class SearchScores:
    """Sums over the scored rows, of shape (neurons, splits, sizes). NaN for a silent neuron."""

    correct_counts: Floats
    margin_sums: Floats  # the true class's cosine minus the largest other cosine


def quantize_inputs(inputs: Floats, neurons: NeuronBatch) -> tuple[Array, Floats]:
    """Return codes and sorted levels such that `levels[codes]` has the firing times of `inputs`."""
    if inputs.size <= len(neurons.starts):
        levels, codes = np.unique(inputs, return_inverse=True)
    else:
        levels = np.unique(neurons.starts)
        codes = np.searchsorted(levels, inputs, side="right") - 1
        # The search tabulates every level for each vector of neurons, so drop unused levels.
        is_used = np.bincount(codes.ravel(), minlength=len(levels)) > 0
        levels, codes = levels[is_used], (np.cumsum(is_used) - 1)[codes]
    return codes.reshape(inputs.shape), levels


def compute_class_weights(labels: Ints, class_count: int, weights: Floats | None = None) -> Floats:
    """Return a row weight per class, such that all classes present have the same total weight."""
    class_sizes = np.bincount(labels, weights, minlength=class_count)
    return np.asarray(
        1 / (np.where(class_sizes > 0, class_sizes, 1) * np.count_nonzero(class_sizes))
    )


def map_in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], thread_count: int
) -> list[_Result]:
    """Map `function` over `items`, in the calling thread if `thread_count` is 1.

    joblib's pool would add 10 ms to a search that takes 5 ms.
    """
    if thread_count == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(function, items))


def score_neurons(
    neurons: NeuronBatch,
    codes: Array,
    levels: Floats,
    train_indices: Ints,
    samples_per_class: list[int],
    test_indices: Ints,
    labels: Ints,
    class_weights: Floats | None = None,
    leave_one_out: bool = False,
    thread_count: int = 1,
) -> SearchScores:
    """Train and score the classifier for every neuron, split and training size.

    `train_indices` has shape (splits, classes, n) and indexes rows of `codes`; smaller classes are
    padded with -1. For each k in `samples_per_class` (ascending), a model trains on the first k
    rows of each class. `labels` are those of `test_indices`. With `leave_one_out`, the test rows
    are the training rows, and each is subtracted from its class sum while it is scored.
    """
    codes = np.array(codes, dtype=np.uint32, order="C")
    max_firing_times = neurons.max_firing_times
    neuron_indices = np.flatnonzero(~neurons.is_silent)
    results = np.full((2, len(neurons), len(train_indices) * len(samples_per_class)), np.nan)
    neuron_indices = neuron_indices[np.argsort(max_firing_times[neuron_indices], kind="stable")]
    kernel_arguments = (
        max_firing_times,
        np.array(levels, dtype=np.float64),
        codes,
        np.array(train_indices, dtype=np.int64, order="C"),
        np.array(samples_per_class, dtype=np.int64),
        pack_quads(codes[test_indices], labels, features_per_group=2),
        np.ones(train_indices.shape[1])
        if class_weights is None
        else np.array(class_weights, dtype=np.float64),
        bool(leave_one_out),
    )
    # Assign vectors of neurons round-robin, so that slow neurons are balanced across threads.
    thread_indices = np.arange(len(neuron_indices)) // LANE_COUNT % thread_count
    step_functions = (neurons.offsets, neurons.starts, neurons.times)
    map_in_threads(
        lambda thread_index: score_neuron_batches(
            step_functions,
            neuron_indices[thread_indices == thread_index],
            *kernel_arguments,
            results,
        ),
        range(thread_indices.max(initial=0) + 1),
        thread_count,
    )
    return SearchScores(
        *results.reshape(2, len(neurons), len(train_indices), len(samples_per_class))
    )
