"""Score and time methods on a block of datasets. A method's exception fails only that dataset."""

import traceback
from pathlib import Path

from luroth.experiments.benchmark.job_spec import BlockJobSpec
from luroth.experiments.suite.score import ScoreRow, ScoringTask, score_datasets
from luroth.experiments.suite.storage import load_datasets
from luroth.utils import archive
from luroth.utils.errors import LurothError


def run(output: Path, inputs: list[Path], settings: BlockJobSpec) -> None:
    """Save the rows of suite.csv with `seconds` and `error`. A failed task has one NaN score."""
    failed_rows: list[ScoreRow] = []

    def record_failure(task: ScoringTask, seed: int, error: Exception) -> None:
        # A LurothError may only rephrase the exception that the user's code raised.
        cause = (error.__context__ if isinstance(error, LurothError) else None) or error
        print(
            f"{task.model} failed on {task.dataset.name}, at {task.samples_per_class} per class "
            f"with seed {seed}:\n{''.join(traceback.format_exception(cause))}",
            flush=True,
        )
        message = f"{type(cause).__name__}: {cause}".strip().splitlines()[0][:300]
        failed_rows.append({**task.build_row(seed, float("nan"), float("nan")), "error": message})

    datasets = load_datasets(inputs, settings.dataset_names)
    rows = score_datasets(datasets, settings.scoring, record_failure)
    archive.save_columns(output, [*({**row, "error": ""} for row in rows), *failed_rows])
