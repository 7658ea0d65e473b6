"""A change reruns exactly the jobs that it affects. Dry runs list those jobs."""

import os
import shutil
import time
from collections import Counter

import pytest

from tests.helpers.projects import copy_checkout

pytestmark = pytest.mark.slow

SEARCH_BLOCK_COUNTS = {"iris": 4, "mnist": 1}
REPORT_JOBS = Counter(["figures", "report", "all"])
TABLE_JOBS = Counter(["gather", "tables"])
SOFTMAX_JOBS = Counter(["softmax", "softmax_logs"])
REFIT_JOBS = Counter(["refit"])


def count_curve_jobs(dataset):
    """Return a Counter of the GLS evaluation and feature extraction jobs of `dataset`."""
    return Counter([f"evaluate/{dataset}/holdout/gls", f"extract/{dataset}/holdout"])


def count_baseline_jobs(dataset):
    """Return a Counter of the baseline evaluation jobs of `dataset`."""
    return Counter(f"evaluate/{dataset}/holdout/{name}" for name in ("tuned-rivals", "mine"))


def count_jobs_from_search(dataset, block_count=None):
    """Return a Counter of `block_count` search jobs (default: all) and the GLS jobs after them."""
    searches = {
        f"search/{dataset}/holdout/gls": SEARCH_BLOCK_COUNTS[dataset]
        if block_count is None
        else block_count
    }
    return (
        Counter(searches) + Counter([f"select/{dataset}/holdout/gls"]) + count_curve_jobs(dataset)
    )


def count_jobs_from_read(dataset):
    """Return a Counter of the per-dataset jobs that rerun when `dataset` is read again."""
    extra_jobs = Counter(["fetch/iris"]) + REFIT_JOBS if dataset == "iris" else SOFTMAX_JOBS
    return (
        Counter([f"read/{dataset}"])
        + count_jobs_from_search(dataset)
        + count_baseline_jobs(dataset)
        + extra_jobs
    )


ALL_JOBS = (
    count_jobs_from_read("iris")
    + count_jobs_from_read("mnist")
    + Counter(["try_optional"])
    + TABLE_JOBS
)


@pytest.fixture
def editable_project(rerun, tmp_path):
    """A completed run with its own copy of the source code, which the test may edit."""
    rerun.checkout = copy_checkout(tmp_path / "checkout")
    return rerun


def append_text(path, text="# Edited.\n"):
    path.write_text(path.read_text() + text)


def set_modification_times(directory, timestamp):
    for path in directory.rglob("*"):
        os.utime(path, (timestamp, timestamp))


def test_irrelevant_changes_rerun_nothing(editable_project):
    for path in [*editable_project.checkout.rglob("*"), *editable_project.directory.rglob("*.npz")]:
        os.utime(path)
    os.utime(editable_project.directory / "data/raw/iris/iris.data")
    append_text(editable_project.checkout / "config.yaml")
    compiled = editable_project.checkout / "workflow/luroth/_kernels/__pycache__/new.kernel"
    compiled.parent.mkdir(exist_ok=True)
    compiled.touch()
    assert editable_project.run(target="all") == Counter()
    shutil.rmtree(editable_project.directory / "results/work/iris")
    assert editable_project.list_outdated_jobs(target="all") == Counter()


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("experiments/learning_curves/report/templates/*.html*", Counter(["report", "all"])),
        ("experiments/chaos/section.py", REPORT_JOBS),
        (
            "neuron/steps.py",
            count_jobs_from_search("iris")
            + count_jobs_from_search("mnist")
            + REFIT_JOBS
            + TABLE_JOBS
            + REPORT_JOBS,
        ),
        (
            "methods/no_neuron.py",
            Counter(f"evaluate/{name}/holdout/tuned-rivals" for name in SEARCH_BLOCK_COUNTS)
            + TABLE_JOBS
            + REPORT_JOBS,
        ),
    ],
)
def test_code_edit_reruns_dependent_jobs(editable_project, file, expected):
    append_text(next(editable_project.checkout.glob(f"workflow/luroth/{file}")))
    assert editable_project.list_outdated_jobs(target="all") == expected


def test_imported_module_edit_reruns_user_baseline(rerun):
    append_text(rerun.directory / "my_base.py")
    assert (
        rerun.list_outdated_jobs()
        == Counter(f"evaluate/{name}/holdout/mine" for name in SEARCH_BLOCK_COUNTS) + TABLE_JOBS
    )


def test_user_map_edit_reruns_search_and_figures(rerun):
    append_text(rerun.directory / "my_map.py")
    assert rerun.list_outdated_jobs() == count_jobs_from_search("mnist") + TABLE_JOBS
    assert rerun.list_outdated_jobs("--allowed-rules", "figures", target="figures") == Counter(
        ["figures"]
    )


def test_code_change_during_run_fails_job(rerun):
    edit = "import os, sys\nif 'snakemake' not in sys.modules: os.utime(__file__)\n"
    append_text(rerun.directory / "my_base.py", edit)
    target = "results/work/iris/holdout/mine/seeds-0..1.npz"
    assert "my_base.py changed during the run" in rerun.run_expecting_failure(target=target)


