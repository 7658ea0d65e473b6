"""The suite's jobs: one per part reads its datasets, and the others score methods on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from luroth.config.base import validate_names
from luroth.config.schema import DataSourceConfig, FileConfig, WorkflowConfig
from luroth.evaluation.method import Method
from luroth.evaluation.runs import MethodRunSpec
from luroth.experiments.base import Experiment, ExperimentJobSpec, describe_method
from luroth.experiments.metadata import MethodMetadata
from luroth.experiments.suite import analysis
from luroth.experiments.suite.analysis_plans import SECOND_PLAN
from luroth.experiments.suite.catalogue import load_catalogue
from luroth.experiments.suite.config import MAX_SAMPLES_PER_CLASS, SuiteConfig, get_suite_config
from luroth.experiments.suite.deviations import describe_plan_deviations
from luroth.experiments.suite.job_spec import CONTROL_DATASET_COUNT, CONTROL_PART, ScoringJobSpec
from luroth.experiments.suite.metadata import SuiteDatasetMetadata, SuiteMetadata
from luroth.experiments.suite.methods import (
    SUITE_METHODS,
    build_methods,
    collect_available_baselines,
)
from luroth.experiments.suite.mnist_plan import build_mnist_job_specs
from luroth.methods._scaled import ScaledMethod, SklearnMethod
from luroth.methods.gls_base import NeuronMethod
from luroth.methods.gls_cv import CrossValidatedGLS
from luroth.methods.gls_ensemble import GLSEnsembleMethod
from luroth.pipeline.blocks import Job, partition_seeds, select_in_range
from luroth.utils.errors import LurothError

_SECONDS_PER_FIT = 0.03
# A seed is a fit on every dataset at every sample size, so blocks are smaller than a search's.
_SEEDS_PER_BLOCK = 10
_FAST_SKLEARN_MODELS = ("logistic-regression", "svm")


class SuiteExperiment(Experiment):
    def is_enabled_by_flag(self, config: WorkflowConfig) -> bool:
        return False  # Only the `run` key enables the suite.

    def get_data_sources(self, config: WorkflowConfig) -> dict[str, DataSourceConfig]:
        files_by_source = defaultdict[str, dict[str, FileConfig]](dict)
        for entry in get_suite_config(config).select_datasets():
            files_by_source[entry.source][entry.name] = entry.file
        return {source: DataSourceConfig(files=files) for source, files in files_by_source.items()}

    def build_job_specs(self, config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
        suite_config = get_suite_config(config)
        ensemble = GLSEnsembleMethod().apply_search(config.search.grid_search)
        job_specs = {
            f"datasets/{part}": _build_read_spec(suite_config, part)
            for part in suite_config.list_selected_parts()
        } | {
            "kernel": ExperimentJobSpec("kernel", ensemble, extra_modules=ensemble.modules),
        }
        runs_by_job = _plan_epsilon_runs(config)
        for seed_range in partition_seeds(suite_config.seeds, _SEEDS_PER_BLOCK):
            runs_by_job |= _plan_model_runs(config, seed_range)
        for name, runs_by_part in runs_by_job.items():
            job_specs[name] = self.build_scoring_spec(suite_config, runs_by_part)
        if "replication" in suite_config.list_selected_parts():
            job_specs[f"datasets/{CONTROL_PART}"] = ExperimentJobSpec(
                "control", CONTROL_DATASET_COUNT
            )
        return job_specs | build_mnist_job_specs(config)

    def build_scoring_spec(
        self, suite_config: SuiteConfig, runs_by_part: dict[str, list[MethodRunSpec]]
    ) -> ExperimentJobSpec:
        dataset_counts = Counter[str](entry.part for entry in suite_config.select_datasets())
        dataset_counts[CONTROL_PART] = CONTROL_DATASET_COUNT
        runs = [(part, run) for part, part_runs in runs_by_part.items() for run in part_runs]
        fit_count = sum(
            dataset_counts[part] * sum(map(len, run.schedule.values())) for part, run in runs
        )
        return ExperimentJobSpec(
            "score",
            ScoringJobSpec(runs_by_part, MAX_SAMPLES_PER_CLASS, suite_config.test_per_class),
            [self.make_job(f"datasets/{part}") for part in runs_by_part],
            memory_mb=400,
            runtime_seconds=_SECONDS_PER_FIT * fit_count,
            extra_modules=sorted({module for _, run in runs for module in run.method.modules}),
        )

    def list_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        skipped_names = () if "mnist" in datasets else build_mnist_job_specs(config)
        return [
            self.make_job(name)
            for name in self.build_job_specs(config)
            if name not in skipped_names
        ]

    def build_metadata(self, config: WorkflowConfig, datasets: list[str]) -> SuiteMetadata:
        suite_config, methods = get_suite_config(config), _collect_methods(config)
        return SuiteMetadata(
            tables={
                entry.name: SuiteDatasetMetadata(
                    part=entry.part, coded_categories=entry.categorical_count
                )
                for entry in suite_config.select_datasets()
            },
            **suite_config.model_dump(include={"seeds", "test_per_class", "epsilon_seeds"}),
            models=list(methods),
            gls_models=[name for name, method in methods.items() if method.has_neuron],
            headline_part=suite_config.list_selected_parts()[-1],
            deviations=list(describe_plan_deviations(config)),
        )

    def describe_methods(self, config: WorkflowConfig) -> dict[str, MethodMetadata]:
        return {
            name: describe_method(
                method, name if name in config.methods else "", not method.has_neuron
            )
            for name, method in _collect_methods(config).items()
        }

    def validate_references(self, config: WorkflowConfig) -> None:
        suite_config, baselines = get_suite_config(config), collect_available_baselines(config)
        validate_names("suite.tables", "dataset", suite_config.tables or (), load_catalogue())
        validate_names("suite.rivals", "method", suite_config.rivals, baselines)

    def validate_config(self, config: WorkflowConfig) -> None:
        suite_config = get_suite_config(config)
        if not suite_config.select_datasets():
            raise LurothError(
                f"suite.tables={suite_config.tables} has no dataset in "
                f"suite.parts={suite_config.parts}. Change either."
            )
        for name in suite_config.rivals:
            if collect_available_baselines(config)[name].is_trained_on_validation:
                raise LurothError(
                    f"suite.rivals has '{name}', which trains on validation rows. The suite has "
                    "none, so remove it."
                )
        GLSEnsembleMethod().apply_search(config.search.grid_search).validate_limits(
            "search", "remove suite from run"
        )
        if suite_config.counts and analysis.PRIMARY_SAMPLES_PER_CLASS not in suite_config.counts:
            raise LurothError(
                f"suite.counts={suite_config.counts}: add {analysis.PRIMARY_SAMPLES_PER_CLASS}, "
                "the plan's primary sample size."
            )
        if conflicting_names := config.methods.keys() & SUITE_METHODS:
            raise LurothError(
                f"methods.{conflicting_names.pop()}: the suite has a method of that name. "
                "Choose another."
            )


def _build_read_spec(suite_config: SuiteConfig, part: str) -> ExperimentJobSpec:
    entries = [entry for entry in suite_config.select_datasets() if entry.part == part]
    return ExperimentJobSpec(
        "read",
        [entry.build_dataset_file() for entry in entries],
        [Job("fetch", {"dataset": f"suite.{entries[0].source}"})],
        memory_mb=400,
        runtime_seconds=20,
    )


def _collect_methods(config: WorkflowConfig) -> dict[str, Method]:
    """Return the methods that run on any selected part."""
    return {
        name: method
        for part in get_suite_config(config).list_selected_parts()
        for name, method in build_methods(config, part).items()
    }


def build_runs(
    methods: Mapping[str, Method], seeds: Iterable[int], sample_sizes: list[int]
) -> list[MethodRunSpec]:
    schedule = dict.fromkeys(seeds, sample_sizes)
    return [MethodRunSpec.from_method(name, method, schedule) for name, method in methods.items()]


def _plan_model_runs(
    config: WorkflowConfig, seed_range: str
) -> dict[str, dict[str, list[MethodRunSpec]]]:
    """Return the models' runs for the seeds in `seed_range` ("FIRST..LAST"), by job and part."""
    suite_config = get_suite_config(config)
    seeds = select_in_range(seed_range, range(suite_config.seeds))
    primary_sizes = [analysis.PRIMARY_SAMPLES_PER_CLASS]
    runs_by_part: dict[str, list[MethodRunSpec]] = {
        part: build_runs(build_methods(config, part), seeds, suite_config.counts or primary_sizes)
        for part in suite_config.list_selected_parts()
    }
    if "replication" in runs_by_part:
        methods = build_methods(config, "replication")
        # The positive control has a known effect only against the ablations.
        names = [name for name in SECOND_PLAN.models if name != analysis.PRIMARY_BASELINE]
        runs_by_part[CONTROL_PART] = build_runs(
            {name: methods[name] for name in names}, seeds, primary_sizes
        )
    runs_by_job = defaultdict[str, dict[str, list[MethodRunSpec]]](dict)
    for part, runs in runs_by_part.items():
        for run in runs:
            job_name = f"scores/{_get_job_name(run)}/seeds-{seed_range}"
            runs_by_job[job_name].setdefault(part, []).append(run)
    return runs_by_job


