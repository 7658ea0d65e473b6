"""The claims' statistics and rows, on inputs small enough to calculate directly."""

from dataclasses import astuple, replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from luroth.evaluation.intervals import Estimate
from luroth.evaluation.results import TrainingHistory
from luroth.evaluation.search_results import ScoreGrid
from luroth.experiments.learning_curves.tables.claim_statistics import (
    ClaimStatistics,
    MissingResultError,
)
from luroth.experiments.learning_curves.tables.claims import (
    compute_rule_bounds,
    compute_verdict,
    evaluate_claim,
)
from luroth.experiments.learning_curves.tables.protocol_results import ClaimEvidence
from luroth.utils.archive import save_arrays
from tests.helpers.claims import CLAIMS, make_curve_evidence, make_evidence

# Scaling, epsilon, b, q, and each seed's correct count out of 100.
CANDIDATES = [
    ("global", 0.1, 0.3, 0.1, [50, 60, 40]),
    ("global", 0.1, 0.3, 0.2, [70, 55, 48]),
    ("global", 0.1, 0.3, 0.3, [72, 70, 60]),
    ("global", 0.1, 0.6, 0.4, [0, 10, 20]),
    ("global", 0.1, 0.6, 0.6, [30, 35, 15]),
    ("global", 0.1, 0.6, 0.7, [-1, -1, -1]),
    ("global", 0.1, 0.9, 0.1, [80, 65, 71]),
    ("global", 0.2, 0.9, 0.2, [99, 99, 99]),
    ("per-feature", 0.1, 0.9, 0.3, [99, 99, 99]),
]


def make_grid():
    """Return CANDIDATES as the scores at 5 per class, after a size at which all score 1."""
    *axes, correct = map(np.array, zip(*CANDIDATES, strict=True))
    correct = np.stack([np.minimum(correct, 1), correct], axis=-1)
    return ScoreGrid(
        *axes, np.arange(3), np.array([2, 5]), np.array([10, 100]), correct, 0 * correct
    )


def make_statistics(evidence):
    return ClaimStatistics(evidence, "mnist", "blog")


def make_split_evidence(accuracies_by_size):
    points = {
        ("gls", size): SimpleNamespace(accuracies=np.array(accuracies))
        for size, accuracies in accuracies_by_size.items()
    }
    return make_evidence(SimpleNamespace(model_scores=points))


def compute_reference_interval(values):
    return np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval()


@pytest.fixture
def search():
    return make_statistics(make_evidence(grid=make_grid()))


def test_search_maximum_uses_blog_settings(search):
    assert search.compute_search_maximum(5) == pytest.approx([0.8, 0.7, 0.71])
    with pytest.raises(MissingResultError):
        search.compute_search_maximum(3)


def test_difference_from_best(search):
    assert search.compute_difference_from_best(5, 0.3, 0.2) == pytest.approx([-0.1, -0.15, -0.23])
    assert search.note == "By its mean it ranks 3 of 6 cells, 14.3 points below b = 0.9, q = 0.1."
    assert search.compute_difference_from_best(5, 0.9, 0.1) == pytest.approx([0, -0.05, 0])
    for b, q in [(0.6, 0.7), (0.3, 0.4), (0.9, 0.05)]:
        with pytest.raises(MissingResultError):
            search.compute_difference_from_best(5, b, q)


def test_worst_b_accuracy(search):
    actual = search.estimate_worst_b_accuracy(5)
    assert astuple(actual) == pytest.approx(compute_reference_interval([0.3, 0.35, 0.2]))
    assert all(text in search.note for text in ("b is 0.6.", "67.3%", "72.0%"))


def test_max_adjacent_difference(search):
    actual = search.estimate_max_adjacent_difference(5, 0.1)
    assert astuple(actual) == pytest.approx(compute_reference_interval([0.2, 0.15, 0.12]))
    assert "by 10.0 points" in search.note


def test_resampling_replaces_curve_and_grid(tmp_path):
    evidence, grid = make_split_evidence({2: [0.1], 5: [0.2]}), make_grid()
    result = evidence.results["mnist"]["blog"]
    result.grid = replace(grid, counts=np.array([5, 7]))
    result.resampling_path = tmp_path / "resampling.npz"
    arrays = {f"grid/{name}": array for name, array in vars(grid).items()}
    save_arrays(result.resampling_path, (arrays | {"gls/5": np.array([0.2, 0.3])}).items())
    statistics = make_statistics(evidence)
    assert statistics.get_split_accuracies("gls", 2).tolist() == [0.1]
    assert statistics.get_split_accuracies("gls", 5).tolist() == [0.2, 0.3]
    for size in (5, 7):
        assert statistics.compute_search_maximum(size) == pytest.approx([0.8, 0.7, 0.71])


def test_curve_maximum_includes_both_ends():
    evidence = make_split_evidence({1: [0.5, 0.1, 0.9], 2: [0.2, 0.2], 3: [0.3, 0.4], 4: [1, 1]})
    assert make_statistics(evidence).compute_curve_maximum("gls", 3).tolist() == [0.5, 0.4]


