"""A model's out-of-fold predictions and probabilities, and their files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luroth.utils.archive import NpzArchive, save_arrays
from luroth.utils.arrays import Floats, Ints


class OutOfFoldResult(NamedTuple):
    predictions: Ints  # class indices, of shape (rounds, rows)
    probabilities: Floats  # of the first round, under the training prior: (rows, classes)

    def compute_class_aucs(self, labels: Ints) -> Floats:
        """Return each class's ROC AUC against all other classes."""
        from sklearn.metrics import roc_auc_score

        indicators = labels[:, None] == np.arange(self.probabilities.shape[1])
        return np.asarray(roc_auc_score(indicators, self.probabilities, average=None))

    def compute_log_loss(self, labels: Ints) -> float:
        from sklearn.metrics import log_loss

        return float(log_loss(labels, self.probabilities))


def select_predictions(results: Mapping[str, OutOfFoldResult]) -> dict[str, Ints]:
    return {name: result.predictions for name, result in results.items()}


def save_results(path: Path, results: Iterable[tuple[str, OutOfFoldResult]]) -> None:
    """Write pairs of a model's name and its result, as the arrays NAME/FIELD."""
    arrays = (
        (f"{name}/{field}", array)
        for name, result in results
        for field, array in result._asdict().items()
    )
    save_arrays(path, arrays, compress=True)


def load_results(paths: Iterable[Path]) -> dict[str, OutOfFoldResult]:
    return {
        name: OutOfFoldResult(*(archive[f"{name}/{field}"] for field in OutOfFoldResult._fields))
        for archive in map(NpzArchive, paths)
        for name in dict.fromkeys(key.partition("/")[0] for key in archive)
    }
