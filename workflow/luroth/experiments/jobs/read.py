"""Parse a dataset's files into arrays."""

from pathlib import Path

from luroth.datasets.readers.dispatch import read_dataset
from luroth.datasets.readers.options import ReadOptions
from luroth.datasets.sources import DataFile


def run(output: Path, format: str, files: dict[str, DataFile], options: ReadOptions) -> None:
    dataset = read_dataset(format, {role: Path(file.path) for role, file in files.items()}, options)
    for file in files.values():
        file.check_unchanged()
    dataset.save(output)
