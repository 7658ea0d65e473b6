"""Score methods on the suite's datasets, under the few-shot protocol."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.method import Method
from luroth.evaluation.metrics import compute_balanced_accuracy, compute_confusion_matrix
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.splitters import Split
from luroth.experiments.suite.job_spec import ScoringJobSpec
from luroth.experiments.suite.splitter import PoolSplitter
from luroth.experiments.suite.storage import SuiteDataset, load_datasets
from luroth.utils import archive

ScoreRow = dict[str, Any]


@dataclass
class ScoringTask:
    """One method on one dataset at one sample size, and its rows for the seeds so far."""

    dataset: SuiteDataset
    model: str
    method: Method
    samples_per_class: int
    rows: list[ScoreRow] = field(default_factory=list)
    has_failed: bool = False

    def score_split(self, split: Split) -> None:
        start_time = time.process_time()
        split = replace(split, training_sizes=[self.samples_per_class])
        (result,) = evaluate_method(self.model, self.method, FEW_SHOT, [split])
        seconds, class_count = time.process_time() - start_time, len(self.dataset.data.classes)
        confusion = compute_confusion_matrix(result.labels, result.predictions, class_count)
        self.rows.append(self.build_row(split.seed, compute_balanced_accuracy(confusion), seconds))

    def build_row(self, seed: int, score: float, seconds: float) -> ScoreRow:
        """Return a row of suite.csv, with the CPU `seconds` of the fit and its predictions."""
        return {
            "table": self.dataset.name,
            "part": self.dataset.part,
            "model": self.model,
            "samples_per_class": self.samples_per_class,
            "seed": seed,
            "balanced_accuracy": score,
            "seconds": seconds,
        }


def run(output: Path, inputs: list[Path], settings: ScoringJobSpec) -> None:
    rows = score_datasets(load_datasets(inputs), settings)
    # Without the times, the file is the same in every run.
    archive.save_columns(
        output, [{name: row[name] for name in row if name != "seconds"} for row in rows]
    )


def score_datasets(
    datasets: Iterable[SuiteDataset],
    spec: ScoringJobSpec,
    handle_error: Callable[[ScoringTask, int, Exception], None] | None = None,
) -> list[ScoreRow]:
    """Return a row for each dataset, seed, run and sample size, in that order.

    With `handle_error(task, seed, error)`, a task that raises has no rows, and the others go on.
    """
    groups = [
        (
            dataset,
            runs[0].schedule,
            [
                ScoringTask(dataset, run_spec.name, run_spec.method, size)
                for run_spec in runs
                for size in run_spec.schedule[min(run_spec.schedule)]
            ],
        )
        for dataset in datasets
        if (runs := spec.runs_by_part.get(dataset.part))
    ]
    # The seed is the outer loop, because a seed's noise orbits are cached for every dataset.
    for seed in sorted({seed for _, schedule, _ in groups for seed in schedule}):
        for dataset, schedule, tasks in groups:
            splitter = PoolSplitter(dataset.name, spec.pool_per_class, spec.max_test_per_class)
            splits = splitter.generate_splits(dataset.data, {seed: schedule[seed]})
            splits_by_size = {size: split for split in splits for size in split.training_sizes}
            for task in (task for task in tasks if not task.has_failed):
                try:
                    task.score_split(splits_by_size[task.samples_per_class])
                except Exception as error:
                    if handle_error is None:
                        raise
                    task.has_failed = True
                    handle_error(task, seed, error)
    return [
        row
        for _, _, tasks in groups
        for seed_rows in zip(*(task.rows for task in tasks if not task.has_failed), strict=True)
        for row in seed_rows
    ]
