"""Sparse layout of the scored rows: groups of four (quads), with background values omitted."""

from typing import NamedTuple

import numpy as np

from luroth._kernels.cache import compile_helper, compile_kernel
from luroth.utils.arrays import Array, Ints

QUAD_SIZE = 4
# Features are processed in spans, so that a span's class sums stay in the CPU cache.
FEATURES_PER_SPAN = 1024
# Subsequent rows searched for a similar row. The bound keeps the run time linear.
_SIMILARITY_WINDOW_SIZE = 512


class RowQuads(NamedTuple):
    """Groups of up to four same-class rows, without the features where all are background."""

    labels: Ints  # (quads,)
    sizes: Ints  # (quads,)
    span_offsets: Ints  # (quads * spans + 1,): start of each quad's spans in `entries`
    entries: Array  # (entries, 1 + QUAD_SIZE) uint32: feature index, then each row's code
    row_order: Ints  # (rows,): row indices in quad order
    background_code: int


def pack_quads(
    codes: Array, labels: Ints, background: int | None = None, features_per_group: int = 1
) -> RowQuads:
    """Pack `codes`, a uint32 array of shape (rows, features), into quads.

    `background` defaults to the most frequent code. Features are stored or omitted in groups of
    `features_per_group`, and the last group is padded with the background.
    """
    sample = codes[:: max(1, len(codes) // 64)].ravel()
    code_counts = np.bincount(sample)
    if background is None:
        background = int(code_counts.argmax())
    row_order = np.argsort(labels, kind="stable")
    class_sizes = np.bincount(labels)
    quad_labels = np.repeat(np.arange(len(class_sizes)), -(-class_sizes // QUAD_SIZE))
    sizes = np.empty(len(quad_labels), dtype=np.int64)
    span_offsets = np.zeros(
        len(sizes) * -(-codes.shape[1] // FEATURES_PER_SPAN) + 1, dtype=np.int64
    )
    entries = np.empty(
        (len(sizes) * (codes.shape[1] + features_per_group - 1), 1 + QUAD_SIZE), dtype=np.uint32
    )
    is_sparse = codes.shape[1] >= 64 and code_counts[background] > len(sample) / 2
    foreground_mask = (
        (codes != background).view(np.uint8) if is_sparse else np.empty((0, 0), dtype=np.uint8)
    )
    _fill_quads(
        codes,
        foreground_mask,
        row_order,
        np.cumsum(class_sizes),
        background,
        features_per_group,
        sizes,
        span_offsets,
        entries,
    )
    return RowQuads(
        quad_labels, sizes, span_offsets, entries[: span_offsets[-1]], row_order, background
    )


@compile_helper
def _move_nearest_row(
    foreground_mask: Array,
    row_order: Ints,
    quad_start: int,
    target_index: int,
    end: int,
    union: Array,
) -> None:
    """Swap into `target_index` the later row most similar to the rows from `quad_start` on.

    Indices refer to `row_order`. `union` accumulates the non-background features of the quad.
    """
    for feature in range(len(union)):
        union[feature] = foreground_mask[row_order[target_index - 1], feature] | (
            union[feature] * (target_index > quad_start + 1)
        )
    best_index, min_cost = target_index, len(union) * 4
    for candidate in range(target_index, min(end, target_index + _SIMILARITY_WINDOW_SIZE)):
        row = foreground_mask[row_order[candidate]]
        added_count, absent_count = np.uint32(0), np.uint32(0)
        for feature in range(len(union)):
            added_count = np.uint32(added_count + (row[feature] > union[feature]))
            absent_count = np.uint32(absent_count + (row[feature] < union[feature]))
        # An added feature wastes work on up to three rows, and an absent one on this row only.
        if 3 * added_count + absent_count < min_cost:
            best_index, min_cost = candidate, 3 * int(added_count) + int(absent_count)
    row_order[target_index], row_order[best_index] = row_order[best_index], row_order[target_index]


@compile_kernel
def _fill_quads(
    codes: Array,
    foreground_mask: Array,
    row_order: Ints,
    class_ends: Ints,
    background: int,
    features_per_group: int,
    sizes: Ints,
    span_offsets: Ints,
    entries: Array,
) -> None:
    """Fill `sizes`, `span_offsets` and `entries`, and reorder `row_order` to group similar rows."""
    feature_count = codes.shape[1]
    union = np.empty(feature_count, dtype=np.uint8)
    # A literal 0 has a distinct Numba type, which would compile the callee twice.
    quad_start, quad, span, entry_count = int(np.int64(0)), 0, 0, 0
    for class_end in class_ends:
        while quad_start < class_end:
            size = sizes[quad] = min(QUAD_SIZE, class_end - quad_start)
            if len(foreground_mask):
                for target_index in range(quad_start + 1, quad_start + size):
                    _move_nearest_row(
                        foreground_mask, row_order, quad_start, target_index, class_end, union
                    )
            for group_start in range(0, feature_count, features_per_group):
                has_foreground = False
                for feature in range(group_start, group_start + features_per_group):
                    entry = entries[entry_count + feature - group_start]
                    entry[0] = feature
                    for row in range(QUAD_SIZE):
                        is_in_bounds = row < size and feature < feature_count
                        code = (
                            codes[row_order[quad_start + row], feature]
                            if is_in_bounds
                            else background
                        )
                        entry[1 + row] = code
                        has_foreground |= code != background
                entry_count += has_foreground * features_per_group
                if (
                    group_start + features_per_group
                ) % FEATURES_PER_SPAN == 0 or group_start + features_per_group >= feature_count:
                    span += 1
                    span_offsets[span] = entry_count
            quad_start += size
            quad += 1
