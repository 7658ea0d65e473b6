"""The suite's tables, compared with calculations on the score array."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from luroth.datasets.dataset import Dataset
from luroth.experiments.suite import results
from luroth.experiments.suite.analysis_plans import SECOND_PLAN
from luroth.experiments.suite.statistics import simulate_verdicts

MODELS = ["gls-ensemble", "extra-trees", "svm"]
# Axes: dataset, model.
SCORES = np.array([[0.9, 0.8, 0.1], [0.7, 0.65, 0], [0.6, 0.62, 0.7], [0.8, 0.5, 0.05]])


def make_score_frame(scores, models=MODELS, part="explore", samples_per_class=5):
    """Return suite.csv with two seeds, whose means are `scores` of shape (datasets, models)."""
    return pd.DataFrame(
        [
            (f"d{dataset}", part, models[model], samples_per_class, score * factor)
            for (dataset, model), score in np.ndenumerate(scores)
            for factor in (0.99, 1.01)
        ],
        columns=["table", "part", "model", "samples_per_class", "balanced_accuracy"],
    )


def make_results(*frames):
    dataset = SimpleNamespace(part="explore", coded_categories=1)
    metadata = SimpleNamespace(gls_models=["gls-ensemble"], tables={"d1": dataset})
    return results.SuiteResults(pd.concat(frames), metadata)


def test_summary_matches_scipy():
    rows = pd.DataFrame(make_results(make_score_frame(SCORES)).build_summary_rows())
    assert rows.model.tolist() == MODELS
    np.testing.assert_allclose(rows.balanced_accuracy, SCORES.mean(axis=0))
    np.testing.assert_allclose(rows.mean_rank, stats.rankdata(-SCORES, axis=1).mean(axis=0))
    expected = np.clip(stats.ttest_1samp(SCORES, 0).confidence_interval(), 0, 1)
    np.testing.assert_allclose([rows.ci_low, rows.ci_high], expected)


def test_comparisons_use_common_datasets():
    frame = make_score_frame(SCORES).query("model != 'svm' or table != 'd2'")
    rows = pd.DataFrame(make_results(frame).build_comparison_rows())
    assert rows.rival.tolist() == MODELS[1:]
    np.testing.assert_allclose(rows.difference, [0.43 / 4, 2.25 / 3])
    # Both exact p-values are 1/4, and Holm's correction doubles the first.
    np.testing.assert_allclose(rows.p_holm, [0.5, 0.5])


def test_dataset_description():
    values = np.array([[1, 0, 4, 2], [2, 1, 1, 7], [3, 0, 2, 1], [5, 1, 0, 3]], dtype=float)
    names = np.array(list("abcd"))
    dataset = Dataset(values, np.arange(4) % 2, names[:2], names, 4, (), categories={1: ["x", "y"]})
    row = make_results(make_score_frame(SCORES)).describe_dataset("d1", dataset)
    correlations = np.corrcoef(values.T)[[0, 0, 2], [2, 3, 3]]
    assert row["correlation"] == round(np.abs(correlations).mean(), 6)
    assert row["lead"] == pytest.approx(0.05)


@pytest.mark.parametrize(("sample_sizes", "expected"), [([5], []), ([5, 20], [2, 4**0.25])])
def test_label_ratios_by_part(sample_sizes, expected):
    scores = {5: [[0.7, 0.6, 0.65]], 20: [[0.9, 0.8, 0.85]]}
    frames = [make_score_frame(scores[size], samples_per_class=size) for size in sample_sizes]
    rows = make_results(*frames, make_score_frame(SCORES, part="replication"))
    assert [row["ratio"] for row in rows.build_label_ratio_rows()] == pytest.approx(expected)


def test_subgroups_by_part():
    scores = np.random.default_rng(0).random((4, len(SECOND_PLAN.models)))
    datasets = pd.DataFrame({"table": ["d0", "d1", "d2", "d3"], "coded_categories": 0})
    rows = make_results(make_score_frame(scores, SECOND_PLAN.models, "replication"))
    parts = ["replication", "explore", "replication", "unknown"]
    assert {row["tables"] for row in rows.build_subgroup_rows(datasets.assign(part=parts))} == {2}


@pytest.mark.parametrize("dataset_count", [1, 2])
def test_power_excludes_replication(dataset_count, monkeypatch):
    """The simulation itself is tested in test_statistics.py, so it has few replicates here."""
    for module in ("results", "statistics"):
        monkeypatch.setattr(f"luroth.experiments.suite.{module}.POWER_REPLICATE_COUNT", 20)
    models = SECOND_PLAN.models
    scores = np.random.default_rng(0).normal(0.7, 0.04, (dataset_count, len(models)))
    suite = make_results(
        make_score_frame(scores, models), make_score_frame(scores / 2, models, "replication")
    )
    actual = {
        (row["question"], row["true_difference"], row["verdict"]): row["probability"]
        for row in suite.build_power_rows()
        if row["probability"]
    }
    means = dict(zip(models, scores.T, strict=True))
    expected = {
        (question.name, difference, verdict): count / 20
        for question, difference in product(SECOND_PLAN.questions, (0, 0.005, 0.01, 0.02))
        for verdict, count in simulate_verdicts(
            means[question.model] - means[question.baseline], difference, 100, SECOND_PLAN
        ).items()
    }
    assert actual == (expected if dataset_count > 1 else {})


def test_control_rows_skip_missing_baselines():
    models = ["gls-ensemble", "gls", "extra-trees"]
    rows = list(results.build_control_rows(make_score_frame(SCORES, models)))
    assert [row["question"] for row in rows] == [
        question.name for question in SECOND_PLAN.questions if question.baseline in models
    ]
    for row in rows:
        pair = (SCORES[:, models.index(row[key])] for key in ("model", "rival"))
        expected = np.clip(stats.ttest_rel(*pair).confidence_interval(0.99), -1, 1)
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected)


def test_epsilon_rows():
    rows = results.build_epsilon_rows("gls", make_score_frame(SCORES[:, :2], [0.1, 0.2]))
    actual = {row["epsilon"]: row["balanced_accuracy"] for row in rows}
    assert actual == pytest.approx({0.1: 0.75, 0.2: 0.6425})
