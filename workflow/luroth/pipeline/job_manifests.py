"""Record each job's outputs, inputs and resource usage. Snakemake stores no output checksums."""

import hashlib
import os
import resource
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from luroth.utils.checksum import compute_checksum
from luroth.utils.files import write_text

# Next to Snakemake's metadata, so that the two are copied or deleted together.
JOB_MANIFEST_DIRECTORY = Path(".snakemake/luroth/records")


class JobManifest(BaseModel):
    """The manifest of one output. The field names are stored on disk, so they must not change."""

    output: Path
    checksums: dict[Path, str]  # of the output, and of the files that it indexes
    inputs: dict[Path, list[str]]  # the checksums in their manifests when the job ran
    stage: str  # the job's module, relative to `luroth`
    modules: list[str]
    started: float  # Unix time
    seconds: float
    cpu_seconds: float
    peak_mib: int
    slurm_job: str | None

    def list_changed_files(self) -> list[Path]:
        """Return the recorded files that are missing or have a different checksum."""
        return [
            file
            for file, expected in self.checksums.items()
            if not file.is_file() or compute_checksum(file) != expected
        ]

    def has_changed_inputs(self, manifests: Mapping[Path, "JobManifest"]) -> bool:
        """Return whether an input has since been regenerated with a different checksum."""
        return self.inputs != _collect_checksums(
            manifests[path] for path in self.inputs if path in manifests
        )


def write_job_manifests(
    outputs: Mapping[Path, Iterable[Path]], inputs: list[Path], job_module: str, start_time: float
) -> None:
    """Write a manifest for each output of this process's job.

    `outputs` maps each declared output to the files to checksum for it.
    """
    usages = [
        resource.getrusage(target) for target in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    ]
    peak_mib = max(usage.ru_maxrss for usage in usages) / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    for output, files in outputs.items():
        manifest = JobManifest(
            output=output,
            checksums={file: compute_checksum(file) for file in files},
            inputs=_collect_checksums(_read_job_manifests(map(_get_job_manifest_path, inputs))),
            stage=job_module,
            modules=[name for name in sys.modules if name.startswith("luroth.")],
            started=start_time,
            seconds=time.time() - start_time,
            cpu_seconds=sum(usage.ru_utime + usage.ru_stime for usage in usages),
            peak_mib=round(peak_mib),
            slurm_job=os.environ.get("SLURM_JOB_ID"),
        )
        write_text(_get_job_manifest_path(output), manifest.model_dump_json())


def delete_job_manifests(outputs: Iterable[Path]) -> None:
    for output in outputs:
        _get_job_manifest_path(output).unlink(missing_ok=True)


def iter_job_manifests() -> Iterator[JobManifest]:
    return _read_job_manifests(JOB_MANIFEST_DIRECTORY.glob("*.json"))


def find_upstream_jobs(outputs: Iterable[Path]) -> list[JobManifest]:
    """Return one manifest for each job that `outputs` depend on, directly or indirectly."""
    visited: dict[Path, JobManifest] = {}
    pending = set(outputs)
    while pending:
        frontier = {
            manifest.output: manifest
            for manifest in _read_job_manifests(map(_get_job_manifest_path, pending))
        }
        visited |= frontier
        pending = {
            path for manifest in frontier.values() for path in manifest.inputs
        } - visited.keys()
    return list(
        {(manifest.stage, manifest.started): manifest for manifest in visited.values()}.values()
    )


def _collect_checksums(manifests: Iterable[JobManifest]) -> dict[Path, list[str]]:
    return {manifest.output: list(manifest.checksums.values()) for manifest in manifests}


def _read_job_manifests(paths: Iterable[Path]) -> Iterator[JobManifest]:
    for path in paths:
        with suppress(FileNotFoundError, ValidationError):
            yield JobManifest.model_validate_json(path.read_bytes())


def _get_job_manifest_path(output: Path) -> Path:
    return JOB_MANIFEST_DIRECTORY / f"{hashlib.sha256(bytes(output)).hexdigest()[:32]}.json"
