"""The chaos experiment and the open questions: components, targets and reruns."""

import re
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.results import EvaluationResult
from luroth.evaluation.scoring import ScoredResults
from luroth.experiments.chaos import precision, traits
from luroth.experiments.chaos.metadata import list_noise_methods
from luroth.experiments.chaos.tables import compare_with_noise_mean
from luroth.experiments.questions.contrast import blend_with_clutter
from luroth.experiments.questions.position import shift_images
from luroth.neuron.grid import ParameterGrid
from luroth.neuron.maps import SKEW_TENT
from luroth.neuron.steps import NeuronBatch
from tests.helpers import reference
from tests.helpers.projects import Project, build_extended_config
from tests.helpers.synthetic_results import read_report_text

QUESTIONS = ["contrast", "position", "skew", "q_per_neuron"]
IMAGES = np.random.default_rng(0).integers(0, 256, (40, 1, 8, 8), dtype=np.uint8)


def test_random_orbits_seeded_by_params():
    inputs = np.linspace(0, 0.999, 200)
    batch, single_neuron = (
        GridSearch(ParameterGrid(["global"], b=[0.3], q=q), 999, "random").build_neurons(0.1)
        for q in ([0, 0.2], [0.2])
    )
    assert not batch.is_silent.any()
    assert np.array_equal(
        batch.compute_firing_times(1, inputs), single_neuron.compute_firing_times(0, inputs)
    )
    assert not np.array_equal(
        batch.compute_firing_times(1, inputs), batch.compute_firing_times(0, inputs)
    )
    assert not np.array_equal(
        batch.compute_firing_times(1, inputs), reference.compute_firing_times(inputs, 0.3, 0.2, 0.1)
    )


@pytest.mark.parametrize(
    ("noise_accuracies", "expected_behind_count", "is_significant"),
    [([0.69, 0.70, 0.71], 3, True), ([0.60, 0.69, 0.81], 2, False)],
)
def test_noise_variance_widens_interval(noise_accuracies, expected_behind_count, is_significant):
    """GLS scores 0.75; `expected_behind_count` is how many noise-orbit ablations score less."""
    rows, noise_methods = np.arange(10_000), list_noise_methods(3)
    results = (
        EvaluationResult(
            model, seed, 5, {}, 0, rows, rows % 2, (rows + (rows >= 10_000 * accuracy)) % 2
        )
        for model, accuracy in zip(["gls", *noise_methods], [0.75, *noise_accuracies], strict=True)
        for seed in range(3)
    )
    row = compare_with_noise_mean(ScoredResults(results, 2, "made up"), 5, noise_methods)
    assert row["difference"] == pytest.approx(0.05, abs=1e-3)
    assert (row["noises_behind"], row["ci_low"] > 0) == (expected_behind_count, is_significant)


@pytest.mark.parametrize(("b", "q"), [(0.85, 0.08), (0.55, 0.5), (0.15, 0.93)])
def test_trend_matches_spearman_correlation(b, q):
    """`trend` is the rank correlation of input and firing time, for the neuron (`b`, `q`)."""
    inputs = (np.arange(20_000) + 0.5) / 20_000
    times = reference.compute_firing_times(inputs, b, q, 0.1)
    actual = traits.compute_step_function_traits(
        *NeuronBatch.from_params([b], [q], 0.1).get_step_function(0)
    )
    assert actual["trend"] == pytest.approx(spearmanr(inputs, times).statistic, abs=1e-3)
    assert actual["orbit_steps"] == times.max() + 1


def test_exact_arithmetic_detects_rounding_dependence():
    def compare_with_exact(b, q):
        """Compare the neuron with threshold `b` and initial state `q` in float64 and fractions."""
        exact = precision.build_neuron_with_number_type(
            lambda value: Fraction(repr(value)), b, q, 0.1, 1000, SKEW_TENT
        )
        return precision.compare_firing_times(NeuronBatch.from_params([b], [q], 0.1), exact)

    # With b = 0.75, 0.6 goes to the fixed point 0.8, which float64 slowly leaves.
    assert (
        compare_with_exact(0.75, 0.6)["silent"]
        and not compare_with_exact(0.75, 0.6)["silent_in_float64"]
    )
    assert compare_with_exact(0.85, 0.08)["share_changed"] < 1e-9


