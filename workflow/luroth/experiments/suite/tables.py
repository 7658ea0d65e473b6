"""Write the suite's result tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from luroth.experiments.suite.analysis import ENSEMBLE_MODEL, SINGLE_SETTING_MODEL
from luroth.experiments.suite.job_spec import CONTROL_PART
from luroth.experiments.suite.metadata import SuiteMetadata
from luroth.experiments.suite.results import (
    SAMPLE_SIZE_COLUMN,
    SCORE_COLUMN,
    SuiteResults,
    build_control_rows,
    build_epsilon_rows,
)
from luroth.experiments.suite.storage import load_datasets
from luroth.pipeline.job_inputs import JobInputs
from luroth.reporting.tables import write_frames, write_rows
from luroth.utils.archive import NpzArchive

# Headers for the tables that may have no rows.
EMPTY_TABLE_COLUMNS = {
    "suite_labels": ("part", SAMPLE_SIZE_COLUMN, "model", "rival", "ratio", "ci_low", "ci_high"),
    "suite_power": ("question", "tables", "true_difference", "verdict", "probability"),
    "suite_control": ("question", "tables", "model", "rival", "difference", "ci_low", "ci_high"),
    "suite_epsilon": ("part", "model", "epsilon", SCORE_COLUMN, "ci_low", "ci_high"),
    "suite_logarithm": ("model", "b", "q", SAMPLE_SIZE_COLUMN, "accuracy", "correlation"),
    "suite_noise": ("rival", SAMPLE_SIZE_COLUMN, "seeds", "gls_accuracy", "rival_accuracy"),
}


def run(output: list[Path], inputs: list[Path], metadata: SuiteMetadata) -> None:
    files, output_directory = JobInputs(inputs), output[0].parent

    def load_frames(*job_name_parts: str) -> Iterator[pd.DataFrame]:
        frames = (
            pd.DataFrame(dict(NpzArchive(path)))
            for path in files.find_paths("experiments/suite", *job_name_parts)
        )
        return (frame for frame in frames if len(frame))

    scores = _sort_scores(pd.concat(load_frames("scores"), ignore_index=True), metadata.models)
    is_control = scores["part"] == CONTROL_PART
    control_scores, scores = scores[is_control], scores[~is_control]
    write_frames(output_directory / "suite.csv", [scores])
    results = SuiteResults(scores, metadata)
    dataset_rows = [
        results.describe_dataset(name, dataset)
        for _, name, dataset in load_datasets(
            files.find_paths("experiments/suite/datasets"), metadata.tables
        )
    ]
    tables = {
        "suite_tables": dataset_rows,
        "suite_summary": results.build_summary_rows(),
        "suite_comparisons": results.build_comparison_rows(),
        "suite_answers": results.build_verdict_rows(),
        "suite_labels": results.build_label_ratio_rows(),
        "suite_kinds": results.build_subgroup_rows(pd.DataFrame(dataset_rows)),
        "suite_power": results.build_power_rows(),
        "suite_control": build_control_rows(control_scores),
        "suite_epsilon": (
            row
            for model in (ENSEMBLE_MODEL, SINGLE_SETTING_MODEL)
            for frame in load_frames("epsilon", model)
            for row in build_epsilon_rows(model, frame)
        ),
        **{
            f"suite_{job_name}": (
                row for frame in load_frames(job_name) for row in frame.to_dict("records")
            )
            for job_name in ("kernel", "logarithm", "noise")
        },
    }
    for name, rows in tables.items():
        write_rows(output_directory / f"{name}.csv", rows, EMPTY_TABLE_COLUMNS.get(name, ()))  # type: ignore[arg-type]


def _sort_scores(scores: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """Sort by model, dataset and seed, so that the order is independent of the seed blocks."""
    dataset_indices = scores.groupby(["model", "part", "table"], sort=False).ngroup()
    model_indices = scores["model"].map(models.index)
    return scores.iloc[np.lexsort((scores["seed"], dataset_indices, model_indices))]
