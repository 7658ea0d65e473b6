"""After an interruption or file corruption, a rerun produces the same tables."""

import os
import random
import shutil
import signal
import subprocess
import time
import venv
from collections import Counter
from pathlib import Path

import pytest

from tests.helpers.processes import wait_until
from tests.helpers.projects import Project, copy_checkout, corrupt_file, skip_unless_available

pytestmark = pytest.mark.slow


def get_work_file_inodes(project):
    """Return the inode of each finished job's work file. A rewrite changes the inode."""
    return {path: path.stat().st_ino for path in project.directory.glob("results/work/**/*.npz")}


def kill_process_group(process, signal_number):
    # Snakemake's jobs are in its process group, as they are under a terminal.
    os.killpg(process.pid, signal_number)
    process.communicate(timeout=120)


def test_recovery_from_signals_and_concurrent_run(iris_run, tmp_path):
    rng, project = random.Random(0), Project(tmp_path)
    for index, signal_number in enumerate(
        [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL]
    ):
        process = project.start_workflow()
        wait_until(lambda index=index: len(get_work_file_inodes(project)) > index, process)
        # A random delay, so that Snakemake has sometimes recorded the job as finished.
        time.sleep(rng.uniform(0, 0.2))
        kill_process_group(process, signal_number)
        assert process.returncode != 0
    (tmp_path / "results/work/.dataset.npz.0123abcd.part").touch()

    first_run = project.start_workflow("--quiet", "host")
    wait_until(lambda: not list(tmp_path.glob("results/work/.*.part")), first_run)
    os.killpg(first_run.pid, signal.SIGSTOP)
    try:
        before = project.capture_file_states()
        assert "Another run is in progress" in project.run_expecting_failure("--forceall")
        changed = {name for name, _ in before.items() ^ project.capture_file_states().items()}
        assert all(name.startswith(".snakemake/log/") for name in changed)
    finally:
        os.killpg(first_run.pid, signal.SIGCONT)
    output = first_run.communicate(timeout=600)[0]
    assert first_run.returncode == 0, output
    assert "rule read:" not in output and "rule gather:" in output
    assert project.read_tables() == iris_run.read_tables()
    assert not list(tmp_path.rglob("*.part"))


def test_corrupt_outputs_detected_and_regenerated(rerun):
    figure = next(rerun.directory.glob("results/figures/*.png")).relative_to(rerun.directory)
    results = ["results/features/iris-holdout.npz", "results/tables/curves.csv", str(figure)]
    results.append("results/model.json")
    corrupted_files = [*results, "results/work/mnist/holdout/tuned-rivals/seeds-0..1.npz"]
    original = rerun.capture_file_states()
    for file in corrupted_files:
        corrupt_file(rerun.directory / file)
    os.truncate(rerun.directory / "results/softmax/seed-0.log", 10)
    before = rerun.capture_file_states()

    outdated_jobs = rerun.list_outdated_jobs(target="all")
    assert all(f"{file} has changed since it was made" in rerun.output for file in corrupted_files)
    assert rerun.capture_file_states() == before
    producer_jobs = [
        "extract/iris/holdout",
        "refit",
        "evaluate/mnist/holdout/tuned-rivals",
        "softmax_logs",
    ]
    assert outdated_jobs == Counter(
        [*producer_jobs, "gather", "tables", "figures", "report", "all"]
    )

    assert rerun.run(target="all") == outdated_jobs
    after = rerun.capture_file_states()
    assert all(after[file][1] == original[file][1] for file in corrupted_files)
    backups = [
        content for name, (_, content) in after.items() if name.startswith("results/changed/")
    ]
    assert all(before[file][1] in backups for file in results)


@pytest.mark.parametrize(
    ("pattern", "producer_job"),
    [("features/iris*", "extract/iris/holdout"), ("figures/*.png", "figures")],
)
def test_deleted_result_outdated(rerun, pattern, producer_job):
    next(rerun.directory.glob(f"results/{pattern}")).unlink()
    assert producer_job in rerun.list_outdated_jobs(target="all")


def test_failure_cause_printed_last(rerun):
    rerun.update_config({"datasets": {"mnist": {"search": {"q": [0.0]}}}})
    assert "Every parameter setting is silent" in rerun.run_expecting_failure().splitlines()[-1]


def build_mount_prefix(script, *arguments):
    """Return a command prefix that runs `script` in a private mount namespace."""
    unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    is_available = shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0
    skip_unless_available(is_available, "needs unshare, and the right to make a mount namespace")
    return [*unshare, "bash", "-ec", script, "bash", *map(str, arguments)]


def test_recovery_from_full_disk(iris_run, tmp_path):
    project = Project(tmp_path)
    (tmp_path / "results").mkdir()
    script = """
        mount -t tmpfs -o size=72k none results
        "$@" && exit 1
        echo "RESIZING"
        mount -o remount,size=50m results
        "$@"
        cp -r results saved
    """
    assert project.run_unchecked(prefix=build_mount_prefix(script)) == 0, project.output
    failed_output, _, retry_output = project.output.partition("RESIZING")
    assert "No space left on device" in failed_output
    assert "Traceback" not in failed_output
    assert "(Rule: read)" in failed_output and "(Rule: read)" not in retry_output
    (tmp_path / "saved").replace(tmp_path / "results")
    assert project.read_tables() == iris_run.read_tables()


def test_read_only_install_with_special_characters(iris_run, tmp_path):
    read_only_directory = tmp_path / "read-only"
    checkout = copy_checkout(read_only_directory / "Lüroth's checkout")
    environment = read_only_directory / "mon environnement é"
    venv.create(environment)
    (site_packages,) = environment.glob("lib/python*/site-packages")
    (site_packages / "libraries.pth").write_text(str(Path(pytest.__file__).parents[1]))
    project = Project(tmp_path / "résultats $HOME", checkout=checkout)
    project.python = environment / "bin/python"
    # Snakemake itself needs a cache, which the luroth command sets in this way.
    project.environment = {
        "HOME": str(read_only_directory),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    script = """
        mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"; shift
        unset NUMBA_CACHE_DIR; exec "$@"
    """
    project.run(prefix=build_mount_prefix(script, read_only_directory))
    assert project.read_tables() == iris_run.read_tables()
    assert list(project.directory.glob(".snakemake/luroth/compiled/*.kernel"))
