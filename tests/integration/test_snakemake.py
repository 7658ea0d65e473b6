"""Snakemake's own options work on the workflow, and so does its use as a module."""

import csv
import shutil
import subprocess
import sys
from collections import Counter

import yaml

from tests.helpers.paths import ROOT
from tests.helpers.projects import MINIMAL_CONFIG, Project


def list_result_files(project):
    """Return the files in results/, except work files, logs and benchmarks."""
    names = (name for name in project.capture_file_states() if name.startswith("results/"))
    return [name for name in names if name.split("/")[1] not in ("work", "logs", "benchmarks")]


def test_result_files_are_targets(finished, tmp_path):
    names = [
        name for name in list_result_files(finished) if not name.startswith("results/figures/")
    ]
    assert {"results/tables/comparisons.csv", "results/features/iris-holdout.npz"} < set(names)
    project = finished.copy_to(tmp_path / "run")
    shutil.rmtree(project.directory / "results")
    assert project.list_outdated_jobs(target=[*names, "results/tables/chaos.csv"]).keys() > {
        "gather",
        "refit",
    }
    required_rules = {
        job.split("/")[0]
        for job in project.list_outdated_jobs(target="results/features/iris-holdout.npz")
    }
    assert required_rules == {"fetch", "read", "search", "select", "extract"}


def test_summary_lists_outdated_results(rerun):
    rerun.update_config({"softmax": {"rate": 0.1}})
    rerun.run("--summary", target="all")
    status_by_file = {
        line.split("\t")[0]: line.split("\t")[-1] for line in rerun.output.splitlines()
    }
    assert status_by_file.keys() > {
        name for name in list_result_files(rerun) if "/figures/" not in name
    }
    assert (
        status_by_file["results/softmax/seed-0.log"]
        == status_by_file["results/figures/exhibits.json"]
        == "update pending"
    )
    assert status_by_file["results/features/iris-holdout.npz"] == "no update"


def test_list_changes_reports_changed_inputs(rerun):
    """For `params`, Snakemake 9.27 lists every file, changed or not."""
    rerun.update_config({"datasets": {"iris": {"search": {"b": [0.25]}}}})
    rerun.run("--list-changes", "input")
    listed = [line for line in rerun.output.splitlines() if line.startswith("results/")]
    assert listed == ["results/work/iris/holdout/gls/selected.npz"]


def test_delete_all_output_keeps_raw_data(rerun):
    rerun.run("--delete-all-output", target="all")
    assert list_result_files(rerun) == []
    assert not list(rerun.directory.glob("results/work/**/*.*"))
    assert (rerun.directory / "data/raw/iris/iris.data").exists()


def test_touch_marks_results_current(rerun):
    before = rerun.read_tables()
    rerun.update_config({"softmax": {"rate": 0.1}})
    rerun.run("--touch", target="all")
    assert rerun.list_outdated_jobs(target="all") == Counter()
    assert rerun.read_tables() == before


def test_snakemake_report_includes_results(rerun, tmp_path):
    rerun.run("--report", tmp_path / "snakemake.html", target="all")
    page = (tmp_path / "snakemake.html").read_text()
    assert "overview.png" in page and "comparisons.csv" in page


def test_compute_jobs_have_benchmarks(finished):
    work_directory = finished.directory / "results/work"
    jobs = [*work_directory.glob("**/*seeds-*.npz")]
    assert len(jobs) > 10
    for job in jobs:
        benchmark_path = work_directory.with_name("benchmarks") / job.relative_to(
            work_directory
        ).with_suffix(".tsv")
        (row,) = csv.DictReader(benchmark_path.read_text().splitlines(), delimiter="\t")
        assert float(row["s"]) > 0


def test_corrupt_output_regenerated_without_hooks(rerun):
    matrix = rerun.directory / "results/features/iris-holdout.npz"
    original = matrix.read_bytes()
    matrix.write_bytes(original[:-1])
    assert rerun.run("--no-hooks") == Counter(["extract/iris/holdout", "tables"])
    assert matrix.read_bytes() == original


def create_parent_workflow(directory, options, rename_clause=""):
    """Create a workflow that uses Luroth as a module, with a partial config."""
    project = Project(directory, {}, checkout=directory)
    (directory / "Snakefile").write_text(
        "RUN = 'defined by the parent workflow'\n"
        f"module luroth:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        f"    config: {MINIMAL_CONFIG!r}\n"
        f"{options}\n\nuse rule * from luroth {rename_clause}\n"
    )
    return project


def test_module_reuses_existing_results(iris_run, tmp_path):
    iris_run.copy_to(tmp_path / "run")
    project = create_parent_workflow(tmp_path / "run", "")
    assert project.list_outdated_jobs(target="all") == Counter(["figures", "report", "all"])


def test_module_with_prefix_and_renamed_rules(iris_run, tmp_path):
    project = create_parent_workflow(tmp_path, "    prefix: 'chaos'", "as luroth_*")
    report_jobs = project.list_outdated_jobs(target=["luroth_chaos", "luroth_follow_ups"])
    assert report_jobs["luroth_experiment_report/chaos"] == 1
    assert "luroth_read/iris" in project.run(target="luroth_all")
    assert not (tmp_path / "results").exists()
    assert Project(tmp_path / "chaos").read_tables() == iris_run.read_tables()
    assert (tmp_path / "chaos/results/report.html").exists()
    (tmp_path / "chaos/results/figures/overview.png").write_text("corrupted")
    assert project.list_outdated_jobs(target="luroth_all").keys() == {
        "luroth_figures",
        "luroth_report",
        "luroth_all",
    }


def test_conda_environment_matches_lock_file():
    environment = yaml.safe_load((ROOT / "workflow/envs/luroth.yaml").read_text())
    pins = (ROOT / "requirements.lock").read_text().splitlines()
    assert environment["dependencies"][-1] == {"pip": pins}, "run: make conda-pins"


def test_default_config_dry_run(tmp_path):
    """The suite and the benchmark have a table in common, and only the suite may claim it."""
    command = ["-m", "snakemake", "--snakefile", str(ROOT / "Snakefile"), "--dry-run", "--quiet"]
    result = subprocess.run(
        [sys.executable, *command, "rules", "--config", "offline=true"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    output = result.stdout + result.stderr
    assert "suite_tables" in output and "benchmark_tables" not in output


def test_runtime_lock_is_subset_of_development_lock():
    runtime, development = (
        set((ROOT / name).read_text().splitlines())
        for name in ("requirements.lock", "requirements-dev.lock")
    )
    assert runtime < development, "run: make lock"
    assert not any(pin.startswith(("pytest", "mypy", "playwright")) for pin in runtime)
