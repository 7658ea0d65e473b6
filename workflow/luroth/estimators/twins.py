"""Ablations of the ensemble, which replace its neurons.

The noise-orbit ablation needs no class: it is `GLSEnsembleClassifier(map=noise(seed))`.
"""

from functools import lru_cache

import numpy as np

from luroth.ensemble.cells import LEVEL_INPUTS, NEURON_COUNT, compute_disagreement
from luroth.estimators.ensemble import GLSEnsembleClassifier
from luroth.neuron.parameters import check_number
from luroth.utils import seeds
from luroth.utils.arrays import Floats


class RandomStepsEnsemble(GLSEnsembleClassifier):
    """Replaces each neuron with a step function with uniformly random breakpoints.

    It has 1 / `epsilon` breakpoints, as a typical neuron does: 11 steps at the default.
    """

    def __init__(self, *, seed: int = 0, epsilon: float = 0.1, n_jobs: int | None = None) -> None:
        super().__init__(epsilon=epsilon, n_jobs=n_jobs)
        self.seed = seed

    def _level_distances(self) -> Floats:
        return _compute_random_step_distances(int(self.seed), check_number("epsilon", self.epsilon))


class NoNeuronEnsemble(GLSEnsembleClassifier):
    """Replaces each neuron with the identity, and uses the absolute difference between levels.

    Testing inputs for equality, as the ensemble tests firing times, would give an ablation so weak
    that any neuron outperforms it.
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        super().__init__(n_jobs=n_jobs)

    def _level_distances(self) -> Floats:
        return np.abs(np.subtract.outer(LEVEL_INPUTS, LEVEL_INPUTS))


def compute_random_step_disagreement(inputs: Floats, seed: int, epsilon: float) -> Floats:
    """Return, for each pair of inputs, the fraction of random step functions that differ on it."""
    breakpoints = seeds.generate_uniform(
        NEURON_COUNT * round(1 / epsilon), "step functions", seed
    ).reshape(NEURON_COUNT, -1)
    # Outputs are only compared for equality, so the step index can replace a random height.
    return compute_disagreement(
        np.array([row.searchsorted(inputs, "right") for row in np.sort(breakpoints)])
    )


@lru_cache(maxsize=64)
def _compute_random_step_distances(seed: int, epsilon: float) -> Floats:
    distances = compute_random_step_disagreement(LEVEL_INPUTS, seed, epsilon)
    distances.setflags(write=False)
    return distances
