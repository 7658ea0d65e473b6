"""Conservative estimates of each job's memory and runtime, for a cluster's scheduler."""

import math
from typing import NamedTuple

from luroth.config.schema import DatasetConfig, DataSourceConfig, WorkflowConfig
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.runs import MethodRunSpec
from luroth.experiments.learning_curves.baseline_runs import OFFICIAL_TEST_ROWS_PER_CLASS
from luroth.experiments.learning_curves.evaluation_spec import (
    EvaluationSpec,
)
from luroth.pipeline.blocks import SEEDS_PER_BLOCK

_MIB = 2**20


class ResourceEstimate(NamedTuple):
    memory_mb: float = 0  # on top of the interpreter and its libraries
    runtime_seconds: float = 0

    def compute_mem_mb(self, attempt: int) -> int:
        """Add 450 MB, mostly for compilation. Scale by `attempt`, in case memory ran out."""
        return math.ceil((450 + self.memory_mb) * attempt)

    def compute_runtime_minutes(self, attempt: int) -> int:
        """Allow one minute for compilation, and a node that is five times slower."""
        return math.ceil((1 + self.runtime_seconds * 5 / 60) * attempt)


def estimate_dataset_megabytes(source: DataSourceConfig) -> float:
    """Return the in-memory size of the dataset's values."""
    return source.size.rows * source.size.features * _get_bytes_per_value(source) / _MIB


def estimate_read_resources(source: DataSourceConfig) -> ResourceEstimate:
    return ResourceEstimate(
        estimate_dataset_megabytes(source) * 6, estimate_dataset_megabytes(source) / 10
    )


def estimate_search_resources(spec: EvaluationSpec, grid_search: GridSearch) -> ResourceEstimate:
    """Estimate one search job. The literals are upper bounds on the bytes per value or score."""
    size, candidate_count = spec.dataset.size, grid_search.grid.size
    seed_count = min(SEEDS_PER_BLOCK, spec.search_seed_count)
    train_row_count = (
        sum(spec.search_sample_sizes) * size.classes * (seed_count if not spec.is_per_seed else 1)
    )
    data_bytes = (
        spec.count_tuning_rows(spec.search_sample_sizes[-1]) * 60 + train_row_count * 30
    ) * size.features
    score_bytes = candidate_count * seed_count * len(spec.search_sample_sizes) * 60
    return ResourceEstimate(
        2 * estimate_dataset_megabytes(spec.dataset) + (data_bytes + score_bytes) / _MIB,
        candidate_count * spec.seconds_per_candidate,
    )


def estimate_select_resources(spec: EvaluationSpec) -> ResourceEstimate:
    return ResourceEstimate(spec.score_count * 50 / _MIB)


def estimate_evaluate_resources(
    spec: EvaluationSpec, runs: list[MethodRunSpec]
) -> ResourceEstimate:
    size = spec.dataset.size
    sample_sizes = [
        sample_size for run in runs for sizes in run.schedule.values() for sample_size in sizes
    ]
    train_row_count, test_row_count = (
        max(sample_sizes, default=0) * size.classes,
        (spec.splitter.test_size or OFFICIAL_TEST_ROWS_PER_CLASS) * size.classes,
    )
    row_count = train_row_count + 2 * test_row_count
    # Each fitted model keeps its predictions, and one float64 vector per class.
    model_bytes = test_row_count * 4 + size.classes * size.features * 8
    working_bytes = (
        row_count * (size.features * 16 + min(train_row_count, 2000) * 8)
        + len(sample_sizes) * model_bytes
    )
    return ResourceEstimate(
        2 * estimate_dataset_megabytes(spec.dataset) + working_bytes / _MIB,
        len(sample_sizes) * (0.02 + row_count * size.features / 2e8),
    )


def estimate_refit_resources(dataset: DatasetConfig) -> ResourceEstimate:
    return ResourceEstimate(
        2 * estimate_dataset_megabytes(dataset) + 100, dataset.search.grid.size / 500
    )


def estimate_softmax_resources(dataset: DatasetConfig, config: WorkflowConfig) -> ResourceEstimate:
    step_count, seed_count = config.softmax.steps, min(SEEDS_PER_BLOCK, config.seeds.softmax)
    return ResourceEstimate(
        8 * estimate_dataset_megabytes(dataset) + step_count / 8, seed_count * step_count / 500
    )


def _get_bytes_per_value(source: DataSourceConfig) -> int:
    """Return 1 for the image formats (uint8), and otherwise 8 (float64)."""
    return 1 if source.format in ("idx", "cifar") else 8
