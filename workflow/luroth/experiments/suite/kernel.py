"""The ensemble's kernel: the fraction of equal firing times for two inputs, by their distance."""

from pathlib import Path

import numpy as np

from luroth.ensemble.cells import agreement
from luroth.estimators.twins import compute_random_step_disagreement
from luroth.methods.gls_ensemble import GLSEnsembleMethod
from luroth.neuron.maps import noise
from luroth.utils import archive

POINT_COUNT = 200


def run(output: Path, inputs: list[Path], settings: GLSEnsembleMethod) -> None:
    """Save the mean kernel value at distances 0 to 0.5, for the ensemble and two ablations."""
    values = (np.arange(POINT_COUNT) + 0.5) / POINT_COUNT
    kernels = {
        "chaotic": agreement(values, **settings.neuron_params),
        "noise": agreement(
            values, epsilon=settings.epsilon, max_steps=settings.max_steps, map=noise(0)
        ),
        "random steps": 1
        - compute_random_step_disagreement(values, seed=0, epsilon=settings.epsilon),
    }
    rows = [
        {
            "orbit": orbit,
            "distance": offset / POINT_COUNT,
            "agreement": kernel.diagonal(offset).mean(),
        }
        for orbit, kernel in kernels.items()
        for offset in range(POINT_COUNT // 2 + 1)
    ]
    archive.save_columns(output, rows)
