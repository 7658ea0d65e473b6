"""Kernel values between rows and landmarks, from a table of distances between levels."""

from typing import Any

import numpy as np

from luroth._kernels.cache import compile_helper, compile_kernel
from luroth._kernels.products import allocate_vectors
from luroth._kernels.simd import LANE_COUNT, load_vector, store_vector
from luroth.utils.arrays import Array, Floats

# Landmarks are processed in tiles and columns in groups, so the lookup tables stay in CPU cache.
_LANDMARKS_PER_TILE = 128
_COLUMNS_PER_GROUP = 8


def compute_similarities(
    levels: Array, landmarks: Array, distances: Floats, weights: Floats
) -> Floats:
    """Return the kernel matrix, of shape (rows, landmarks).

    Each element is `exp(-sum_j weights[j] * distances[levels[j, row], landmarks[j, landmark]])`.
    The sum is in float32, in an order that is independent of the other rows.
    `levels` holds quantised rows, and `landmarks` the quantised training rows of the Nyström basis.
    """
    levels = _pad_column_groups(levels, np.uint8)
    landmarks = _pad_column_groups(landmarks, np.uint8)
    distance_table = distances.astype(np.float32, order="C")
    padded_weights = _pad_column_groups(weights, np.float32)
    result = np.empty((levels.shape[1], landmarks.shape[1]))
    _subtract_distances(levels, landmarks, distance_table, padded_weights, result)
    return np.exp(result, out=result)


def _pad_column_groups(by_column: Array, dtype: type) -> Array:
    """Zero-pad axis 0 to a multiple of the group size. The copy gives Numba a single layout."""
    padded: Array = np.zeros(
        (-(-len(by_column) // _COLUMNS_PER_GROUP) * _COLUMNS_PER_GROUP, *by_column.shape[1:]), dtype
    )
    padded[: len(by_column)] = by_column
    return padded


@compile_kernel
def _subtract_distances(
    levels: Array, landmarks: Array, distances: Array, weights: Array, result: Floats
) -> None:
    """Fill `result` (rows, landmarks) with the negated weighted sums of level distances."""
    column_count, row_count = levels.shape
    is_level_used = np.zeros((column_count, len(distances)), dtype=np.bool_)
    for column in range(column_count):
        for row in range(row_count):
            is_level_used[column, levels[column, row]] = True
    for tile_start in range(0, landmarks.shape[1], _LANDMARKS_PER_TILE):
        landmark_count = min(_LANDMARKS_PER_TILE, landmarks.shape[1] - tile_start)
        vector_count = -(-landmark_count // LANE_COUNT)
        # A float32 vector is half the size of the float64 vectors that are allocated.
        sums = allocate_vectors(-(-row_count * vector_count // 2)).view(np.float32)
        # For each level and each column of a group, the distance to every landmark of the tile.
        tables = allocate_vectors(len(distances) * _COLUMNS_PER_GROUP * vector_count // 2).view(
            np.float32
        )
        level_stride = _COLUMNS_PER_GROUP * vector_count
        for group_start in range(0, column_count, _COLUMNS_PER_GROUP):
            for column in range(group_start, group_start + _COLUMNS_PER_GROUP):
                tile_levels, weight = landmarks[column, tile_start:], weights[column]
                for level in range(len(distances)):
                    if is_level_used[column, level]:
                        table_offset = np.uint64(
                            (level * level_stride + (column - group_start) * vector_count)
                            * LANE_COUNT
                        )
                        for landmark in range(np.uint64(landmark_count)):
                            tables[table_offset + landmark] = (
                                weight * distances[level, tile_levels[landmark]]
                            )
            group_levels = levels[group_start : group_start + _COLUMNS_PER_GROUP]
            for row in range(row_count):
                a = group_levels[0, row] * level_stride
                b = group_levels[1, row] * level_stride + vector_count
                c = group_levels[2, row] * level_stride + 2 * vector_count
                d = group_levels[3, row] * level_stride + 3 * vector_count
                e = group_levels[4, row] * level_stride + 4 * vector_count
                f = group_levels[5, row] * level_stride + 5 * vector_count
                g = group_levels[6, row] * level_stride + 6 * vector_count
                h = group_levels[7, row] * level_stride + 7 * vector_count
                for k in range(vector_count):
                    group_sum = (
                        _add_vector_pair(tables, a, b, k) + _add_vector_pair(tables, c, d, k)
                    ) + (_add_vector_pair(tables, e, f, k) + _add_vector_pair(tables, g, h, k))
                    store_vector(
                        sums,
                        row * vector_count + k,
                        load_vector(sums, row * vector_count + k) + group_sum,
                    )
        for row in range(row_count):
            for landmark in range(landmark_count):
                result[row, tile_start + landmark] = -sums[
                    row * vector_count * LANE_COUNT + landmark
                ]


@compile_helper
def _add_vector_pair(tables: Array, left_index: int, right_index: int, offset: int) -> Any:
    return load_vector(tables, left_index + offset) + load_vector(tables, right_index + offset)
