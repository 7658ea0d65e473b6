"""Table rows computed in-process from a config, compared with independent calculations."""

from collections import Counter
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from luroth import GLSClassifier, firing_times
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block, select_candidates
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import BLOG, FEW_SHOT, ORACLE, PROTOCOLS_WITH_ORACLE
from luroth.evaluation.scoring import ScoredResults
from luroth.evaluation.search_results import ScoreGrid
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.job_plan import JobPlan, ResolvedJobPlan
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec, list_evaluation_specs
from luroth.experiments.learning_curves.jobs.evaluate import evaluate_runs
from luroth.experiments.learning_curves.jobs.extract import extract_matrices
from luroth.experiments.learning_curves.tables import curves
from luroth.experiments.learning_curves.tables.protocol_results import ProtocolResults
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.no_neuron import NoNeuron
from tests.helpers.paths import ROOT
from tests.helpers.splits import (
    GRID,
    TABULAR_SPLITTER,
    load_config,
    load_iris_dataset,
    make_image_dataset,
    make_split,
)

SMALL_CONFIG = {
    "run": ["iris"],
    "seeds": {"curves": 4},
    "rivals": ["no-neuron-tuned", "svm"],
    "datasets": {"iris": {"counts": [2, 5], "rivals_at": [2, 5], "rival_seeds": 2}},
}
# A non-default epsilon, to detect code that falls back to the default.
SMALL_EPSILON_SEARCH = GridSearch(GRID._replace(epsilon=[0.06]))


def make_empty_results(config, dataset, protocol):
    """Return ProtocolResults with the config's metadata and no evaluations."""
    metadata = ResolvedJobPlan(JobPlan(config, ROOT), {}).build_metadata()
    protocol_metadata, class_count = (
        metadata.datasets[dataset].protocols[protocol],
        config.datasets[dataset].size.classes,
    )
    return ProtocolResults(
        dataset, protocol, protocol_metadata, metadata.methods, class_count, None, []
    )


@cache
def run_protocol(protocol):
    """Run SMALL_CONFIG's search, selection, evaluation and extraction on Iris, in-process."""
    config = load_config(SMALL_CONFIG)
    spec, seeds = EvaluationSpec(config, "iris", PROTOCOLS_WITH_ORACLE[protocol]), list(range(4))
    grid = score_grid_block(
        load_iris_dataset(),
        spec.search_splitter,
        spec.protocol,
        seeds,
        spec.search_sample_sizes,
        SMALL_EPSILON_SEARCH,
    )
    candidates = select_candidates(grid, spec.is_per_seed)
    job_arguments = load_iris_dataset(), candidates, spec.splitter, spec.protocol
    wildcards = ["gls"] if protocol == "blog" else ["gls", "tuned-rivals", "fixed-rivals"]
    runs = [run for wildcard in wildcards for run in spec.list_method_runs(wildcard)]
    evaluations = list(evaluate_runs(*job_arguments, runs))
    result = make_empty_results(config, "iris", protocol)
    vars(result)["scores"] = ScoredResults(evaluations, 3, "iris", protocol)
    matrices = list(extract_matrices(*job_arguments, spec.list_method_runs("gls")))
    return SimpleNamespace(
        spec=spec, grid=grid, evaluations=evaluations, result=result, matrices=matrices
    )


def fit_reference(params, train_indices, scaling_indices):
    """Fit a GLSClassifier on Iris's `train_indices`, scaled to the range of `scaling_indices`."""
    values, labels = load_iris_dataset().values, load_iris_dataset().labels
    bounds = values[scaling_indices].min(), values[scaling_indices].max()
    return GLSClassifier(
        **{name: params[name] for name in ("b", "q", "epsilon")}, scaling=bounds
    ).fit(values[train_indices], labels[train_indices])


def select_scaling_indices(protocol, split, samples_per_class):
    """Return the indices of the Iris rows from which `protocol` takes the feature range."""
    all_indices = np.arange(150)
    non_test = np.setdiff1d(all_indices, split.held_out.test_indices)
    return {
        "blog": all_indices,
        "holdout": non_test,
        "few-shot": split.select_training_indices(samples_per_class),
    }[protocol]


def compute_mean_accuracy(protocol_run, model, samples_per_class, seed_count):
    """Return the mean test accuracy of `model` over the first `seed_count` seeds."""
    evaluations = [
        evaluation
        for evaluation in protocol_run.evaluations
        if (evaluation.model, evaluation.samples_per_class) == (model, samples_per_class)
        and evaluation.seed < seed_count
    ]
    return np.mean([evaluation.predictions == evaluation.labels for evaluation in evaluations])


