"""Rows of the learning-curve tables, on synthetic scores."""

from types import SimpleNamespace

import numpy as np
import pytest

from luroth.experiments.learning_curves.tables import curves
from tests.helpers.claims import make_curve_evidence


def make_method(rival=True, tuned=False, trains_on_validation=False):
    return SimpleNamespace(rival=rival, tuned=tuned, trains_on_validation=trains_on_validation)


def make_holdout_results(accuracies, **metadata):
    """Return results of two classes. `accuracies` maps (model, size) to each seed's accuracy."""
    points = {
        key: SimpleNamespace(accuracies=np.array(values), seed_scores=values)
        for key, values in accuracies.items()
    }
    defaults = {"search_at": [5], "per_seed": True, "search_seeds": 3, "scored_on": "validation"}
    defaults |= {"validation_per_class": 10, "test_per_class": 30, "search_test_per_class": 20}
    return SimpleNamespace(
        dataset="toy",
        protocol="holdout",
        key_columns={},
        class_count=2,
        metadata=SimpleNamespace(**defaults | metadata),
        scores=SimpleNamespace(model_scores=points),
        methods={
            "gls": make_method(rival=False, tuned=True),
            "gls-blog": make_method(rival=False),
            "svm": make_method(tuned=True),
            "same-labels": make_method(trains_on_validation=True),
        },
    )


def test_samples_needed_uses_common_sizes():
    """Only GLS has size 3. The two models with size 2 alone do not belong in the table."""
    accuracies = {("gls", 5): [1], ("gls", 3): [0.9], ("gls", 2): [0.1, 0.7]}
    accuracies |= {("svm", 2): [0.045], ("svm", 5): [0.06]}
    accuracies |= {("gls-blog", 2): [0.5], ("same-labels", 2): [0.5]}
    rows = curves.build_samples_needed_rows(make_holdout_results(accuracies))
    expected = [("gls", percent / 100, 2 if percent <= 40 else 5) for percent in range(5, 100)]
    expected += [("svm", 0.05, 5), ("svm", 0.06, 5)]
    assert [(row["model"], row["accuracy"], row["samples_per_class"]) for row in rows] == expected


@pytest.mark.parametrize(
    ("model", "test_per_class", "expected"),
    [("gls", 30, 25), ("svm", 30, 35), ("svm", None, 5), ("same-labels", 30, 15)],
)
def test_labels_used_when_tuned_on_test_rows(model, test_per_class, expected):
    result = make_holdout_results({}, scored_on="test", test_per_class=test_per_class)
    assert curves.count_labels_used(result, model, 5) == 2 * expected


@pytest.mark.parametrize(
    ("per_seed", "expected_accuracy", "expected_labels"),
    [(True, 0.8, 10 + 60), (False, 0.65, 10 + 3 * 10 + 60)],
)
def test_oracle_selection_on_common_seeds(per_seed, expected_accuracy, expected_labels):
    """The holdout results have two of the oracle's three seeds."""
    accuracy = np.array([[0.9, 0.2, 1], [np.nan] * 3, [0.6, 0.7, 0], [0.1, 0.3, 0]])[..., None]
    oracle = SimpleNamespace(counts=[5], seeds=range(3), scored=[60], accuracy=accuracy)
    holdout = make_holdout_results({("gls", 5): [0.5, 0.6]}, per_seed=per_seed)
    # A protocol without GLS at the oracle's size has no row.
    results = {"holdout": holdout, "few-shot": make_holdout_results({}, scored_on="training")}
    test_row, _, random_row = curves.build_tuning_rows(results, oracle)
    assert test_row["accuracy"] == pytest.approx(expected_accuracy)
    assert test_row["labels_used"] == expected_labels
    assert random_row["accuracy"] == pytest.approx(2.8 / 6)
    assert random_row["seeds"] == 2


def test_summary_has_row_per_curve_point():
    evidence = make_curve_evidence(lambda _, size, seed: 0.25 + seed / 4, overlap=7)
    result = make_holdout_results({})
    result.scores = evidence.results["mnist"]["blog"].scores
    result.scores.model_scores = {
        key: result.scores.model_scores[key] for key in [("svm", 5), ("gls", 5), ("gls", 3)]
    }
    columns = ("model", "samples_per_class", "accuracy", "test_rows_in_training")
    actual = [tuple(map(row.get, columns)) for row in curves.build_summary_rows(result)]
    assert actual == [("gls", 3, 0.5, 7), ("gls", 5, 0.5, 7), ("svm", 5, 0.5, 7)]
