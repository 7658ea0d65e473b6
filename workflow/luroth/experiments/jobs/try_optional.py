"""Try to fetch the optional datasets, and record the reason for each failure."""

from pathlib import Path

from luroth.datasets.fetch import DataUnavailableError
from luroth.datasets.sources import DownloadSpec, NetworkOptions
from luroth.experiments.jobs.fetch import fetch_files
from luroth.utils.files import write_json


def run(output: Path, datasets: dict[str, list[DownloadSpec]], network: NetworkOptions) -> None:
    reasons = {}
    for name, files in datasets.items():
        try:
            fetch_files(files, network, optional=True)
        except DataUnavailableError as error:
            reasons[name] = error.reason
    write_json(output, reasons)