@pytest.mark.parametrize("protocol", ["blog", "holdout", "few-shot"])
def test_gls_matches_public_classifier(protocol):
    protocol_run = run_protocol(protocol)
    grid, gls_evaluations = (
        protocol_run.grid,
        [evaluation for evaluation in protocol_run.evaluations if evaluation.model == "gls"],
    )
    assert len(gls_evaluations) == 8
    for evaluation in gls_evaluations:
        scores = grid.correct[
            :,
            evaluation.seed,
            0 if protocol == "blog" else [2, 5].index(evaluation.samples_per_class),
        ]
        is_selected = (grid.b == evaluation.params["b"]) & (grid.q == evaluation.params["q"])
        assert scores[is_selected].item() == scores.max()
        split = make_split(load_iris_dataset(), protocol_run.spec.splitter, 5, evaluation.seed)
        model = fit_reference(
            evaluation.params,
            split.select_training_indices(evaluation.samples_per_class),
            select_scaling_indices(protocol, split, evaluation.samples_per_class),
        )
        assert evaluation.predictions.tolist() == model.predict(split.held_out.test.values).tolist()


def test_shared_params_use_separate_ranges():
    params = {"b": 0.55, "q": 0.15, "epsilon": 0.06}
    split = replace(make_split(load_iris_dataset(), TABULAR_SPLITTER, 9), training_sizes=[1, 9])
    select_params = lambda training_data: params | {"scaling": "per-feature"}  # noqa: E731
    for evaluation in evaluate_method(
        "gls", FixedParamsGLS(), FEW_SHOT, [split], select_params=select_params
    ):
        train = split.held_out.select_rows(
            split.select_training_indices(evaluation.samples_per_class)
        )
        model = GLSClassifier(**params, scaling="per-feature").fit(*train)
        assert evaluation.predictions.tolist() == model.predict(split.held_out.test.values).tolist()


def test_few_shot_search_matches_leave_one_out():
    grid, train = (
        run_protocol("few-shot").grid,
        make_split(load_iris_dataset(), TABULAR_SPLITTER, 5, 1).select_training_indices(2),
    )
    for index in np.flatnonzero(grid.correct[:, 1, 0] >= 0)[::5]:
        params = {"b": grid.b[index], "q": grid.q[index], "epsilon": 0.06}
        correct_count = sum(
            fit_reference(params, train[train != row], train)
            .predict(load_iris_dataset().values[[row]])
            .item()
            == load_iris_dataset().labels[row]
            for row in train
        )
        assert grid.accuracy[index, 1, 0] == correct_count / 6


def test_blog_search_test_size():
    """The blog protocol searches on 45 test rows per class, and evaluates on 40."""
    protocol_run = run_protocol("blog")
    assert (protocol_run.grid.scored.tolist(), len(protocol_run.evaluations[0].test_indices)) == (
        [135],
        120,
    )


def test_shared_best_and_worst_selection():
    # Axes: candidate, seed, sample size.
    correct = np.array([[[10, 5], [0, 5]], [[7, 1], [7, 1]], [[1, 9], [1, 9]]])
    axes = np.full(3, "global"), np.full(3, 0.1), np.full(3, 0.3), np.array([0.1, 0.2, 0.3])
    grid = ScoreGrid(*axes, np.arange(2), np.array([2, 5]), np.full(2, 10), correct, 0.0 * correct)
    candidates = select_candidates(grid, per_seed=False, worst=True)
    assert [
        candidates.get_params("selected", 7, samples_per_class)["q"] for samples_per_class in (2, 5)
    ] == [0.2, 0.3]
    assert [
        candidates.get_params("worst", 7, samples_per_class)["q"] for samples_per_class in (2, 5)
    ] == [0.2, 0.2]


@pytest.mark.parametrize("protocol", ["holdout", "few-shot"])
def test_stored_matrix_rows_and_times(protocol):
    for matrix in run_protocol(protocol).matrices:
        (seed,), samples_per_class = matrix.seeds, matrix.counts[-1]
        split = make_split(load_iris_dataset(), TABULAR_SPLITTER, samples_per_class, int(seed))
        assert matrix.rows[matrix.scored].tolist() == split.held_out.test_indices.tolist()
        assert (
            matrix.rows[matrix.train].ravel().tolist()
            == split.select_training_indices(samples_per_class).tolist()
        )
        assert matrix.labels.tolist() == load_iris_dataset().labels[matrix.rows].tolist()
        scaling_values = load_iris_dataset().values[
            select_scaling_indices(protocol, split, samples_per_class)
        ]
        inputs = np.clip(
            (load_iris_dataset().values[matrix.rows] - scaling_values.min())
            / np.ptp(scaling_values),
            0,
            1,
        )
        expected = firing_times(inputs, b=matrix.b, q=matrix.q, epsilon=matrix.epsilon)
        assert np.array_equal(matrix.times, expected)


