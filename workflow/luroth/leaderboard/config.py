"""The schema of a study's config."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from luroth.config.base import ConfigSection, RootConfig, validate_methods, validate_names
from luroth.config.values import Nullable, UniqueList
from luroth.datasets.readers.options import StudyReadOptions
from luroth.leaderboard.model_specs import (
    ComplexityLevel,
    ModelSpec,
    build_builtin_specs,
    build_wide_data_specs,
)
from luroth.methods.configured import ConfiguredMethod
from luroth.utils.errors import LurothError
from luroth.utils.paths import resolve_path

# Dataset and method names are used as path components.
StudyEntryName = Annotated[str, Field(pattern=r"^\w[\w-]{0,59}$")]
BUILTIN_BATCH = "built-in"  # the job that cross-validates the quick models on a small dataset
RESERVED_NAMES = ("tables", "figures", "work", "logs", "changed", BUILTIN_BATCH)


class CrossValidationConfig(ConfigSection):
    """Options of the repeated stratified k-fold cross-validation."""

    folds: Annotated[int, Field(ge=3, le=20)] = 5
    rounds: Nullable[Annotated[int, Field(ge=1, le=100)]] = None  # None: depends on the row count
    all_rows: bool = False  # disable the limits on training rows


class StudyMethodsConfig(ConfigSection):
    """The methods to compare. Both GLS models and all user-defined methods are always included."""

    rivals: Nullable[UniqueList[str]] = None  # baseline names; None: all
    methods: dict[StudyEntryName, ConfiguredMethod] = Field(default_factory=dict)

    def build_model_specs(self, cv_config: CrossValidationConfig) -> dict[str, ModelSpec]:
        builtin_specs = {
            name: replace(spec, base_row_limit=None) if cv_config.all_rows else spec
            for name, spec in (build_builtin_specs() | build_wide_data_specs()).items()
            if self.rivals is None or name in self.rivals or spec.method.has_neuron
        }
        return builtin_specs | {
            name: ModelSpec(name, method) for name, method in self.methods.items()
        }


class StudyOptions(StudyMethodsConfig, RootConfig):
    error_hint = "A study's keys are listed in docs/study.md."

    model: Nullable[str] = None  # None: the recommended one
    cross_validation: CrossValidationConfig = CrossValidationConfig()

    @property
    def methods_config(self) -> StudyMethodsConfig:
        return StudyMethodsConfig(rivals=self.rivals, methods=self.methods)

    def _validate_names(self) -> None:
        validate_methods(self.methods, [*build_builtin_specs(), *RESERVED_NAMES])
        validate_names(
            "rivals",
            "model",
            self.rivals or [],
            [*build_builtin_specs(), *build_wide_data_specs(), *self.methods],
        )
        if self.model:
            validate_names(
                "model", "model", [self.model], self.build_model_specs(self.cross_validation)
            )


class StudyFileConfig(ConfigSection):
    path: str


class StudyDatasetConfig(ConfigSection):
    title: str
    format: Literal["table", "npz", "idx", "cifar", "images"] = "table"
    files: Annotated[dict[str, StudyFileConfig], Field(min_length=1)]
    read: StudyReadOptions = StudyReadOptions()

    @property
    def paths(self) -> dict[str, Path]:
        return {role: resolve_path(file.path) for role, file in self.files.items()}


class StudyConfig(StudyOptions):
    data: Annotated[dict[StudyEntryName, StudyDatasetConfig], Field(min_length=1)]
    show_errors: bool = False  # whether the report includes misclassified images
    offline: bool = True  # a study downloads nothing, but accepts the reproduction's flag

    def _validate_names(self) -> None:
        super()._validate_names()
        for name in self.data.keys() & RESERVED_NAMES:
            raise LurothError(f"data.{name}: the output directory uses that name. Choose another.")
        if (
            self.model
            and self.build_model_specs(self.cross_validation)[self.model].complexity
            == ComplexityLevel.CODE
        ):
            raise LurothError(
                f"model: {self.model} is code, and model.json holds only numbers. Name another, or "
                f"fit it in Python, with luroth.study(..., model={self.model!r}).model."
            )
