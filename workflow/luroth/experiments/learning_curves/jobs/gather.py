"""Aggregate the jobs' outputs into the tables, the only input of the figures and the report."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from luroth.evaluation.protocols import ORACLE
from luroth.evaluation.results import TrainingHistory
from luroth.evaluation.search_results import load_score_grid
from luroth.experiments.learning_curves.tables import claims, curves, search
from luroth.experiments.learning_curves.tables.headers import EMPTY_HEADERS
from luroth.experiments.learning_curves.tables.protocol_results import (
    ClaimEvidence,
    ProtocolResults,
)
from luroth.experiments.metadata import ModelMetadata, StudyMetadata
from luroth.pipeline.job_inputs import JobInputs, describe_dataset
from luroth.reporting.tables import Row, write_frames, write_rows
from luroth.utils import archive
from luroth.utils.files import write_json

CURVE_COLUMNS = (
    "dataset protocol model samples_per_class seed b q accuracy macro_f1 epsilon scaling k"
)
SELECTED_COLUMNS = "dataset protocol role seed searched_at"
TUNING_COLUMNS = (
    "dataset protocol samples_per_class picked_on labels_used seeds accuracy ci_low ci_high"
)


def run(
    output: list[Path],
    inputs: list[Path],
    softmax: list[Path],
    model: list[Path],
    model_dataset: str,
    evaluation_directories: dict[str, list[str]],
    study: StudyMetadata,
) -> None:
    """Write study.json and the main result tables into the directory of `output`.

    `softmax` has the training histories, and `model` the model file fitted on `model_dataset`.
    `evaluation_directories` is keyed by "DATASET/PROTOCOL".
    """
    output_directory, files = output[0].parent, JobInputs(inputs)
    datasets, results_by_dataset = {}, {}
    for name, planned_metadata in study.datasets.items():
        dataset_fields = describe_dataset(files.find_single_path(name, "dataset"))
        if name == model_dataset:
            dataset_fields["model"] = _describe_model(model[0])
        datasets[name] = planned_metadata.model_copy(update=dataset_fields)
        results_by_dataset[name] = {
            protocol: ProtocolResults(
                name,
                protocol,
                protocol_metadata,
                study.methods,
                len(datasets[name].classes),
                files.find_single_path(name, protocol, "gls/selected"),
                [
                    path
                    for directory in evaluation_directories[f"{name}/{protocol}"]
                    for path in files.find_evaluation_paths(directory)
                ],
                *files.find_paths(name, protocol, "redrawn"),
            )
            for protocol, protocol_metadata in planned_metadata.protocols.items()
        }
    all_results = [
        result for by_protocol in results_by_dataset.values() for result in by_protocol.values()
    ]

    def write_table(
        name: str, build_rows: Callable[[ProtocolResults], Iterable[Row]], columns: str = ""
    ) -> None:
        rows = chain.from_iterable(map(build_rows, all_results))
        write_rows(
            output_directory / f"{name}.csv",
            rows,
            columns.split(),
            empty_header=EMPTY_HEADERS[name].split(),
        )

    write_json(
        output_directory / "study.json",
        study.model_copy(update={"datasets": datasets}).model_dump(),
    )
    _write_search_tables(output_directory, all_results)
    write_table("selected", search.build_selected_rows, SELECTED_COLUMNS)
    write_table("curves", curves.build_curve_rows, CURVE_COLUMNS)
    write_table("summary", curves.build_summary_rows)
    write_table("samples_needed", curves.build_samples_needed_rows)
    write_table(
        "comparisons",
        lambda result: curves.build_comparison_rows(result, datasets[result.dataset].primary),
    )
    write_table(
        "confusion", lambda result: curves.build_confusion_rows(result, datasets[result.dataset])
    )
    tuning_rows = (
        row
        for name in results_by_dataset
        for oracle in files.find_paths(name, ORACLE.name)
        for row in curves.build_tuning_rows(results_by_dataset[name], load_score_grid(oracle))
    )
    write_rows(output_directory / "tuning.csv", tuning_rows, TUNING_COLUMNS.split())
    histories = [TrainingHistory.load(path) for path in softmax]
    steps = (
        step._asdict() for block in histories for history in block.iter_runs() for step in history
    )
    write_rows(
        output_directory / "softmax.csv", steps, ["seed", "step", "average_loss", "accuracy"]
    )
    evaluations = list(
        claims.evaluate_claims(ClaimEvidence(results_by_dataset, datasets, histories))
    )
    write_rows(output_directory / "claims.csv", (evaluation.row for evaluation in evaluations))
    split_rows = (row for evaluation in evaluations for row in evaluation.split_rows)
    write_rows(
        output_directory / "claim_draws.csv", split_rows, ["id", "seed", "value", "meets_rule"]
    )


def _write_search_tables(output_directory: Path, results: list[ProtocolResults]) -> None:
    """Write search.csv, best_cells.csv and search_counts.npz."""
    best_rows: list[Row] = []

    def iter_frames() -> Iterator[pd.DataFrame]:
        for frame in chain.from_iterable(map(search.build_search_frames, results)):
            best_rows.extend(search.select_best_candidates(frame))
            yield frame

    write_frames(
        output_directory / "search.csv", iter_frames(), empty_header=EMPTY_HEADERS["search"].split()
    )
    write_rows(
        output_directory / "best_cells.csv",
        best_rows,
        empty_header=EMPTY_HEADERS["best_cells"].split(),
    )
    arrays = chain.from_iterable(map(search.iter_search_arrays, results))
    archive.save_arrays(output_directory / "search_counts.npz", arrays, compress=True)


def _describe_model(path: Path) -> ModelMetadata:
    content = json.loads(path.read_bytes())
    predictor = content["predictor"]
    return ModelMetadata(
        **{key: predictor["classifier"]["neuron"][key] for key in ("b", "q", "epsilon")},
        scaling=predictor["scaling"]["scope"],
        leave_one_out_accuracy=content["balanced_accuracy"],
    )
