"""The suite's statistics, compared with SciPy and with their definitions."""

from dataclasses import astuple
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from luroth.experiments.suite import analysis, statistics
from luroth.experiments.suite.analysis_plans import FIRST_PLAN, SECOND_PLAN
from luroth.utils import seeds

SAMPLE_SIZES = [2, 5, 10, 20]


def test_preregistered_constants():
    assert (analysis.SEED_COUNT, analysis.TEST_PER_CLASS) == (10, 200)
    np.testing.assert_allclose(analysis.B_AXIS, np.linspace(0.05, 0.95, 19))
    np.testing.assert_allclose(analysis.Q_AXIS, np.linspace(0, 0.98, 99))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0, 0.02, "unsettled"),
        (-0.02, 0, "unsettled"),
        (0, 0, "equivalent"),
        (-0.01, 0.005, "unsettled"),
        (-0.005, 0.01, "unsettled"),
    ],
)
def test_verdict_bounds_are_strict(low, high, expected):
    assert SECOND_PLAN.classify_difference(low, high) == expected


def test_rounding_errors_count_as_ties():
    row = statistics.summarise_differences(np.array([1e-12, -1e-12, 1e-6, -1e-6, -0.1]), FIRST_PLAN)
    assert (row["wins"], row["losses"]) == (1, 2)


@pytest.mark.parametrize(
    ("percentages", "method"), [([1, 2, -3, 4, 5, 6], "exact"), ([1, -1, 2, 2, 3, 4], "asymptotic")]
)
def test_wilcoxon_ignores_rounding_errors(percentages, method):
    differences = np.array([0, *percentages]) / 100 + np.arange(1, 8) * 1e-13
    expected = stats.wilcoxon(percentages, method=method).pvalue
    assert statistics.compute_wilcoxon_p_value(differences) == pytest.approx(expected)


def test_p_values_are_clipped():
    assert statistics.compute_wilcoxon_p_value(np.zeros(3)) == 1
    assert statistics.apply_holm_correction(np.array([0.7, 0.6])).tolist() == [1, 1]


def test_simulated_study_count():
    counts = statistics.simulate_verdicts(np.array([0.3, 0.301]), -0.005, 4, SECOND_PLAN)
    assert counts == {"slightly worse": 1000}


@pytest.mark.parametrize(("dataset_count", "offset"), [(2, 0.57), (12, 0.57), (12, 0.66)])
def test_label_ratio_matches_percentile_bootstrap(dataset_count, offset):
    rng = np.random.default_rng(0)
    curves = np.array([0.5, 0.6, 0.64, 0.72]) + rng.normal(0, 0.01, (dataset_count, 4))
    scores = rng.normal(offset, 0.01, dataset_count)

    def compute_ratio(indices):
        mean_curve = curves[indices].mean(axis=0)
        return np.exp(np.interp(scores[indices].mean(), mean_curve, np.log(SAMPLE_SIZES))) / 5

    resamples = seeds.generate_integers(dataset_count, 2000 * dataset_count, "label ratio")
    ratios = [compute_ratio(indices) for indices in resamples.reshape(2000, -1)[1:]]
    expected = (compute_ratio(slice(None)), *np.percentile(ratios, [2.5, 97.5]))
    actual = statistics.estimate_label_ratio(scores, curves, SAMPLE_SIZES, 5)
    assert astuple(actual) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("curve", "score", "expected_size"),
    [
        ([0.5, 0.7], 0.6, 10**0.5),
        ([0.5, 0.7], 0.49, np.nan),
        ([0.5, 0.7], 0.71, np.nan),
        ([0.5], 0.5, np.nan),
        ([0.7, 0.5], 0.6, np.nan),
        ([0.5, 0.7, 0.55, 0.8], 0.6, 10**0.5),
        ([0.5, 0.6, 0.6, 0.8], 0.6, 5),
    ],
)
def test_label_ratio_uses_first_crossing(curve, score, expected_size):
    """One dataset gives a ratio without an interval."""
    actual = statistics.estimate_label_ratio(
        np.array([score]), np.array([curve]), SAMPLE_SIZES[: len(curve)], 5
    )
    assert astuple(actual) == pytest.approx((expected_size / 5, np.nan, np.nan), nan_ok=True)


@pytest.mark.parametrize("curve", [[0.6, 0.5], [0.5, 0.5]])
def test_undefined_resamples_give_no_interval(curve):
    """Of all resamples, 30% omit the first dataset, and their mean `curve` does not rise."""
    curves = np.array([[0.3, 0.9], curve, curve])
    score = curves.mean()
    for order in permutations(range(3)):
        actual = statistics.estimate_label_ratio(np.full(3, score), curves[list(order)], [2, 8], 4)
        assert astuple(actual) == pytest.approx((1, np.nan, np.nan), nan_ok=True)


def test_label_ratio_near_largest_size():
    """The ratio of 2.2 is measured, since sizes up to 12 give ratios up to 2.4."""
    curves = np.log([[2, 12]]) / 10
    actual = statistics.estimate_label_ratio(np.log([11]) / 10, curves, [2, 12], 5)
    assert actual.value == pytest.approx(2.2)
