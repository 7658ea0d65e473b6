"""Build provenance.json: the code, config, inputs and resource usage of a run."""

import os
import platform
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from luroth.pipeline import job_manifests
from luroth.pipeline.code_digest import collect_library_versions, hash_source_files
from luroth.utils.frozen_model import FrozenModel
from luroth.utils.redaction import redact_paths


class GitMetadata(FrozenModel):
    commit: str
    modified: bool


class MachineMetadata(FrozenModel):
    system: str
    architecture: str
    cores: int | None
    python: str


class RuleUsage(FrozenModel):
    jobs: int
    seconds: float
    cpu_seconds: float
    peak_mib: float | None


class Provenance(FrozenModel):
    luroth: str
    git: GitMetadata | None
    written: str
    machine: MachineMetadata
    rules: dict[str, RuleUsage]
    config: dict[str, JsonValue]
    inputs: dict[str, str]  # SHA-256, by path
    sources: dict[str, str]
    libraries: dict[str, str]


@dataclass(frozen=True)
class ProvenanceInputs:
    config: dict[str, JsonValue]
    inputs: dict[str, str]  # SHA-256, by path
    modules: list[str]  # the modules that the config refers to


def describe_dependencies(
    config: Mapping[str, JsonValue],
    inputs: Mapping[str, object],
    jobs: Iterable[job_manifests.JobManifest],
    root: Path,
    extra_modules: Iterable[str] = (),
) -> dict[str, Any]:
    """Return the keys that every provenance.json has, with absolute paths redacted."""
    modules = sorted({*extra_modules, *(name for job in jobs for name in job.modules)})
    dependencies = {
        "config": config,
        "inputs": inputs,
        "libraries": collect_library_versions(*modules),
        "sources": hash_source_files(*modules),
    }
    return dict(redact_paths(dependencies, root))


def build_provenance(
    inputs: ProvenanceInputs, results: list[Path], root: Path, report_module: str
) -> Provenance:
    """`report_module` is the calling job's module, which is not upstream of `results`."""
    jobs = job_manifests.find_upstream_jobs(results)
    modules = [report_module, *inputs.modules]
    job_modules = dict.fromkeys(job.stage for job in sorted(jobs, key=lambda job: job.started))
    return Provenance(
        luroth=get_luroth_version(),
        git=_read_git_state(root),
        written=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=MachineMetadata(
            system=platform.system(),
            architecture=platform.machine(),
            cores=os.cpu_count(),
            python=platform.python_version(),
        ),
        rules={
            _shorten_job_module(job_module): _sum_resource_usage(
                [job for job in jobs if job.stage == job_module]
            )
            for job_module in job_modules
        },
        **describe_dependencies(inputs.config, inputs.inputs, jobs, root, modules),
    )


def _shorten_job_module(module: str) -> str:
    """Return "search" for a module in a `jobs` package, and "suite.score" for any other."""
    package, name = module.split(".")[-2:]
    return name if package == "jobs" else f"{package}.{name}"


def get_luroth_version() -> str:
    try:
        return version("luroth")
    except PackageNotFoundError:
        return "unknown"


def _read_git_state(root: Path) -> GitMetadata | None:
    # Otherwise an installed copy would report the state of any enclosing repository.
    if not (root / ".git").exists():
        return None

    def run_git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()

    try:
        changes = run_git("status", "--porcelain", "--untracked-files=no")
        return GitMetadata(commit=run_git("rev-parse", "HEAD"), modified=bool(changes))
    except (OSError, subprocess.CalledProcessError):
        return None


def _sum_resource_usage(jobs: list[job_manifests.JobManifest]) -> RuleUsage:
    """Sum the usage of `jobs`, including those reused from an earlier run."""
    return RuleUsage(
        jobs=len(jobs),
        seconds=round(sum(job.seconds for job in jobs), 3),
        cpu_seconds=round(sum(job.cpu_seconds for job in jobs), 3),
        peak_mib=max(job.peak_mib for job in jobs),
    )