def test_library_upgrade_reruns_compute_jobs(rerun, tmp_path):
    dist_info = tmp_path / "site" / "scipy-99.0.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 99.0\n")
    rerun.environment = {"PYTHONPATH": str(dist_info.parent)}
    assert rerun.list_outdated_jobs() == ALL_JOBS - Counter(["try_optional"])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"softmax": {"rate": 0.1}}, SOFTMAX_JOBS),
        (
            {"datasets": {"mnist": {"counts": [2, 3, 5]}}},
            count_curve_jobs("mnist") + count_baseline_jobs("mnist"),
        ),
        (
            {"datasets": {"iris": {"search": {"b": [0.25, 0.55, 0.85]}}}},
            count_jobs_from_search("iris", 2) + REFIT_JOBS,
        ),
    ],
)
def test_config_change_reruns_affected_jobs(rerun, change, expected):
    rerun.update_config(change)
    assert rerun.list_outdated_jobs() == expected + TABLE_JOBS


def test_reduced_config_matches_clean_run(rerun):
    user_file = rerun.directory / "results/features/notes.txt"
    user_file.write_text("mine")
    rerun.update_config({"run": ["iris"], "model": None, "rivals": [], "search": {"b": [0.85]}})
    assert rerun.run() == count_jobs_from_search("iris", 0) + TABLE_JOBS
    assert sorted(path.name for path in user_file.parent.iterdir()) == [
        "iris-holdout.npz",
        "notes.txt",
    ]
    assert not [
        *rerun.directory.glob("results/softmax/*"),
        *rerun.directory.glob("results/model.json"),
    ]
    assert "report.html was not requested, and may be out of date" in rerun.output

    # Also on one core, and under another BLAS kernel.
    kernel = "Nehalem" if os.uname().machine == "x86_64" else "ARMV8"
    rerun.environment = {"OPENBLAS_CORETYPE": kernel}
    assert rerun.read_tables() == rerun.compute_clean_run_tables()


def test_disabled_experiment_tables_removed(rerun):
    before = rerun.read_tables()
    rerun.update_config({"follow_ups": {"in_report": True, "run": ["iris"], "splits": 2}})
    rerun.run()
    assert "follow_ups.csv" in rerun.read_tables()
    rerun.update_config({"follow_ups": {"in_report": False}})
    assert rerun.run() == TABLE_JOBS
    assert rerun.read_tables() == before


def write_backdated_file(path, content):
    path.write_bytes(content)
    os.utime(path, (0, 0))


def test_backdated_data_change_reruns_dataset(rerun):
    images = rerun.directory / "images.idx"
    write_backdated_file(images, images.read_bytes()[:-160] + bytes(160))
    assert rerun.list_outdated_jobs() == count_jobs_from_read("mnist") + TABLE_JOBS


def test_pinned_checksum_mismatch_fails(rerun):
    iris = rerun.directory / "data/raw/iris/iris.data"
    edited = iris.read_bytes().replace(b"5.1", b"5.2")
    write_backdated_file(iris, edited)
    assert "iris.data is not the expected file" in rerun.run_expecting_failure()
    assert iris.read_bytes() == edited


@pytest.mark.parametrize(
    "deleted_directories", [[".snakemake/metadata"], [".snakemake", "results/work"]]
)
def test_results_without_metadata_outdated(rerun, deleted_directories):
    for directory in deleted_directories:
        shutil.rmtree(rerun.directory / directory)
    # Every run touches the marker (a timestamp file), even a run with a single job.
    rerun.run(target="results/optional_data.json")
    assert rerun.list_outdated_jobs() >= ALL_JOBS - Counter(["try_optional"])


def test_copied_future_dated_results_follow_config(rerun):
    shutil.rmtree(rerun.directory / ".snakemake")
    append_text(rerun.directory / "results/model.json", "\n")
    set_modification_times(rerun.directory / "results", time.time() + 10**4)
    set_modification_times(rerun.directory / "results/figures", 0)
    rerun.update_config({"run": ["iris"], "model": None, "rivals": []})
    rerun.update_config({"datasets": {"iris": {"search": {"epsilon": [0.2], "job_seconds": 5}}}})
    rerun.run(target="results/tables/search.csv")
    assert b"iris,holdout,global,0.25,0.59,0.2," in rerun.read_tables()["search.csv"]
    assert (
        rerun.list_outdated_jobs(target="all")
        == Counter(["extract/iris/holdout", "tables"]) + REPORT_JOBS
    )
    rerun.run()
    assert [path.name for path in rerun.directory.glob("results/features/*")] == [
        "iris-holdout.npz"
    ]
    # A backup's name has a 9-character prefix.
    assert [path.name[9:] for path in rerun.directory.glob("results/changed/*")] == ["model.json"]


def test_newer_work_files_outdate_tables(rerun):
    """The code changes, but the config that the tables record does not."""
    (rerun.directory / "my_rival.py").write_text(
        "from sklearn.neighbors import NearestCentroid as Rival\n"
    )
    result_files = [
        f"results/work/{name}/holdout/mine/seeds-0..1.npz" for name in SEARCH_BLOCK_COUNTS
    ]
    rerun.run(target=result_files)
    set_modification_times(rerun.directory / "results", time.time())
    assert rerun.list_outdated_jobs() == TABLE_JOBS
    for file in result_files:
        (rerun.directory / file).unlink()
    assert rerun.list_outdated_jobs() >= TABLE_JOBS


def test_change_detected_after_work_files_deleted(rerun):
    shutil.rmtree(rerun.directory / "results/work")
    append_text(rerun.directory / "my_map.py")
    assert rerun.list_outdated_jobs(target="results/tables/curves.csv").keys() >= {
        "search/mnist/holdout/gls",
        "gather",
    }


def test_forcerun_keeps_other_outdated_jobs(rerun):
    rerun.update_config({"softmax": {"rate": 0.1}})
    assert rerun.list_outdated_jobs(
        "--forcerun", "select"
    ) >= SOFTMAX_JOBS + TABLE_JOBS + count_curve_jobs("iris")
