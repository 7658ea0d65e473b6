"""Convert a classifier's scores to probabilities."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from luroth._kernels.constants import TIE_TOLERANCE
from luroth.utils.arrays import Floats
from luroth.utils.errors import LurothError

ClassPrior = Literal["training", "uniform"]


def compute_probabilities(
    scores: Floats, temperature: float, class_sizes: Sequence[int], class_prior: str
) -> Floats:
    """Return the softmax of `scores`, which assumes a uniform prior, adjusted to `class_prior`."""
    if class_prior not in get_args(ClassPrior):
        raise LurothError(f"class_prior={class_prior!r} must be 'training' or 'uniform'.")
    differences = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(np.where(differences >= -TIE_TOLERANCE, 0, differences) / temperature)
    if class_prior == "training":
        odds *= class_sizes
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
