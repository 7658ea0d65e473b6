"""Read the suite's datasets, with the reader that users' files go through."""

from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.duplicates import assign_row_ids, find_first_occurrences
from luroth.datasets.readers.labelled import read_labelled_table
from luroth.datasets.readers.options import StudyReadOptions
from luroth.experiments.suite.job_spec import SuiteDatasetFile
from luroth.experiments.suite.storage import SuiteDataset, save_datasets
from luroth.utils.errors import LurothError

MIN_CLASS_SIZE = 30


def run(output: Path, inputs: list[Path], settings: list[SuiteDatasetFile]) -> None:
    save_datasets(
        output, (SuiteDataset(file.part, file.name, prepare_dataset(file)) for file in settings)
    )


def prepare_dataset(dataset_file: SuiteDatasetFile) -> Dataset:
    """Read the file, then drop duplicate rows and classes smaller than MIN_CLASS_SIZE.

    Categories stay codes and missing values stay NaN: each split's training rows preprocess them.
    """
    options = StudyReadOptions.parse_options(dataset_file.read_options)
    dataset = read_labelled_table(Path(dataset_file.file.path), options).dataset
    dataset_file.file.check_unchanged()
    row_count = len(dataset.labels)
    dataset = dataset.select_rows(find_first_occurrences(dataset, assign_row_ids(dataset.values)))
    if duplicate_count := row_count - len(dataset.labels):
        dataset = dataset.add_note(f"Dropped {duplicate_count:,} duplicate row(s).")
    is_large = np.bincount(dataset.labels) >= MIN_CLASS_SIZE
    if is_large.sum() < 2:
        raise LurothError(
            f"{dataset_file.file.path}: {is_large.sum()} class(es) of {dataset.label!r} have "
            f"{MIN_CLASS_SIZE} different rows, and the suite's splits need 2. Add rows, name "
            "another label, or use `luroth study`, which takes smaller classes."
        )
    if not is_large.all():
        note = f"Dropped {(~is_large).sum():,} class(es) with under {MIN_CLASS_SIZE} rows."
        dataset = dataset.add_note(note)
    return dataset.select_classes(is_large)
