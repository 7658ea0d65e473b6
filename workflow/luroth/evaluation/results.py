"""One model's predictions on one split, and the file format that stores many of them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from luroth.utils import archive
from luroth.utils.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class EvaluationResult:
    """One model's test predictions for one split and one training size.

    Attributes
    ----------
    model : str
        The model's name in the result tables.
    seed : int
        The seed of the split.
    samples_per_class : int
        The number of training rows per class, or 0 for all training rows.
    params : mapping of str to object
        The parameters that the model was fitted with.
    overlap_count : int
        The number of test rows that are also training rows.
    test_indices : ndarray of shape (n_test_rows,)
        The indices of the test rows in the dataset.
    labels : ndarray of shape (n_test_rows,)
        The true class indices.
    predictions : ndarray of shape (n_test_rows,)
        The predicted class indices.
    pool_fraction : float
        The fraction of the sampling pool that the model was trained or tuned on.
    """

    model: str
    seed: int
    samples_per_class: int
    params: Mapping[str, Any]
    overlap_count: int
    test_indices: Ints
    labels: Ints
    predictions: Array
    pool_fraction: float = 0


class TrainingStep(NamedTuple):
    seed: int
    step: int
    average_loss: float
    accuracy: float

    def __str__(self) -> str:
        """Format the step as a line of the PHP program's log."""
        loss, accuracy = f"{self.average_loss:.2f}", f"{self.accuracy:.2f}"
        return f"Step {self.step:04d}\tAverage Loss {loss}\tAccuracy: {accuracy}\n"


@dataclass(frozen=True)
class TrainingHistory(archive.NpzRecord):
    """The PHP network's training runs."""

    seeds: Ints
    loss: Floats  # (seeds, steps)
    accuracy: Floats

    def iter_runs(self) -> Iterator[list[TrainingStep]]:
        """Yield, for each seed, the loss and accuracy at every training step."""
        for seed, loss, accuracy in zip(self.seeds.tolist(), self.loss, self.accuracy, strict=True):
            # exp and log differ in the last bit between libraries, and training accumulates that.
            scores = zip(np.round(loss, 9).tolist(), accuracy.tolist(), strict=True)
            yield [TrainingStep(seed, step, *pair) for step, pair in enumerate(scores, start=1)]


def save_evaluation_results(path: Path, results: Iterable[EvaluationResult]) -> None:
    """Store each distinct test set once, and each prediction XOR its label (0 if correct)."""
    index, errors = [], []
    test_sets: dict[bytes, tuple[int, Ints, Ints]] = {}
    for result in results:
        test_set_index, _, _ = test_sets.setdefault(
            result.test_indices.tobytes(), (len(test_sets), result.test_indices, result.labels)
        )
        metadata = (
            result.model,
            result.seed,
            result.samples_per_class,
            result.params,
            result.overlap_count,
            result.pool_fraction,
        )
        index.append([*metadata, test_set_index])
        error_codes = result.predictions ^ result.labels
        errors.append(error_codes.astype(np.min_scalar_type(error_codes.max())))
    arrays = {
        "index": np.frombuffer(json.dumps(index).encode(), dtype=np.uint8),
        "errors": errors,
        "tests": np.array([test_set[1:] for test_set in test_sets.values()], dtype=np.int32),
    }
    archive.save_arrays(path, arrays.items(), compress=True)


def load_evaluation_results(path: Path) -> Iterator[EvaluationResult]:
    """Yield the results that `save_evaluation_results` stored, undoing its XOR encoding."""
    arrays = archive.NpzArchive(path)
    test_sets, index = arrays["tests"], json.loads(arrays["index"].tobytes())
    for entry, error_codes in zip(index, arrays["errors"], strict=True):
        model, seed, samples_per_class, params, overlap_count, pool_fraction, test_set_index = entry
        test_indices, labels = test_sets[test_set_index]
        predictions = error_codes ^ labels.astype(np.min_scalar_type(labels.max()))
        yield EvaluationResult(
            model,
            seed,
            samples_per_class,
            params,
            overlap_count,
            test_indices,
            labels,
            predictions,
            pool_fraction,
        )
