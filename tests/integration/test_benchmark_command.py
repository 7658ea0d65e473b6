"""`luroth benchmark` end to end, on two small explore datasets and synthetic tables."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers.benchmark import USER_MODULE, write_dataset
from tests.helpers.paths import SOURCE_DIRECTORY
from tests.helpers.projects import Project

pytestmark = pytest.mark.slow

# Iris has 4 features, Haberman 3, and a.csv 3.
FAILING_MODULE = """
from sklearn.naive_bayes import GaussianNB

class Failing(GaussianNB):
    def fit(self, X, y):
        if X.shape[1] == 4:
            raise ArithmeticError("unsupported feature count")
        return super().fit(X, y)
"""
ARGUMENTS = [
    *("subjects:Bayes", "subjects:build_pipeline", "failing:Failing"),
    *("--map", "subjects:parabola", "--data", "a.csv", "--label", "y"),
]
SUBJECTS = {"Bayes", "build_pipeline", "Failing", "parabola"}


def run_benchmark(directory, *arguments):
    """Run the command in `directory`, require success, and return what it printed."""
    result = subprocess.run(
        [
            *(sys.executable, "-P", "-m", "luroth", "benchmark", *ARGUMENTS, "--out", "out"),
            *(*arguments, "--", "--cores", "1", "--config", "offline=true"),
            "suite={tables: [iris, haberman], counts: [5], seeds: 2}",
        ],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


def read_table(directory, name):
    return pd.read_csv(directory / f"out/results/tables/{name}.csv")


def list_score_files(directory):
    """Return the path and modification time of each scoring job's output."""
    return {
        (output, (directory / "out" / output).stat().st_mtime_ns)
        for output, manifest in Project(directory / "out").load_job_manifests().items()
        if manifest["stage"].endswith(".score") and (directory / "out" / output).exists()
    }


def test_run_and_incremental_rerun(tmp_path):
    (tmp_path / "subjects.py").write_text(USER_MODULE)
    (tmp_path / "failing.py").write_text(FAILING_MODULE)
    write_dataset(tmp_path / "a.csv")
    output = run_benchmark(tmp_path)

    report = (tmp_path / "out/results/report.html").read_text()
    assert all(name in output and name in report for name in SUBJECTS)
    scores = read_table(tmp_path, "suite")
    datasets_by_model = scores.groupby("model").table.agg(set).to_dict()
    assert datasets_by_model.pop("Failing") == {"haberman", "a"}
    assert {"Bayes", "build_pipeline", "parabola", "extra-trees"} <= set(datasets_by_model)
    assert all(names == {"iris", "haberman", "a"} for names in datasets_by_model.values())
    assert set(scores[scores.table == "a"].part) == {"user"}
    assert set(read_table(tmp_path, "suite_comparisons").model) == SUBJECTS

    (failure,) = read_table(tmp_path, "benchmark_failures").itertuples()
    assert (failure.model, failure.table) == ("Failing", "iris")
    assert "unsupported feature count" in failure.message
    log = (tmp_path / "out/results" / failure.log).read_text()
    assert "Traceback" in log and 'failing.py", line 7, in fit' in log

    # One rerun covers an edited method and an added dataset.
    initial_files = list_score_files(tmp_path)
    (tmp_path / "failing.py").write_text(FAILING_MODULE.replace("== 4", "== 400"))
    write_dataset(tmp_path / "added.csv", feature_count=2)
    run_benchmark(tmp_path, "--data", "added.csv")

    final_files = list_score_files(tmp_path)
    rerun_paths = {path for path, _ in initial_files - final_files}
    assert rerun_paths == {path for path, _ in initial_files if "Failing" in path} != set()
    new_paths = {path for path, _ in final_files - initial_files} - rerun_paths
    assert new_paths and all("added" in path for path in new_paths)
    assert read_table(tmp_path, "benchmark_failures").empty
    final_scores = read_table(tmp_path, "suite")
    assert len(final_scores.merge(scores)) == len(scores)
    assert set(final_scores[final_scores.table == "added"].model) == set(scores.model)
