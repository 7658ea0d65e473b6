"""Migrate the results directory of an earlier release, which has no logs/manifest.json."""

import json
from contextlib import suppress
from pathlib import Path

from luroth.pipeline import job_manifests, manifest
from luroth.pipeline.manifest import Checksums

_UNKNOWN_CHECKSUM = ""  # It matches no file, so the file is backed up before it is deleted.
_FIGURE_SUFFIXES = {"table": (".tex",), "playground": ()}
_CHART_SUFFIXES = (".png", ".pdf", ".csv")


def upgrade_results(results_directory: Path) -> None:
    """Create the manifest from the earlier release's own lists of result files."""
    checksums = _read_unrecorded_files(results_directory)
    old_manifests = _read_old_manifests(results_directory)
    for files in old_manifests.values():
        checksums |= files
    manifest.update_manifest(results_directory, checksums)
    # results/figures was a directory() output.
    job_manifests.delete_job_manifests(
        [job.output for job in job_manifests.iter_job_manifests() if job.output.is_dir()]
    )
    for path in old_manifests:
        path.unlink()
    manifest.remove_empty_parents(results_directory, old_manifests)


def _read_unrecorded_files(results_directory: Path) -> Checksums:
    """Return the files that the results themselves list, in case .snakemake/ has been lost."""
    files: list[Path] = []
    with suppress(OSError, ValueError):
        files += map(
            Path, (results_directory / "work/current.txt").read_text(encoding="utf-8").splitlines()
        )
    for index in (
        *results_directory.glob("figures/exhibits.json"),
        *results_directory.glob("*/figures/exhibits.json"),
    ):
        with suppress(ValueError, KeyError, TypeError):
            for figure in json.loads(index.read_bytes()):
                suffixes = _FIGURE_SUFFIXES.get(figure["kind"], _CHART_SUFFIXES)
                files += [index.with_name(figure["name"] + suffix) for suffix in suffixes]
            index.with_name(".snakemake_timestamp").unlink(missing_ok=True)
    return dict.fromkeys(files, _UNKNOWN_CHECKSUM)


def _read_old_manifests(results_directory: Path) -> dict[Path, Checksums]:
    """Return the content of each of Luroth 0.1's manifests/RULE.json."""
    manifests = {}
    for path in results_directory.glob("manifests/*.json"):
        with suppress(ValueError):
            match json.loads(path.read_bytes()):
                case {"digest": str(), "files": dict(files)}:
                    manifests[path] = {Path(name): sha256 for name, sha256 in files.items()}
    return manifests
