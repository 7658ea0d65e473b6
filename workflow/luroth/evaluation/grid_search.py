"""Score every parameter setting of a grid on one or more training sets, with a Numba kernel.

The Snakefile imports this module, so it imports Numba only inside functions.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from typing import TYPE_CHECKING

import numpy as np

from luroth.evaluation.training_data import TrainingData
from luroth.neuron.grid import ParameterGrid, expand_pairs
from luroth.neuron.maps import SKEW_TENT, load_map
from luroth.neuron.parameters import MAX_STEPS
from luroth.neuron.scaling import PIXEL_LEVELS
from luroth.utils.arrays import Floats

if TYPE_CHECKING:
    from luroth.neuron.steps import NeuronBatch


@dataclass(frozen=True)
class GridSearch:
    """A parameter grid, with the `max_steps` and `map` that all of its neurons share."""

    grid: ParameterGrid[str]
    max_steps: int = MAX_STEPS
    map: str = SKEW_TENT.name

    @cached_property
    def neurons(self) -> dict[float, "NeuronBatch"]:
        """For each epsilon, the neuron of each (b, q) pair, in grid order."""
        return {epsilon: self.build_neurons(epsilon) for epsilon in self.grid.epsilon}

    def build_neurons(self, epsilon: float) -> "NeuronBatch":
        """Return `neurons[epsilon]` without caching it."""
        from luroth.neuron.steps import NeuronBatch

        b, q = expand_pairs(self.grid.b, self.grid.q)
        return NeuronBatch.from_params(b, q, epsilon, self.max_steps, load_map(self.map))

    def score_candidates(
        self, generate_training_sets: Callable[[], Iterable[TrainingData]], balanced: bool = False
    ) -> Floats:
        """Return correct counts and summed cosine margins, with shape (sets, 2, grid.size).

        A silent neuron scores NaN. With `balanced`, rows are weighted so that the correct count
        is the balanced accuracy. `generate_training_sets` is called for each scaling and epsilon,
        so that the training sets need not all be in memory.
        """
        scores = [
            list(_score_neurons(self.neurons[epsilon], scaling, generate_training_sets(), balanced))
            for scaling, epsilon in product(self.grid.scaling, self.grid.epsilon)
        ]
        return np.concatenate(scores, axis=-1)


def _score_neurons(
    neurons: "NeuronBatch", scaling: str, training_sets: Iterable[TrainingData], balanced: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Yield, for each training set, every neuron's correct count and summed cosine margin."""
    from luroth.neuron.search import compute_class_weights, quantize_inputs, score_neurons

    # Training sets with the same tuning rows and feature bounds share one pass over those rows.
    for _, group in groupby(
        training_sets, lambda data: (data.feature_bounds, id(data.tuning or data))
    ):
        batch = list(group)
        first = batch[0]
        scoring_rows = first.tuning or first.train
        parts = [scoring_rows, *(data.train for data in batch)] if first.tuning else [scoring_rows]
        values = np.concatenate([part.values for part in parts])
        if first.is_image and scaling == "global":
            codes, levels = values, PIXEL_LEVELS
        else:
            codes, levels = quantize_inputs(
                first.feature_bounds.get_range(scaling).apply(values), neurons
            )

        class_sizes = np.array([np.bincount(data.train.labels) for data in batch])
        # (training sets, classes, rows): indices into `values`, padded with -1.
        train_indices = np.full((*class_sizes.shape, class_sizes.max()), -1)
        positions = np.arange(len(values) - class_sizes.sum(), len(values))
        train_indices[np.arange(class_sizes.max()) < class_sizes[..., None]] = positions
        scores = score_neurons(
            neurons,
            codes,
            levels,
            train_indices,
            [class_sizes.max()],
            np.arange(len(scoring_rows.labels)),
            scoring_rows.labels,
            compute_class_weights(scoring_rows.labels, first.class_count) if balanced else None,
            leave_one_out=first.tuning is None,
        )
        yield from zip(scores.correct_counts[..., 0].T, scores.margin_sums[..., 0].T, strict=True)
