"""An open question's entry in study.json."""

from luroth.experiments.metadata import ExperimentMetadata
from luroth.utils.frozen_model import FrozenModel

PER_NEURON_Q_METHOD = "gls-own-q"


class QuestionDatasetMetadata(FrozenModel):
    title: str
    seeds: int
    validation_per_class: int
    test_per_class: int | None
    scalings: list[str]


class QuestionMetadata(ExperimentMetadata):
    levels: list[int | float]  # the values of the question's factor
    samples_per_class: int | list[int]  # a list if it is the factor
    cells: int  # the number of (b, q) candidates
    datasets: dict[str, QuestionDatasetMetadata]
    meant_for: list[str]  # the supported datasets
    clutter_patches: int | None = None  # only for contrast
    sweeps: int | None = None  # only for q_per_neuron
