"""Cross-validation as splits for the evaluation loop. Every method gets the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.kfold import FoldAssignment, KFoldSplitter, assign_folds
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.splitters import ALL_ROWS, Split
from luroth.leaderboard.calibration import CalibratedMethod
from luroth.leaderboard.config import CrossValidationConfig
from luroth.leaderboard.decision import BalancedMethod
from luroth.leaderboard.model_specs import ModelSpec
from luroth.leaderboard.out_of_fold import OutOfFoldResult
from luroth.persistence.preprocessing import MAX_CATEGORIES, Preprocessor
from luroth.persistence.probabilities import compute_probabilities
from luroth.utils.arrays import Ints


@dataclass(frozen=True, eq=False)
class CrossValidation:
    data: Dataset
    config: CrossValidationConfig
    # A cache keyed by the training indices, which are the same for most methods.
    _preprocessors: dict[bytes, Preprocessor] = field(default_factory=dict)

    @property
    def round_count(self) -> int:
        """The number of repeats. Small datasets gain most from repetition, and cost least."""
        row_count, value_count = (
            len(self.data.labels),
            len(self.data.labels) * self.encoded_feature_count,
        )
        default_count = (
            1 if row_count > 2_000 or value_count > 100_000 else 3 if row_count > 100 else 5
        )
        # Contiguous folds are the same in every round.
        return 1 if self.data.is_ordered else self.config.rounds or default_count

    @cached_property
    def encoded_feature_count(self) -> int:
        """The approximate number of features after one-hot encoding."""
        added_counts = (
            min(len(names), MAX_CATEGORIES) - 1 for names in self.data.categories.values()
        )
        return int(self.data.values.shape[1]) + sum(added_counts)

    def predict_out_of_fold(self, spec: ModelSpec, train_fraction: float = 1) -> Ints:
        """Return class indices of shape (rounds, rows), using `train_fraction` of each split."""
        predictions = np.empty((self.round_count, len(self.data.labels)), dtype=np.int64)
        method = BalancedMethod.from_model_spec(spec)
        splits = self.generate_preprocessed_splits(spec, train_fraction)
        for result in evaluate_method(spec.name, method, FEW_SHOT, splits):
            predictions[result.seed // self.config.folds, result.test_indices] = result.predictions
        return predictions

    @property
    def first_round_folds(self) -> Ints:
        """Each row's fold index in the first round."""
        return self._fold_assignments[0].folds

    def evaluate_model(self, spec: ModelSpec) -> OutOfFoldResult:
        """Return the predictions of `predict_out_of_fold`, and the first round's probabilities."""
        labels, method = self.data.labels, BalancedMethod.from_model_spec(spec)
        predictions = np.empty((self.round_count, len(labels)), dtype=np.int64)
        probabilities = np.empty((len(labels), len(self.data.classes)))
        for split in self.generate_preprocessed_splits(spec):
            if round_index := split.seed // self.config.folds:
                (result,) = evaluate_method(spec.name, method, FEW_SHOT, [split])
                predictions[round_index, result.test_indices] = result.predictions
                continue
            (result,) = evaluate_method(spec.name, CalibratedMethod(method), FEW_SHOT, [split])
            columns, test_indices = result.predictions, result.test_indices
            class_sizes = np.bincount(np.delete(labels, test_indices)).tolist()
            predictions[0, test_indices] = columns[:, 0]
            probabilities[test_indices] = compute_probabilities(
                columns[:, 2:], columns[0, 1], class_sizes, "training"
            )
        return OutOfFoldResult(predictions, probabilities)

    def generate_preprocessed_splits(
        self, spec: ModelSpec, train_fraction: float = 1
    ) -> Iterator[Split]:
        """Yield each fold's split, after preprocessing that is fitted on its training rows."""
        for split in self._generate_raw_splits(spec, train_fraction):
            train_indices = np.sort(split.select_training_indices(ALL_ROWS))
            if (key := train_indices.tobytes()) not in self._preprocessors:
                self._preprocessors[key] = self._fit_preprocessor(
                    train_indices, self._has_missing_values
                )
            yield split.replace_values(self._preprocessors[key].transform(self.data.values))

    def build_full_split(self, spec: ModelSpec) -> tuple[Split, Preprocessor]:
        """Return the preprocessed split that has no test rows, and its preprocessor."""
        split = self._build_splitter(spec).build_refit_split(self.data)
        preprocessor = self._fit_preprocessor(
            np.sort(split.select_training_indices(ALL_ROWS)), allows_missing=True
        )
        return split.replace_values(preprocessor.transform(self.data.values)), preprocessor

    def compute_mean_training_size(self, spec: ModelSpec, train_fraction: float = 1) -> int:
        """Return the mean number of training rows per fold."""
        splits = self._generate_raw_splits(spec, train_fraction)
        return round(np.mean([len(split.select_training_indices(ALL_ROWS)) for split in splits]))

    def is_subsampled(self, spec: ModelSpec) -> bool:
        """Return whether the row limit of `spec` reduces its training sets."""
        return self.compute_mean_training_size(spec) < self.compute_mean_training_size(
            replace(spec, base_row_limit=None)
        )

    @cached_property
    def _has_missing_values(self) -> bool:
        return bool(np.isnan(self.data.values).any())

    def _fit_preprocessor(self, train_indices: Ints, allows_missing: bool) -> Preprocessor:
        data = self.data
        if not data.columns.size:  # pixels are used as they are
            return Preprocessor(None, {})
        return Preprocessor.fit(
            data.values[train_indices], list(data.categories), data.outlier_policy, allows_missing
        )

    @cached_property
    def _fold_assignments(self) -> list[FoldAssignment]:
        return [
            assign_folds(self.data, self.config.folds, index) for index in range(self.round_count)
        ]

    def _build_splitter(self, spec: ModelSpec, train_fraction: float = 1) -> KFoldSplitter:
        max_train_rows = spec.compute_row_limit(self.encoded_feature_count)
        return KFoldSplitter(
            self.config.folds, self._fold_assignments, train_fraction, max_train_rows
        )

    def _generate_raw_splits(self, spec: ModelSpec, train_fraction: float) -> Iterator[Split]:
        splitter = self._build_splitter(spec, train_fraction)
        return splitter.generate_splits(self.data, splitter.full_schedule)
