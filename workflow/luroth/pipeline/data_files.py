"""Resolve the paths of a dataset's files, and check whether they are available locally."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from luroth.config.schema import DataSourceConfig, FileConfig, WorkflowConfig
from luroth.datasets.sources import DataFile, DownloadSpec, NetworkOptions
from luroth.pipeline.output_directory import RAW_DATA_DIRECTORY
from luroth.utils.checksum import compute_checksum, verify_checksum
from luroth.utils.errors import LurothError
from luroth.utils.paths import format_missing_path, resolve_path


@dataclass(frozen=True)
class DatasetInventory:
    name: str
    source: DataSourceConfig
    config: WorkflowConfig
    root: Path

    @cached_property
    def files(self) -> dict[str, DataFile]:
        """The files by role. An existing file with a `sha256` is verified, whatever its mtime."""
        files = {}
        for role, file in self.source.files.items():
            path = self._resolve_file_path(file)
            if file.path and not path.is_file():
                config_key = f"datasets.{self.name}.files.{role}.path"
                raise LurothError(format_missing_path(config_key, path))
            if file.sha256 and path.is_file():
                verify_checksum(path, file.sha256, file.gunzip)
            sha256 = file.sha256 or compute_checksum(path, file.gunzip)
            files[role] = DataFile(str(path), sha256, file.gunzip)
        return files

    @property
    def downloads(self) -> list[DownloadSpec]:
        return [
            DownloadSpec(
                str(self._resolve_file_path(file)), str(file.sha256), file.gunzip, file.urls
            )
            for file in self.source.files.values()
            if not file.path
        ]

    @property
    def checksum_mismatches(self) -> list[str]:
        """The paths of the downloaded files that exist but have an unexpected checksum."""
        existing_files = (file for file in self.downloads if Path(file.target_path).exists())
        return [
            file.target_path
            for file in existing_files
            if not _has_expected_checksum(Path(file.target_path), file)
        ]

    @property
    def is_available_locally(self) -> bool:
        """Whether every download has a valid copy at its target path or in a local mirror."""
        has_valid_copy = (
            any(_has_expected_checksum(path, file) for path in self._list_local_paths(file))
            for file in self.downloads
        )
        return not self.checksum_mismatches and all(has_valid_copy)

    @property
    def unavailable_reason(self) -> str:
        if self.checksum_mismatches:
            return "the copy in place is not the expected file"
        if any(
            path.exists() and not _has_expected_checksum(path, file)
            for file in self.downloads
            for path in self._list_local_paths(file)
        ):
            return "a mirror's copy has a checksum mismatch"
        return "the run is offline, and no mirror has it"

    def _list_local_paths(self, file: DownloadSpec) -> list[Path]:
        """Return the download's target path, then its candidate path in each mirror."""
        target = Path(file.target_path)
        mirrors = build_network_options(self.config, self.root).mirrors
        return [target, *(Path(mirror) / target.name for mirror in mirrors)]

    def _resolve_file_path(self, file: FileConfig) -> Path:
        """Return the configured local path, or else the download's path under data/raw."""
        directory = RAW_DATA_DIRECTORY / self.name.rpartition(".")[2]
        return resolve_path(file.path) if file.path else directory / str(file.name)


def build_network_options(config: WorkflowConfig, root: Path) -> NetworkOptions:
    return NetworkOptions(
        [_resolve_mirror(mirror, root) for mirror in config.mirrors], config.offline
    )


def _resolve_mirror(mirror: str, root: Path) -> str:
    """Resolve a directory with `resolve_path`, or else relative to `root`, as for data/bundled."""
    if "://" in mirror:
        return mirror
    path = resolve_path(mirror)
    return str(root / path if not path.exists() and (root / path).exists() else path)


def _has_expected_checksum(path: Path, file: DownloadSpec) -> bool:
    try:
        return (
            _compute_cached_checksum(path, file.gunzip, path.stat().st_ctime_ns)
            == file.sha256.lower()
        )
    except OSError:
        return False


@cache
def _compute_cached_checksum(path: Path, gunzip: bool, ctime_ns: int) -> str:
    """`ctime_ns` is only part of the cache key, so that a modified file is hashed again."""
    return compute_checksum(path, gunzip)
