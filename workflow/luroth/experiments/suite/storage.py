"""The file in which a job hands its datasets to the scoring jobs."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.utils import archive


class SuiteDataset(NamedTuple):
    part: str
    name: str
    data: Dataset


def save_datasets(path: Path, datasets: Iterable[SuiteDataset]) -> None:
    """Store the values column by column, which compresses better."""
    arrays = (
        item
        for part, name, data in datasets
        for item in replace(data, values=np.asfortranarray(data.values)).iter_arrays(
            f"{part}/{name}/"
        )
    )
    archive.save_arrays(path, arrays, compress=True)


def load_datasets(paths: list[Path], names: Collection[str] = ()) -> Iterator[SuiteDataset]:
    """Yield the datasets in the `read` jobs' outputs: all, or only those in `names`."""
    for arrays in map(archive.NpzArchive, paths):
        for prefix in dict.fromkeys(key.rpartition("/")[0] for key in arrays):
            part, _, name = prefix.partition("/")
            if not names or name in names:
                data = Dataset.from_arrays(arrays, f"{prefix}/")
                yield SuiteDataset(
                    part, name, replace(data, values=np.ascontiguousarray(data.values))
                )
