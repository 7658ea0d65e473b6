"""Join the computed and the reference scores, and write the benchmark's result tables."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from luroth.experiments.benchmark import reference
from luroth.experiments.benchmark.metadata import BenchmarkMetadata
from luroth.experiments.suite.analysis import PRIMARY_SAMPLES_PER_CLASS
from luroth.experiments.suite.analysis_plans import SECOND_PLAN
from luroth.experiments.suite.results import (
    SAMPLE_SIZE_COLUMN,
    SCORE_COLUMN,
    build_comparison_rows,
    build_summary_rows,
    compute_mean_scores,
)
from luroth.experiments.suite.statistics import apply_holm_correction, compute_wilcoxon_p_value
from luroth.experiments.suite.storage import SuiteDataset, load_datasets
from luroth.pipeline.job_inputs import JobInputs
from luroth.reporting.formatting import format_list
from luroth.reporting.tables import Row, write_frames, write_rows
from luroth.utils.archive import NpzArchive
from luroth.utils.errors import LurothError

_FAILURE_COLUMNS = ("model", "part", "table", "message", "log")
_COMPARISON_COLUMNS = (
    *("part", SAMPLE_SIZE_COLUMN, "model", "rival", "difference", "ci_low", "ci_high"),
    *("wins", "losses", "verdict", "p_holm"),
)


def run(output: list[Path], inputs: list[Path], metadata: BenchmarkMetadata) -> None:
    files, directory = JobInputs(inputs), output[0].parent
    datasets = list(
        load_datasets(
            [
                *files.find_paths("experiments/suite/datasets"),
                *files.find_paths("experiments/benchmark/datasets"),
            ]
        )
    )
    scores = pd.concat(
        [
            *map(load_job_scores, files.find_paths("experiments/benchmark/scores")),
            _select_reference_scores(datasets, metadata),
        ],
        ignore_index=True,
    ).sort_values("model", key=lambda names: names.map(metadata.models.index), kind="stable")
    failures, scores = scores[scores["error"] != ""], scores[scores["error"] == ""]
    failure_rows = list(_build_failure_rows(failures))
    if metadata.subjects and not scores["model"].isin(metadata.subjects).any():
        model, _, _, message, log = failure_rows[0].values()
        raise LurothError(f"{model} failed on every dataset. {message} See results/{log}.")
    mean_scores = compute_mean_scores(scores.sort_values(SAMPLE_SIZE_COLUMN, kind="stable"))
    common_means = {key: _select_common_datasets(means) for key, means in mean_scores.items()}
    times = scores.groupby(["part", SAMPLE_SIZE_COLUMN, "model"], sort=False).agg(
        seconds=("seconds", "median"), is_reference=("is_reference", "any")
    )
    wide_scores = pd.concat(mean_scores, names=["part", SAMPLE_SIZE_COLUMN])
    write_frames(directory / "suite.csv", [scores[[*reference.KEY_COLUMNS, SCORE_COLUMN]]])
    write_frames(directory / "benchmark_times.csv", [times.reset_index()])
    write_frames(
        directory / "benchmark_scores.csv",
        [wide_scores.reindex(columns=metadata.models).reset_index()],
    )
    write_rows(directory / "suite_summary.csv", build_summary_rows(common_means))
    write_rows(
        directory / "suite_comparisons.csv",
        build_comparison_rows(mean_scores, list(metadata.subjects), lambda part: SECOND_PLAN),
        _COMPARISON_COLUMNS,
    )
    write_rows(directory / "benchmark_pairs.csv", _build_pair_rows(common_means))
    write_rows(directory / "benchmark_failures.csv", failure_rows, _FAILURE_COLUMNS)
    write_rows(directory / "benchmark_datasets.csv", map(_describe_dataset, datasets))


def load_job_scores(path: Path) -> pd.DataFrame:
    """Return a scoring job's rows, with the path of its log relative to the results directory."""
    job_path = path.with_suffix(".log").as_posix().rpartition("/work/experiments/")[2]
    return pd.DataFrame(dict(NpzArchive(path))).assign(
        is_reference=False, log=f"logs/experiments/{job_path}"
    )


def _select_reference_scores(
    datasets: list[SuiteDataset], metadata: BenchmarkMetadata
) -> pd.DataFrame:
    keys = pd.DataFrame([(part, name) for part, name, _ in datasets], columns=["part", "table"])
    scores = keys.merge(reference.load_scores())
    is_selected = (
        scores["model"].isin(metadata.reference_models)
        & scores[SAMPLE_SIZE_COLUMN].isin(metadata.sample_sizes)
        & (scores["seed"] < metadata.seed_count)
    )
    return scores[is_selected].assign(is_reference=True, error="")


def _select_common_datasets(means: pd.DataFrame) -> pd.DataFrame:
    """Keep the datasets that every model finished. If there is none, keep the complete models."""
    return common if len(common := means.dropna()) else means.dropna(axis="columns")


def _build_failure_rows(failures: pd.DataFrame) -> Iterator[Row]:
    for (model, part, table), rows in failures.groupby(["model", "part", "table"], sort=False):
        sizes = format_list(sorted(rows[SAMPLE_SIZE_COLUMN]))
        message = f"At {sizes} per class: {rows['error'].iloc[0].rstrip('.')}."
        yield dict(
            zip(_FAILURE_COLUMNS, (model, part, table, message, rows["log"].iloc[0]), strict=True)
        )


def _build_pair_rows(mean_scores: dict[tuple[str, int], pd.DataFrame]) -> Iterator[Row]:
    """Yield Wilcoxon's test of every pair of models, with Holm's correction over a part's pairs."""
    for (part, samples_per_class), means in mean_scores.items():
        if samples_per_class != PRIMARY_SAMPLES_PER_CLASS:
            continue
        pairs = list(combinations(means.columns, 2))
        p_values = [
            compute_wilcoxon_p_value((means[model] - means[baseline]).to_numpy())
            for model, baseline in pairs
        ]
        for pair, p_value in zip(pairs, apply_holm_correction(np.array(p_values)), strict=True):
            yield {"part": part, "model": pair[0], "rival": pair[1], "p_holm": p_value}


def _describe_dataset(dataset: SuiteDataset) -> Row:
    data = dataset.data
    return {
        "table": dataset.name,
        "part": dataset.part,
        "rows": len(data.labels),
        "features": len(data.columns),
        "classes": len(data.classes),
        "notes": " ".join(data.notes),
    }
