"""The suite's splits: a training pool of fixed size, and test rows from the remainder."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.splitters import Schedule, Split, Splitter, group_rows_by_class
from luroth.persistence.preprocessing import Preprocessor
from luroth.utils import seeds


@dataclass(frozen=True)
class PoolSplitter(Splitter):
    """Sizes are rows per class. Each training size fits its own imputation and one-hot encoding."""

    dataset_name: str
    pool_size: int
    max_test_size: int

    def generate_splits(self, data: Dataset, schedule: Schedule) -> Iterator[Split]:
        class_rows = group_rows_by_class(data, np.arange(len(data.labels)))
        max_class_size = self.pool_size + self.max_test_size
        for seed, sample_sizes in schedule.items():
            samples = [
                rows[
                    seeds.sample_indices(
                        len(rows), max_class_size, "suite", self.dataset_name, label, seed
                    )
                ]
                for label, rows in enumerate(class_rows)
            ]
            train_rows = np.concatenate([rows[: self.pool_size] for rows in samples])
            test_rows = np.concatenate([rows[self.pool_size :] for rows in samples])
            split = Split.from_rows(
                self.dataset_name, data, seed, sample_sizes, train_rows, test_rows
            )
            if data.categories or np.isnan(data.values[np.concatenate(samples)]).any():
                yield from (_preprocess_split(split, size) for size in sample_sizes)
            else:
                yield split


def _preprocess_split(split: Split, samples_per_class: int) -> Split:
    """Impute medians and one-hot encode categories, both fitted on the training rows alone."""
    data = split.held_out.data
    training_values = data.values[split.select_training_indices(samples_per_class)]
    preprocessor = Preprocessor.fit(training_values, list(data.categories), outlier_policy="keep")
    preprocessed = split.replace_values(preprocessor.transform(data.values))
    return replace(preprocessed, training_sizes=[samples_per_class])
