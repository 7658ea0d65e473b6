"""Result tables of the replications: published and measured scores, ablation and baseline."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from luroth.evaluation.intervals import TwoWayBootstrap
from luroth.evaluation.metrics import compute_confusion_matrix, compute_macro_f1
from luroth.evaluation.results import EvaluationResult, load_evaluation_results
from luroth.experiments.follow_ups.metadata import FollowUpMetadata, ReplicationMetadata
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME
from luroth.pipeline.job_inputs import JobInputs
from luroth.reporting.tables import Row, write_rows
from luroth.utils.arrays import Array, Ints

METRICS: dict[str, Callable[[Array], Any]] = {
    "macro_f1": compute_macro_f1,
    "accuracy": lambda matrix: matrix.trace() / np.maximum(matrix.sum(axis=(0, 1)), 1),
}

_HYBRIDS_HEADER = (
    "paper dataset title model classifier metric b q epsilon samples_per_class published "
    "measured gap verdict published_confusion confusion"
)


def run(output: list[Path], inputs: list[Path], metadata: FollowUpMetadata) -> None:
    """Write the table of replications to `output[0]`, and that of hybrids to `output[1]`."""
    files = JobInputs(inputs)

    def load_results(job_name: str) -> list[EvaluationResult]:
        return list(
            load_evaluation_results(files.find_single_path("experiments/follow_ups", job_name))
        )

    rows = (
        row
        for job_name, replication in metadata.cases.items()
        for row in _build_replication_rows(load_results(job_name), replication, metadata.tolerance)
    )
    write_rows(output[0], rows)
    hybrid_rows = (
        {
            "model": result.model,
            **_compare_with_published(result, hybrids_by_model[result.model], metadata.tolerance),
        }
        for job_name, hybrids_by_model in metadata.hybrids.items()
        for result in load_results(job_name)
    )
    write_rows(
        output[1],
        hybrid_rows,
        ["paper", "dataset", "title", "model", "classifier"],
        empty_header=_HYBRIDS_HEADER.split(),
    )


def _infer_class_count(*results: EvaluationResult) -> int:
    return 1 + max(int(max(result.labels.max(), result.predictions.max())) for result in results)


def _compute_confusion_matrix(result: EvaluationResult) -> Ints:
    return compute_confusion_matrix(result.labels, result.predictions, _infer_class_count(result))


def _compare_with_published(
    result: EvaluationResult, replication: ReplicationMetadata, tolerance: float
) -> dict[str, Any]:
    """Return the columns that compare the score of `result` with the published one.

    It is reproduced if it is within `tolerance`, and any published confusion matrix is matched.
    """
    matrix = _compute_confusion_matrix(result)
    measured = float(METRICS[replication.metric](matrix))
    absolute_error = abs(measured - replication.published)
    is_reproduced = absolute_error <= tolerance and replication.confusion in (None, matrix.tolist())
    return {
        **replication.model_dump(exclude={"published", "confusion"}),
        "samples_per_class": result.samples_per_class or "all",
        # Strings keep every digit, whereas the CSV writer rounds floats to 12.
        "published": repr(replication.published),
        "measured": repr(measured),
        "gap": absolute_error,
        "verdict": "reproduced" if is_reproduced else "not reproduced",
        "published_confusion": replication.confusion,
        "confusion": matrix.tolist(),
    }


def _build_replication_rows(
    results: list[EvaluationResult], replication: ReplicationMetadata, tolerance: float
) -> Iterator[Row]:
    """Yield a row per sample size, with scores on the published split and on random splits."""
    # The published split has the lowest seed, so it comes first.
    results_by_size: dict[int, dict[str, list[EvaluationResult]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for result in sorted(results, key=lambda result: result.seed):
        results_by_size[result.samples_per_class][result.model].append(result)
    metric, class_count = METRICS[replication.metric], _infer_class_count(*results)
    for samples_per_class, results_by_model in results_by_size.items():
        published_result, *random_results = results_by_model["gls"]
        test_indices, labels = (
            np.stack([result.test_indices for result in random_results]),
            np.stack([result.labels for result in random_results]),
        )
        bootstrap = TwoWayBootstrap(test_indices, labels, "follow-up", replication.dataset)
        pool_fraction = max(result.pool_fraction for result in random_results)
        gls, ablation, lda = (
            bootstrap.resample_score(
                metric,
                labels,
                np.stack([result.predictions for result in results_by_model[name][1:]]),
                class_count,
                pool_fraction,
            )
            for name in ("gls", MATCHED_ABLATION_NAME, "lda")
        )
        # The published confusion matrix is for the largest sample size.
        expected = (
            replication
            if samples_per_class == max(results_by_size)
            else replication.model_copy(update={"confusion": None})
        )
        lda_difference = bootstrap.estimate_mean(gls - lda)
        yield {
            **_compare_with_published(published_result, expected, tolerance),
            "no_neuron": metric(
                _compute_confusion_matrix(results_by_model[MATCHED_ABLATION_NAME][0])
            ),
            "other_splits": len(gls.seed_means),
            "gls_mean": gls.seed_means.mean(),
            "gls_sd": gls.seed_means.std(ddof=1),
            "no_neuron_mean": ablation.seed_means.mean(),
            **bootstrap.estimate_mean(gls - ablation).to_columns("difference"),
            "lda": metric(_compute_confusion_matrix(results_by_model["lda"][0])),
            "lda_mean": lda.seed_means.mean(),
            "lda_difference": lda_difference.value,
            "lda_ci_low": lda_difference.low,
            "lda_ci_high": lda_difference.high,
        }
