"""Helpers that the dataset tests share."""

from pathlib import Path

import pandas as pd

from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_dataset, read_study_table


def read_study_input(source: Path | pd.DataFrame, **options):
    """Read a DataFrame, table file or image directory into a Dataset, as `luroth study` does."""
    if isinstance(source, pd.DataFrame):
        return read_study_table(source, StudyReadOptions(**options))
    format, role = ("images", "folder") if source.is_dir() else ("table", "table")
    return read_study_dataset(format, {role: source}, StudyReadOptions(**options))
