"""Score a block of the parameter grid on a block of seeds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block
from luroth.evaluation.protocols import PROTOCOLS_WITH_ORACLE
from luroth.evaluation.search_results import ScoreGrid
from luroth.evaluation.splitters import HoldoutSplitter


def run(
    output: Path,
    dataset: Path,
    splitter: HoldoutSplitter,
    protocol: str,
    seeds: list[int],
    sample_sizes: list[int],
    grid_search: GridSearch,
    best_only: bool,
) -> None:
    """Save the block's ScoreGrid. With `best_only`, only top-scoring candidates keep a margin."""
    grid = score_grid_block(
        Dataset.load(dataset),
        splitter,
        PROTOCOLS_WITH_ORACLE[protocol],
        seeds,
        sample_sizes,
        grid_search,
    )
    (drop_non_best_margins(grid) if best_only else grid).save(output, compress=True)


def drop_non_best_margins(grid: ScoreGrid) -> ScoreGrid:
    """Zero the margins of all but each seed's top-scoring candidates, so that they compress.

    With per-seed selection, no other margin can break a tie.
    """
    return replace(grid, margin=np.where(grid.correct == grid.correct.max(axis=0), grid.margin, 0))
