"""A follow-up paper's published split, and random splits of the same size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import train_test_split

from luroth.datasets.dataset import Dataset
from luroth.evaluation.splitters import ALL_ROWS, Schedule, Split, Splitter, group_rows_by_class
from luroth.experiments.follow_ups.job_spec import ReplicationJobSpec
from luroth.neuron.scaling import Range
from luroth.utils import seeds
from luroth.utils.arrays import Ints

# The seed under which results on the published split are stored.
PUBLISHED_SPLIT_SEED = -1


@dataclass(frozen=True)
class PublishedSplitter(Splitter):
    """The paper's split. `spec.random_state` selects the rows, and a seed only labels them.

    Values are scaled as in the paper, which no protocol allows: the range uses the test rows.
    """

    spec: ReplicationJobSpec

    def partition_rows(self, data: Dataset) -> tuple[Ints, Ints]:
        """Return the training pool and the test rows, in the paper's order."""
        pool_rows, test_rows = train_test_split(
            np.arange(len(data.labels)),
            test_size=self.spec.test_fraction,
            random_state=self.spec.random_state,
        )
        return pool_rows, test_rows

    def generate_splits(self, data: Dataset, schedule: Schedule) -> Iterator[Split]:
        for seed, sample_sizes in schedule.items():
            for samples_per_class in sample_sizes:
                yield self._build_split(data, seed, samples_per_class)

    def _build_split(self, data: Dataset, seed: int, samples_per_class: int) -> Split:
        """Subsample each class to `samples_per_class` training rows, and scale as in the paper."""
        spec = self.spec
        pool_rows, test_rows = self.partition_rows(data)
        samples = [
            train_test_split(rows, train_size=samples_per_class, random_state=spec.random_state)[0]
            if ALL_ROWS < samples_per_class < len(rows)
            else rows
            for rows in group_rows_by_class(data, pool_rows)
        ]
        train_rows, all_rows = np.concatenate(samples), np.arange(len(data.labels))
        scaled = np.zeros(data.values.shape)
        for rows in [all_rows] if spec.range_from == "all" else [train_rows, test_rows]:
            scaled[rows] = Range.fit(data.values[rows], spec.scaling).apply(data.values[rows])
        split = Split.from_rows(
            spec.dataset_name, data, seed, [samples_per_class], train_rows, test_rows
        )
        return split.replace_values(scaled)


@dataclass(frozen=True)
class ShuffleSplitter(Splitter):
    """Holds out `test_row_count` random rows, without stratification."""

    dataset_name: str
    test_row_count: int

    def generate_splits(self, data: Dataset, schedule: Schedule) -> Iterator[Split]:
        for seed, sample_sizes in schedule.items():
            rows = seeds.generate_permutation(
                len(data.labels), "follow-up", self.dataset_name, seed
            )
            test_rows, train_rows = np.split(rows, [self.test_row_count])
            yield Split.from_rows(
                self.dataset_name, data, seed, sample_sizes, train_rows, test_rows
            )