def _get_job_name(run: MethodRunSpec) -> str:
    """Return the scoring job of `run`. Forests, variants and users' methods each have their own.

    The others share jobs, because imports, loading and splitting take about as long as their fits.
    """
    if isinstance(run.method, NeuronMethod):
        return analysis.SINGLE_SETTING_MODEL
    is_fast = run.name in _FAST_SKLEARN_MODELS or (
        isinstance(run.method, ScaledMethod) and not isinstance(run.method, SklearnMethod)
    )
    return "fixed-rivals" if is_fast else run.name


def _plan_epsilon_runs(config: WorkflowConfig) -> dict[str, dict[str, list[MethodRunSpec]]]:
    """Return the runs over `suite.epsilon`, by job name and part. A run is named by its epsilon."""
    suite_config, runs_by_job = get_suite_config(config), {}
    parts = [*filter(suite_config.variant_parts.__contains__, suite_config.list_selected_parts())]
    base_methods = {
        analysis.SINGLE_SETTING_MODEL: CrossValidatedGLS(),
        analysis.ENSEMBLE_MODEL: GLSEnsembleMethod(),
    }
    for name, method in base_methods.items() if parts and suite_config.epsilon else ():
        methods = {
            str(epsilon): replace(method.apply_search(config.search.grid_search), epsilon=epsilon)
            for epsilon in suite_config.epsilon
        }
        seeds = range(suite_config.epsilon_seeds)
        runs = build_runs(methods, seeds, [analysis.PRIMARY_SAMPLES_PER_CLASS])
        runs_by_job[f"epsilon/{name}"] = dict.fromkeys(map(str, parts), runs)
    return runs_by_job


_TABLE_SUFFIXES = (
    "tables",
    "summary",
    "comparisons",
    "answers",
    "labels",
    "kinds",
    "power",
    "control",
    "epsilon",
    "kernel",
    "logarithm",
    "noise",
)
CONFIG_SECTION = SuiteConfig
SUITE = SuiteExperiment("suite", ("suite", *(f"suite_{name}" for name in _TABLE_SUFFIXES)))
EXPERIMENTS = [SUITE]
