"""Partition a grid search into jobs of a few seconds each.

A candidate's block depends only on its b and q, and a seed's only on its value. A change to the
grid or to the seed count therefore reruns only the affected blocks.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import NamedTuple, TypeVar

from luroth.neuron.grid import BLOG_B, BLOG_Q

_T = TypeVar("_T")
_N = TypeVar("_N", int, float)

SEEDS_PER_BLOCK = 30
# The bin counts assume a grid of about the blog's resolution: 20 values of b by 100 of q.
_TYPICAL_B_COUNT, _TYPICAL_Q_COUNT = 20, 100
# The search scores up to 16 candidates per pass, so narrower bins would underfill a pass.
_MAX_Q_BINS = 6


class Job(NamedTuple):
    rule: str
    wildcards: dict[str, str]


def format_range_wildcard(values: Sequence[float]) -> str:
    """Return "FIRST..LAST", the wildcard value for a block of sorted `values`."""
    return f"{values[0]}..{values[-1]}"


def select_in_range(range_wildcard: str, values: Iterable[_N]) -> list[_N]:
    """Return the `values` within the inclusive range "FIRST..LAST"."""
    first, last = map(float, range_wildcard.split(".."))
    return [value for value in values if first <= value <= last]


def partition_seeds(seed_count: int, block_size: int = SEEDS_PER_BLOCK) -> list[str]:
    """Return the range wildcard of each block of seeds."""
    return [
        format_range_wildcard(block)
        for block in _split_into_chunks(list(range(seed_count)), block_size)
    ]


def partition_grid(
    b: list[float], q: list[float], seconds_per_candidate: float, job_seconds: float
) -> Iterator[tuple[list[float], list[float]]]:
    """Yield each block's values of b and of q. The block is their Cartesian product.

    `b` (branch point) and `q` (initial value) are the grid's sorted axes. A block is one job, and
    `job_seconds` is its target duration.
    """
    job_count = _TYPICAL_B_COUNT * _TYPICAL_Q_COUNT * seconds_per_candidate / job_seconds
    b_bin_count = min(_TYPICAL_B_COUNT, math.ceil(job_count))
    q_bin_count = min(_MAX_Q_BINS, math.ceil(job_count / b_bin_count))
    # The bins of a much finer grid are split further into chunks.
    max_block_size = min(5_000, max(32, int(2 * job_seconds / seconds_per_candidate)))
    b_bins, q_bins = (
        _group_into_bins(b, b_bin_count, BLOG_B),
        _group_into_bins(q, q_bin_count, BLOG_Q),
    )
    for b_bin, q_bin in product(b_bins, q_bins):
        for q_chunk in _split_into_chunks(q_bin, max_block_size):
            for b_chunk in _split_into_chunks(b_bin, max_block_size // len(q_chunk)):
                yield b_chunk, q_chunk


def _group_into_bins(
    values: list[float], bin_count: int, default_axis: Sequence[float]
) -> list[list[float]]:
    """Group sorted `values` in [0, 1] into `bin_count` bins of equal width, omitting empty ones.

    Values outside `default_axis` get bins of their own, so adding one to the default grid reruns
    none of its blocks.
    """

    def get_bin(value: float) -> tuple[bool, int]:
        return value not in default_axis, int(value * bin_count + 1e-9)

    return [list(group) for _, group in groupby(sorted(values, key=get_bin), get_bin)]


def _split_into_chunks(values: list[_T], size: int) -> list[list[_T]]:
    return [values[start : start + size] for start in range(0, len(values), size)]
