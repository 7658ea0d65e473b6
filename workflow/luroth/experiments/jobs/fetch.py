"""Fetch a dataset's files into data/raw, and write their checksums."""

from pathlib import Path

from luroth.datasets.fetch import fetch_file
from luroth.datasets.sources import DownloadSpec, NetworkOptions
from luroth.utils.files import write_json


def run(output: Path, files: list[DownloadSpec], network: NetworkOptions) -> None:
    fetch_files(files, network)
    write_json(output, {file.target_path: file.sha256 for file in files})


def fetch_files(files: list[DownloadSpec], network: NetworkOptions, optional: bool = False) -> None:
    for file in files:
        fetch_file(
            Path(file.target_path),
            sha256=file.sha256,
            gunzip=file.gunzip,
            urls=file.urls,
            mirrors=network.mirrors,
            offline=network.offline,
            optional=optional,
        )