def test_min_difference_takes_minimum_of_each_bound():
    """The SVM is the closest baseline, but the noisier one has the lowest lower bound."""
    evidence = make_curve_evidence(
        lambda model, _, seed: {"gls": 0.75, "svm": 0.625}.get(model, 0.375 + seed / 8), overlap=200
    )
    scores, statistics = evidence.results["mnist"]["blog"].scores, make_statistics(evidence)
    baselines = ["svm", "neural-network"]
    closest, noisy = (scores.estimate_difference(("gls", 5), (name, 5)) for name in baselines)
    actual = statistics.estimate_min_difference(baselines[:1], [5])
    assert (actual, statistics.note) == (closest, "")
    actual = statistics.estimate_min_difference(baselines, [5])
    assert actual == Estimate(0.125, noisy.low, closest.high)
    assert "SVM, at 5 per class" in statistics.note
    assert statistics.compute_max_overlap("gls", 5).value == 0.05


def test_softmax_accuracies_at_step():
    accuracy = np.array([[0.1, 0.2, 0.3, 0.9]])
    evidence = ClaimEvidence({}, {}, [TrainingHistory(np.arange(1), accuracy, accuracy)])
    statistics = make_statistics(evidence)
    assert statistics.get_softmax_accuracies(3).tolist() == [0.3]
    with pytest.raises(MissingResultError):
        statistics.get_softmax_accuracies(5)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("equals", (0.5, 0.5)),
        ("above", (0.5, np.inf)),
        ("below", (-np.inf, 0.5)),
        ("about", (0.48, 0.52)),
        ("about-or-above", (0.48, np.inf)),
        ("about-or-below", (-np.inf, 0.52)),
    ],
)
def test_rule_bounds(rule, expected):
    assert compute_rule_bounds(rule, 0.5) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rule", "low", "high", "expected"),
    [
        ("above", 0.5, 0.6, "inconclusive"),
        ("above", 0.4, 0.5, "not reproduced"),
        ("below", 0.4, 0.5, "inconclusive"),
        ("below", 0.5, 0.6, "not reproduced"),
    ],
)
def test_verdict_at_threshold(rule, low, high, expected):
    assert compute_verdict(rule, 0.5, Estimate((low + high) / 2, low, high)) == expected


@pytest.mark.parametrize(("rule", "reaching_count"), [("about", 3), ("about-or-below", 2)])
def test_result_row(rule, reaching_count):
    """The claimed value is 0.8. Two values are within the tolerance, one of them at its bound."""
    values = [0.78, 0.8, 0.85, 0.9]
    claim = CLAIMS["mnist-80-at-20"].model_copy(update={"rule": rule})
    row, split_rows = evaluate_claim(claim, make_split_evidence({20: values}))
    expected = [np.mean(values), *np.percentile(values, [2.5, 97.5])]
    assert [row[name] for name in ("measured", "ci_low", "ci_high")] == pytest.approx(expected)
    assert (row["share_low"], row["share_high"]) == pytest.approx(
        stats.binomtest(2, 4).proportion_ci()
    )
    assert row["share_reaching"] == reaching_count / 4
    assert [split["meets_rule"] for split in split_rows] == [True, True, False, False]


@pytest.mark.parametrize(("split_count", "expected"), [(1, "inconclusive"), (2, "reproduced")])
def test_result_needs_two_splits(split_count, expected):
    row = evaluate_claim(
        CLAIMS["mnist-80-at-20"], make_split_evidence({20: [0.8] * split_count})
    ).row
    assert (row["verdict"], np.isnan(row["ci_low"])) == (expected, split_count == 1)


@pytest.mark.parametrize(
    ("claim_id", "title", "test_per_class", "expected"),
    [
        (
            "mnist-80-at-20",
            "MNIST",
            None,
            "On the official test set, under holdout, the mean is 70.0%, and 1 of 2 draws reach "
            "the figure.",
        ),
        ("mnist-80-at-20", "Digits", 25, "Measured on Digits."),
        ("mnist-75-at-20", "MNIST", None, ""),
    ],
)
def test_claim_notes(claim_id, title, test_per_class, expected):
    evidence = make_split_evidence({20: [0.1, 0.2]})
    holdout = make_split_evidence({20: [0.55, 0.85]}).results["mnist"]["blog"]
    holdout.metadata = SimpleNamespace(test_per_class=test_per_class)
    evidence.results["mnist"]["holdout"] = holdout
    evidence.datasets["mnist"] = SimpleNamespace(title=title)
    assert evaluate_claim(CLAIMS[claim_id], evidence).row["note"] == expected


def test_missing_result_has_no_splits():
    row, split_rows = evaluate_claim(CLAIMS["mnist-80-at-20"], ClaimEvidence({}, {}, []))
    assert split_rows == [] and np.isnan([row["draws"], row["share_reaching"]]).all()
