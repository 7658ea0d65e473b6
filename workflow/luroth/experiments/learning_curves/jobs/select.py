"""Merge the blocks of a grid search, and select parameter settings from it."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from luroth.evaluation.grid_selection import select_candidates
from luroth.evaluation.search_results import ScoreGrid
from luroth.utils import archive


@dataclass(frozen=True)
class SelectionOptions:
    per_seed: bool
    worst: bool


def run(output: Path, blocks: list[Path], options: SelectionOptions) -> None:
    grid = merge_score_grids([ScoreGrid.load(path) for path in blocks])
    candidates = select_candidates(grid, options.per_seed, options.worst)
    grid_without_margins = replace(grid, margin=np.empty(0))
    archive.save_arrays(
        output,
        chain(candidates.iter_arrays("choices/"), grid_without_margins.iter_arrays("grid/")),
        compress=True,
    )


def merge_score_grids(blocks: list[ScoreGrid]) -> ScoreGrid:
    """Merge `blocks`, which must be grouped by grid block and ordered by seed within a group."""
    seed_block_count = len({block.seeds[0] for block in blocks})
    groups = [
        blocks[start : start + seed_block_count]
        for start in range(0, len(blocks), seed_block_count)
    ]
    arrays = {
        axis: np.concatenate([getattr(group[0], axis) for group in groups])
        for axis in ("scaling", "epsilon", "b", "q")
    }
    arrays |= {
        name: np.concatenate(
            [np.hstack([getattr(block, name) for block in group]) for group in groups]
        )
        for name in ("correct", "margin")
    }
    # Grid order breaks the last ties, so it must not depend on the partition into blocks.
    order = np.lexsort([arrays[axis] for axis in ("q", "b", "epsilon", "scaling")])
    for name in arrays:
        arrays[name] = arrays[name][order]
    seeds = np.concatenate([block.seeds for block in groups[0]])
    return ScoreGrid(seeds=seeds, counts=blocks[0].counts, scored=blocks[0].scored, **arrays)
