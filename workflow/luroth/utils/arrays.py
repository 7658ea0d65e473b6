"""Array type aliases, and array operations that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def count_earlier_occurrences(keys: Ints) -> Ints:
    """Return, for each element, how many earlier elements equal it."""
    order, counts = np.argsort(keys, kind="stable"), np.empty(len(keys), dtype=np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts
