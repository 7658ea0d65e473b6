"""Simulated coverage of the two-way bootstrap's 95% confidence intervals."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from luroth.datasets.dataset import Dataset
from luroth.evaluation.intervals import (
    TwoWayBootstrap,
    compute_clopper_pearson_interval,
    compute_t_interval,
)
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import FEW_SHOT, HOLDOUT
from luroth.evaluation.results import load_evaluation_results, save_evaluation_results
from luroth.evaluation.scoring import ScoredResults
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.follow_ups.tables import METRICS
from luroth.methods import discover_methods
from tests.helpers.coverage_study import SimulationDesign, simulate_coverage

SIMULATION_COUNT = 1000
BOOTSTRAP_COUNT = 20  # reused across simulations: building a bootstrap is the expensive step


def simulate_paired_differences(
    rng, seed_count, population_size, test_size, seed_effect, row_effect
):
    """Yield bootstrap and t intervals for two equally accurate models (true difference 0)."""
    rows = np.array([rng.permutation(population_size)[:test_size] for _ in range(seed_count)])
    bootstrap = TwoWayBootstrap(rows, rows % 2, "simulation")
    for _ in range(SIMULATION_COUNT // BOOTSTRAP_COUNT):
        seed_noise, row_noise = (
            rng.normal(size=(seed_count, 1)),
            rng.normal(size=population_size)[rows],
        )
        skill_difference = seed_effect * seed_noise + row_effect * row_noise
        first, second = (
            sign * skill_difference + rng.normal(size=rows.shape) > -0.7 for sign in (1, -1)
        )
        difference = bootstrap.resample_accuracy(first) - bootstrap.resample_accuracy(second)
        yield bootstrap.estimate_mean(difference), compute_t_interval(difference.seed_means)


def compute_coverage(*design):
    """Return how often the bootstrap interval and the t interval contain the true difference.

    `design` holds the arguments of `simulate_paired_differences` after `rng`.
    """
    rng = np.random.default_rng(0)
    simulations = [
        intervals
        for _ in range(BOOTSTRAP_COUNT)
        for intervals in simulate_paired_differences(rng, *design)
    ]
    return np.mean(
        [
            [interval.low <= 0 <= interval.high for interval in intervals]
            for intervals in simulations
        ],
        axis=0,
    )


@pytest.mark.parametrize(
    "design",
    [
        pytest.param((30, 150, 75, 0.2, 0.5), id="overlapping splits of a small dataset"),
        pytest.param((10, 400, 400, 0.2, 0.3), id="one shared test set"),
        pytest.param((3, 400, 400, 0.3, 0.1), id="three seeds"),
    ],
)
def test_bootstrap_coverage(design):
    # The standard error of a coverage near 95% is 0.7 points here.
    assert 0.93 <= compute_coverage(*design)[0] <= 0.995


def test_seed_only_interval_undercovers():
    two_way, seed_only = compute_coverage(30, 150, 75, 0.0, 1.0)
    assert seed_only < 0.7 < 0.92 <= two_way


@pytest.mark.parametrize(("seed_count", "simulation_count"), [(30, 250), (300, 120)])
def test_small_dataset_coverage_needs_pool_variance(seed_count, simulation_count):
    """Pool variance comes from all seeds sampling training rows from one finite pool."""
    (with_pool_variance, without_pool_variance), _ = simulate_coverage(
        SimulationDesign(seed_count), simulation_count, fresh_tables=30
    )
    accuracies, differences = np.split(with_pool_variance, 2)
    assert accuracies.mean() >= 0.93 and differences.mean() >= 0.93
    assert without_pool_variance.min() < 0.9


def test_large_pool_variance_negligible():
    """`pool_fraction` is the fraction of the available training rows that one split uses."""
    rng = np.random.default_rng(0)
    rows = np.tile(np.arange(2000), (30, 1))
    is_correct = rng.random(rows.shape) < rng.normal(0.65, 0.03, (30, 1))
    bootstrap = TwoWayBootstrap(rows, rows % 10, "large")
    infinite_pool, mnist_pool, half_pool, full_pool = (
        bootstrap.estimate_mean(bootstrap.resample_accuracy(is_correct, pool_fraction))
        for pool_fraction in (0, 5 / 5000, 0.5, 1)
    )
    assert 1 < (mnist_pool.high - mnist_pool.low) / (infinite_pool.high - infinite_pool.low) < 1.02
    # At pool_fraction=0.5 the interval is as wide as that of a single split.
    assert half_pool.high - half_pool.value > 2 * is_correct.mean(axis=1).std(ddof=1)
    assert np.isnan(full_pool.low)


@pytest.mark.parametrize(
    ("method", "protocol", "is_shared", "expected"),
    [
        ("no-neuron-tuned", FEW_SHOT, False, 5 / 50),
        ("no-neuron-tuned", HOLDOUT, False, 20 / 50),
        ("lda", HOLDOUT, False, 5 / 50),
        ("logistic-same-labels", HOLDOUT, False, 20 / 50),
        ("no-neuron-tuned", HOLDOUT, True, 5 / 10),
    ],
)
def test_pool_fraction_reaches_replicates(tmp_path, method, protocol, is_shared, expected):
    """`expected` is the labelled rows that `method` uses over those available, per class."""
    labels, feature_names = np.arange(100) % 2, np.array([], dtype=str)
    values = np.random.default_rng(0).normal(labels[:, None], size=(100, 3))
    data = Dataset(values, labels, np.array(["a", "b"]), feature_names, 100, np.array([]))
    splits = HoldoutSplitter("toy", "holdout", is_shared, 15, 25).generate_splits(
        data, {0: [5], 1: [5]}
    )
    save_evaluation_results(
        tmp_path / "t.npz", evaluate_method(method, discover_methods()[method], protocol, splits)
    )
    scored_results = ScoredResults(load_evaluation_results(tmp_path / "t.npz"), 2, "toy")
    assert scored_results.model_scores[method, 5].replicates.pool_fraction == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("success_count", "sample_count"), [(0, 30), (25, 300), (10, 10)])
def test_clopper_pearson_matches_scipy(success_count, sample_count):
    actual = compute_clopper_pearson_interval(success_count, sample_count)
    assert (actual.low, actual.high) == pytest.approx(
        tuple(binomtest(success_count, sample_count).proportion_ci())
    )


def test_single_seed_interval_is_nan():
    rows = np.arange(10)[None]
    bootstrap = TwoWayBootstrap(rows, rows % 2, "one")
    estimate = bootstrap.estimate_mean(bootstrap.resample_accuracy(rows < 7))
    assert estimate.value == 0.7
    assert np.isnan([estimate.low, estimate.high]).all()


def test_resample_score_matches_accuracy_and_sklearn():
    rng = np.random.default_rng(0)
    rows = np.array([rng.permutation(90)[:40] for _ in range(5)])
    labels, predictions = rows % 3, rng.integers(3, size=rows.shape)
    bootstrap = TwoWayBootstrap(rows, labels, "scores")
    scored = bootstrap.resample_score(METRICS["accuracy"], labels, predictions, 3)
    np.testing.assert_allclose(
        scored.weighted_sums, bootstrap.resample_accuracy(labels == predictions).weighted_sums
    )
    expected = [
        f1_score(*seed_pair, average="macro") for seed_pair in zip(labels, predictions, strict=True)
    ]
    f1 = bootstrap.resample_score(METRICS["macro_f1"], labels, predictions, 3)
    np.testing.assert_allclose(f1.seed_means, expected)
