"""The blog's search on images: 1,881 parameter settings x 10 seeds, at 21 samples per class."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.references import (
    MAX_STEPS,
    Reference,
    compute_cosines,
    find_first_argmax,
    load_mnist,
)
from benchmarks.timing import format_comparison, require_match, time_call
from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import read_dataset
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block
from luroth.evaluation.protocols import BLOG
from luroth.evaluation.search_results import ScoreGrid
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.neuron.grid import BLOG_B, BLOG_Q, ParameterGrid
from luroth.neuron.scaling import PIXEL_LEVELS
from luroth.utils.arrays import Ints

SAMPLED_CANDIDATE_COUNT = 12
SEEDS, SAMPLES_PER_CLASS = list(range(10)), 21


def run_benchmarks(reference: Reference, cifar: Path | None) -> Iterator[str]:
    """Yield a Markdown row of timings for MNIST, and one for the archive `cifar` if given."""
    yield _compare_search("MNIST", load_mnist(), 500, reference)
    if cifar:
        data = read_dataset("cifar", {"archive": cifar}, {"repeats": "keep"})
        is_full_dataset = data.test_start == 50_000
        yield _compare_search(
            "CIFAR-10" if is_full_dataset else "CIFAR-10 sample",
            data,
            500 if is_full_dataset else 200,
            reference,
        )


def _compare_search(title: str, data: Dataset, test_size: int, reference: Reference) -> str:
    """Return a Markdown row that times the grid search. `test_size` is in rows per class."""
    splitter = HoldoutSplitter(
        "benchmark",
        "blog",
        is_shared=True,
        validation_size=0,
        test_size=test_size,
        has_overlap=True,
    )

    def run_search(b: list[float], q: list[float]) -> ScoreGrid:
        grid_search = GridSearch(ParameterGrid(["global"], b=b, q=q), MAX_STEPS)
        return score_grid_block(data, splitter, BLOG, SEEDS, [SAMPLES_PER_CLASS], grid_search)

    run_search([0.3], [0.2])  # Loads the compiled code.
    grid, luroth_time = time_call(lambda: run_search(list(BLOG_B), list(BLOG_Q)), 5)

    # The reference transforms each image once, even if several splits contain it.
    splits = list(splitter.generate_splits(data, {seed: [SAMPLES_PER_CLASS] for seed in SEEDS}))
    train_indices, test_indices = (
        np.array([split.train_indices_by_class for split in splits]),
        splits[0].held_out.test_indices,
    )
    used_indices = np.union1d(train_indices, test_indices)
    train_positions, test_positions = (
        np.searchsorted(used_indices, train_indices),
        np.searchsorted(used_indices, test_indices),
    )
    inputs = PIXEL_LEVELS[data.values[used_indices]]

    def count_reference_correct(index: int) -> Ints:
        """Return the number of correct test predictions per split, for candidate `index`."""
        times = reference.compute_firing_times(inputs, float(grid.b[index]), float(grid.q[index]))
        means, test_times = (
            times[train_positions].mean(axis=2).reshape(-1, times.shape[1]),
            times[test_positions],
        )
        squared_norms = (np.einsum("ij,ij->i", vectors, vectors) for vectors in (test_times, means))
        scores = compute_cosines(
            test_times @ means.T, next(squared_norms)[:, None], next(squared_norms)
        )
        predictions = find_first_argmax(scores.reshape(len(test_times), len(splits), -1))
        return np.asarray((predictions == data.labels[test_indices, None]).sum(axis=0))

    active_indices = np.flatnonzero(grid.correct[:, 0, 0] >= 0)
    sampled_indices = np.random.default_rng(0).choice(
        active_indices, SAMPLED_CANDIDATE_COUNT, replace=False
    )
    # Idle BLAS threads spin, which would count against the reference's CPU time.
    with threadpool_limits(1, "blas"):
        correct_counts, reference_time = time_call(
            lambda: [count_reference_correct(index) for index in sampled_indices]
        )
        blas_rate = _measure_matmul_rate()
    workload = f"{title} search, {len(test_positions):,} test images"
    require_match(np.array_equal(correct_counts, grid.correct[sampled_indices, :, 0]), workload)
    dense_rate = (
        len(active_indices)
        * len(test_positions)
        * inputs.shape[1]
        * train_positions[..., 0].size
        / luroth_time.cpu
    )
    notes = (
        f"reference extrapolated from {SAMPLED_CANDIDATE_COUNT} settings; "
        f"Luroth takes {1000 * luroth_time.cpu / len(active_indices):.2f} ms per setting, "
        "which as a dense product is "
        f"{dense_rate / blas_rate:.0%} of BLAS's {2 * blas_rate / 1e9:.0f} float32 GFLOP/s"
    )
    return format_comparison(
        workload,
        reference.name,
        reference_time * (len(active_indices) / SAMPLED_CANDIDATE_COUNT),
        luroth_time,
        notes,
    )


def _measure_matmul_rate() -> float:
    """Return BLAS's float32 multiply-adds per second."""
    square = np.ones((2000, 2000), dtype=np.float32)
    other = square.copy()
    return 2000**3 / time_call(lambda: square @ other)[1].wall
