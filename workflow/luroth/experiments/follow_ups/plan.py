"""The papers' parameters and published scores, and a job for each paper and dataset."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from luroth.config.base import ConfigSection, validate_names
from luroth.config.schema import (
    DataSourceConfig,
    MapName,
    OpenUnitFraction,
    PathSafeName,
    PositiveCount,
    WorkflowConfig,
)
from luroth.config.values import Nullable, SortedList, UniqueList
from luroth.experiments.base import Experiment, ExperimentJobSpec, describe_method
from luroth.experiments.follow_ups.job_spec import HybridJobSpec, ReplicationJobSpec
from luroth.experiments.follow_ups.metadata import (
    FollowUpMetadata,
    HybridMetadata,
    ReplicationMetadata,
)
from luroth.experiments.metadata import MethodMetadata
from luroth.methods.configured import ConfiguredMethod
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.lda import ShrinkageLDA
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME, MatchedNoNeuron
from luroth.neuron.parameters import B, Epsilon, Feature, MaxSteps, Q, ScalingName
from luroth.pipeline.blocks import Job
from luroth.utils.errors import LurothError


class PaperNeuronConfig(ConfigSection):
    map: MapName
    max_steps: MaxSteps
    features: Annotated[UniqueList[Feature], Field(min_length=1)]


class PublishedScoreConfig(ConfigSection):
    b: B
    q: Q
    epsilon: Epsilon
    published: Annotated[float, Field(ge=0, le=1)]

    @property
    def neuron_params(self) -> dict[str, float]:
        return self.model_dump(include={"b", "q", "epsilon"})


class PaperResultConfig(PublishedScoreConfig):
    confusion: Nullable[list[list[int]]] = None


class HybridResultConfig(PublishedScoreConfig):
    params: dict[str, Any] = Field({})


class HybridConfig(ConfigSection):
    """A scikit-learn classifier that takes the neuron's features unscaled."""

    title: str
    estimator: str
    params: dict[str, Any] = Field({})
    results: dict[PathSafeName, HybridResultConfig]

    def build_method(self, neuron: PaperNeuronConfig, dataset_name: str) -> ConfiguredMethod:
        """Return a pipeline of GLSTransformer and this classifier, with the paper's parameters."""
        result = self.results[dataset_name]
        transformer_params = {**neuron.model_dump(), **result.neuron_params, "scaling": [0, 1]}
        steps = [
            ["neuron", {"estimator": "luroth:GLSTransformer", "params": transformer_params}],
            ["classifier", {"estimator": self.estimator, "params": self.params | result.params}],
        ]
        return ConfiguredMethod("sklearn.pipeline:Pipeline", {"steps": steps}, scaling="none")


class PaperConfig(ConfigSection):
    title: str
    metric: Literal["macro_f1", "accuracy"]
    neuron: PaperNeuronConfig
    scaling: ScalingName
    range_from: Literal["all", "each-part"]
    test_share: OpenUnitFraction
    random_state: Annotated[int, Field(ge=0, lt=2**32)]
    samples_per_class: SortedList[PositiveCount] = Field([])
    results: dict[PathSafeName, PaperResultConfig]
    hybrids: dict[PathSafeName, Nullable[HybridConfig]] = Field({})

    def select_hybrids(self, dataset_name: str) -> dict[str, HybridConfig]:
        """Return the neuron-and-classifier pipelines with a published score on `dataset_name`."""
        return {
            name: hybrid
            for name, hybrid in self.hybrids.items()
            if hybrid and dataset_name in hybrid.results
        }


class FollowUpsConfig(ConfigSection):
    in_report: bool
    run: Annotated[UniqueList[str], Field(min_length=1)]
    splits: Annotated[int, Field(ge=2, le=1000)]
    tolerance: Annotated[float, Field(ge=0, lt=1)]
    papers: dict[PathSafeName, PaperConfig]
    tables: dict[PathSafeName, DataSourceConfig]


