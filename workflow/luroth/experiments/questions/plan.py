"""The config of the four questions, and a job for each dataset and level."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from luroth.config.base import ConfigSection, validate_names
from luroth.config.schema import PathSafeName, PositiveCount, SeedCount, WorkflowConfig
from luroth.config.values import GridAxis, Nullable
from luroth.evaluation.protocols import HOLDOUT
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.base import Experiment, ExperimentJobSpec, describe_method
from luroth.experiments.learning_curves import resources
from luroth.experiments.learning_curves.baseline_runs import OFFICIAL_TEST_ROWS_PER_CLASS
from luroth.experiments.learning_curves.evaluation_spec import (
    EvaluationSpec,
)
from luroth.experiments.metadata import MethodMetadata
from luroth.experiments.questions.job_spec import LevelJobSpec
from luroth.experiments.questions.metadata import (
    PER_NEURON_Q_METHOD,
    QuestionDatasetMetadata,
    QuestionMetadata,
)
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME, MatchedNoNeuron
from luroth.neuron.grid import ParameterGrid
from luroth.neuron.parameters import B, Epsilon, Q, ScalingName
from luroth.pipeline.blocks import Job
from luroth.utils.errors import LurothError


class QuestionGridConfig(ConfigSection):
    """The axes that all questions share. Each dataset adds its own `scaling`."""

    b: GridAxis[B]
    q: GridAxis[Q]
    epsilon: Epsilon


class QuestionDatasetConfig(ConfigSection):
    validation: Nullable[PositiveCount] = None
    test: Nullable[PositiveCount] = None
    seeds: Nullable[SeedCount] = None
    scaling: GridAxis[ScalingName] = Field(["global"])


class BaseQuestionConfig(ConfigSection):
    datasets: dict[PathSafeName, Nullable[QuestionDatasetConfig]]
    samples_per_class: PositiveCount


class ContrastConfig(BaseQuestionConfig):
    fade: GridAxis[Annotated[float, Field(ge=0, le=1)]]
    clutter_patches: Annotated[int, Field(ge=1, le=14)]


class PositionConfig(BaseQuestionConfig):
    shift: GridAxis[Annotated[int, Field(ge=0, le=100)]]


class SkewConfig(BaseQuestionConfig):
    ratio: GridAxis[PositiveCount]


class QPerNeuronConfig(BaseQuestionConfig):
    samples_per_class: GridAxis[PositiveCount]  # type: ignore[assignment]
    sweeps: Annotated[int, Field(ge=1, le=100)]


class OpenQuestionsConfig(ConfigSection):
    grid: QuestionGridConfig
    contrast: ContrastConfig
    position: PositionConfig
    skew: SkewConfig
    q_per_neuron: QPerNeuronConfig


@dataclass(frozen=True)
class QuestionExperiment(Experiment):
    factor_key: str  # the config key that lists the levels

    def build_job_specs(self, config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
        """Return one job per dataset and value of the varied factor, named DATASET/VALUE."""
        question_config = self._get_question_config(config)
        grid = config.get_section("questions", OpenQuestionsConfig).grid
        job_specs = {}
        for name, dataset_config in self._get_enabled_datasets(config).items():
            dataset, splitter = config.datasets[name], _build_splitter(config, name, dataset_config)
            search = replace(
                dataset.search.grid_search,
                grid=ParameterGrid(dataset_config.scaling, [grid.epsilon], grid.b, grid.q),
            )
            held_out_per_class = splitter.validation_size + (
                splitter.test_size or OFFICIAL_TEST_ROWS_PER_CLASS
            )
            value_count = held_out_per_class * dataset.size.classes * dataset.size.features
            for value in getattr(question_config, self.factor_key):
                level = LevelJobSpec(
                    **question_config.model_dump(exclude={"datasets", self.factor_key})
                    | {self.factor_key: value},
                    splitter=splitter,
                    seed_count=_resolve_seed_count(config, dataset_config),
                    search=search,
                )
                job_specs[f"{name}/{value}"] = ExperimentJobSpec(
                    self.name,
                    level,
                    [Job("read", {"dataset": name})],
                    memory_mb=6 * resources.estimate_dataset_megabytes(dataset)
                    + value_count * 24 / 2**20,
                    runtime_seconds=level.seed_count
                    * (0.1 + value_count * len(grid.b) * len(grid.q) / 5e9),
                    extra_modules=FixedParamsGLS(search.map).modules,
                )
        return job_specs

    def list_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        return [
            job
            for name, spec in self.build_job_specs(config).items()
            if name.split("/")[0] in datasets
            for job in (*spec.dependencies, self.make_job(name))
        ]

    def build_metadata(self, config: WorkflowConfig, datasets: list[str]) -> QuestionMetadata:
        question_config = self._get_question_config(config)
        grid = config.get_section("questions", OpenQuestionsConfig).grid
        dataset_metadata = {
            name: QuestionDatasetMetadata(
                title=config.format_title(name),
                seeds=_resolve_seed_count(config, dataset_config),
                validation_per_class=_build_splitter(config, name, dataset_config).validation_size,
                test_per_class=_build_splitter(config, name, dataset_config).test_size,
                scalings=list(dataset_config.scaling),
            )
            for name, dataset_config in self._get_enabled_datasets(config).items()
            if name in datasets
        }
        return QuestionMetadata(
            **question_config.model_dump(exclude={"datasets"}),
            levels=getattr(question_config, self.factor_key),
            cells=len(grid.b) * len(grid.q),
            datasets=dataset_metadata,
            meant_for=self.list_supported_datasets(config),
        )

    def list_supported_datasets(self, config: WorkflowConfig) -> list[str]:
        return list(self._get_enabled_datasets(config))

    def describe_methods(self, config: WorkflowConfig) -> dict[str, MethodMetadata]:
        methods = {MATCHED_ABLATION_NAME: describe_method(MatchedNoNeuron())}
        if self.name == "q_per_neuron":
            methods[PER_NEURON_Q_METHOD] = describe_method(
                FixedParamsGLS(), "GLS, a q for each neuron"
            )
        return methods

    def validate_references(self, config: WorkflowConfig) -> None:
        config_key = f"questions.{self.name}.datasets"
        validate_names(
            config_key, "dataset", self._get_question_config(config).datasets, config.datasets
        )

    def validate_config(self, config: WorkflowConfig) -> None:
        question_config = self._get_question_config(config)
        samples_per_class = (
            max(getattr(question_config, self.factor_key))
            if isinstance(question_config, QPerNeuronConfig)
            else question_config.samples_per_class
        )
        for name, dataset_config in self._get_enabled_datasets(config).items():
            if name not in config.run:
                continue
            config_key = f"questions.{self.name}.datasets.{name}"
            splitter = _build_splitter(config, name, dataset_config)
            required_count = (
                samples_per_class + splitter.validation_size + (splitter.test_size or 0)
            )
            if required_count > (
                min_class_size := config.datasets[name].size.smallest_class or required_count
            ):
                raise LurothError(
                    f"{config_key}: this needs {required_count} rows per class, but the smallest "
                    f"class has {min_class_size}. Lower samples_per_class, validation or test."
                )
            if isinstance(question_config, ContrastConfig | PositionConfig):
                _validate_images(config_key, config.datasets[name].format, dataset_config)
            if not isinstance(question_config, SkewConfig):
                continue
            if splitter.test_size is None:
                raise LurothError(
                    f"{config_key}.test: give a number, so that the test rows are balanced."
                )
            if non_divisors := [
                ratio for ratio in question_config.ratio if samples_per_class % ratio
            ]:
                raise LurothError(
                    f"questions.skew.ratio: {non_divisors[0]} must divide "
                    f"samples_per_class={samples_per_class}."
                )
            if splitter.validation_size < question_config.ratio[-1]:
                raise LurothError(
                    f"{config_key}.validation={splitter.validation_size}: must be at least the "
                    f"greatest ratio, {question_config.ratio[-1]}."
                )

    def _get_question_config(self, config: WorkflowConfig) -> BaseQuestionConfig:
        question_config: BaseQuestionConfig = getattr(
            config.get_section("questions", OpenQuestionsConfig), self.name
        )
        return question_config

    def _get_enabled_datasets(self, config: WorkflowConfig) -> dict[str, QuestionDatasetConfig]:
        return {
            name: dataset_config
            for name, dataset_config in self._get_question_config(config).datasets.items()
            if dataset_config
        }


def _validate_images(
    config_key: str, file_format: str, dataset_config: QuestionDatasetConfig
) -> None:
    """Raise LurothError unless the dataset is in an image format and is scaled globally."""
    if file_format == "table":
        raise LurothError(f"{config_key}: needs images, but its format is 'table'. Set it to null.")
    if dataset_config.scaling != ["global"]:
        raise LurothError(f"{config_key}.scaling={dataset_config.scaling}: images need ['global'].")


def _build_splitter(
    config: WorkflowConfig, name: str, dataset_config: QuestionDatasetConfig
) -> HoldoutSplitter:
    """Return the holdout splitter of dataset `name`, with the question's size overrides."""
    splitter = EvaluationSpec(config, name, HOLDOUT).splitter
    return replace(
        splitter,
        validation_size=dataset_config.validation or splitter.validation_size,
        test_size=dataset_config.test or splitter.test_size,
    )


def _resolve_seed_count(config: WorkflowConfig, dataset_config: QuestionDatasetConfig) -> int:
    return min(config.seeds.curves, dataset_config.seeds or config.seeds.curves)


CONFIG_SECTION = OpenQuestionsConfig
EXPERIMENTS = [
    QuestionExperiment(name, (name, f"{name}_differences", f"{name}_draws"), factor_key)
    for name, factor_key in (
        ("contrast", "fade"),
        ("position", "shift"),
        ("skew", "ratio"),
        ("q_per_neuron", "samples_per_class"),
    )
]
