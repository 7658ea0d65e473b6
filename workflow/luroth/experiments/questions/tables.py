"""An open question's result tables: scores per split, mean scores and paired differences."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from luroth.evaluation.protocols import HOLDOUT
from luroth.evaluation.results import load_evaluation_results
from luroth.evaluation.scoring import ScoredResults
from luroth.experiments.questions.metadata import PER_NEURON_Q_METHOD, QuestionMetadata
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME
from luroth.pipeline.job_inputs import JobInputs
from luroth.reporting.tables import Row, write_rows

MODEL_PAIRS = [
    (PER_NEURON_Q_METHOD, "gls"),
    (PER_NEURON_Q_METHOD, MATCHED_ABLATION_NAME),
    ("gls", MATCHED_ABLATION_NAME),
]


def run(output: list[Path], inputs: list[Path], metadata: QuestionMetadata) -> None:
    question, files = output[0].stem, JobInputs(inputs)
    results_by_dataset = {
        name: _load_scored_results(files, question, name, metadata.levels)
        for name in metadata.datasets
    }
    for path, build_rows in zip(
        output, (_build_mean_rows, _build_difference_rows, _build_split_rows), strict=True
    ):
        rows = (
            {"dataset": name, "protocol": HOLDOUT.name, "level": level, **row}
            for name, results in results_by_dataset.items()
            for level_index, level in enumerate(metadata.levels)
            for row in build_rows(results, level_index)
        )
        write_rows(path, rows)


def _load_scored_results(
    files: JobInputs, question: str, dataset: str, levels: list[float]
) -> ScoredResults:
    """Store each level's index as `samples_per_class`, so that levels are paired as sizes are."""
    evaluations = (
        replace(evaluation, samples_per_class=level_index)
        for level_index, level in enumerate(levels)
        for evaluation in load_evaluation_results(
            files.find_single_path("experiments", question, dataset, level)
        )
    )
    return ScoredResults(evaluations, files.read_class_count(dataset), dataset, question)


def _list_models(results: ScoredResults) -> list[str]:
    return sorted({model for model, _ in results.model_scores})


def _build_split_rows(results: ScoredResults, level_index: int) -> Iterator[Row]:
    for model in _list_models(results):
        for seed_score in results.model_scores[model, level_index].seed_scores:
            yield {"model": model, **seed_score}


def _build_mean_rows(results: ScoredResults, level_index: int) -> Iterator[Row]:
    """Yield each model's mean scores at one level. "change" is relative to the first level."""
    for model in _list_models(results):
        seed_scores = results.model_scores[model, level_index].seed_scores
        change = results.estimate_difference((model, level_index), (model, 0))
        yield {
            "model": model,
            "seeds": len(seed_scores),
            **results.estimate_accuracy(model, level_index).to_columns("accuracy"),
            "change": change.value,
            "change_low": change.low,
            "change_high": change.high,
            **{
                name: np.mean([seed_score[name] for seed_score in seed_scores])
                for name in ("balanced_accuracy", "validation_accuracy")
            },
        }


def _build_difference_rows(results: ScoredResults, level_index: int) -> Iterator[Row]:
    """Yield the paired accuracy difference at one level, for the MODEL_PAIRS that were run."""
    for model, baseline in MODEL_PAIRS:
        if model in _list_models(results):
            difference = results.estimate_difference((model, level_index), (baseline, level_index))
            yield {"model": model, "rival": baseline, **difference.to_columns("difference")}
