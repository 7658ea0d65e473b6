"""The suite's datasets: catalogue.csv lists PMLB's, and replication.csv the 100 others."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from luroth.config.schema import FileConfig
from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.sources import DataFile
from luroth.experiments.suite.job_spec import SuiteDatasetFile
from luroth.experiments.suite.metadata import SuitePart
from luroth.pipeline.output_directory import RAW_DATA_DIRECTORY

# The reader would infer these, but that takes a third of its time.
_TEXT_LAYOUT: dict[str, Any] = {"header": True, "header_rows": 1, "skip_rows": 0, "decimal": "."}


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    part: SuitePart
    source: str  # its directory in data/raw
    file: FileConfig
    read_options: StudyReadOptions
    categorical_count: int  # for PMLB, the approximate number of integer-encoded columns

    def build_dataset_file(self, directory: Path | None = None) -> SuiteDatasetFile:
        """Return the `read` job's parameter, for the file in `directory` or else in data/raw."""
        path = (directory or RAW_DATA_DIRECTORY / self.source) / str(self.file.name)
        return SuiteDatasetFile(
            self.name,
            self.part,
            DataFile(str(path), str(self.file.sha256), self.file.gunzip),
            self.read_options.model_dump(exclude_defaults=True),
        )


@cache
def load_catalogue() -> dict[str, CatalogueEntry]:
    """Return every dataset of the suite, by name."""
    entries = [
        *map(_parse_pmlb_row, _read_rows(Path(__file__).with_name("catalogue.csv"))),
        *map(_parse_replication_row, _read_rows(Path(__file__).with_name("replication.csv"))),
    ]
    return {entry.name: entry for entry in entries}


def _parse_pmlb_row(row: dict[str, str]) -> CatalogueEntry:
    return CatalogueEntry(
        row["name"],
        "explore" if row["part"] == "explore" else "confirm",
        "pmlb",
        FileConfig(
            name=f"{row['name']}.tsv.gz", sha256=row["sha256"], urls=[row["url"], row["second_url"]]
        ),
        StudyReadOptions(
            label="target", delimiter="\t", **_TEXT_LAYOUT, ignore=_split_names(row["ignore"])
        ),
        int(row["coded_categories"]),
    )


def _parse_replication_row(row: dict[str, str]) -> CatalogueEntry:
    categorical = _split_names(row["categorical"])
    return CatalogueEntry(
        row["name"],
        "replication",
        "replication",
        FileConfig(name=row["file"], sha256=row["sha256"], gunzip=True, urls=[row["url"]]),
        StudyReadOptions(
            label=row["label"],
            ignore=_split_names(row["ignore"]),
            categorical=categorical,
            merge_case=False,
            **({"delimiter": ",", **_TEXT_LAYOUT} if row["file"].endswith(".csv.gz") else {}),
        ),
        len(categorical),
    )


def _read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _split_names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(";")))
