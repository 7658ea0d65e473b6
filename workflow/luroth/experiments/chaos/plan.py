"""The chaos experiment's jobs. The main rules search random orbits, as gls-random[-N]."""

from luroth.config.schema import WorkflowConfig
from luroth.evaluation.grid_search import GridSearch
from luroth.experiments.base import Experiment, ExperimentJobSpec
from luroth.experiments.chaos.config import ChaosConfig
from luroth.experiments.chaos.metadata import (
    METHOD_BY_ORBIT,
    ChaosDatasetMetadata,
    ChaosMetadata,
    list_noise_methods,
)
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec, list_evaluation_specs
from luroth.methods.gls import FixedParamsGLS
from luroth.pipeline.blocks import Job
from luroth.utils.errors import LurothError


class ChaosExperiment(Experiment):
    def build_job_specs(self, config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
        """Return two trait jobs and one precision job for each distinct search config."""
        job_specs = {}
        for name in config.run:
            search = config.datasets[name].search
            job_definitions = {
                "traits-chaotic": ("traits", search.map),
                "traits-random": ("traits", "random"),
                "precision": ("precision", search.map),
            }
            for job_name, (module, map_name) in job_definitions.items():
                grid_search = GridSearch(search.grid, search.max_steps, map_name)
                cost = sum(len(search.b) * len(search.q) / epsilon for epsilon in search.epsilon)
                job_specs[f"{_find_first_dataset_with_grid(config, name)}/{job_name}"] = (
                    ExperimentJobSpec(
                        module,
                        grid_search,
                        memory_mb=cost / 1000,
                        runtime_seconds=cost / 2000,
                        extra_modules=FixedParamsGLS(map_name).map_modules,
                    )
                )
        return job_specs

    def list_dependencies(self, config: WorkflowConfig, datasets: list[str]) -> list[Job]:
        jobs, noise_methods = (
            [],
            list_noise_methods(config.get_section("chaos", ChaosConfig).noises),
        )
        for name, evaluations in _build_specs_by_dataset(config, datasets).items():
            jobs.append(Job("read", {"dataset": name}))
            jobs += [
                evaluations[0].make_job("select", method=method)
                for method in METHOD_BY_ORBIT.values()
            ]
            for method in (METHOD_BY_ORBIT["chaotic"], *noise_methods):
                jobs += [
                    job
                    for evaluation in evaluations
                    for job in evaluation.list_evaluation_jobs(method)
                ]
            grid_dataset = _find_first_dataset_with_grid(config, name)
            jobs += [
                self.make_job(job_name)
                for job_name in self.build_job_specs(config)
                if job_name.startswith(f"{grid_dataset}/")
            ]
        return jobs

    def build_metadata(self, config: WorkflowConfig, datasets: list[str]) -> ChaosMetadata:
        dataset_metadata = {
            name: ChaosDatasetMetadata(
                title=config.format_title(name),
                samples_per_class=evaluation.dataset.primary_samples_per_class,
                cells_from=evaluation.protocol.name,
                grid_of=_find_first_dataset_with_grid(config, name),
            )
            for name, (evaluation, *_) in _build_specs_by_dataset(config, datasets).items()
        }
        return ChaosMetadata(
            **config.get_section("chaos", ChaosConfig).model_dump(), datasets=dataset_metadata
        )

    def validate_config(self, config: WorkflowConfig) -> None:
        if config.run and not _build_specs_by_dataset(config, config.run):
            protocols = config.get_section("chaos", ChaosConfig).protocols
            raise LurothError(
                f"chaos.protocols={protocols} applies to no "
                f"dataset in run={config.run}. Add holdout, which suits any dataset."
            )


def _build_specs_by_dataset(
    config: WorkflowConfig, datasets: list[str]
) -> dict[str, list[EvaluationSpec]]:
    """Return each dataset's specs for `chaos.protocols`, omitting datasets that have none."""
    protocols = config.get_section("chaos", ChaosConfig).protocols
    return {
        name: evaluations
        for name in datasets
        if (evaluations := list_evaluation_specs(config, name, protocols))
    }


def _find_first_dataset_with_grid(config: WorkflowConfig, name: str) -> str:
    """Return the first configured dataset whose search config equals that of dataset `name`.

    Step functions do not depend on the data, so such datasets share the trait and precision jobs.
    """
    search = config.datasets[name].search
    return next(
        other_name for other_name in config.datasets if config.datasets[other_name].search == search
    )


CONFIG_SECTION = ChaosConfig
EXPERIMENTS = [
    ChaosExperiment(
        "chaos", ("chaos", "chaos_noises", "chaos_cells", "chaos_traits", "chaos_precision")
    )
]
