"""The implementations to compare with: ChaosFEX or a NumPy one, with NumPy cosines."""

import contextlib
import importlib
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import read_dataset
from luroth.utils.arrays import Floats, Ints

ROOT = Path(__file__).parents[1]
MAX_STEPS = 10_000


@dataclass(frozen=True)
class Reference:
    name: str
    # (inputs, b, q, epsilon) -> column blocks of rate, energy, time and entropy.
    compute_features: Callable[[Floats, float, float, float], Floats]

    def compute_firing_times(
        self, inputs: Floats, b: float, q: float, epsilon: float = 0.1
    ) -> Floats:
        """Return the firing times: the third of the four column blocks of `compute_features`."""
        column_count = inputs.shape[1]
        return self.compute_features(inputs, b, q, epsilon)[:, 2 * column_count : 3 * column_count]


def load_reference(checkout: Path | None) -> Reference:
    """Return ChaosFEX from the directory `checkout`, or the NumPy implementation if it is None."""
    if checkout is None:
        return Reference("the reference implementation", _compute_reference_features)
    sys.path.insert(0, str(checkout))
    with contextlib.redirect_stdout(io.StringIO()):  # It prints compilation messages on import.
        transform = importlib.import_module("ChaosFEX.feature_extractor").transform
    return Reference(
        "ChaosFEX", lambda inputs, b, q, epsilon: transform(inputs, q, MAX_STEPS, epsilon, b)
    )


def _compute_reference_features(inputs: Floats, b: float, q: float, epsilon: float) -> Floats:
    """Iterate the orbit, and at each step test the inputs that have not fired yet."""
    values, pending_indices = inputs.ravel(), np.arange(inputs.size)
    features = np.zeros((4, inputs.size))
    z, above_count, energy = q, 0, 0.0
    for time in range(MAX_STEPS):
        is_firing = np.abs(values[pending_indices] - z) < epsilon
        rate = above_count / max(time, 1)
        entropy = -sum(p * np.log2(p) for p in (rate, 1 - rate) if p > 0)
        features[:, pending_indices[is_firing]] = np.array([rate, energy, time, entropy])[:, None]
        if not len(pending_indices := pending_indices[~is_firing]):
            break
        above_count, energy = above_count + (z > b), energy + z * z
        z = z / b if z < b else (1 - z) / (1 - b)
    return np.hstack(list(features.reshape(4, *inputs.shape)))


def compute_cosines(dots: Floats, *squared_norms: Floats) -> Floats:
    """Divide the dot products by both vectors' norms. A zero vector has cosine 0."""
    norms = np.sqrt(squared_norms[0] * squared_norms[1])
    return np.asarray(dots / np.where(norms > 0, norms, np.inf))


def find_first_argmax(scores: Floats) -> Ints:
    """Return the first index on the last axis whose score is within 1e-12 of the maximum."""
    return np.asarray((scores >= scores.max(axis=-1, keepdims=True) - 1e-12).argmax(axis=-1))


def load_mnist() -> Dataset:
    files = {
        prefix + role: ROOT / f"data/bundled/{part}-{role}-idx{rank}-ubyte.gz"
        for prefix, part in (("", "train"), ("test_", "t10k"))
        for role, rank in (("images", 3), ("labels", 1))
    }
    return read_dataset("idx", files, {"repeats": "keep"})
