"""The benchmark's entry in study.json."""

from typing import Literal

from luroth.experiments.metadata import ExperimentMetadata
from luroth.utils.frozen_model import FrozenModel

USER_PART = "user"  # the part of the user's own datasets


class SubjectMetadata(FrozenModel):
    kind: Literal["classifier", "map"]
    source: str  # "module:name"
    scaling: str = ""  # of a classifier's inputs
    libraries: dict[str, str] = {}  # noqa: RUF012 - the versions of those that it imports


class ReferenceProvenance(FrozenModel):
    """How the shipped scores of the built-in methods were computed."""

    version: str
    commit: str
    processor: str
    libraries: dict[str, str]
    command: str


class BenchmarkMetadata(ExperimentMetadata):
    subjects: dict[str, SubjectMetadata]
    models: list[str]  # the subjects, then the built-in methods
    sample_sizes: list[int]
    seed_count: int
    test_per_class: int
    reference_models: list[str]  # on the suite's datasets, their scores are the shipped ones
    reference: ReferenceProvenance
    data_checksums: dict[str, str] = {}  # noqa: RUF012 - of the user's files, by dataset name
