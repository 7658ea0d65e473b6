"""The result files of the quick overlay match the documentation."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from luroth import fingerprint
from luroth.datasets.readers.idx import read_idx_array
from tests.helpers import reference
from tests.helpers.paths import BUNDLED, QUICK_OVERLAY
from tests.helpers.projects import Project

pytestmark = pytest.mark.slow

DOCUMENTED_COLUMNS = {
    "search": "dataset protocol scaling b q epsilon samples_per_class "
    "scored_on silent accuracy_mean accuracy_sd",
    "curves": "dataset protocol model samples_per_class seed b q accuracy macro_f1",
    "softmax": "seed step average_loss accuracy",
    "claims": "id source claim claimed measured ci_low ci_high verdict",
}


def read_table(directory, name):
    return pd.read_csv(directory / f"results/tables/{name}.csv")


@pytest.mark.parametrize("name", DOCUMENTED_COLUMNS)
def test_table_starts_with_documented_columns(quick_run, name):
    assert " ".join(read_table(quick_run, name).columns).startswith(DOCUMENTED_COLUMNS[name])


def test_silent_candidates_have_no_score(quick_run):
    """A neuron is silent if it never fires for some input, as with the initial state q = 0."""
    search = read_table(quick_run, "search")
    assert search.query("q == 0").silent.all()
    assert search.accuracy_mean.isna().equals(search.silent)


def test_search_counts_match_mean_accuracy(quick_run):
    counts = np.load(quick_run / "results/tables/search_counts.npz")
    correct, scored = counts["mnist/holdout/correct"], counts["mnist/holdout/scored"]
    means = (
        read_table(quick_run, "search")
        .query("dataset == 'mnist' and protocol == 'holdout'")
        .accuracy_mean
    )
    np.testing.assert_allclose(
        np.where(correct < 0, np.nan, correct / scored).mean(axis=1)[:, 0], means
    )


def test_stored_matrix_matches_reference_and_curve(quick_run):
    stored = np.load(quick_run / "results/features/mnist-holdout.npz")
    matrix = {name[2:]: stored[name] for name in stored if name.startswith("0/")}
    parts = [read_idx_array(BUNDLED / f"{part}-images-idx3-ubyte.gz") for part in ("train", "t10k")]
    pixels = np.concatenate(parts).reshape(-1, 784)[matrix["rows"]]
    levels = np.minimum(np.arange(256) / 255, np.nextafter(1, 0))
    times = reference.compute_firing_times(levels, float(matrix["b"]), float(matrix["q"]), 0.1)[
        pixels
    ]
    assert np.array_equal(times, matrix["times"])
    assert matrix["rows"][matrix["scored"]].tolist() == list(range(60_000, 70_000))

    means = times[matrix["train"][1, :, :5]].mean(axis=1)
    predictions = (times[matrix["scored"]] @ means.T / np.linalg.norm(means, axis=1)).argmax(axis=1)
    row = read_table(quick_run, "curves").query(
        "dataset == 'mnist' and protocol == 'holdout' and model == 'gls' "
        "and seed == 1 and samples_per_class == 5"
    )
    assert row.accuracy.item() == pytest.approx(
        (predictions == matrix["labels"][matrix["scored"]]).mean()
    )


def test_blog_search_and_curves_use_same_splits(quick_run):
    condition = "dataset == 'mnist' and protocol == 'blog' and samples_per_class == 5"
    curve = read_table(quick_run, "curves").query(f"{condition} and model == 'gls' and seed < 2")
    assert curve.accuracy.mean() == pytest.approx(
        read_table(quick_run, "search").query(condition).accuracy_mean.max()
    )


def test_samples_needed_uses_common_sample_sizes(quick_run):
    condition = "dataset == 'mnist' and protocol == 'holdout' and model == 'gls'"
    assert set(read_table(quick_run, "summary").query(condition).samples_per_class) == {1, 2, 5}
    assert set(read_table(quick_run, "samples_needed").query(condition).samples_per_class) == {5}


def test_terminal_ends_with_summary_and_report(quick_run):
    terminal = (quick_run / "terminal.txt").read_text()
    summary = (quick_run / "results/summary.txt").read_text()
    assert terminal.endswith(f"{summary}\nReport: {quick_run / 'results/report.html'}\n")
    assert len(summary.splitlines()) <= 20


def test_jobs_within_declared_resources(quick_run):
    project = Project(quick_run, yaml.safe_load(QUICK_OVERLAY.read_text()) | {"offline": True})
    project.list_outdated_jobs("--forceall", target="all")
    manifests = project.load_job_manifests()
    declared = re.findall(r"output: ([^,\n]+).*\n(?: +.*\n)*? +resources: (.*)", project.output)
    limits = {file: dict(re.findall(r"(\w+)=(\d+)", resources)) for file, resources in declared}
    memory_limits = {file: limit for file, limit in limits.items() if "mem_mib" in limit}
    assert {manifests[file]["stage"] for file in memory_limits} >= {
        "experiments.learning_curves.jobs.search",
        "experiments.jobs.figures",
    }
    for file, limit in memory_limits.items():
        assert manifests[file]["peak_mib"] < int(limit["mem_mib"]), file
        assert manifests[file]["cpu_seconds"] < int(limit["runtime"]) * 60, file


def test_fingerprint_reports_differences(quick_run, tmp_path):
    """A fingerprint is a stored summary of the result tables, against which a run is checked."""
    tables = shutil.copytree(quick_run / "results/tables", tmp_path / "tables")
    fingerprint_path = tmp_path / "fingerprint.csv"
    assert (
        fingerprint.main("write", fingerprint_path, tables)
        == fingerprint.main("check", fingerprint_path, tables)
        == 0
    )

    def compare_perturbed_tables(model, delta):
        """Add `delta` to one Iris accuracy of `model`, and compare with the fingerprint."""
        curves = pd.read_csv(tables / "curves.csv", dtype=str)
        row = curves.query(f"dataset == 'iris' and model == '{model}'").index[0]
        curves.loc[row, "accuracy"] = str(float(curves.accuracy[row]) + delta)
        curves.to_csv(tables / "curves.csv", index=False)
        return fingerprint.compare_with_fingerprint(fingerprint_path, tables)

    assert compare_perturbed_tables("logistic-regression", 0.01)[0]
    assert (
        "curves.csv: iris, holdout, logistic-regression, at 1"
        in compare_perturbed_tables("logistic-regression", 0.1)[1]
    )
    assert (
        "curves.csv: iris, blog, gls, at 1: other rows" in compare_perturbed_tables("gls", 1e-9)[1]
    )
    (tables / "comparisons.csv").write_text("primary\nFalse\n")
    assert (
        "no-neuron-tuned, at ci_low: not in this run"
        in fingerprint.compare_with_fingerprint(fingerprint_path, tables)[1]
    )
