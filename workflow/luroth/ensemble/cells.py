"""Distances between inputs: the fraction of the grid's neurons whose firing times differ."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist, squareform

from luroth.neuron.grid import BLOG_B, BLOG_Q, expand_pairs
from luroth.neuron.maps import ChaoticMap, MapLike, resolve_map
from luroth.neuron.parameters import MAX_STEPS, check_max_steps, check_number
from luroth.neuron.steps import NeuronBatch
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError

NEURON_COUNT = len(BLOG_B) * len(BLOG_Q)
# A standardised value z enters a neuron as 0.5 + z / 32, so that a window of epsilon = 0.1 spans
# about the range of a column's values. Rounding z to sixteenths gives 256 levels, which fit in
# uint8.
LEVEL_COUNT = 256
LEVELS_PER_DEVIATION = 16
LEVEL_INPUTS = 0.5 + (np.arange(LEVEL_COUNT) - LEVEL_COUNT // 2) / LEVELS_PER_DEVIATION / 32

# A smaller epsilon distinguishes every pair of levels, and takes minutes to trace.
MIN_EPSILON = 0.001
MAX_ENSEMBLE_STEPS = 100_000


def agreement(
    inputs: ArrayLike,
    *,
    epsilon: float = 0.1,
    max_steps: int = MAX_STEPS,
    map: MapLike = "skew-tent",
) -> Floats:
    """Return, for each pair of inputs in [0, 1), the fraction of neurons with equal firing times.

    >>> agreement([0.5, 0.51, 0.6, 0.75])[0].round(1)
    array([1. , 0.9, 0.3, 0. ])
    """
    inputs = np.asarray(inputs, dtype=np.float64)
    if inputs.ndim != 1 or not len(inputs) or not ((inputs >= 0) & (inputs < 1)).all():
        raise LurothError(f"inputs must be a non-empty list of numbers in [0, 1), not {inputs!r}.")
    return 1 - compute_disagreement(
        _compute_grid_firing_times(inputs, *_validate_neuron_params(epsilon, max_steps, map))
    )


def compute_disagreement(outputs: Array) -> Floats:
    """Return normalised Hamming distances between the columns of `outputs` (neurons, inputs)."""
    return np.asarray(squareform(pdist(np.ascontiguousarray(outputs.T), "hamming")))


def compute_level_distances(epsilon: float, max_steps: int, map: MapLike) -> Floats:
    """Return the neurons' disagreement for each pair of levels, as a cached read-only array.

    A level is one of the LEVEL_COUNT quantised inputs. Disagreement is the fraction of neurons
    whose firing times differ.
    """
    return _compute_cached_level_distances(*_validate_neuron_params(epsilon, max_steps, map))


@lru_cache(maxsize=64)
def _compute_cached_level_distances(epsilon: float, max_steps: int, map: ChaoticMap) -> Floats:
    distances = compute_disagreement(
        _compute_grid_firing_times(LEVEL_INPUTS, epsilon, max_steps, map)
    )
    mean_level, levels_per_deviation = LEVEL_COUNT // 2, LEVELS_PER_DEVIATION
    if not distances[mean_level - levels_per_deviation, mean_level + levels_per_deviation]:
        raise LurothError(
            f"With epsilon={epsilon} every neuron fires at step 0 for typical rows. Lower epsilon."
        )
    distances.setflags(write=False)
    return distances


def _validate_neuron_params(
    epsilon: float, max_steps: int, map: MapLike
) -> tuple[float, int, ChaoticMap]:
    epsilon, max_steps = check_number("epsilon", epsilon), check_max_steps(max_steps)
    if epsilon < MIN_EPSILON or max_steps > MAX_ENSEMBLE_STEPS:
        raise LurothError(
            f"The ensemble needs an epsilon of at least {MIN_EPSILON} and a max_steps of at most "
            f"{MAX_ENSEMBLE_STEPS:,}, not {epsilon} and {max_steps:,}."
        )
    return epsilon, max_steps, resolve_map(map)


def _compute_grid_firing_times(
    inputs: Floats, epsilon: float, max_steps: int, map: ChaoticMap
) -> Ints:
    """Return one row of firing times for each non-silent neuron of the grid."""
    neurons = NeuronBatch.from_params(*expand_pairs(BLOG_B, BLOG_Q), epsilon, max_steps, map)
    if neurons.is_silent.all():
        raise LurothError(
            f"With epsilon={epsilon} and max_steps={max_steps:,} every {map.name} neuron is "
            "silent: some inputs never make it fire. Raise either, or use another map."
        )
    return np.array(
        [
            neurons.compute_firing_times(neuron_index, inputs)
            for neuron_index in np.flatnonzero(~neurons.is_silent).tolist()
        ]
    )
