"""Derive from a config the jobs behind each table, and the metadata for the report."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from luroth.config.schema import SearchSpace, WorkflowConfig
from luroth.evaluation.method import Method
from luroth.evaluation.protocols import BLOG, HOLDOUT, ORACLE, PROTOCOLS_WITH_ORACLE
from luroth.experiments.base import (
    Experiment,
    ExperimentJobSpec,
    describe_method,
    discover_experiments,
)
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec, list_evaluation_specs
from luroth.experiments.learning_curves.resampling import build_resampling_spec
from luroth.experiments.metadata import (
    DatasetMetadata,
    MethodMetadata,
    NotRunMetadata,
    PrimaryMetadata,
    StudyMetadata,
)
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.no_neuron import NoNeuron
from luroth.pipeline.blocks import Job, partition_seeds
from luroth.pipeline.data_files import DatasetInventory
from luroth.reporting.provenance import ProvenanceInputs
from luroth.utils.errors import LurothError

# The PHP softmax network is trained only if this dataset is in the run.
SOFTMAX_DATASET = "mnist"


@dataclass(frozen=True, eq=False)
class JobPlan:
    config: WorkflowConfig
    root: Path  # the directory of the Snakefile

    @cached_property
    def data_files(self) -> dict[str, DatasetInventory]:
        """The files of each dataset. An experiment's data source is named EXPERIMENT.NAME."""
        sources = {**self.config.datasets} | {
            f"{name}.{source_name}": source
            for name, experiment in discover_experiments().items()
            for source_name, source in experiment.get_data_sources(self.config).items()
        }
        return {
            name: DatasetInventory(name, source, self.config, self.root)
            for name, source in sources.items()
        }

    @cached_property
    def optional_data_files(self) -> dict[str, DatasetInventory]:
        """The files of the datasets that the run skips if they are unavailable."""
        config = self.config
        names = [
            name for name in config.run if config.datasets[name].optional and name != config.model
        ]
        # If every dataset is optional, the run would be empty, so let `fetch` report the error.
        are_all_required = config.require_all or names == config.run
        return {} if are_all_required else {name: self.data_files[name] for name in names}

    @cache  # noqa: B019
    def get_evaluation_spec(self, dataset: str, protocol: str) -> EvaluationSpec:
        spec = EvaluationSpec(self.config, dataset, PROTOCOLS_WITH_ORACLE[protocol])
        if not spec.is_applicable:
            raise LurothError(f"The {protocol} protocol does not apply to {dataset}.")
        return spec

    @cache  # noqa: B019
    def get_job_specs(self, experiment: str) -> dict[str, ExperimentJobSpec]:
        return discover_experiments()[experiment].build_job_specs(self.config)


