"""Descriptions of data files and downloads, which the rules pass to their jobs."""

from dataclasses import dataclass
from pathlib import Path

from luroth.utils.checksum import compute_checksum
from luroth.utils.errors import LurothError


@dataclass(frozen=True)
class DownloadSpec:
    target_path: str
    sha256: str
    gunzip: bool
    urls: list[str]


@dataclass(frozen=True)
class NetworkOptions:
    mirrors: list[str]
    offline: bool


@dataclass(frozen=True)
class DataFile:
    """An input file. `sha256` is a rule parameter, so a change of content triggers a rerun."""

    path: str
    sha256: str
    gunzip: bool

    def check_unchanged(self) -> None:
        if compute_checksum(Path(self.path), self.gunzip) != self.sha256:
            raise LurothError(f"{self.path} changed during the run. Run again.")
