"""Compiled prediction for a forest of decision trees."""

from typing import NamedTuple

import numpy as np

from luroth._kernels.cache import compile_kernel
from luroth.utils.arrays import Array, Floats, Ints

# The rows of a chunk traverse a tree in lockstep, which avoids branch mispredictions.
_CHUNK_ROW_COUNT = 128


class ForestNodes(NamedTuple):
    """The concatenated nodes of all trees. Child indices are relative to the tree's root."""

    roots: Ints
    column: Ints
    threshold: Floats  # a row goes left if its value is <= threshold
    left: Ints  # -1 at a leaf
    right: Ints  # at a leaf, its row index in `leaf_probabilities`


def compute_forest_probabilities(
    rows: Array, nodes: ForestNodes, leaf_probabilities: Floats
) -> Floats:
    """Return the class probabilities of each row's leaves, averaged over the trees."""
    totals = np.zeros((len(rows), leaf_probabilities.shape[1]))
    _accumulate_leaf_probabilities(
        np.array(rows, dtype=np.float32, order="C", copy=None), nodes, leaf_probabilities, totals
    )
    return totals / len(nodes.roots)


@compile_kernel
def _accumulate_leaf_probabilities(
    rows: Array, nodes: ForestNodes, leaf_probabilities: Floats, totals: Floats
) -> None:
    """Add to `totals` (rows, classes) the probabilities of each row's leaf in every tree."""
    roots, column, threshold, left, right = nodes
    current_nodes = np.empty(_CHUNK_ROW_COUNT, np.uint64)
    active_rows = np.empty(_CHUNK_ROW_COUNT, np.uint64)
    for start in range(0, len(rows), _CHUNK_ROW_COUNT):
        chunk, sums = rows[start : start + _CHUNK_ROW_COUNT], totals[start:]
        for root in roots:
            for row in range(len(chunk)):
                current_nodes[row], active_rows[row] = root, row
            active_count = len(chunk) * (left[root] >= 0)
            while active_count:
                remaining_count = 0
                for index in range(active_count):
                    active_row = active_rows[index]
                    node = current_nodes[active_row]
                    goes_left = chunk[active_row, np.uint64(column[node])] <= threshold[node]
                    child = root + right[node] + goes_left * (left[node] - right[node])
                    current_nodes[active_row] = child
                    active_rows[np.uint64(remaining_count)] = active_row
                    remaining_count += left[current_nodes[active_row]] >= 0
                active_count = remaining_count
            for row in range(len(chunk)):
                leaf = np.uint64(right[current_nodes[row]])
                for label in range(leaf_probabilities.shape[1]):
                    sums[row, label] += leaf_probabilities[leaf, label]
