"""The suite's entry in study.json."""

from typing import Literal

from luroth.experiments.metadata import ExperimentMetadata
from luroth.utils.frozen_model import FrozenModel

SuitePart = Literal["explore", "confirm", "replication"]


class SuiteDatasetMetadata(FrozenModel):
    part: SuitePart
    coded_categories: int  # the number of categorical columns


class SuiteMetadata(ExperimentMetadata):
    tables: dict[str, SuiteDatasetMetadata]
    seeds: int
    test_per_class: int
    models: list[str]
    gls_models: list[str]  # the models with a neuron; each is compared with all other models
    headline_part: SuitePart
    epsilon_seeds: int
    deviations: list[str]  # how this run's config departs from the analysis plans
