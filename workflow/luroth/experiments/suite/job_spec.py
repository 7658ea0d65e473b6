"""The parameters of the suite's jobs."""

from dataclasses import dataclass
from typing import Any

from luroth.datasets.sources import DataFile
from luroth.evaluation.runs import MethodRunSpec

# The positive control's synthetic datasets.
CONTROL_PART, CONTROL_DATASET_COUNT = "control", 40


@dataclass(frozen=True)
class SuiteDatasetFile:
    name: str
    part: str
    file: DataFile
    read_options: dict[str, Any]  # the fields of StudyReadOptions that are not at their default


@dataclass(frozen=True)
class ScoringJobSpec:
    """A part's runs have one schedule of seeds and sample sizes, and so share their splits."""

    runs_by_part: dict[str, list[MethodRunSpec]]
    pool_per_class: int  # rows reserved for training
    max_test_per_class: int
