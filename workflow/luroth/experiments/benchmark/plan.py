"""The benchmark's jobs. They score only what the reference table does not hold."""

from collections import defaultdict
from dataclasses import replace

from luroth.config.schema import WorkflowConfig
from luroth.evaluation.method import Method
from luroth.experiments.base import Experiment, ExperimentJobSpec, describe_method
from luroth.experiments.benchmark import reference
from luroth.experiments.benchmark.config import BenchmarkConfig, get_benchmark_config
from luroth.experiments.benchmark.job_spec import BlockJobSpec
from luroth.experiments.benchmark.metadata import USER_PART, BenchmarkMetadata, SubjectMetadata
from luroth.experiments.benchmark.methods import SubjectMap
from luroth.experiments.metadata import MethodMetadata
from luroth.experiments.suite.config import MAX_SAMPLES_PER_CLASS, get_suite_config
from luroth.experiments.suite.job_spec import ScoringJobSpec
from luroth.experiments.suite.methods import SUITE_METHODS, collect_available_baselines
from luroth.experiments.suite.plan import SUITE, build_runs
from luroth.methods.configured import reject_system_exit
from luroth.neuron.maps import load_map
from luroth.pipeline.blocks import Job
from luroth.pipeline.code_digest import collect_library_versions
from luroth.utils.errors import LurothError
from luroth.utils.user_code import find_object_modules

_BASELINES = (
    *("no-neuron-tuned", "nearest-centroid", "nearest-neighbour", "logistic-regression"),
    *("lda", "svm", "extra-trees", "random-forest"),
)
_BUILTIN_JOB_NAME = "built-in"
# A subject's job has at most this many datasets: enough to outweigh its imports.
_DATASETS_PER_JOB = 50
# A user's method has an unknown cost, so its cluster jobs ask for generous resources.
_SECONDS_PER_FIT, _MEMORY_MB = 1.0, 2000


