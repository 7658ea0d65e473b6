"""The result files that Luroth wrote, with their checksums. It deletes no other file.

The job manifests have the same data, but are lost with .snakemake/. This manifest is inside the
results directory, so it is copied with it. Only the main process writes manifest.json. A job that
writes files which its rule does not declare lists them in a fragment next to it.
"""

import hashlib
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from luroth.pipeline import job_manifests
from luroth.utils.checksum import compute_checksum
from luroth.utils.files import write_atomically, write_json

Checksums = dict[Path, str]
MANIFEST_PATH = Path("logs/manifest.json")
_FRAGMENT_PATTERN = f"logs/manifest-{'[0-9a-f]' * 16}.json"


def load_manifest(results_directory: Path, legacy_checksums: Checksums | None = None) -> Checksums:
    """Return the last recorded checksum of each existing result file, except those in work/."""
    checksums = dict(legacy_checksums or {})
    for path in (results_directory / MANIFEST_PATH, *results_directory.glob(_FRAGMENT_PATTERN)):
        checksums |= _read_checksums(path, results_directory)
    for job in job_manifests.iter_job_manifests():
        checksums |= job.checksums
    return {
        file: sha256
        for file, sha256 in checksums.items()
        if file.is_relative_to(results_directory)
        and ".." not in file.relative_to(results_directory).parts
        and not file.is_relative_to(results_directory / "work")
        and file.is_file()
    }


def update_manifest(results_directory: Path, legacy_checksums: Checksums | None = None) -> None:
    """Merge the job manifests and fragments into manifest.json. The caller must hold the lock."""
    checksums = load_manifest(results_directory, legacy_checksums)
    path = results_directory / MANIFEST_PATH
    if not path.exists() or checksums != _read_checksums(path, results_directory):
        _write_checksums(path, results_directory, checksums)
    for fragment in results_directory.glob(_FRAGMENT_PATTERN):
        fragment.unlink()


def remove_results(results_directory: Path, checksums: Checksums) -> None:
    """Delete the files in `checksums`, after a backup of each that has been edited."""
    for file, expected in checksums.items():
        if compute_checksum(file) != expected:
            back_up_file(file, results_directory)
        file.unlink()


def remove_empty_parents(results_directory: Path, deleted_files: Iterable[Path]) -> None:
    parents = {parent for file in deleted_files for parent in file.parents}
    for directory in sorted(parents, reverse=True):
        if results_directory in directory.parents:
            with suppress(OSError):  # It is not empty.
                directory.rmdir()


def back_up_file(file: Path, results_directory: Path) -> None:
    """Copy `file` to `results_directory`/changed, unless that already has the same content."""
    backup = results_directory / "changed" / f"{compute_checksum(file)[:8]}-{file.name}"
    if not backup.exists():
        with write_atomically(backup) as temporary_path:
            shutil.copyfile(file, temporary_path)
        print(f"A copy of {file} is kept as {backup}.", file=sys.stderr)


def select_directory(checksums: Checksums, directory: Path) -> Checksums:
    """Return the entries of `checksums` for the files directly in `directory`."""
    return {file: sha256 for file, sha256 in checksums.items() if file.parent == directory}


@contextmanager
def replace_directory_files(index: Path) -> Iterator[Path]:
    """Yield a temporary directory, whose files then replace Luroth's in the directory of `index`.

    This replaces a directory() output, which Snakemake would delete with a user's files in it.
    """
    directory = index.parent
    temporary_directory = directory / f".{directory.name}.{uuid.uuid4().hex[:8]}.part"
    temporary_directory.mkdir(parents=True)
    try:
        yield temporary_directory
        new_checksums = {
            directory / file.name: compute_checksum(file) for file in temporary_directory.iterdir()
        }
        if results_directory := _find_results_directory(index):
            old_checksums = select_directory(load_manifest(results_directory), directory)
            remove_results(
                results_directory,
                {file: old_checksums[file] for file in old_checksums.keys() - new_checksums.keys()},
            )
            for file in filter(Path.is_file, new_checksums):
                if compute_checksum(file) not in (old_checksums.get(file), new_checksums[file]):
                    back_up_file(file, results_directory)
            # Before the move, so that a kill leaves no file that the manifest does not list.
            _write_checksums(
                _get_fragment_path(results_directory, index), results_directory, new_checksums
            )
        for file in new_checksums:
            (temporary_directory / file.name).replace(file)
    finally:
        shutil.rmtree(temporary_directory)


def list_job_files(output: Path) -> Iterable[Path]:
    """Return the files that `replace_directory_files(output)` wrote, or else `output` alone."""
    results_directory = _find_results_directory(output)
    return (
        results_directory
        and _read_checksums(_get_fragment_path(results_directory, output), results_directory)
    ) or [output]


def _find_results_directory(file: Path) -> Path | None:
    return next((parent for parent in file.parents if (parent / MANIFEST_PATH).exists()), None)


def _get_fragment_path(results_directory: Path, index: Path) -> Path:
    """Return the path of the partial manifest of the job whose declared output is `index`."""
    return results_directory / MANIFEST_PATH.with_stem(
        f"manifest-{hashlib.sha256(bytes(index)).hexdigest()[:16]}"
    )


def _read_checksums(path: Path, results_directory: Path) -> Checksums:
    with suppress(FileNotFoundError, ValidationError):
        entries = TypeAdapter(dict[str, str]).validate_json(path.read_bytes())
        return {results_directory / name: sha256 for name, sha256 in entries.items()}
    return {}


def _write_checksums(path: Path, results_directory: Path, checksums: Checksums) -> None:
    write_json(
        path,
        {str(file.relative_to(results_directory)): checksums[file] for file in sorted(checksums)},
    )
