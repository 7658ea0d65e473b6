"""Match a requested sample size to an available one."""

from collections.abc import Iterable


def find_nearest_size(sizes: Iterable[int], target_size: int, allow_larger: bool = True) -> int:
    """Return the element of `sizes` nearest to `target_size`; ties go to the smaller."""
    candidates = (size for size in sizes if allow_larger or size <= target_size)
    return min(candidates, key=lambda size: (abs(size - target_size), size))
