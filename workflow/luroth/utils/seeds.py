"""Random streams seeded by named parts, so that adding a stream never changes another.

Only the bit generator's raw output is used: NumPy guarantees that it is stable across releases, but
does not guarantee this for `permutation` or `integers`.
"""

import hashlib
import json

import numpy as np

from luroth.utils.arrays import Floats, Ints

SeedPart = str | int | float


def derive_seed(*parts: SeedPart) -> int:
    """Return a 128-bit seed that depends only on `parts`."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:16])


def generate_uniform(size: int, *parts: SeedPart) -> Floats:
    """Return `size` floats in [0, 1). A larger `size` extends the same sequence."""
    bits = np.random.PCG64(derive_seed(*parts)).random_raw(size)
    # The top 53 of the 64 bits fill a float64 significand.
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)


def generate_integers(upper_bound: int, size: int, *parts: SeedPart) -> Ints:
    """Return `size` integers in [0, `upper_bound`)."""
    return (generate_uniform(size, *parts) * upper_bound).astype(np.int64)


def generate_permutation(size: int, *parts: SeedPart) -> Ints:
    return _sort_indices_by_key(generate_uniform(size, *parts))


def sample_indices(size: int, max_count: int, *parts: SeedPart) -> Ints:
    """Return the first `max_count` elements of `generate_permutation`, by a partial sort."""
    keys = generate_uniform(size, *parts)
    smallest_indices = (
        np.argpartition(keys, max_count)[:max_count] if max_count < size else np.arange(size)
    )
    return np.asarray(smallest_indices[_sort_indices_by_key(keys[smallest_indices])])


def _sort_indices_by_key(keys: Floats) -> Ints:
    """Return the stable argsort. The stable algorithm is slower, so it runs only if keys tie."""
    order = np.argsort(keys)
    return order if np.diff(keys[order]).all() else np.argsort(keys, kind="stable")
