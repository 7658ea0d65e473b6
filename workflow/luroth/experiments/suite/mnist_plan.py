"""The suite's jobs on MNIST, which test whether one good parameter setting depends on chaos."""

from luroth.config.schema import WorkflowConfig
from luroth.experiments.base import ExperimentJobSpec
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec, list_evaluation_specs
from luroth.pipeline.blocks import Job
from luroth.utils.sizes import find_nearest_size

_DATASET_NAME = "mnist"
_READ_JOB = Job("read", {"dataset": _DATASET_NAME})


def build_mnist_job_specs(config: WorkflowConfig) -> dict[str, ExperimentJobSpec]:
    """Return the job specs by name. `noise` needs the few-shot protocol, and both need MNIST."""
    if _DATASET_NAME not in config.run:
        return {}
    evaluations = list_evaluation_specs(config, _DATASET_NAME)
    job_specs = {"logarithm": _build_logarithm_spec(evaluations[0])}
    for evaluation in evaluations:
        if evaluation.protocol.is_leave_one_out:
            job_specs["noise"] = _build_noise_spec(evaluation)
    return job_specs


def _build_logarithm_spec(evaluation: EvaluationSpec) -> ExperimentJobSpec:
    """Reuse the GLS search of `evaluation`, the least strict protocol, at its largest size."""
    gls = evaluation.build_gls_method("gls")
    # The fields of LogarithmComparisonSpec.
    fields = {
        "splitter": evaluation.search_splitter,
        "protocol": evaluation.protocol.name,
        "samples_per_class": evaluation.search_sample_sizes[-1],
        "seed_count": evaluation.search_seed_count,
        "gls": gls,
    }
    return ExperimentJobSpec(
        "logarithm",
        fields,
        [_READ_JOB, evaluation.make_job("select", method="gls")],
        memory_mb=300,
        runtime_seconds=5,
        extra_modules=gls.map_modules,
    )


def _build_noise_spec(evaluation: EvaluationSpec) -> ExperimentJobSpec:
    """Repeat the search of `evaluation` on noise, at the searched size nearest the primary one."""
    dataset, seed_count = evaluation.dataset, evaluation.search_seed_count
    # The fields of NoiseComparisonSpec.
    fields = {
        "splitter": evaluation.splitter,
        "samples_per_class": find_nearest_size(
            evaluation.search_sample_sizes, dataset.primary_samples_per_class
        ),
        "seed_count": seed_count,
        "grid_search": dataset.search.grid_search,
    }
    candidate_seed_count = dataset.search.grid.size * seed_count
    return ExperimentJobSpec(
        "noise",
        fields,
        [_READ_JOB, evaluation.make_job("select", method="gls")],
        memory_mb=400 + candidate_seed_count / 10_000,
        runtime_seconds=5 + candidate_seed_count / 5000,
        extra_modules=evaluation.build_gls_method("gls").map_modules,
    )