@dataclass(frozen=True, eq=False)
class ResolvedJobPlan:
    """A JobPlan without the unavailable optional datasets."""

    plan: JobPlan
    unavailable_datasets: Mapping[str, str]  # the reason, by dataset name

    @property
    def datasets(self) -> list[str]:
        return [name for name in self.plan.config.run if name not in self.unavailable_datasets]

    @cached_property
    def evaluation_specs(self) -> list[EvaluationSpec]:
        return [
            spec for name in self.datasets for spec in list_evaluation_specs(self.plan.config, name)
        ]

    @cached_property
    def experiments(self) -> list[Experiment]:
        """The experiments in the main report: those that are enabled and have a dataset."""
        config = self.plan.config
        return [
            experiment
            for experiment in discover_experiments().values()
            if experiment.is_enabled(config) and experiment.list_dependencies(config, self.datasets)
        ]

    @cached_property
    def jobs(self) -> list[Job]:
        """The jobs that the main tables aggregate, and those that write the other results."""
        return list(self._generate_jobs(self.plan.config))

    def _generate_jobs(self, config: WorkflowConfig) -> Iterator[Job]:
        yield from (Job("read", {"dataset": name}) for name in self.datasets)
        for spec in self.evaluation_specs:
            yield spec.make_job("select", method="gls")
            yield from spec.list_evaluation_jobs()
            if spec.protocol == BLOG and build_resampling_spec(spec):
                yield spec.make_job("redraw")
            if spec.should_store_matrices:
                yield spec.make_job("extract")
            if spec.protocol == HOLDOUT and config.tuning_cost and spec.dataset.tuning_cost:
                yield spec.make_job("select", method="gls", protocol=ORACLE.name)
        if SOFTMAX_DATASET in self.datasets:
            yield from (
                Job("softmax", {"seeds": seeds}) for seeds in partition_seeds(config.seeds.softmax)
            )
            yield Job("softmax_logs", {})
        if config.model:
            yield Job("refit", {})

    def list_evaluation_directories(self) -> dict[str, list[str]]:
        """Return the directories of the evaluation results, by "DATASET/PROTOCOL"."""
        return {
            f"{spec.dataset_name}/{spec.protocol.name}": sorted(
                {
                    "{dataset}/{protocol}/{method}".format(**job.wildcards)
                    for job in spec.list_evaluation_jobs()
                }
            )
            for spec in self.evaluation_specs
        }

    def list_experiment_dependencies(self, name: str) -> list[Job]:
        """Return the jobs whose outputs the tables of experiment `name` aggregate."""
        experiment = discover_experiments()[name]
        experiment.validate_config(self.plan.config)
        return experiment.require_dependencies(self.plan.config, self.datasets)

    def build_metadata(self, experiment_name: str | None = None) -> StudyMetadata:
        """Return the metadata of the main report, or of `experiment_name`'s separate report."""
        config = self.plan.config
        experiments = (
            [discover_experiments()[experiment_name]] if experiment_name else self.experiments
        )
        extras = {
            experiment.name: experiment.build_metadata(config, self.datasets)
            for experiment in experiments
        }
        methods = _build_method_metadata(config, self._collect_baseline_methods(), experiments)
        if experiment_name:
            return StudyMetadata(extras=extras, methods=methods)
        return StudyMetadata(
            datasets={name: self._build_dataset_metadata(name) for name in self.datasets},
            not_run={
                name: NotRunMetadata(
                    title=config.datasets[name].title or name,
                    reason=reason,
                    files={
                        file.target_path: file.urls for file in self.plan.data_files[name].downloads
                    },
                )
                for name, reason in self.unavailable_datasets.items()
            },
            extras=extras,
            methods=methods,
            rivals=config.rivals,
            seeds=config.seeds.model_dump(),
            softmax=config.softmax if SOFTMAX_DATASET in self.datasets else None,
        )

    def collect_provenance_inputs(self, experiment_name: str | None = None) -> ProvenanceInputs:
        """Return the config, input checksums and modules that provenance.json records."""
        config = self.plan.config
        experiment_names = (
            [experiment_name]
            if experiment_name
            else [experiment.name for experiment in self.experiments]
        )
        jobs = [
            *([] if experiment_name else self.jobs),
            *(job for name in experiment_names for job in self.list_experiment_dependencies(name)),
        ]
        dataset_names = dict.fromkeys(
            job.wildcards["dataset"] for job in jobs if "dataset" in job.wildcards
        )
        files = (
            file for name in dataset_names for file in self.plan.data_files[name].files.values()
        )
        methods = [
            *self._collect_baseline_methods().values(),
            *(spec.build_gls_method("gls") for spec in self.evaluation_specs),
        ]
        return ProvenanceInputs(
            config=config.model_dump(mode="json"),
            inputs={file.path: file.sha256 for file in files},
            modules=[name for method in methods for name in method.modules],
        )

    def _collect_baseline_methods(self) -> dict[str, Method]:
        """Return the methods in `rivals`, followed by each dataset's extra baselines."""
        return self.plan.config.baseline_methods | {
            name: method
            for spec in self.evaluation_specs
            for name, method in spec.extra_baselines.items()
        }

    def _build_dataset_metadata(self, name: str) -> DatasetMetadata:
        dataset = self.plan.config.datasets[name]
        return DatasetMetadata(
            title=self.plan.config.format_title(name),
            **dataset.model_dump(include={"credit", "note", "blog_cell", "long_counts"}),
            search=SearchSpace(**dataset.search.model_dump(exclude={"job_seconds"})),
            blog_curve=dataset.blog.curve if dataset.blog else [],
            primary=PrimaryMetadata(
                samples_per_class=dataset.primary_samples_per_class,
                protocol=dataset.primary.protocol,
                rival=dataset.primary.rival,
            ),
            protocols={
                spec.protocol.name: spec.build_metadata()
                for spec in self.evaluation_specs
                if spec.dataset_name == name
            },
        )


def _build_method_metadata(
    config: WorkflowConfig, baselines: dict[str, Method], experiments: Iterable[Experiment]
) -> dict[str, MethodMetadata]:
    """Return the metadata by name of GLS, the baselines and the methods that `experiments` add."""
    methods = {
        "gls": describe_method(FixedParamsGLS()),
        "gls-blog": describe_method(FixedParamsGLS(), "GLS, the blog's setting").model_copy(
            update={"tuned": False}
        ),
        "gls-worst": describe_method(FixedParamsGLS(), "GLS, the worst setting"),
        "no-neuron": describe_method(NoNeuron(), is_baseline=True),
    }
    for name, method in baselines.items():
        methods[name] = describe_method(
            method, name if name in config.methods else "", is_baseline=True
        )
    for experiment in experiments:
        methods |= {
            name: metadata
            for name, metadata in experiment.describe_methods(config).items()
            if name not in methods
        }
    return methods
