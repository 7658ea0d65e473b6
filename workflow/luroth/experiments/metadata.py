"""The schema of study.json, which describes a run to its tables and its report.

The field names are that file's keys. The Snakefile imports this module, so it must import no slow
library.
"""

from dataclasses import dataclass

from pydantic import ConfigDict, Field, SerializeAsAny

from luroth.config.schema import PrimaryComparisonConfig, SearchSpace, SoftmaxConfig
from luroth.neuron.grid import NeuronParams
from luroth.neuron.parameters import ScalingName
from luroth.utils.frozen_model import FrozenModel


class MethodMetadata(FrozenModel):
    title: str
    phrase: str  # the title inside a sentence
    description: str
    tuned: bool  # whether it selects hyperparameters, on the same rows as GLS
    rival: bool  # whether it is a baseline or an ablation, which comparisons.csv compares with GLS
    trains_on_validation: bool = False  # uses as many labels as GLS; holdout protocol only
    has_neuron: bool = False


class ProtocolMetadata(FrozenModel):
    """One protocol, as it applies to one dataset."""

    picked_on: str  # such as "parameters selected on the validation rows"
    description: str
    scored_on: str  # the rows that select the parameters: "training", "validation" or "test"
    range_from: str
    per_seed: bool
    search_seeds: int
    search_at: list[int]
    counts: list[int]
    validation_per_class: int
    test_per_class: int | None  # None for an official test set
    search_test_per_class: int | None
    overlap: bool


@dataclass(frozen=True, kw_only=True)
class ModelMetadata(NeuronParams[ScalingName]):
    """The model that was refitted on all rows."""

    scaling: ScalingName  # Pydantic does not resolve a type variable of a base dataclass.
    leave_one_out_accuracy: float


class PrimaryMetadata(PrimaryComparisonConfig):
    """The comparison that determines a dataset's conclusion."""

    samples_per_class: int  # resolved to one of the dataset's counts


class DatasetMetadata(FrozenModel):
    title: str
    credit: str = ""
    note: str = ""
    long_counts: list[int] = Field(default=[])
    blog_cell: NeuronParams[ScalingName] | None = None
    search: SearchSpace
    blog_curve: list[float] = Field(default=[])  # percent, from 1 sample per class
    primary: PrimaryMetadata
    protocols: dict[str, ProtocolMetadata]  # in order of increasing strictness

    # The remaining fields are set after the dataset has been read.
    classes: list[str] = Field(default=[])
    columns: list[str] = Field(default=[])
    notes: list[str] = Field(default=[])
    image_shape: list[int] = Field(default=[])
    example: list[int] = Field(default=[])  # one 8-bit image, flattened; empty for tabular data
    rows: int = 0
    features: int = 0
    class_sizes: list[int] = Field(default=[])
    official_test_rows: int = 0
    model: ModelMetadata | None = None


class NotRunMetadata(FrozenModel):
    title: str
    reason: str
    files: dict[str, list[str]]  # the URLs of each missing file, by target path


class ExperimentMetadata(FrozenModel):
    """An entry of `extras`. Each experiment's metadata.py has the subclass that names its keys."""

    model_config = ConfigDict(extra="allow")


class StudyMetadata(FrozenModel):
    datasets: dict[str, DatasetMetadata] = Field(default={})
    not_run: dict[str, NotRunMetadata] = Field(default={})
    extras: dict[str, SerializeAsAny[ExperimentMetadata]] = Field(default={})  # in page order
    methods: dict[str, MethodMetadata] = Field(default={})  # every model, in table order
    rivals: list[str] = Field(default=[])
    seeds: dict[str, int] = Field(default={})
    softmax: SoftmaxConfig | None = None