def test_clutter_blend_interpolates_linearly():
    random_values = np.random.default_rng(1).random((len(IMAGES), 4))
    assert np.array_equal(blend_with_clutter(IMAGES, random_values, 0), IMAGES)
    clutter = blend_with_clutter(IMAGES, random_values, 1)
    assert np.array_equal(clutter[:, 0, ::4, ::4].reshape(-1, 4), np.floor(random_values * 256))
    np.testing.assert_allclose(
        blend_with_clutter(IMAGES, random_values, 0.25), 0.75 * IMAGES + 0.25 * clutter, atol=0.5
    )


def test_shift_covers_range_and_preserves_pixels():
    images = np.zeros((400, 1, 9, 9), dtype=np.uint8)
    images[:, :, 4, 4] = 1
    _, _, rows, columns = shift_images(
        images, np.random.default_rng(2).random((400, 2)), 2
    ).nonzero()
    assert len(rows) == 400
    assert set(zip(rows, columns, strict=True)) == {
        (y, x) for y in range(2, 7) for x in range(2, 7)
    }


@pytest.fixture
def project(extended_run, tmp_path):
    """A copy of `extended_run`, which the test may modify."""
    return Project(extended_run, build_extended_config(tmp_path)).copy_to(tmp_path / "run")


def read_table(project, name):
    return pd.read_csv(project.directory / f"results/tables/{name}.csv")


@pytest.mark.slow
def test_extended_flag_reports_all_experiments(project):
    page = (project.directory / "results/report.html").read_text()
    for name in ("chaos", *QUESTIONS):
        section = page.partition(f'<section id="{name}">')[2].partition("</section>")[0]
        assert 'class="conclusion"' in section and "<figure" in section
    assert not re.search(r"\b(nan|None)\b", read_report_text(project.directory / "results"))

    contrast = read_table(project, "contrast").query("model == 'gls'").set_index("level").accuracy
    assert contrast[0] > 0.8 > 0.6 > contrast[1]
    assert f"it goes from {contrast[0]:.1%} to {contrast[1]:.1%}" in page
    validation_scores = read_table(project, "q_per_neuron_draws").pivot(
        index="seed", columns="model", values="validation_accuracy"
    )
    assert (validation_scores["gls-own-q"] >= validation_scores["gls"]).all()

    query = "dataset == 'iris' and samples_per_class == 5"
    chaos, summary = (
        read_table(project, "chaos").query(query),
        read_table(project, "summary").query(query),
    )
    assert chaos.chaotic_accuracy.item() == summary.query("model == 'gls'").accuracy.item()
    noise_accuracies = read_table(project, "chaos_noises").query(query).set_index("noise").accuracy
    assert noise_accuracies["random"] != noise_accuracies["random-1"]
    assert chaos.random_accuracy.item() == pytest.approx(noise_accuracies.mean())
    for name in QUESTIONS:
        assert {model for model in read_table(project, name).model if "gls" not in model} == {
            "no-neuron-matched"
        }


@pytest.mark.slow
def test_new_level_reruns_only_dependent_jobs(project):
    """A level is one value of an experiment's varied quantity, here the shift in pixels."""
    project.update_config({"questions": {"position": {"shift": [0, 1, 2]}}})
    # study.json, which gather writes, lists the levels.
    assert project.run() == Counter(
        ["experiment/position/mnist/1", "position_tables", "gather", "tables"]
    )
    assert read_table(project, "position").level.unique().tolist() == [0, 1, 2]


@pytest.mark.slow
def test_experiment_target_reuses_jobs(project):
    project.update_config({"extended": False})
    assert not [job for job in project.run(target="skew") if job.startswith("experiment/")]
    output_directory = project.directory / "results/skew"
    assert (output_directory / "tables/skew.csv").read_bytes() == project.read_tables()["skew.csv"]
    assert project.output.endswith(f"Report: {output_directory / 'report.html'}\n")
    assert project.list_outdated_jobs(target="skew") == Counter()

    project.update_config({"questions": {"skew": {"ratio": [1, 4]}}})
    assert "4 must divide samples_per_class" in project.run_expecting_failure(target="skew")
    project.update_config({"run": ["iris"]})
    assert "suits the contrast experiment. Add mnist." in project.run_expecting_failure(
        target="contrast"
    )
