"""Lock and clean the output directory, and find the stale results that Snakemake would keep."""

import atexit
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path

from luroth.pipeline import job_manifests, manifest
from luroth.pipeline.upgrade import upgrade_results
from luroth.utils import lock
from luroth.utils.checksum import compute_checksum
from luroth.utils.errors import LurothError

RAW_DATA_DIRECTORY = Path("data/raw")
# The one declared output of a job that plots figures: see manifest.replace_directory_files.
FIGURE_INDEX = "figures/exhibits.json"
# An input of the first rules. Snakemake cannot see a changed parameter without metadata for the
# output, but it reruns any job that has a newer input whose checksum it has not recorded.
MARKER_PATH = Path(".snakemake/luroth/marker")


def create_marker() -> None:
    """Create the empty file MARKER_PATH, an input of the first rules, if it is missing."""
    if not MARKER_PATH.exists():
        MARKER_PATH.parent.mkdir(parents=True, exist_ok=True)
        MARKER_PATH.touch()


def prepare_output_directory(results_directory: Path, is_output: Callable[[Path], bool]) -> None:
    """Reject a second run, clean up after a killed one, and back up what a job could overwrite.

    `is_output` tells whether a path matches the output of any rule.
    """
    lock.acquire_lock(Path())
    MARKER_PATH.touch()
    now = MARKER_PATH.stat().st_mtime
    for file in (
        *results_directory.rglob("*"),
        *RAW_DATA_DIRECTORY.glob("*/.*.part"),
        *job_manifests.JOB_MANIFEST_DIRECTORY.glob(".*.part"),
    ):
        # A killed run leaves temporary paths named .NAME.<8 hex digits>.part.
        if re.fullmatch(r"\..*\.[0-9a-f]{8}\.part", file.name):
            shutil.rmtree(file) if file.is_dir() else file.unlink(missing_ok=True)
        elif file.is_file() and not 0 < file.stat().st_mtime <= now and is_output(file):
            # No input is newer than a future mtime, as of a file extracted in another time zone.
            # Snakemake treats an mtime of 0, which some archives set, as missing.
            os.utime(file, (1, 1))
    if not (results_directory / manifest.MANIFEST_PATH).exists():
        upgrade_results(results_directory)
    manifest.update_manifest(results_directory)
    _back_up_unrecorded_outputs(results_directory, is_output)


def _back_up_unrecorded_outputs(results_directory: Path, is_output: Callable[[Path], bool]) -> None:
    """Back up each result file that matches a rule's output but that Luroth did not write.

    Snakemake deletes a job's outputs before the job starts, whoever wrote them.
    """
    checksums = manifest.load_manifest(results_directory)
    recorded = {job.output for job in job_manifests.iter_job_manifests()}
    for file in set(results_directory.rglob("*")) - recorded:
        is_result = file.is_file() and not file.is_relative_to(results_directory / "work")
        if is_result and is_output(file) and compute_checksum(file) != checksums.get(file):
            manifest.back_up_file(file, results_directory)


def find_stale_outputs(results_directory: Path, is_executing: bool) -> list[Path]:
    """Return the outputs to regenerate, although Snakemake would keep them by their mtimes.

    An output is stale if it was modified, was deleted outside work/, or has a changed input.
    """
    stale_outputs = []
    jobs = {job.output: job for job in job_manifests.iter_job_manifests()}
    for job in (job for job in jobs.values() if job.output.is_relative_to(results_directory)):
        is_intermediate = job.output.is_relative_to(results_directory / "work")
        changed_files = job.list_changed_files()
        modified_files = [file for file in changed_files if file.is_file()]
        for file in modified_files:
            print(f"{file} has changed since it was made, and is not used.", file=sys.stderr)
            if is_executing and not is_intermediate:
                manifest.back_up_file(file, results_directory)
        if (
            modified_files
            or (changed_files and not is_intermediate)
            or job.has_changed_inputs(jobs)
        ):
            stale_outputs.append(job.output)
    # An earlier release wrote the index but did not declare it, so Snakemake has no params for it.
    return stale_outputs + [
        index for index in _find_figure_indexes(results_directory) if index not in jobs
    ]


def _find_figure_indexes(results_directory: Path) -> list[Path]:
    return [*results_directory.glob(FIGURE_INDEX), *results_directory.glob(f"*/{FIGURE_INDEX}")]


def register_exit_handler(results_directory: Path, is_executing: bool) -> None:
    """At exit, update the manifest, and delete the figures of each index that Snakemake deleted.

    Snakemake knows only the index as an output, and calls no hook for --delete-all-output.
    """
    directory = Path.cwd()
    indexes = _find_figure_indexes(results_directory)

    def handle_exit() -> None:
        # Snakemake has returned to the launch directory by now.
        with suppress(LurothError, OSError), chdir(directory):
            deleted_indexes = [index for index in indexes if not index.exists()]
            if is_executing or deleted_indexes:
                lock.acquire_lock(Path())
                checksums = manifest.load_manifest(results_directory)
                for index in deleted_indexes:
                    figures = manifest.select_directory(checksums, index.parent)
                    manifest.remove_results(results_directory, figures)
                manifest.update_manifest(results_directory)

    atexit.register(handle_exit)


def remove_stale_results(results_directory: Path, is_stale: Callable[[Path], bool]) -> None:
    """Delete the result files that Luroth wrote and for which `is_stale` is true."""
    checksums = manifest.load_manifest(results_directory)
    stale = {file: sha256 for file, sha256 in checksums.items() if is_stale(file)}
    manifest.remove_results(results_directory, stale)
    outputs = (job.output for job in job_manifests.iter_job_manifests())
    stale_outputs = [
        path for path in outputs if path.is_relative_to(results_directory) and is_stale(path)
    ]
    for path in stale_outputs:
        path.unlink(missing_ok=True)
    job_manifests.delete_job_manifests(stale_outputs)
    manifest.remove_empty_parents(results_directory, [*stale, *stale_outputs])
