"""The comparison of chaotic and noise orbits on MNIST: its plan, job and report paragraph."""

import numpy as np
import pandas as pd
import pytest

from luroth import GLSClassifierCV
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.search_results import load_selected_candidates
from luroth.experiments.learning_curves.jobs import search, select
from luroth.experiments.suite import noise as noise_job
from luroth.experiments.suite.mnist_plan import build_mnist_job_specs
from luroth.neuron.maps import noise
from luroth.pipeline.blocks import Job
from luroth.utils.archive import NpzArchive
from tests.helpers.splits import GRID, IMAGE_SPLITTER, load_config, make_image_dataset, make_split
from tests.helpers.synthetic_results import add_suite_tables, write_page, write_tables

SPEC = noise_job.NoiseComparisonSpec(IMAGE_SPLITTER, 3, 4, GridSearch(GRID))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["logarithm", "noise"]),
        ({"protocols": ["holdout"]}, ["logarithm"]),
        ({"run": ["suite", "iris"]}, []),
    ],
)
def test_mnist_job_names(changes, expected):
    assert list(build_mnist_job_specs(load_config(changes))) == expected


def test_noise_job_dependencies():
    read_job, select_job = build_mnist_job_specs(load_config({}))["noise"].dependencies
    assert read_job == Job("read", {"dataset": "mnist"})
    assert select_job == Job(
        "select", {"dataset": "mnist", "protocol": "few-shot", "method": "gls"}
    )


@pytest.fixture
def job_inputs(tmp_path):
    """The dataset, and a learning curve's selection, whose search covers more sample sizes."""
    dataset_path, block_path, selection_path = (
        tmp_path / f"{name}.npz" for name in ("dataset", "block", "selected")
    )
    make_image_dataset().save(dataset_path)
    seeds = list(range(SPEC.seed_count))
    search.run(
        block_path,
        dataset_path,
        IMAGE_SPLITTER,
        FEW_SHOT.name,
        seeds,
        [2, 3, 4],
        SPEC.grid_search,
        best_only=True,
    )
    select.run(selection_path, [block_path], select.SelectionOptions(per_seed=True, worst=False))
    return [dataset_path, selection_path]


def test_searches_match_estimator(job_inputs):
    dataset, selection = make_image_dataset(), load_selected_candidates(job_inputs[1])
    results = {
        (result.model, result.seed): result
        for result in noise_job.evaluate_models(dataset, selection, SPEC)
    }
    for seed in range(SPEC.seed_count):
        split = make_split(dataset, IMAGE_SPLITTER, SPEC.samples_per_class, seed)
        training_data = FEW_SHOT.build_training_data(split, SPEC.samples_per_class)
        scaling = training_data.feature_bounds.get_range("global")
        for name, orbit_map in (("gls", "skew-tent"), ("gls-noise", noise(seed))):
            estimator = GLSClassifierCV(b=GRID.b, q=GRID.q, scaling=scaling, map=orbit_map)
            expected = estimator.fit(*training_data.train).predict(split.held_out.test.values)
            np.testing.assert_array_equal(results[name, seed].predictions, expected)


def test_noise_job_differences(tmp_path, job_inputs):
    dataset, selection = make_image_dataset(), load_selected_candidates(job_inputs[1])
    noise_job.run(tmp_path / "noise.npz", job_inputs, SPEC)
    rows = pd.DataFrame(dict(NpzArchive(tmp_path / "noise.npz")))
    accuracies = pd.DataFrame(
        {"model": result.model, "accuracy": np.mean(result.predictions == result.labels)}
        for result in noise_job.evaluate_models(dataset, selection, SPEC)
    )
    means = accuracies.groupby("model").accuracy.mean()
    assert rows.rival.tolist() == ["gls-noise", "no-neuron"]
    for row in rows.itertuples():
        assert (row.gls_accuracy, row.rival_accuracy, row.difference) == pytest.approx(
            (means["gls"], means[row.rival], means["gls"] - means[row.rival])
        )
        assert row.ci_low < row.difference < row.ci_high


@pytest.fixture
def results_directory(tmp_path):
    return add_suite_tables(write_tables(tmp_path, {}), {"confirm": (0, 0, 0)})


@pytest.mark.parametrize(
    ("estimate", "expected"),
    [
        ((0.01, 0.005, 0.015), "beats noise (+1.0 points, +0.5 to +1.5)"),
        ((0.01, -0.01, 0.03), "is not clearly different from noise (+1.0 points,"),
        ((-0.02, -0.03, -0.01), "loses to noise"),
        ((0.01, np.nan, np.nan), "cannot be judged from one seed (+1.0 points, no interval)"),
    ],
)
def test_noise_paragraph_verdict(results_directory, estimate, expected):
    columns = {"samples_per_class": 5, "seeds": 30, "gls_accuracy": 0.6, "rival_accuracy": 0.5}
    rows = [
        {"rival": name, **columns, "difference": difference, "ci_low": low, "ci_high": high}
        for name, (difference, low, high) in (("gls-noise", estimate), ("no-neuron", (0, -1, 1)))
    ]
    pd.DataFrame(rows).to_csv(results_directory / "tables/suite_noise.csv", index=False)
    assert f"Here chaos {expected}" in write_page(results_directory)[0]


def test_paragraphs_omitted_without_mnist(results_directory):
    text = write_page(results_directory)[0]
    assert "What the neurons add up to" in text
    assert "Here chaos" not in text
    assert "with a logarithm" not in text
