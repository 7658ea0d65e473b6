"""Find rows with equal feature values."""

import hashlib

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.tokens import format_list
from luroth.utils.arrays import Array, Ints


def assign_row_ids(values: Array) -> Ints:
    """Return an ID for each row. Equal rows share one; IDs count from 0 by first occurrence."""
    ids_by_digest: dict[bytes, int] = {}
    # Adding 0 turns -0.0 into 0.0.
    digests = (hashlib.sha256((row + 0).tobytes()).digest() for row in values)
    return np.array([ids_by_digest.setdefault(digest, len(ids_by_digest)) for digest in digests])


def find_first_occurrences(data: Dataset, row_ids: Ints) -> Ints:
    """Return the index of the first row with each pair of values and label."""
    return np.sort(np.unique(row_ids * len(data.classes) + data.labels, return_index=True)[1])


def drop_duplicates(data: Dataset, row_numbers: Ints) -> Dataset:
    """Remove rows that repeat earlier values and label. The note quotes their `row_numbers`."""
    first_indices = find_first_occurrences(data, assign_row_ids(data.values))
    if not (dropped_numbers := np.delete(row_numbers, first_indices).tolist()):
        return data
    return data.select_rows(first_indices).add_note(
        f"Dropped {len(dropped_numbers):,} repeated row{'s' if len(dropped_numbers) > 1 else ''}, "
        "so that no model is tested on a row that it has learnt: "
        f"{format_list(dropped_numbers, 10)}."
    )