class FollowUpsExperiment(Experiment):
    def is_enabled_by_flag(self, config: WorkflowConfig) -> bool:
        return _get_follow_ups_config(config).in_report

    def get_data_sources(self, config: WorkflowConfig) -> dict[str, DataSourceConfig]:
        return _get_follow_ups_config(config).tables

    def build_job_specs(self, config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
        job_specs = {}
        for job_name, paper, dataset_name in _iter_published_results(config):
            replication = ReplicationJobSpec(
                dataset_name=dataset_name,
                gls=FixedParamsGLS(**paper.neuron.model_dump()),
                neuron_params=paper.results[dataset_name].neuron_params,
                random_split_count=_get_follow_ups_config(config).splits,
                scaling=paper.scaling,
                range_from=paper.range_from,
                test_fraction=paper.test_share,
                random_state=paper.random_state,
                samples_per_class=paper.samples_per_class,
            )
            source_name = (
                f"{self.name}.{dataset_name}"
                if dataset_name in self.get_data_sources(config)
                else dataset_name
            )
            read_job = Job("read", {"dataset": source_name})
            job_specs[job_name] = ExperimentJobSpec(
                "replication", replication, [read_job], extra_modules=replication.gls.modules
            )
            if methods := {
                name: hybrid.build_method(paper.neuron, dataset_name)
                for name, hybrid in paper.select_hybrids(dataset_name).items()
            }:
                modules = [module for method in methods.values() for module in method.modules]
                job_specs[f"{job_name}-hybrids"] = ExperimentJobSpec(
                    "hybrids",
                    HybridJobSpec(replication, methods),
                    [read_job],
                    memory_mb=300,
                    runtime_seconds=30,
                    extra_modules=modules,
                )
        return job_specs

    def list_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        job_specs = self.build_job_specs(config).items()
        return [
            job for name, spec in job_specs for job in (*spec.dependencies, self.make_job(name))
        ]

    def build_metadata(self, config: WorkflowConfig, datasets: list[str]) -> FollowUpMetadata:
        follow_ups_config = _get_follow_ups_config(config)
        sources = {**config.datasets, **self.get_data_sources(config)}
        replications, hybrids, credits = {}, {}, {}
        for job_name, paper, dataset_name in _iter_published_results(config):
            title = sources[dataset_name].title or dataset_name
            if credit := sources[dataset_name].credit:
                credits[title] = credit
            common_fields = {
                "paper": paper.title,
                "dataset": dataset_name,
                "title": title,
                "metric": paper.metric,
            }
            replications[job_name] = ReplicationMetadata.model_validate(
                common_fields | paper.results[dataset_name].model_dump()
            )
            if selected_hybrids := paper.select_hybrids(dataset_name):
                hybrids[f"{job_name}-hybrids"] = {
                    name: HybridMetadata.model_validate(
                        common_fields
                        | {"classifier": hybrid.title}
                        | hybrid.results[dataset_name].model_dump()
                    )
                    for name, hybrid in selected_hybrids.items()
                }
        return FollowUpMetadata(
            cases=replications,
            hybrids=hybrids,
            splits=follow_ups_config.splits,
            tolerance=follow_ups_config.tolerance,
            credits=credits,
        )

    def describe_methods(self, config: WorkflowConfig) -> dict[str, MethodMetadata]:
        return {
            MATCHED_ABLATION_NAME: describe_method(MatchedNoNeuron()),
            "lda": describe_method(ShrinkageLDA()),
        }

    def validate_config(self, config: WorkflowConfig) -> None:
        for paper_name, paper in _get_follow_ups_config(config).papers.items():
            for dataset_name in _get_follow_ups_config(config).run:
                for name, hybrid in paper.select_hybrids(dataset_name).items():
                    try:
                        hybrid.build_method(paper.neuron, dataset_name).validate_estimator()
                    except LurothError as error:
                        config_key = f"follow_ups.papers.{paper_name}.hybrids.{name}"
                        raise LurothError(f"{config_key}, on {dataset_name}: {error}.") from None

    def validate_references(self, config: WorkflowConfig) -> None:
        follow_ups_config = _get_follow_ups_config(config)
        published_datasets = {
            name: None for paper in follow_ups_config.papers.values() for name in paper.results
        }
        validate_names("follow_ups.run", "dataset", follow_ups_config.run, published_datasets)
        validate_names(
            "follow_ups.papers",
            "dataset",
            published_datasets,
            [*config.datasets, *follow_ups_config.tables],
        )
        for name, source in follow_ups_config.tables.items():
            unused_sizes = source.size.model_dump(
                exclude={"rows", "features"}, exclude_defaults=True
            )
            for key, value in unused_sizes.items():
                raise LurothError(
                    f"follow_ups.tables.{name}.size.{key}={value} has no effect: the follow-ups "
                    "use only size.rows and size.features. Remove it."
                )
        for paper_name, paper in follow_ups_config.papers.items():
            for name, hybrid in paper.hybrids.items():
                config_key = f"follow_ups.papers.{paper_name}.hybrids.{name}.results"
                validate_names(
                    config_key, "result", hybrid.results if hybrid else (), paper.results
                )


def _get_follow_ups_config(config: WorkflowConfig) -> FollowUpsConfig:
    return config.get_section("follow_ups", FollowUpsConfig)


def _iter_published_results(config: WorkflowConfig) -> Iterator[tuple[str, PaperConfig, str]]:
    """Yield the job name, paper and dataset name of each published result to replicate."""
    follow_ups_config = _get_follow_ups_config(config)
    for paper_name, paper in follow_ups_config.papers.items():
        yield from (
            (f"{paper_name}-{name}", paper, name)
            for name in paper.results
            if name in follow_ups_config.run
        )


CONFIG_SECTION = FollowUpsConfig
EXPERIMENTS = [FollowUpsExperiment("follow_ups", ("follow_ups", "follow_ups_hybrids"))]