def test_duplicate_row_overlaps_once():
    """A test row that is sampled for training several times adds 1 to `overlap_count`."""
    split = make_split(
        make_image_dataset(), HoldoutSplitter("images", "blog", True, 0, 20, has_overlap=True), 30
    )
    (evaluation,) = evaluate_method("no-neuron", NoNeuron(), BLOG, [split])
    overlap_indices = np.intersect1d(split.select_training_indices(30), evaluation.test_indices)
    assert (
        evaluation.overlap_count
        == len(overlap_indices)
        < np.isin(split.select_training_indices(30), evaluation.test_indices).sum()
    )


def test_long_sizes_reuse_tuned_params():
    """A size in `long_counts` reuses the parameters tuned at the largest size in `counts`."""

    class RowCountingMethod(NoNeuron):
        def select_params(self, training_data):
            return {"scaling": "global", "rows": len(training_data.train.labels)}

    overrides = {"counts": [2, 3], "long_counts": [8], "rivals_at": "all"}
    spec = EvaluationSpec(
        load_config(SMALL_CONFIG | {"datasets": {"iris": overrides}}), "iris", FEW_SHOT
    )
    run = spec.list_method_runs("tuned-rivals")[-1]
    splits = TABULAR_SPLITTER.generate_splits(load_iris_dataset(), {0: run.schedule[0]})
    evaluations = evaluate_method(
        "counting", RowCountingMethod(), FEW_SHOT, splits, run.tuning_sizes
    )
    assert [evaluation.params["rows"] for evaluation in evaluations] == [6, 9, 9]


def test_curve_scores_match_sklearn():
    protocol_run = run_protocol("few-shot")
    rows = pd.DataFrame(curves.build_curve_rows(protocol_run.result))
    rows = rows.set_index(["model", "samples_per_class", "seed"])
    assert len(rows) == len(protocol_run.evaluations)
    for evaluation in protocol_run.evaluations:
        row, pair = (
            rows.loc[evaluation.model, evaluation.samples_per_class, evaluation.seed],
            (evaluation.labels, evaluation.predictions),
        )
        assert row.accuracy == pytest.approx(metrics.accuracy_score(*pair))
        assert row.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro"))
    for row in curves.build_summary_rows(protocol_run.result):
        point_rows = rows.loc[row["model"], row["samples_per_class"]]
        assert row["seeds"] == len(point_rows)
        for name in ("accuracy", "macro_f1"):
            assert row[name] == pytest.approx(point_rows[name].mean())


def test_comparison_uses_common_seeds():
    protocol_run = run_protocol("few-shot")
    primary = (
        ResolvedJobPlan(JobPlan(protocol_run.spec.config, ROOT), {})
        .build_metadata()
        .datasets["iris"]
        .primary
    )
    rows = list(curves.build_comparison_rows(protocol_run.result, primary))
    by_name = {(row["rival"], row["samples_per_class"]): row for row in rows}
    assert {name: row["seeds"] for name, row in by_name.items()} == {
        ("no-neuron", 2): 4,
        ("no-neuron", 5): 4,
        ("no-neuron-tuned", 2): 2,
        ("no-neuron-tuned", 5): 4,
        ("svm", 2): 2,
        ("svm", 5): 2,
    }
    assert [name for name, row in by_name.items() if row["primary"]] == [("no-neuron-tuned", 5)]
    for (baseline, samples_per_class), row in by_name.items():
        gls_accuracy, baseline_accuracy = (
            compute_mean_accuracy(protocol_run, name, samples_per_class, row["seeds"])
            for name in ("gls", baseline)
        )
        assert (row["gls_accuracy"], row["rival_accuracy"]) == pytest.approx(
            (gls_accuracy, baseline_accuracy)
        )
        assert row["difference"] == pytest.approx(gls_accuracy - baseline_accuracy)


def test_samples_needed_minimum_size():
    protocol_run = run_protocol("few-shot")
    rows = curves.build_samples_needed_rows(protocol_run.result)
    size_by_target = {
        row["accuracy"]: row["samples_per_class"] for row in rows if row["model"] == "gls"
    }
    means = {
        samples_per_class: compute_mean_accuracy(protocol_run, "gls", samples_per_class, 4)
        for samples_per_class in (2, 5)
    }
    for target in curves.TARGET_ACCURACIES:
        sufficient_sizes = [
            samples_per_class for samples_per_class, mean in means.items() if mean >= target - 1e-9
        ]
        assert size_by_target.get(target) == min(sufficient_sizes, default=None)


