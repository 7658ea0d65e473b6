"""The schema of the workflow's config. config.yaml has the defaults and documents each key."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from luroth.config.base import ConfigSection, RootConfig
from luroth.config.values import GridAxis, Nullable, SortedList, UniqueList
from luroth.datasets.readers.options import ReadOptions
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.method import Method
from luroth.evaluation.protocols import FEW_SHOT, PROTOCOLS
from luroth.methods import discover_methods
from luroth.methods.configured import ConfiguredMethod
from luroth.methods.gls_base import NeuronMethod
from luroth.neuron.grid import NeuronParams, ParameterGrid
from luroth.neuron.maps import SKEW_BINARY, SKEW_TENT, load_map
from luroth.neuron.parameters import MAX_STEPS, B, Epsilon, MaxSteps, Q, ScalingName
from luroth.utils.sizes import find_nearest_size

PositiveCount = Annotated[int, Field(ge=1, le=100_000)]
SeedCount = Annotated[int, Field(ge=1, le=1000)]
OpenUnitFraction = Annotated[float, Field(gt=0, lt=1)]
MapName = Annotated[str, AfterValidator(lambda text: load_map(text).name)]
ProtocolName = Annotated[str, BeforeValidator(lambda name: _validate_choice(name, PROTOCOLS))]
ProtocolNames = Annotated[UniqueList[ProtocolName], Field(min_length=1)]
# None, or "all", means every element of the dataset's `counts`.
OptionalSampleSizes = Annotated[
    Nullable[GridAxis[PositiveCount]],
    BeforeValidator(lambda value: None if value == "all" else value),
]
# These are used as path components.
PathSafeName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]
FileName = Annotated[str, Field(pattern=r"^[^/\\.][^/\\]*$")]
_S = TypeVar("_S")


def _validate_choice(name: object, choices: Iterable[str]) -> object:
    if name not in list(choices):
        raise ValueError(f"must be one of {', '.join(choices)}")
    return name


class SeedsConfig(ConfigSection):
    search: SeedCount
    curves: SeedCount
    softmax: SeedCount
    long: SeedCount
    above_100: SeedCount


class SearchSpace(ConfigSection):
    """The keys of `search` that affect results."""

    b: GridAxis[B]
    q: GridAxis[Q]
    epsilon: GridAxis[Epsilon]
    scaling: GridAxis[ScalingName]
    map: MapName
    max_steps: MaxSteps

    @property
    def grid(self) -> ParameterGrid[str]:
        return ParameterGrid(self.scaling, self.epsilon, self.b, self.q)

    @property
    def grid_search(self) -> GridSearch:
        return GridSearch(self.grid, self.max_steps, self.map)


class SearchConfig(SearchSpace):
    job_seconds: Annotated[float, Field(gt=0)]

    def configure_method(self, method: Method) -> Method:
        """Return `method` with this section's neuron, if it is a method that takes one."""
        return method.apply_search(self.grid_search) if isinstance(method, NeuronMethod) else method

    def describe_neuron(self) -> str:
        """Return text such as "max_steps 100" for a non-default `map` or `max_steps`, or ""."""
        defaults = {"map": SKEW_TENT.name, "max_steps": MAX_STEPS}
        return " and ".join(
            f"{key} {value}" for key, value in self if defaults.get(key, value) != value
        )


class SoftmaxConfig(ConfigSection):
    steps: Annotated[int, Field(ge=1, le=10_000)]
    batch_size: PositiveCount
    rate: Annotated[float, Field(gt=0, le=100)]


