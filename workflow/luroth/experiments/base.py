"""The Experiment base class, and the discovery of experiments.

An experiment package has a plan.py, which defines `EXPERIMENTS` and `CONFIG_SECTION`, the model of
the config section named after the package. The package also holds the job modules, tables.py, and
the report section.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from luroth.config.schema import DataSourceConfig, WorkflowConfig
from luroth.evaluation.method import Method
from luroth.experiments.metadata import ExperimentMetadata, MethodMetadata
from luroth.pipeline.blocks import Job
from luroth.utils.errors import LurothError


@dataclass(frozen=True)
class ExperimentJobSpec:
    """One job: a call of `run(output, inputs, settings)` in a module of the experiment package."""

    module: str
    settings: object
    dependencies: Sequence[Job] = ()
    memory_mb: float = 100  # in addition to the interpreter and its libraries
    runtime_seconds: float = 10
    extra_modules: Sequence[str] = ()  # modules that it imports by name, such as its methods'


@dataclass(frozen=True)
class Experiment:
    """An experiment: the jobs to run for a config, and the tables aggregated from their outputs.

    Subclasses implement `build_job_specs`, `list_dependencies` and `build_metadata`.

    Attributes
    ----------
    name : str
        The name of the experiment, of its Snakemake target and of its directory under results/.
    table_names : sequence of str
        The CSV files that the package's tables.py writes, without their suffix.
    """

    name: str
    table_names: Sequence[str]

    @property
    def package(self) -> str:
        """The experiment's package, relative to `luroth`."""
        return type(self).__module__.rpartition(".")[0].removeprefix("luroth.")

    def is_enabled_by_flag(self, config: WorkflowConfig) -> bool:
        """Return whether a boolean key of `config` adds the experiment to the main report."""
        return config.extended

    def is_enabled(self, config: WorkflowConfig) -> bool:
        return self.name in config.run_experiments or self.is_enabled_by_flag(config)

    def build_job_specs(self, config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
        """Return the job specs by name. A name is the `case` wildcard in the job's paths."""
        raise NotImplementedError

    def list_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        """Return the jobs whose outputs the tables aggregate, for the available `datasets`."""
        raise NotImplementedError

    def require_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        """Return `list_dependencies(config, datasets)`, or raise LurothError if it is empty."""
        if not (jobs := self.list_dependencies(config, datasets)):
            expected = ", ".join(self.list_supported_datasets(config)) or "a dataset"
            raise LurothError(
                f"run: no dataset of {datasets} suits the {self.name} experiment. Add {expected}."
            )
        return jobs

    def build_metadata(self, config: WorkflowConfig, datasets: list[str]) -> ExperimentMetadata:
        """Return the config values that the tables and the report section use."""
        raise NotImplementedError

    def validate_references(self, config: WorkflowConfig) -> None:
        """Raise LurothError if the experiment's config section refers to an undefined name."""

    def validate_config(self, config: WorkflowConfig) -> None:
        """Raise LurothError if the experiment cannot run. Called only if it is to be run."""

    def list_supported_datasets(self, config: WorkflowConfig) -> Iterable[str]:
        """Return the datasets to suggest if `list_dependencies` is empty."""
        return ()

    def get_data_sources(self, config: WorkflowConfig) -> dict[str, DataSourceConfig]:
        """Return the data sources that only this experiment uses."""
        return {}

    def describe_methods(self, config: WorkflowConfig) -> dict[str, MethodMetadata]:
        """Return the metadata of the methods that this experiment adds."""
        return {}

    def make_job(self, job_name: str) -> Job:
        return Job("experiment", {"experiment": self.name, "case": job_name})


def describe_method(method: Method, title: str = "", is_baseline: bool = False) -> MethodMetadata:
    """Return the study.json entry of `method`. A non-empty `title` overrides the method's own."""
    return MethodMetadata(
        title=title or method.title,
        phrase=title or method.inline_title or method.title,
        description=method.description,
        tuned=method.is_tuned,
        rival=is_baseline,
        trains_on_validation=method.is_trained_on_validation,
        has_neuron=method.has_neuron,
    )


@cache
def discover_plan_modules() -> dict[str, ModuleType]:
    """Import each experiment package's plan.py, and return the modules by package name."""
    packages = [path.parent.name for path in sorted(Path(__file__).parent.glob("*/plan.py"))]
    return {name: import_module(f"luroth.experiments.{name}.plan") for name in packages}


@cache
def discover_experiments() -> dict[str, Experiment]:
    return {
        experiment.name: experiment
        for module in discover_plan_modules().values()
        for experiment in module.EXPERIMENTS
    }