def test_confusion_table_orientation():
    protocol_run = run_protocol("few-shot")
    metadata = (
        ResolvedJobPlan(JobPlan(protocol_run.spec.config, ROOT), {})
        .build_metadata()
        .datasets["iris"]
    )
    rows = curves.build_confusion_rows(
        protocol_run.result, metadata.model_copy(update={"classes": list("abc")})
    )
    evaluations = [
        evaluation
        for evaluation in protocol_run.evaluations
        if (evaluation.model, evaluation.samples_per_class) == ("gls", 5)
    ]
    expected = Counter(
        pair
        for evaluation in evaluations
        for pair in zip(evaluation.labels, evaluation.predictions, strict=True)
    )
    assert {(row["true_index"], row["predicted_index"]): row["rows"] for row in rows} == expected


@pytest.mark.parametrize(
    ("dataset", "protocol", "model", "samples_per_class", "per_class"),
    [
        ("iris", "few-shot", "gls", 5, 5),
        ("iris", "few-shot", "nearest-neighbour", 5, 5),
        ("iris", "holdout", "gls", 5, 5 + 15),
        ("iris", "holdout", "nearest-neighbour", 5, 5 + 15),
        ("iris", "holdout", "svm", 5, 5),
        ("iris", "holdout", "no-neuron", 5, 5),
        # The search used 5 training rows of each class, on 45 test rows.
        ("iris", "blog", "gls", 2, 5 + 45),
        ("iris", "blog", "gls", 8, 8 + 45),
        ("iris", "blog", "gls-blog", 2, 2),
        # All seeds share one setting, selected with the training rows of ten seeds.
        ("mnist", "holdout", "gls", 4, 4 + 10 * 5 + 500),
        ("mnist", "blog", "gls", 4, 4 + 10 * 21 + 500),
        ("mnist", "blog", "nearest-neighbour", 5, 5 + 500),
        ("mnist", "few-shot", "gls", 9, 9),
    ],
)
def test_labels_used_includes_tuning_rows(dataset, protocol, model, samples_per_class, per_class):
    """`per_class` is the expected number of labels per class, for training and tuning together."""
    result = make_empty_results(load_config({"run": [dataset]}), dataset, protocol)
    assert (
        curves.count_labels_used(result, model, samples_per_class)
        == per_class * {"iris": 3, "mnist": 10}[dataset]
    )


def test_few_shot_seed_schedule():
    config = load_config({})
    (run,) = EvaluationSpec(config, "mnist", FEW_SHOT).list_method_runs("gls")
    seeds = Counter(
        samples_per_class
        for sample_sizes in run.schedule.values()
        for samples_per_class in sample_sizes
    )
    assert seeds == dict.fromkeys(range(2, 26), 30) | {50: 10, 200: 3}
    assert EvaluationSpec(config, "iris", FEW_SHOT).search_sample_sizes == list(range(2, 11))


@pytest.mark.parametrize(
    ("overlay", "dataset", "expected"),
    [
        ({}, "mnist", ["blog", "holdout", "few-shot"]),
        ({}, "cifar10", ["blog", "few-shot"]),
        ({"protocols": ["holdout"]}, "cifar10", ["holdout"]),
        ({"datasets": {"iris": {"protocols": ["few-shot"]}}}, "iris", ["few-shot"]),
    ],
)
def test_dataset_protocols(overlay, dataset, expected):
    specs = list_evaluation_specs(load_config(overlay), dataset)
    assert [spec.protocol.name for spec in specs] == expected


def test_tuning_rows_use_common_splits():
    oracle = score_grid_block(
        load_iris_dataset(), TABULAR_SPLITTER, ORACLE, list(range(4)), [5], SMALL_EPSILON_SEARCH
    )
    results = {
        protocol: run_protocol(protocol).result for protocol in ("blog", "holdout", "few-shot")
    }
    rows_by_tuning_set = {
        row["picked_on"]: row for row in curves.build_tuning_rows(results, oracle)
    }
    non_silent_scores = oracle.correct[oracle.correct[:, 0, 0] >= 0, :, 0] / 75
    assert {name: row["accuracy"] for name, row in rows_by_tuning_set.items()} == pytest.approx(
        {
            "test": np.mean([non_silent_scores[:, seed].max() for seed in range(4)]),
            "validation": compute_mean_accuracy(run_protocol("holdout"), "gls", 5, 4),
            "training": compute_mean_accuracy(run_protocol("few-shot"), "gls", 5, 4),
            "random": non_silent_scores.mean(),
        }
    )
    assert [row["labels_used"] for row in rows_by_tuning_set.values()] == [90, 60, 15, 15]
