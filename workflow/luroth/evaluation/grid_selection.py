"""Score a parameter grid on a protocol's splits, and select candidates from the scores."""

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.protocols import Protocol
from luroth.evaluation.search_results import ALL_SEEDS, ScoreGrid, SelectedCandidates
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.neuron.selection import select_best_candidate
from luroth.utils.arrays import Floats
from luroth.utils.errors import LurothError


def score_grid_block(
    data: Dataset,
    splitter: HoldoutSplitter,
    protocol: Protocol,
    seeds: list[int],
    sample_sizes: list[int],
    grid_search: GridSearch,
) -> ScoreGrid:
    """Score every candidate at each seed and sample size. Silent ones get `correct` = -1."""
    splits = list(splitter.generate_splits(data, dict.fromkeys(seeds, sample_sizes)))
    scores = grid_search.score_candidates(
        lambda: (
            protocol.build_training_data(split, size) for split in splits for size in sample_sizes
        )
    )
    correct, margin = scores.reshape(len(seeds), len(sample_sizes), 2, -1).transpose(2, 3, 0, 1)
    first_split_data = (protocol.build_training_data(splits[0], size) for size in sample_sizes)
    scored_row_counts = np.array(
        [
            len((training_data.tuning or training_data.train).labels)
            for training_data in first_split_data
        ]
    )
    axes = np.meshgrid(*grid_search.grid, indexing="ij")
    scaling, epsilon, b, q = (axis.ravel() for axis in axes)
    return ScoreGrid(
        scaling=scaling,
        epsilon=epsilon,
        b=b,
        q=q,
        seeds=np.array(seeds),
        counts=np.array(sample_sizes),
        scored=scored_row_counts,
        correct=np.nan_to_num(correct, nan=-1).astype(np.int32, order="C"),
        margin=np.ascontiguousarray(margin / scored_row_counts),
    )


def select_candidates(grid: ScoreGrid, per_seed: bool, worst: bool = False) -> SelectedCandidates:
    """Select the best candidate at each sample size, per seed or by the mean over seeds.

    With `worst`, also select the candidate with the lowest mean at the largest sample size.
    """
    if (grid.correct < 0).all():
        raise LurothError(
            "Every parameter setting is silent: no orbit comes within epsilon of every input. "
            "Use a larger search.epsilon or search.max_steps, or other values of b and q."
        )
    accuracy = grid.accuracy
    selections = []

    def add_selection(
        role: str, seed: int, size_index: int, sign: int, scores: Floats, margin: Floats
    ) -> None:
        """Append the best candidate if `sign` is 1, or the worst if -1. `margin` breaks ties."""
        candidate_index, tie_count = select_best_candidate(
            sign * scores[:, size_index], sign * margin[:, size_index]
        )
        selections.append(
            (
                candidate_index,
                role,
                seed,
                grid.counts[size_index],
                scores[candidate_index, size_index],
                tie_count,
            )
        )

    means = accuracy.mean(axis=1), grid.margin.mean(axis=1)
    for size_index in range(len(grid.counts)):
        if per_seed:
            for seed_index, seed in enumerate(grid.seeds):
                add_selection(
                    "selected",
                    seed,
                    size_index,
                    1,
                    accuracy[:, seed_index],
                    grid.margin[:, seed_index],
                )
        else:
            add_selection("selected", ALL_SEEDS, size_index, 1, *means)
    if worst:
        add_selection("worst", ALL_SEEDS, -1, -1, *means)
    indices, *columns = map(np.array, zip(*selections, strict=True))
    return SelectedCandidates(
        grid.scaling[indices], grid.epsilon[indices], grid.b[indices], grid.q[indices], *columns
    )
