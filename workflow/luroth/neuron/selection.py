"""Rank scored parameter settings, and select the best."""

import numpy as np

from luroth._kernels.constants import TIE_TOLERANCE
from luroth.neuron.cosine import find_argmax
from luroth.utils.arrays import Floats, Ints


def rank_candidates(accuracy: Floats) -> Ints:
    """Return ranks, with 1 the best. Ties get the minimum rank, and NaN (silent) ranks last."""
    losses = np.where(np.isnan(accuracy), np.inf, -accuracy)
    return np.searchsorted(np.sort(losses), losses - TIE_TOLERANCE) + 1


def select_best_candidate(accuracy: Floats, margin: Floats) -> tuple[int, int]:
    """Return the best candidate's index, and the number of candidates tied with it on accuracy.

    Ties go to the larger mean cosine margin, then to the lower index. NaN marks a silent neuron; at
    least one accuracy must not be NaN.
    """
    tied_indices = np.flatnonzero(accuracy >= np.nanmax(accuracy) - TIE_TOLERANCE)
    return int(tied_indices[find_argmax(margin[tied_indices])]), len(tied_indices)
