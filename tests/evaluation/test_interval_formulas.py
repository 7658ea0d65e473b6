"""The interval formulas, compared with SciPy and with a bootstrap written as loops."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from luroth.evaluation.intervals import (
    BootstrapReplicates,
    Estimate,
    TwoWayBootstrap,
    compute_clopper_pearson_interval,
    compute_t_interval,
)
from luroth.evaluation.metrics import compute_balanced_accuracy, compute_macro_f1
from luroth.utils import seeds


def resample_items(items, *seed_parts):
    """Return 500 resamples of `items`, one per row."""
    indices = seeds.generate_integers(len(items), len(items) * 500, "bootstrap", *seed_parts)
    return items[indices.reshape(-1, 500).T]


def compute_replicate_means(rows, is_correct):
    """Return the accuracy on each resample of seeds and rows. A row's class is its parity."""
    class_rows = [np.unique(rows[rows % 2 == label]) for label in (0, 1)]
    row_samples = np.hstack([resample_items(class_rows[label], "class", label) for label in (0, 1)])
    seed_samples = resample_items(np.arange(len(rows)), "seeds")
    means = []
    for row_sample, seed_sample in zip(row_samples, seed_samples, strict=True):
        weights = np.bincount(row_sample, minlength=rows.max() + 1)[rows[seed_sample]]
        if weights.any():
            means.append(np.average(is_correct[seed_sample], weights=weights))
    return means


@pytest.mark.parametrize(
    ("seed_count", "row_count", "test_size", "pool_factor"),
    [(6, 40, 40, 0.25), (6, 60, 40, 0.32), (2, 400, 400, 0.25), (3, 2000, 2, 0.32)],
)
def test_bootstrap_interval_matches_definition(seed_count, row_count, test_size, pool_factor):
    """`pool_factor` is f / (1 - f) for a shared test set and 2f(1 - f) otherwise, at f = 0.2."""
    rng = np.random.default_rng(0)
    rows = np.array([rng.permutation(row_count)[:test_size] for _ in range(seed_count)])
    is_correct = rng.random(row_count)[rows] + rng.normal(0, 0.1, rows.shape) < 0.5
    seed_variance = is_correct.mean(axis=1).var(ddof=1)
    row_variance = np.var(compute_replicate_means(rows, is_correct), ddof=1) - (
        is_correct.mean(axis=1).var() / seed_count
    )
    half_width = np.hypot(
        stats.t.ppf(0.975, seed_count - 1)
        * np.sqrt(seed_variance * (1 / seed_count + pool_factor)),
        stats.norm.ppf(0.975) * np.sqrt(max(row_variance, 0)),
    )
    bootstrap = TwoWayBootstrap(rows, rows % 2)
    actual = bootstrap.estimate_mean(bootstrap.resample_accuracy(is_correct, 0.2))
    expected = is_correct.mean() + np.array([0, -half_width, half_width])
    assert astuple(actual) == pytest.approx(np.clip(expected, -1, 1))


def test_constant_accuracy_has_zero_width():
    rows = np.tile(np.arange(10), (3, 1))
    bootstrap = TwoWayBootstrap(rows, rows % 2)
    assert bootstrap.estimate_mean(bootstrap.resample_accuracy(rows < 0)) == Estimate(0, 0, 0)


def test_default_pool_fraction_is_zero():
    rows = np.arange(4)[None]
    bootstrap, labels = TwoWayBootstrap(rows, rows % 2), rows % 2
    assert bootstrap.resample_accuracy(rows < 2).pool_fraction == 0
    assert bootstrap.resample_score(compute_macro_f1, labels, labels, 2).pool_fraction == 0


def test_replicate_difference_and_mean():
    first = BootstrapReplicates(np.array([0.5, 0.75]), np.array([[2, 4], [6, 8]]), 0.1)
    second = BootstrapReplicates(np.array([0.25, 0.25]), np.array([[0, 2], [2, 2]]), 0.3)
    np.testing.assert_equal(astuple(first - second), ([0.25, 0.5], [[2, 2], [4, 6]], 0.3))
    np.testing.assert_equal(
        astuple(BootstrapReplicates.compute_mean([first, second])),
        ([0.375, 0.5], [[1, 3], [4, 5]], 0.3),
    )


def test_half_width_is_clipped():
    assert Estimate.from_half_width(0.5, 3) == Estimate(0.5, -1, 1)


def test_uncertainty_adds_in_quadrature():
    estimate = Estimate(0.5, 0.47, 0.53)
    actual = estimate.add_uncertainty(Estimate(0.2, 0.16, 0.24))
    assert astuple(actual) == pytest.approx((0.5, 0.45, 0.55))
    np.testing.assert_equal(astuple(estimate.add_uncertainty(Estimate(0.2))), (0.5, np.nan, np.nan))


def test_t_interval_of_two_values():
    values = np.array([0.5, 0.52])
    expected = (0.51, *stats.ttest_1samp(values, 0).confidence_interval())
    assert astuple(compute_t_interval(values)) == pytest.approx(expected)


@pytest.mark.parametrize("success_count", range(4))
def test_clopper_pearson_of_three_samples(success_count):
    expected = (success_count / 3, *stats.binomtest(success_count, 3).proportion_ci())
    assert astuple(compute_clopper_pearson_interval(success_count, 3)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("confusion", "balanced_accuracy", "macro_f1"),
    [([[1, 0], [1, 3]], (1 + 3 / 4) / 2, (2 / 3 + 6 / 7) / 2), ([[1, 0], [0, 0]], 1, 1)],
)
def test_metrics_with_single_row_class(confusion, balanced_accuracy, macro_f1):
    assert compute_balanced_accuracy(np.array(confusion)) == pytest.approx(balanced_accuracy)
    assert compute_macro_f1(np.array(confusion)) == pytest.approx(macro_f1)
