"""The SLURM profile, against a real one-node SLURM."""

import os
import re
import shutil
import sys

import pytest
import yaml

from tests.helpers.paths import ROOT
from tests.helpers.projects import Project, skip_unless_available

pytestmark = pytest.mark.slow

# The test cluster has no job accounting. Short polling intervals keep the test fast.
SLURM_OPTIONS = [
    *("--profile", ROOT / "profiles/slurm"),
    *("--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", 1, "--seconds-between-status-checks", 1),
]
CANCEL_FIRST_JOB_SCRIPT = """
    "$@" & workflow=$!
    until first=$(squeue --noheader --format %i | head -n 1); [ -n "$first" ]; do
        kill -0 $workflow || exit 1
        sleep 0.1
    done
    scancel "$first"
    echo "CANCELLED JOB $first"
    wait $workflow || exit 1
    squeue --states COMPLETED --noheader --format 'REQUESTED %i %C %l'
"""


def test_slurm_run_retries_cancelled_job(iris_run, tmp_path):
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare")
    skip_unless_available(
        all(map(shutil.which, programs)) and os.geteuid() == 0, "needs root, and SLURM installed"
    )
    project = Project(tmp_path / "on the cluster")
    project.update_config({"search": {"job_seconds": 1e-6}})
    slurm_prefix = ["timeout", "-k", "10", "500", ROOT / "tests/with-slurm"]
    project.run(
        *SLURM_OPTIONS,
        prefix=[*slurm_prefix, "bash", "-c", CANCEL_FIRST_JOB_SCRIPT, "bash"],
        cores=None,
    )

    cancelled_job_id = project.output.partition("CANCELLED JOB ")[2].split()[0]
    assert "Trying to restart" in project.output
    job_ids_by_stage = {}
    for manifest in project.load_job_manifests().values():
        job_ids_by_stage.setdefault(manifest["stage"].rpartition(".")[2], []).append(
            manifest["slurm_job"]
        )
    (group_job_id,) = set(job_ids_by_stage["search"])
    assert len(job_ids_by_stage["search"]) == 4
    assert not {None, cancelled_job_id} & {group_job_id, *job_ids_by_stage["evaluate"]}
    assert {*job_ids_by_stage["fetch"], *job_ids_by_stage["gather"]} == {None}

    # A group's jobs run sequentially, so it requests one core and 2 minutes per job.
    cores, minutes = re.search(rf"REQUESTED {group_job_id} (\d+) (\d+):", project.output).groups()
    assert cores == "1" and int(minutes) >= 4 * 2
    for table in ("search.csv", "curves.csv", "comparisons.csv"):
        assert project.read_tables()[table] == iris_run.read_tables()[table]


def test_unquotable_interpreter_path_rejected(tmp_path):
    (tmp_path / "my environment").symlink_to(sys.prefix)
    project = Project(tmp_path / "run")
    project.python = tmp_path / "my environment/bin/python"
    # PATH has no sbatch, so no job can be submitted even if the validation fails to reject.
    (tmp_path / "which").symlink_to(shutil.which("which"))
    project.environment = {"PATH": str(tmp_path)}
    assert "cannot quote this interpreter's path" in project.run_expecting_failure(
        *SLURM_OPTIONS, cores=None
    )
    assert not (project.directory / "results").exists()


def test_per_seed_remote_rules_grouped():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    rules = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    bodies = re.findall(r"^rule (\w+):\n((?:(?: .*)?\n)+)", rules, re.MULTILINE)
    remote_rules = {name for name, body in bodies if "localrule" not in body and "{seeds}" in body}
    for option in ("groups", "group-components"):
        assert {entry.partition("=")[0] for entry in profile[option]} >= remote_rules | {
            "experiment"
        }
