"""The grid search's inner loops, which train and score LANE_COUNT neurons at a time.

Firing times are integers, so every dot product is exact and independent of the CPU. If times and
class sums fit in int16, two features are multiplied at once and accumulated in int32 up to the
overflow bound; otherwise all arithmetic is float64. Each element of a flat array is one vector of
LANE_COUNT neurons.
"""

from typing import Any

import numpy as np

from luroth._kernels.cache import compile_helper, compile_kernel
from luroth._kernels.constants import TIE_TOLERANCE
from luroth._kernels.products import (
    INT16_MAX,
    INT32_MAX,
    allocate_vectors,
    clear_vectors,
    multiply_quad_by_tile,
)
from luroth._kernels.simd import (
    LANE_COUNT,
    TILE_WIDTH,
    broadcast_scalar,
    load_vector,
    select_if_less,
    sqrt,
    store_int16_pairs,
    store_vector,
)
from luroth._kernels.sparse_layout import QUAD_SIZE, RowQuads
from luroth.utils.arrays import Array, Floats, Ints

_QUADS_PER_BLOCK = 16


@compile_helper
def _tabulate_firing_times(
    step_functions: Any, neuron_indices: Ints, levels: Floats, times: Floats
) -> None:
    """Fill `times` with the firing time at each level. Unused lanes repeat the last neuron.

    `step_functions` is a NeuronBatch's (offsets, starts, times); `levels` are sorted inputs.
    """
    offsets, starts, step_times = step_functions
    # Add each step's increment at its first level (binary search), then take the cumulative sum.
    clear_vectors(times, 0, len(levels))
    for lane in range(LANE_COUNT):
        neuron, previous_time = neuron_indices[min(lane, len(neuron_indices) - 1)], 0
        for step in range(offsets[neuron], offsets[neuron + 1]):
            level, remaining_count = 0, len(levels)
            while remaining_count > 1:
                half = remaining_count // 2
                level += half * (levels[np.uint64(level + half - 1)] < starts[step])
                remaining_count -= half
            if levels[level] >= starts[step]:
                times[level * LANE_COUNT + lane] += step_times[step] - previous_time
            previous_time = step_times[step]
    total = broadcast_scalar(0.0)
    for level in range(len(levels)):
        total = total + load_vector(times, level)
        store_vector(times, level, total)


@compile_helper
def _compute_inverse_sqrt(square: Any) -> Any:
    """Return 1 / sqrt(square), or 0 in the lanes where `square` is not positive."""
    return select_if_less(
        broadcast_scalar(0.0), square, broadcast_scalar(1.0) / sqrt(square), broadcast_scalar(0.0)
    )


@compile_helper
def _compute_row_norms(quads: RowQuads, times: Floats, feature_count: int, norms: Floats) -> None:
    """Fill `norms` with each row's squared norm and inverse norm."""
    span_count = (len(quads.span_offsets) - 1) // len(quads.labels)
    background_time = load_vector(times, quads.background_code)
    for quad in range(len(quads.labels)):
        start = quads.span_offsets[quad * span_count]
        end = quads.span_offsets[(quad + 1) * span_count]
        for row in range(QUAD_SIZE):
            even_sum = (
                background_time * background_time * broadcast_scalar(feature_count - (end - start))
            )
            odd_sum = broadcast_scalar(0.0)
            for entry in range(np.uint64(start), np.uint64(end), np.uint64(2)):
                even_time = load_vector(times, quads.entries[entry, 1 + row])
                odd_time = load_vector(times, quads.entries[entry + np.uint64(1), 1 + row])
                even_sum, odd_sum = even_sum + even_time * even_time, odd_sum + odd_time * odd_time
            store_vector(norms, 2 * (quad * QUAD_SIZE + row), even_sum + odd_sum)
            store_vector(
                norms, 2 * (quad * QUAD_SIZE + row) + 1, _compute_inverse_sqrt(even_sum + odd_sum)
            )


@compile_helper
def _accumulate_class_sums(
    codes: Array, row_indices: Ints, times: Floats, sums: Floats, offset: int
) -> None:
    """Add the rows' firing times to `sums`. Unrolled by four, to reduce memory traffic.

    `codes` (rows, features) indexes `times`. A row index of -1 is padding.
    """
    start = 0
    while start + 4 <= len(row_indices) and row_indices[start + 3] >= 0:
        a = row_indices[start]
        b = row_indices[start + 1]
        c = row_indices[start + 2]
        d = row_indices[start + 3]
        for feature in range(codes.shape[1]):
            time = load_vector(times, codes[a, feature]) + load_vector(times, codes[b, feature])
            next_time = load_vector(times, codes[c, feature]) + load_vector(
                times, codes[d, feature]
            )
            store_vector(
                sums, offset + feature, load_vector(sums, offset + feature) + (time + next_time)
            )
        start += 4
    for row_index in row_indices[start:]:
        if row_index >= 0:
            for feature in range(codes.shape[1]):
                time = load_vector(times, codes[row_index, feature])
                store_vector(sums, offset + feature, load_vector(sums, offset + feature) + time)


