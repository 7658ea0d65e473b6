"""Convert a classifier's vote fractions or probabilities to additive class scores."""

import numpy as np

from luroth.utils.arrays import Floats

_SMOOTHING = 0.01  # a class with no vote is not impossible


def convert_to_scores(fractions: Floats) -> Floats:
    """Return the smoothed logarithms of `fractions`, of shape (rows, classes)."""
    return np.asarray(np.log(fractions + _SMOOTHING))
