"""Dot products of small integers, such as pixels and firing times.

On int16 pairs they are exact, and several times faster than float32 BLAS.
"""

import numpy as np

from luroth._kernels.cache import compile_kernel
from luroth._kernels.products import INT16_MAX, INT32_MAX, allocate_vectors
from luroth._kernels.simd import (
    LANE_COUNT,
    TILE_WIDTH,
    add_product,
    add_tile,
    broadcast_element,
    create_zero_tile,
)
from luroth._kernels.sparse_layout import QUAD_SIZE
from luroth.utils.arrays import Array, Floats

_VALUES_PER_TILE = TILE_WIDTH * LANE_COUNT


class PackedIntegerVectors:
    """Vectors packed once for repeated dot products. Values outside int16 fall back to BLAS."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.vector_sums = np.pad(values.sum(axis=1), (0, -len(values) % _VALUES_PER_TILE))
        self.max_value = max(1, int(values.max()))
        self.is_int16_representable = self.max_value <= INT16_MAX and np.array_equal(
            values, np.abs(values).round()
        )
        if self.is_int16_representable:
            pairs = _pack_int16_pairs(values, 0, _VALUES_PER_TILE)
            buffer = allocate_vectors(pairs.size // LANE_COUNT // 2 + 1)
            self.tiles = buffer.view(np.int32)[: pairs.size]
            by_tile = pairs.reshape(-1, _VALUES_PER_TILE, pairs.shape[1]).transpose(0, 2, 1)
            self.tiles.reshape(by_tile.shape)[:] = by_tile

    def compute_dot_products(self, rows: Array) -> Floats:
        """Return the dot products, of shape (rows, vectors). `rows` has an unsigned dtype."""
        max_row_value = max(1, int(rows.max()))
        if max_row_value > INT16_MAX or not self.is_int16_representable:
            return np.asarray(rows @ self.values.T)
        # A corner pixel is usually background. Subtracting it gives zeros, which are skipped.
        background = int(rows[0, 0])
        pairs = _pack_int16_pairs(rows, background, QUAD_SIZE)
        result = np.empty((len(pairs), len(self.vector_sums)))
        result[:] = background * self.vector_sums
        _accumulate_dot_products(
            pairs, self.tiles, INT32_MAX // (2 * max_row_value * self.max_value), result.ravel()
        )
        return result[: len(rows), : len(self.values)]


def _pack_int16_pairs(values: Array, baseline: int, row_multiple: int) -> Array:
    """Pack adjacent columns of `values - baseline` as int16 pairs in int32.

    The row count is zero-padded to a multiple of `row_multiple`.
    """
    row_count, column_count = values.shape
    padded = np.zeros(
        (row_count + -row_count % row_multiple, column_count + column_count % 2), dtype=np.int16
    )
    np.subtract(values, np.int16(baseline), out=padded[:row_count, :column_count], casting="unsafe")
    return padded.view(np.int32)


@compile_kernel
def _accumulate_dot_products(
    rows: Array, tiles: Array, accumulation_length: int, dots: Floats
) -> None:
    """Add the dot products of `rows` and `tiles` to `dots`, four rows by one tile at a time.

    `accumulation_length` is the number of pairs that can be summed without int32 overflow.
    Both hold int16 pairs; a tile is TILE_WIDTH SIMD vectors, and a quad is four rows.
    """
    row_count, pair_count = rows.shape
    vector_count, flat_rows = len(tiles) // pair_count // LANE_COUNT, rows.ravel()
    nonzero_pairs = np.empty((row_count // QUAD_SIZE, pair_count), dtype=np.uint32)
    nonzero_counts = np.zeros(row_count // QUAD_SIZE, dtype=np.int64)
    for quad in range(row_count // QUAD_SIZE):
        quad_rows, nonzero_count = rows[quad * QUAD_SIZE :], 0
        for pair in range(pair_count):
            nonzero_pairs[quad, nonzero_count] = pair
            nonzero_count += (
                quad_rows[0, pair] | quad_rows[1, pair] | quad_rows[2, pair] | quad_rows[3, pair]
            ) != 0
        nonzero_counts[quad] = nonzero_count
    for tile in range(0, vector_count, TILE_WIDTH):
        for quad in range(row_count // QUAD_SIZE):
            for start in range(0, nonzero_counts[quad], accumulation_length):
                a = b = c = d = create_zero_tile(tiles)
                for entry in range(
                    np.uint64(start),
                    np.uint64(min(start + accumulation_length, nonzero_counts[quad])),
                ):
                    pair_index = np.int64(nonzero_pairs[quad, entry])
                    row_offset = quad * QUAD_SIZE * pair_count + pair_index
                    tile_offset = tile * pair_count + pair_index * TILE_WIDTH
                    a = add_product(a, broadcast_element(flat_rows, row_offset), tiles, tile_offset)
                    b = add_product(
                        b, broadcast_element(flat_rows, row_offset + pair_count), tiles, tile_offset
                    )
                    c = add_product(
                        c,
                        broadcast_element(flat_rows, row_offset + 2 * pair_count),
                        tiles,
                        tile_offset,
                    )
                    d = add_product(
                        d,
                        broadcast_element(flat_rows, row_offset + 3 * pair_count),
                        tiles,
                        tile_offset,
                    )
                output_offset = quad * QUAD_SIZE * vector_count + tile
                add_tile(dots, output_offset, a)
                add_tile(dots, output_offset + vector_count, b)
                add_tile(dots, output_offset + 2 * vector_count, c)
                add_tile(dots, output_offset + 3 * vector_count, d)
