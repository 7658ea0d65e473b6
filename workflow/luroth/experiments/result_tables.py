"""Read the result tables for the figures and the report."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from luroth.experiments.metadata import StudyMetadata
from luroth.utils.redaction import redact_text_fields
from luroth.utils.sizes import find_nearest_size

# The method under study, and the same classifier without its neurons. Every run has both.
GLS_METHOD_NAME = "gls"
NO_NEURON_ABLATION = "no-neuron"

# The category dtype saves memory on millions of rows, and preserves dataset names like 01 or NA.
_CATEGORICAL_COLUMNS = (
    "dataset",
    "protocol",
    "model",
    "rival",
    "scaling",
    "scored_on",
    "true",
    "predicted",
)


class ResultTables:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._tables: dict[str, pd.DataFrame] = {}
        metadata = StudyMetadata.model_validate_json((directory / "study.json").read_bytes())
        self.metadata = redact_text_fields(metadata, Path.cwd())
        self.datasets, self.methods = self.metadata.datasets, self.metadata.methods
        # A method trained on validation rows exceeds `samples_per_class`, so it has no curve.
        self.baselines = [
            name
            for name, method in self.methods.items()
            if method.rival and not method.trains_on_validation
        ]
        self.protocols = {
            name: protocol
            for dataset in self.datasets.values()
            for name, protocol in dataset.protocols.items()
        }

    @property
    def is_blog_reproduction(self) -> bool:
        """False for a study of a user's own data."""
        return any(dataset.blog_curve for dataset in self.datasets.values()) or any(
            protocol.scored_on == "test" for protocol in self.protocols.values()
        )

    def select_rows(self, table: str, **filters: object) -> pd.DataFrame:
        """Return the rows of `table`.csv whose columns equal the values in `filters`."""
        if table not in self._tables:
            self._tables[table] = _read_table(self._directory / f"{table}.csv")
        frame = self._tables[table]
        if frame.empty or not filters:
            return frame
        matches = [frame[column] == value for column, value in filters.items()]
        return frame.loc[np.logical_and.reduce(matches)]

    def select_records(self, table: str, **filters: object) -> list[Any]:
        """Return the matching rows as named tuples."""
        return list(self.select_rows(table, **filters).itertuples(index=False))

    def find_nearest_searched_size(self, dataset: str, protocol: str) -> int:
        """Return the searched sample size that is nearest to the primary comparison's."""
        metadata = self.datasets[dataset]
        return find_nearest_size(
            metadata.protocols[protocol].search_at, metadata.primary.samples_per_class
        )

    def describe_protocol(self, protocol: str) -> str:
        return f"{protocol} protocol: {self.protocols[protocol].picked_on}"


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(
            path,
            dtype=dict.fromkeys(_CATEGORICAL_COLUMNS, "category") | {"table": "str"},
            keep_default_na=False,
            na_values=[""],
        )
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
