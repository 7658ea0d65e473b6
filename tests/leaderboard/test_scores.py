"""The leaderboard's intervals, compared with a bootstrap written as loops and with SciPy."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy import optimize, stats

from luroth.datasets.dataset import Dataset
from luroth.leaderboard.model_specs import ComplexityLevel, ModelSpec
from luroth.leaderboard.ranking import ModelRanking
from luroth.leaderboard.scores import BootstrapScores
from luroth.utils import seeds

# Class 0 is the rarer, so the strata are the classes. Rows 2i and 2i + 1 form group i.
LABELS = np.repeat([0, 1], [12, 20])
GROUPS = np.arange(32) // 2
T_QUANTILE = stats.t.ppf(0.975, 16 - 1)


def make_dataset(labels=LABELS, groups=GROUPS):
    classes = np.unique(labels).astype(str)
    return Dataset(labels[:, None], labels, classes, classes[:1], len(labels), (), groups=groups)


def make_predictions(is_correct, labels=LABELS):
    """Name the models of `is_correct`, of shape (models, rounds, rows), "a", "b" and so on."""
    return dict(zip("abc", np.where(is_correct, labels, 1 - labels), strict=False))


def compute_balanced_accuracy(is_correct, rows):
    return np.mean([is_correct[..., rows[LABELS[rows] == label]].mean(-1) for label in (0, 1)], 0)


def compute_wilson_interval(value, sample_size):
    """Return `value` and the proportions at which the score test's statistic is T_QUANTILE."""

    def compute_excess(proportion):
        return sample_size * (value - proportion) ** 2 - T_QUANTILE**2 * proportion * (
            1 - proportion
        )

    brackets = [(0, value - 1e-9), (value - 1e-9, 1)]
    return value, *(optimize.brentq(compute_excess, *bracket) for bracket in brackets)


@pytest.fixture(scope="module")
def reference():
    """Outcomes of three models in two rounds, and their in-bag and out-of-bag scores."""
    rng = np.random.default_rng(0)
    is_correct = rng.random((3, 2, 16))[..., GROUPS] < np.array([0.8, 0.5, 1])[:, None, None]
    in_bag_scores, out_of_bag_scores = [], []
    for replicate in range(1000):
        uniform = seeds.generate_uniform(16, "study", replicate)
        groups = np.concatenate([uniform[1:6] * 6, 6 + uniform[7:] * 10]).astype(int)
        rows = np.concatenate([2 * groups, 2 * groups + 1])
        in_bag_scores.append(compute_balanced_accuracy(is_correct, rows))
        out_of_bag_scores.append(
            compute_balanced_accuracy(is_correct, np.setdiff1d(range(32), rows))
        )
    return is_correct, np.array(in_bag_scores), np.mean(out_of_bag_scores, axis=-1)


def test_intervals_match_definition(reference):
    is_correct, in_bag_scores, out_of_bag_scores = reference
    scores = BootstrapScores(make_dataset(), make_predictions(is_correct))
    np.testing.assert_allclose(scores.in_bag_scores, in_bag_scores.mean(axis=-1))
    np.testing.assert_allclose(scores.out_of_bag_scores, out_of_bag_scores)
    recalls = [is_correct[..., label == LABELS].mean(axis=(1, 2)) for label in (0, 1)]
    np.testing.assert_allclose(scores.recalls.T, recalls)
    means = compute_balanced_accuracy(is_correct, np.arange(32)).mean(axis=-1)
    sample_size = means[0] * (1 - means[0]) / in_bag_scores[:, 0].var()
    expected = compute_wilson_interval(means[0], sample_size)
    assert astuple(scores.estimate_score("a")) == pytest.approx(expected)
    # A perfect score has the sample size of the group counts.
    expected = compute_wilson_interval(1, 2 * stats.hmean([6, 10]))
    assert astuple(scores.estimate_score("c")) == pytest.approx(expected)
    margin = T_QUANTILE * (in_bag_scores[:, 0] - in_bag_scores[:, 1]).mean(axis=-1).std()
    expected = means[0] - means[1] + np.array([0, -margin, margin])
    assert astuple(scores.estimate_difference("a", "b")) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("mean", "deviation", "expected_size"),
    [(0.6, 0.16, 0.24 / 0.16**2), (0.6, 0.3, 15 / np.e), (0.6, 0.01, 15), (0.6, 0, 15)],
)
def test_corrected_sample_size_is_clipped(mean, deviation, expected_size):
    """The model's uncorrected score is 1, with a sample size of 15."""
    scores = BootstrapScores(make_dataset(), make_predictions(np.ones((2, 1, 32))))
    scores.out_of_bag_scores = np.array([[mean + deviation, 0], [0, mean - deviation]])
    actual = scores.estimate_bias_corrected_score("a", [0, 1])
    assert astuple(actual) == pytest.approx(compute_wilson_interval(mean, expected_size))


def test_row_count_caps_sample_size():
    """Every group but one has a correct and a wrong row, so the score hardly varies."""
    is_correct = (np.arange(32) % 2 == 0) | (GROUPS == 0)
    scores = BootstrapScores(make_dataset(), make_predictions([[is_correct]]))
    expected = compute_wilson_interval((7 / 12 + 1 / 2) / 2, 2 * stats.hmean([12, 20]))
    assert astuple(scores.estimate_score("a")) == pytest.approx(expected)


def test_three_class_sample_size():
    labels = np.repeat([0, 1, 2], [3, 5, 8])
    scores = BootstrapScores(make_dataset(labels, np.arange(16)), {"a": labels[None]})
    expected = compute_wilson_interval(1, 3 * stats.hmean([3, 5, 8]))
    assert astuple(scores.estimate_score("a")) == pytest.approx(expected)


def test_single_group_class_keeps_its_recall():
    labels = np.array([0, 1, 1, 1])
    predictions = make_predictions(np.ones((1, 1, 4)), labels)
    scores = BootstrapScores(make_dataset(labels, np.arange(4)), predictions)
    assert (scores.in_bag_scores == 1).all() and (scores.out_of_bag_scores == 1).all()


def test_only_recommended_score_is_corrected(reference):
    specs = {name: ModelSpec(name, None, ComplexityLevel.LINEAR) for name in "ab"}
    ranking = ModelRanking(make_dataset(), specs, make_predictions(reference[0]))
    selected_indices = ranking.scores.in_bag_scores.round(9).argmax(axis=1)
    assert ranking.recommended == "a"
    assert ranking.estimate_corrected_score("b") == ranking.scores.estimate_score("b")
    assert ranking.estimate_corrected_score("a") == ranking.scores.estimate_bias_corrected_score(
        "a", selected_indices
    )
