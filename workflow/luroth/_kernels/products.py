"""Shared kernel helpers: aligned allocation, and the product of four rows with a tile."""

import numpy as np
from numba.extending import register_jitable

from luroth._kernels.cache import compile_helper
from luroth._kernels.simd import (
    LANE_COUNT,
    TILE_WIDTH,
    add_product,
    add_tile,
    broadcast_scalar,
    count_values_per_lane,
    create_zero_tile,
    load_blended_pairs,
    store_vector,
)
from luroth._kernels.sparse_layout import RowQuads
from luroth.utils.arrays import Array, Floats

INT16_MAX, INT32_MAX = 2**15 - 1, 2**31 - 1


@register_jitable(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def allocate_vectors(vector_count: int) -> Floats:
    """Return zeros aligned to a cache line, because a vector across two lines costs two loads."""
    # A 64-byte cache line holds 8 float64 values of 8 bytes.
    buffer = np.zeros(vector_count * LANE_COUNT + 8)
    return buffer[(-np.int64(buffer.ctypes.data) // 8) % 8 :]


@compile_helper
def clear_vectors(array: Floats, start: int, vector_count: int) -> None:
    for index in range(start, start + vector_count):
        store_vector(array, index, broadcast_scalar(0.0))


@compile_helper
def multiply_quad_by_tile(
    quads: RowQuads,
    start: int,
    end: int,
    accumulation_length: int,
    table: Array,
    tiles: Array,
    tile_offset: int,
    dots: Floats,
    output_offset: int,
) -> None:
    """Add one quad's products with one tile to `dots`, `accumulation_length` entries at a time.

    A quad is four rows, stored in `quads.entries[start:end]`; `table` maps their codes to values. A
    tile is TILE_WIDTH SIMD vectors per feature. `a` to `d` accumulate one row each.
    """
    entries, values_per_lane = quads.entries, count_values_per_lane(table)
    while start < end:
        a = b = c = d = create_zero_tile(table)
        stop = min(end, start + accumulation_length)
        for entry in range(np.uint64(start), np.uint64(stop), values_per_lane):
            first_entry = entries[entry]
            last_entry = entries[entry + values_per_lane - np.uint64(1)]
            tile_index = tile_offset + TILE_WIDTH * np.int64(first_entry[0] // values_per_lane)
            a = add_product(
                a, load_blended_pairs(table, first_entry[1], last_entry[1]), tiles, tile_index
            )
            b = add_product(
                b, load_blended_pairs(table, first_entry[2], last_entry[2]), tiles, tile_index
            )
            c = add_product(
                c, load_blended_pairs(table, first_entry[3], last_entry[3]), tiles, tile_index
            )
            d = add_product(
                d, load_blended_pairs(table, first_entry[4], last_entry[4]), tiles, tile_index
            )
        add_tile(dots, output_offset, a)
        add_tile(dots, output_offset + TILE_WIDTH, b)
        add_tile(dots, output_offset + 2 * TILE_WIDTH, c)
        add_tile(dots, output_offset + 3 * TILE_WIDTH, d)
        start = stop
