"""Accuracies, confidence intervals and paired differences of one experiment's results."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from luroth.evaluation.intervals import BootstrapReplicates, Estimate, TwoWayBootstrap
from luroth.evaluation.metrics import (
    compute_balanced_accuracy,
    compute_confusion_matrix,
    compute_macro_f1,
)
from luroth.evaluation.results import EvaluationResult
from luroth.utils.arrays import Floats, Ints


@dataclass(frozen=True)
class ModelScores:
    """The scores of one model at one training size."""

    seed_scores: list[dict[str, Any]]  # for each seed, its parameters and scores
    replicates: BootstrapReplicates
    confusion: Ints  # summed over seeds

    @property
    def accuracies(self) -> Floats:
        return self.replicates.seed_means


class ScoredResults:
    def __init__(
        self, results: Iterable[EvaluationResult], class_count: int, *seed_parts: str
    ) -> None:
        """Score `results` by model and training size. `seed_parts` seed the bootstrap."""
        grouped: dict[tuple[str, int], list[EvaluationResult]] = defaultdict(list)
        for result in sorted(results, key=lambda result: result.seed):
            grouped[result.model, result.samples_per_class].append(result)
        largest_group = max(grouped.values(), key=len)
        test_indices = np.stack([result.test_indices for result in largest_group])
        labels = np.stack([result.labels for result in largest_group])
        self.bootstrap = TwoWayBootstrap(test_indices, labels, *seed_parts)
        self.model_scores = {
            key: self._score_results(group, class_count) for key, group in grouped.items()
        }

    def estimate_accuracy(self, model: str, samples_per_class: int) -> Estimate:
        estimate = self.bootstrap.estimate_mean(
            self.model_scores[model, samples_per_class].replicates
        )
        return Estimate(estimate.value, *np.clip([estimate.low, estimate.high], 0, 1).tolist())

    def estimate_difference(self, first: tuple[str, int], second: tuple[str, int]) -> Estimate:
        """Return the paired accuracy difference of two (model, samples_per_class) keys."""
        return self.bootstrap.estimate_mean(
            self.model_scores[first].replicates - self.model_scores[second].replicates
        )

    def _score_results(self, results: list[EvaluationResult], class_count: int) -> ModelScores:
        """Score the results of one model at one training size, one result per seed."""
        seed_scores, total_confusion = [], np.zeros((class_count, class_count), dtype=np.int64)
        for result in results:
            confusion = compute_confusion_matrix(result.labels, result.predictions, class_count)
            total_confusion += confusion
            scores = {
                "accuracy": np.trace(confusion) / len(result.labels),
                "macro_f1": compute_macro_f1(confusion),
                "balanced_accuracy": compute_balanced_accuracy(confusion),
                "test_rows": len(result.labels),
                "test_rows_in_training": result.overlap_count,
            }
            seed_scores.append({"seed": result.seed, **result.params, **scores})
        is_correct = np.stack([result.predictions == result.labels for result in results])
        pool_fraction = max(result.pool_fraction for result in results)
        return ModelScores(
            seed_scores,
            self.bootstrap.resample_accuracy(is_correct, pool_fraction),
            total_confusion,
        )