class FileConfig(ConfigSection):
    """A local file (`path`), or a file to download (`name` and `sha256`)."""

    path: Nullable[str] = None
    name: Nullable[FileName] = None
    sha256: Nullable[Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]] = None
    gunzip: bool = False
    urls: UniqueList[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if not self.path and not (self.name and self.sha256):
            raise ValueError("give a path, or a name and a sha256")
        return self


class DatasetSizeConfig(ConfigSection):
    rows: Annotated[int, Field(ge=1)] = 10_000
    features: Annotated[int, Field(ge=1)] = 100
    classes: Annotated[int, Field(ge=2)] = 5
    smallest_class: Nullable[Annotated[int, Field(ge=1)]] = None


class BlogProtocolConfig(ConfigSection):
    test: PositiveCount
    search_test: Nullable[PositiveCount] = None
    overlap: bool = False
    search_at: OptionalSampleSizes = None
    rivals_at: SortedList[PositiveCount] = Field(default_factory=list)
    rivals: Nullable[UniqueList[str]] = None
    extra_baselines: UniqueList[str] = Field(default_factory=list)
    draws: Nullable[SeedCount] = None
    curve: list[Annotated[float, Field(ge=0, le=100)]] = Field(default_factory=list)


class HoldoutProtocolConfig(ConfigSection):
    validation: PositiveCount
    test: Nullable[PositiveCount] = None
    search_at: OptionalSampleSizes = None


class FewShotProtocolConfig(ConfigSection):
    search_at: OptionalSampleSizes = None


class PrimaryComparisonConfig(ConfigSection):
    samples_per_class: Nullable[PositiveCount] = None
    protocol: ProtocolName = FEW_SHOT.name
    rival: str = "no-neuron-tuned"


class DataSourceConfig(ConfigSection):
    """Where a dataset comes from, and how to read it."""

    title: Nullable[str] = None
    credit: str = ""
    format: Literal["table", "npz", "idx", "cifar"] = "table"
    files: Annotated[dict[str, FileConfig], Field(min_length=1)]
    read: ReadOptions = ReadOptions()
    size: DatasetSizeConfig = DatasetSizeConfig()

    @property
    def read_options(self) -> ReadOptions:
        """`read`, with duplicates kept if `size.rows` is set and `read.repeats` is not."""
        should_keep_duplicates = (
            "rows" in self.size.model_fields_set and "repeats" not in self.read.model_fields_set
        )
        return (
            self.read.model_copy(update={"repeats": "keep"})
            if should_keep_duplicates
            else self.read
        )


class DatasetConfig(DataSourceConfig):
    note: str = ""
    optional: bool = False
    split: Literal["per-seed", "shared"] = "per-seed"
    counts: GridAxis[PositiveCount]
    long_counts: SortedList[PositiveCount] = Field(default_factory=list)
    protocols: ProtocolNames = Field(default_factory=lambda: list(PROTOCOLS))
    rivals_at: OptionalSampleSizes = None
    rival_seeds: Nullable[SeedCount] = None
    search: SearchConfig
    blog: Nullable[BlogProtocolConfig] = None
    holdout: HoldoutProtocolConfig
    few_shot: FewShotProtocolConfig = FewShotProtocolConfig()
    blog_cell: Nullable[NeuronParams[ScalingName]] = None
    worst_cell: bool = False
    tuning_cost: bool = True  # False exempts this dataset from the top-level `tuning_cost`
    primary: PrimaryComparisonConfig = PrimaryComparisonConfig()

    @field_validator("blog_cell")
    @classmethod
    def _drop_params_unless_skew_map(
        cls, params: NeuronParams[ScalingName] | None, info: ValidationInfo
    ) -> NeuronParams[ScalingName] | None:
        """Drop `blog_cell` for other maps, where its b and q give a different or silent neuron."""
        search = info.data.get("search")
        return params if search and search.map in (SKEW_TENT.name, SKEW_BINARY.name) else None

    @property
    def primary_samples_per_class(self) -> int:
        """The element of `counts` nearest to `primary.samples_per_class`, which defaults to 5."""
        sizes = self.counts
        if PROTOCOLS[self.primary.protocol].is_leave_one_out:
            sizes = [size for size in sizes if size >= max(2, min(self.few_shot.search_at or [2]))]
        return find_nearest_size(sizes or self.counts, self.primary.samples_per_class or 5)


class WorkflowConfig(RootConfig):
    run: Annotated[UniqueList[str], Field(min_length=1)]
    # `validate_config` moves the experiment names from `run` to here, leaving the dataset names.
    run_experiments: UniqueList[str] = Field(default_factory=list)
    protocols: Nullable[ProtocolNames]  # None: each dataset's `protocols`
    offline: bool
    mirrors: UniqueList[str]
    require_all: bool
    seeds: SeedsConfig
    search: SearchConfig
    rivals: UniqueList[str]
    methods: dict[PathSafeName, ConfiguredMethod] = Field(default_factory=dict)
    tuning_cost: bool
    model: Nullable[str]
    softmax: SoftmaxConfig
    datasets: dict[PathSafeName, DatasetConfig]
    extended: bool

    @cached_property
    def available_methods(self) -> dict[str, Method]:
        """The built-in and user-defined methods, which `rivals` may name."""
        return discover_methods() | self.methods

    @cached_property
    def baseline_methods(self) -> dict[str, Method]:
        return {name: self.available_methods[name] for name in self.rivals}

    def get_protocol_names(self, dataset_name: str) -> list[str]:
        """Return the top-level `protocols` if it is set, and otherwise the dataset's."""
        return self.protocols or self.datasets[dataset_name].protocols

    def format_title(self, dataset_name: str) -> str:
        """Return the dataset's title in the report, which names a non-default neuron."""
        dataset = self.datasets[dataset_name]
        title, neuron = dataset.title or dataset_name, dataset.search.describe_neuron()
        return f"{title} with {neuron}" if neuron else title

    def get_section(self, key: str, section_type: type[_S]) -> _S:
        """Return an experiment's config. `build_config_model` adds a field for each experiment."""
        section = getattr(self, key)
        assert isinstance(section, section_type)
        return section

    @model_validator(mode="before")
    @classmethod
    def _merge_search_defaults(cls, raw_config: Any) -> Any:
        """Merge each dataset's `search` section over the top-level one, key by key."""
        try:
            datasets = {
                name: entry | {"search": raw_config["search"] | entry.get("search", {})}
                for name, entry in raw_config["datasets"].items()
            }
        except (AttributeError, KeyError, TypeError):
            return raw_config  # Malformed: field validation reports the key.
        return raw_config | {"datasets": datasets}

    @classmethod
    def _is_inherited_key(cls, keys: Sequence[str], values: Mapping[str, Any]) -> bool:
        match keys:
            case ["datasets", dataset_name, "search", key, *_]:
                return key not in values["datasets"][dataset_name].get("search", {})
        return False