class BenchmarkExperiment(Experiment):
    def is_enabled_by_flag(self, config: WorkflowConfig) -> bool:
        return False

    def build_job_specs(self, config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
        subjects, builtins = build_subjects(config), build_builtin_methods(config)
        recomputed_names = builtins.keys() - _list_reference_models(config)
        job_specs = {}
        for part, names in _group_datasets_by_part(config).items():
            read_job = SUITE.make_job(f"datasets/{part}")
            for model, method in (subjects | builtins).items():
                if model in subjects or model in recomputed_names:
                    size = _DATASETS_PER_JOB if model in subjects else len(names)
                    for start in range(0, len(names), size):
                        job_specs[f"scores/{model}/{part}-{start // size + 1}"] = _build_score_spec(
                            config, {model: method}, part, names[start : start + size], read_job
                        )
        methods_by_job = {model: {model: method} for model, method in subjects.items()}
        for name, dataset in get_benchmark_config(config).data.items():
            job_specs[f"datasets/{name}"] = ExperimentJobSpec(
                "read", [dataset.build_dataset_file(name)], memory_mb=_MEMORY_MB
            )
            for job_name, methods in (methods_by_job | {_BUILTIN_JOB_NAME: builtins}).items():
                job_specs[f"scores/{job_name}/{USER_PART}/{name}"] = _build_score_spec(
                    config, methods, USER_PART, [name], self.make_job(f"datasets/{name}")
                )
        return job_specs

    def list_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        return [
            *(SUITE.make_job(f"datasets/{part}") for part in _group_datasets_by_part(config)),
            *map(self.make_job, self.build_job_specs(config)),
        ]

    def build_metadata(self, config: WorkflowConfig, datasets: list[str]) -> BenchmarkMetadata:
        benchmark, suite_config = get_benchmark_config(config), get_suite_config(config)
        subjects = {
            name: SubjectMetadata(
                kind="classifier",
                source=item.estimator,
                scaling=item.scaling,
                libraries=collect_library_versions(*find_object_modules(item.estimator)),
            )
            for name, item in benchmark.classifiers.items()
        } | {name: SubjectMetadata(kind="map", source=map) for name, map in benchmark.maps.items()}
        return BenchmarkMetadata(
            subjects=subjects,
            models=[*subjects, *build_builtin_methods(config)],
            sample_sizes=_get_sample_sizes(config),
            seed_count=suite_config.seeds,
            test_per_class=suite_config.test_per_class,
            reference_models=_list_reference_models(config),
            reference=reference.load_manifest().provenance,
            data_checksums={
                name: dataset.build_dataset_file(name).file.sha256
                for name, dataset in benchmark.data.items()
            },
        )

    def describe_methods(self, config: WorkflowConfig) -> dict[str, MethodMetadata]:
        return {
            name: describe_method(method, name) for name, method in build_subjects(config).items()
        } | {
            name: describe_method(method, is_baseline=True)
            for name, method in build_builtin_methods(config).items()
        }

    def validate_config(self, config: WorkflowConfig) -> None:
        benchmark = get_benchmark_config(config)
        if SUITE.is_enabled(config) and self.is_enabled(config):
            raise LurothError(
                "run has suite and benchmark, which both write suite.csv. Remove one."
            )
        if not (benchmark.classifiers or benchmark.maps or benchmark.data or benchmark.recompute):
            raise LurothError(
                "benchmark: there is nothing to run. Set benchmark.classifiers or benchmark.maps."
            )
        SUITE.validate_config(config)
        _validate_subjects(config, benchmark)


def build_subjects(config: WorkflowConfig) -> dict[str, Method]:
    benchmark = get_benchmark_config(config)
    neuron = SubjectMap().apply_search(config.search.grid_search)
    maps = {name: replace(neuron, map=map) for name, map in benchmark.maps.items()}
    return {**benchmark.classifiers, **maps}


def build_builtin_methods(config: WorkflowConfig) -> dict[str, Method]:
    baselines = collect_available_baselines(config)
    methods = SUITE_METHODS | {name: baselines[name] for name in _BASELINES}
    return {name: config.search.configure_method(method) for name, method in methods.items()}


def list_reserved_names(config: WorkflowConfig) -> set[str]:
    """Return the names that a subject cannot have: of methods, jobs and result columns."""
    names = {_BUILTIN_JOB_NAME, *config.available_methods, *build_builtin_methods(config)}
    names |= {"gls-blog", "gls-worst", "part", "table", "samples_per_class"}
    return names


def validate_map(config: WorkflowConfig, map_name: str) -> None:
    """Raise LurothError if the map cannot be imported, or a short orbit leaves [0, 1]."""
    with reject_system_exit(map_name):
        for b in config.search.b:
            load_map(map_name).compute_orbit(b, config.search.q[-1], 100)


def _validate_subjects(config: WorkflowConfig, benchmark: BenchmarkConfig) -> None:
    """Raise LurothError for a name that is taken, a bad import, or a map that leaves [0, 1]."""
    used_names = list_reserved_names(config)
    for key, subjects in (("classifiers", benchmark.classifiers), ("maps", benchmark.maps)):
        for name in subjects:
            try:
                if name in used_names:
                    raise LurothError("that name is taken. Choose another")
                if key == "classifiers":
                    benchmark.classifiers[name].validate_estimator()
                else:
                    validate_map(config, benchmark.maps[name])
            except LurothError as error:
                raise LurothError(f"benchmark.{key}.{name}: {str(error).rstrip('.')}.") from None
            used_names.add(name)


def _get_sample_sizes(config: WorkflowConfig) -> list[int]:
    return list(get_suite_config(config).counts or reference.SAMPLE_SIZES)


def _group_datasets_by_part(config: WorkflowConfig) -> dict[str, list[str]]:
    names_by_part = defaultdict[str, list[str]](list)
    for entry in get_suite_config(config).select_datasets():
        names_by_part[entry.part].append(entry.name)
    return names_by_part


def _list_reference_models(config: WorkflowConfig) -> list[str]:
    """Return the built-in methods for which the reference table has this config's scores."""
    manifest, suite_config = reference.load_manifest(), get_suite_config(config)
    is_covered = (
        not get_benchmark_config(config).recompute
        and set(_get_sample_sizes(config)) <= set(reference.SAMPLE_SIZES)
        and suite_config.seeds <= manifest.seeds
        and suite_config.test_per_class == manifest.test_per_class
    )
    return [
        name
        for name, method in build_builtin_methods(config).items()
        if is_covered
        and manifest.method_digests.get(name) == reference.compute_method_digest(method)
    ]


def _build_score_spec(
    config: WorkflowConfig, methods: dict[str, Method], part: str, names: list[str], read_job: Job
) -> ExperimentJobSpec:
    suite_config, sample_sizes = get_suite_config(config), _get_sample_sizes(config)
    runs = build_runs(methods, range(suite_config.seeds), sample_sizes)
    scoring = ScoringJobSpec({part: runs}, MAX_SAMPLES_PER_CLASS, suite_config.test_per_class)
    fit_count = len(runs) * len(names) * suite_config.seeds * len(sample_sizes)
    return ExperimentJobSpec(
        "score",
        BlockJobSpec(scoring, names),
        [read_job],
        memory_mb=_MEMORY_MB,
        runtime_seconds=_SECONDS_PER_FIT * fit_count,
        extra_modules=[module for method in methods.values() for module in method.modules],
    )


_TABLE_NAMES = (
    *("suite", "suite_summary", "suite_comparisons"),
    *(f"benchmark_{name}" for name in ("scores", "times", "pairs", "failures", "datasets")),
)
CONFIG_SECTION = BenchmarkConfig
EXPERIMENTS = [BenchmarkExperiment("benchmark", _TABLE_NAMES)]