@compile_helper
def _score_row(
    dots: Floats,
    row_offset: int,
    class_stats: Floats,
    first_column: int,
    class_count: int,
    label: int,
    squared_norm: Any,
    inverse_norm: Any,
    leave_one_out: bool,
) -> tuple[Any, Any]:
    """Return whether one model classifies one row correctly (1 or 0), and the cosine margin.

    `class_stats` has three vectors per class sum: its dot product with the background, its squared
    norm and its inverse norm. The model's classes start at `first_column`.
    """
    true_cosine = max_preceding = max_other = broadcast_scalar(-1.0)
    for class_index in range(class_count):
        column = first_column + class_index
        dot = load_vector(
            dots, row_offset + column // TILE_WIDTH * QUAD_SIZE * TILE_WIDTH + column % TILE_WIDTH
        )
        dot = dot + load_vector(class_stats, 3 * column)
        if leave_one_out and class_index == label:
            remaining_squared_norm = (
                load_vector(class_stats, 3 * column + 1) - dot - dot + squared_norm
            )
            cosine = (
                (dot - squared_norm) * _compute_inverse_sqrt(remaining_squared_norm) * inverse_norm
            )
        else:
            cosine = dot * load_vector(class_stats, 3 * column + 2) * inverse_norm
        if class_index == label:
            true_cosine, max_preceding = cosine, max_other
        else:
            max_other = select_if_less(max_other, cosine, cosine, max_other)
    max_cosine = select_if_less(max_other, true_cosine, true_cosine, max_other)
    tie_threshold = max_cosine - broadcast_scalar(TIE_TOLERANCE)
    wins_tie = select_if_less(
        max_preceding, tie_threshold, broadcast_scalar(1.0), broadcast_scalar(0.0)
    )
    is_correct = select_if_less(true_cosine, tie_threshold, broadcast_scalar(0.0), wins_tie)
    return is_correct, true_cosine - max_other


@compile_kernel
def score_neuron_batches(
    step_functions: Any,
    neuron_indices: Ints,
    max_firing_times: Ints,
    levels: Floats,
    codes: Array,
    train_indices: Ints,
    samples_per_class: Ints,
    quads: RowQuads,
    class_weights: Floats,
    leave_one_out: bool,
    results: Floats,
) -> None:
    """Fill `results` (2, neurons, models) with weighted sums of correct predictions and margins.

    There is one model for each split and each element of `samples_per_class`.
    `neuron.search.score_neurons` describes the arguments; `quads` holds its test rows.
    """
    feature_count, class_count = codes.shape[1] + codes.shape[1] % 2, train_indices.shape[1]
    model_count, quad_count = len(train_indices) * len(samples_per_class), len(quads.labels)
    span_count = (len(quads.span_offsets) - 1) // quad_count
    # Batching models fills the tiles, and amortises each pass over the rows.
    max_batch_size = min(
        model_count, max(1, min(10 * TILE_WIDTH, 2**18 // feature_count) // class_count)
    )
    tile_count = -(-max_batch_size * class_count // TILE_WIDTH)
    quad_stride = tile_count * QUAD_SIZE * TILE_WIDTH

    times, table = allocate_vectors(len(levels)), allocate_vectors(len(levels))
    norms = allocate_vectors(2 * QUAD_SIZE * quad_count)
    sums = allocate_vectors(class_count * feature_count)
    tiles = allocate_vectors(tile_count * feature_count * TILE_WIDTH)
    table16, tiles16 = table.view(np.int32), tiles.view(np.int32)
    # Per class sum: dot product with the background, squared norm and inverse norm.
    class_stats = allocate_vectors(3 * max_batch_size * class_count)
    dots = allocate_vectors(_QUADS_PER_BLOCK * quad_stride)
    totals = allocate_vectors(2 * max_batch_size)

    for first_neuron in range(0, len(neuron_indices), LANE_COUNT):
        lane_neurons = neuron_indices[first_neuron : first_neuron + LANE_COUNT]
        # `neuron_indices` is sorted by maximum firing time, so the last is the upper bound.
        max_time = max(1, max_firing_times[lane_neurons[-1]])
        max_sum = max_time * max(1, min(samples_per_class[-1], train_indices.shape[2]))
        fits_int16 = max_sum <= INT16_MAX
        accumulation_length = INT32_MAX // max_time // max_sum // 2 * 2
        _tabulate_firing_times(step_functions, lane_neurons, levels, times)
        _compute_row_norms(quads, times, codes.shape[1], norms)
        # Subtracting `background_time` makes background entries zero in every product.
        background_time = load_vector(times, quads.background_code)
        for level in range(len(levels)):
            time = load_vector(times, level) - background_time
            if fits_int16:
                store_int16_pairs(table16, level, time, time)
            else:
                store_vector(table, level, time)

        for first_model in range(0, model_count, max_batch_size):
            batch_size = min(max_batch_size, model_count - first_model)
            for column in range(batch_size * class_count):
                split, size_index = divmod(
                    first_model + column // class_count, len(samples_per_class)
                )
                label = column % class_count
                if size_index == 0:
                    clear_vectors(sums, label * feature_count, feature_count)
                added_rows = train_indices[
                    split,
                    label,
                    samples_per_class[size_index - 1] if size_index else 0 : samples_per_class[
                        size_index
                    ],
                ]
                _accumulate_class_sums(codes, added_rows, times, sums, label * feature_count)
                total = squared_norm = broadcast_scalar(0.0)
                offset = column // TILE_WIDTH * feature_count * TILE_WIDTH + column % TILE_WIDTH
                for feature in range(0, feature_count, 2):
                    even = load_vector(sums, label * feature_count + feature)
                    odd = load_vector(sums, label * feature_count + feature + 1)
                    total = total + (even + odd)
                    squared_norm = squared_norm + (even * even + odd * odd)
                    if fits_int16:
                        store_int16_pairs(tiles16, offset + feature // 2 * TILE_WIDTH, even, odd)
                    else:
                        store_vector(tiles, offset + feature * TILE_WIDTH, even)
                        store_vector(tiles, offset + (feature + 1) * TILE_WIDTH, odd)
                store_vector(class_stats, 3 * column, total * background_time)
                store_vector(class_stats, 3 * column + 1, squared_norm)
                store_vector(class_stats, 3 * column + 2, _compute_inverse_sqrt(squared_norm))

            clear_vectors(totals, 0, 2 * max_batch_size)
            for block_start in range(0, quad_count, _QUADS_PER_BLOCK):
                block_end = min(quad_count, block_start + _QUADS_PER_BLOCK)
                clear_vectors(dots, 0, (block_end - block_start) * quad_stride)
                for tile_span in range(-(-batch_size * class_count // TILE_WIDTH) * span_count):
                    tile, span = divmod(tile_span, span_count)
                    offset = tile * feature_count * TILE_WIDTH
                    for quad in range(block_start, block_end):
                        start = quads.span_offsets[quad * span_count + span]
                        end = quads.span_offsets[quad * span_count + span + 1]
                        quad_offset = (quad - block_start) * quad_stride
                        output_offset = quad_offset + tile * QUAD_SIZE * TILE_WIDTH
                        if fits_int16:
                            multiply_quad_by_tile(
                                quads,
                                start,
                                end,
                                accumulation_length,
                                table16,
                                tiles16,
                                offset,
                                dots,
                                output_offset,
                            )
                        else:
                            multiply_quad_by_tile(
                                quads,
                                start,
                                end,
                                feature_count,
                                table,
                                tiles,
                                offset,
                                dots,
                                output_offset,
                            )
                _accumulate_block_scores(
                    quads,
                    block_start,
                    block_end,
                    dots,
                    quad_stride,
                    class_stats,
                    norms,
                    batch_size,
                    class_weights,
                    leave_one_out,
                    totals,
                )

            for lane in range(len(lane_neurons)):
                for offset in range(2 * batch_size):
                    results[offset % 2, lane_neurons[lane], first_model + offset // 2] = totals[
                        offset * LANE_COUNT + lane
                    ]


@compile_helper
def _accumulate_block_scores(
    quads: RowQuads,
    block_start: int,
    block_end: int,
    dots: Floats,
    quad_stride: int,
    class_stats: Floats,
    norms: Floats,
    model_count: int,
    class_weights: Floats,
    leave_one_out: bool,
    totals: Floats,
) -> None:
    """Add a block of quads to each model's weighted sums of correct predictions and margins."""
    class_count = len(class_weights)
    for model in range(model_count):
        correct_sum, margin_sum = load_vector(totals, 2 * model), load_vector(totals, 2 * model + 1)
        for quad in range(block_start, block_end):
            label = quads.labels[quad]
            for row in range(quads.sizes[quad]):
                is_correct, margin = _score_row(
                    dots,
                    (quad - block_start) * quad_stride + row * TILE_WIDTH,
                    class_stats,
                    model * class_count,
                    class_count,
                    label,
                    load_vector(norms, 2 * (quad * QUAD_SIZE + row)),
                    load_vector(norms, 2 * (quad * QUAD_SIZE + row) + 1),
                    leave_one_out,
                )
                correct_sum = correct_sum + is_correct * broadcast_scalar(class_weights[label])
                margin_sum = margin_sum + margin * broadcast_scalar(class_weights[label])
        store_vector(totals, 2 * model, correct_sum)
        store_vector(totals, 2 * model + 1, margin_sum)
