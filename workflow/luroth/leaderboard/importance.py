"""Permutation importance of a dataset's columns, on the held-out rows of the cross-validation.

The importance is the increase in the class-balanced Brier score. Unlike accuracy, that changes when
one of many redundant columns is permuted; unlike log loss, it is bounded, so no row dominates it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from luroth.datasets.dataset import Dataset
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.splitters import ALL_ROWS, Split
from luroth.leaderboard.decision import BalancedMethod, fit_temperature
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import ModelSpec
from luroth.leaderboard.permutation import FoldModel
from luroth.persistence.preprocessing import Preprocessor
from luroth.utils import seeds
from luroth.utils.arrays import Floats, Ints, count_earlier_occurrences

_SEED_PARTS = "study", "importance"
_MAX_TOTAL_COST = 200_000_000  # in the unit of FoldModel.estimate_row_cost
_MIN_ROW_COUNT, _MAX_ROW_COUNT = 100, 2_000  # of the held-out rows that are scored
_MIN_GROUP_COUNT = 100  # more folds are fitted until this many groups are held out
_MAX_REPEAT_COUNT = 5
_BLOCK_COUNT, _STAGE_COUNT = 100, 3  # of the block search
# Each row also trains the other folds' models, which doubles the variance for a noise feature.
_VARIANCE_INFLATION = 2


class FeatureImportance(NamedTuple):
    feature: str
    importance: float
    ci_low: float
    ci_high: float


def compute_feature_importance(cv: CrossValidation, spec: ModelSpec) -> list[FeatureImportance]:
    """Return a row for each column, the most important first. Pixels are not named, so get none."""
    if not cv.data.columns.size:
        return []
    folds = fit_fold_models(cv, spec)
    temperature = fit_temperature(
        np.concatenate([fold.predictor.compute_scores(fold.rows) for fold in folds]),
        labels := np.concatenate([fold.labels for fold in folds]),
        np.bincount(labels, minlength=len(cv.data.classes)).clip(1),
    )
    return rank_features(cv.data, folds, temperature)


def fit_fold_models(cv: CrossValidation, spec: ModelSpec) -> list[FoldModel]:
    """Fit `spec` with the saved model's parameters, on as many folds as give enough test rows."""
    dataset, method = cv.data, BalancedMethod.from_model_spec(spec)
    params = method.select_params(
        FEW_SHOT.build_training_data(cv.build_full_split(spec)[0], ALL_ROWS)
    )
    folds, is_held_out = list[FoldModel](), np.zeros(len(dataset.labels), dtype=bool)
    class_count = len(dataset.classes)
    for split in islice(cv.generate_preprocessed_splits(spec), cv.config.folds):
        if split.seed >= cv.config.folds:  # the first round has an empty fold
            break
        predictor = method.fit(FEW_SHOT.build_training_data(split, ALL_ROWS), params)
        (rows, labels), indices = split.held_out.test, split.held_out.test_indices
        folds.append(FoldModel(predictor, rows, labels, indices, _map_columns(dataset, split)))
        is_held_out[indices] = True
        class_sizes = np.bincount(dataset.labels[is_held_out], minlength=class_count)
        if (
            class_sizes.min() >= _MAX_ROW_COUNT / class_count
            and len(np.unique(dataset.groups[is_held_out])) >= _MIN_GROUP_COUNT
            and not dataset.is_ordered
        ):
            break
    # Subsampling here bounds the cost of fitting the temperature.
    return _subsample_rows(folds, _MAX_ROW_COUNT)


def rank_features(
    dataset: Dataset, folds: Sequence[FoldModel], temperature: float
) -> list[FeatureImportance]:
    """Return each column's importance for `folds`, whose scores are divided by `temperature`."""
    features = np.unique(np.concatenate([fold.list_used_features() for fold in folds]))
    estimates = np.zeros((len(dataset.columns), 3))
    if features.size:
        evaluation_count = len(features)
        if not folds[0].has_incremental_update:
            evaluation_count = min(evaluation_count, _STAGE_COUNT * _BLOCK_COUNT)
        row_limit = _MAX_TOTAL_COST // (evaluation_count * folds[0].estimate_row_cost())
        row_limit = min(max(row_limit, _MIN_ROW_COUNT), _MAX_ROW_COUNT)
        folds = _subsample_rows(folds, row_limit)
        repeat_count = row_limit // sum(len(fold.labels) for fold in folds)
        estimator = _BlockEstimator(
            dataset, folds, temperature, min(max(repeat_count, 1), _MAX_REPEAT_COUNT)
        )
        if evaluation_count == len(features):
            estimates[features] = estimator.estimate_importance(list(features[:, None]))
        else:
            estimates = _search_blocks(estimator, features)
    return [
        FeatureImportance(str(dataset.columns[index]), *(estimates[index] + 0.0).tolist())
        for index in np.argsort(-estimates[:, 0], kind="stable")
    ]


@dataclass(frozen=True)
class _BlockEstimator:
    dataset: Dataset
    folds: Sequence[FoldModel]
    temperature: float
    repeat_count: int

    def estimate_importance(self, blocks: Sequence[Ints]) -> Floats:
        """Return each block's importance and 95% bounds, of shape (blocks, 3).

        The variance is that of a class-weighted mean, with each group of rows as one observation.
        """
        increases = np.hstack([self._average_repeats(fold, blocks) for fold in self.folds])
        indices = np.concatenate([fold.row_indices for fold in self.folds])
        labels, groups = self.dataset.labels[indices], self.dataset.groups[indices]
        weights = 1 / np.bincount(labels)[labels]
        weights /= weights.sum()
        means = increases @ weights
        order = np.argsort(groups, kind="stable")
        group_starts = np.unique(groups[order], return_index=True)[1]
        residuals = ((increases - means[:, None]) * weights)[:, order]
        group_residuals = np.add.reduceat(residuals, group_starts, axis=1)
        # Kish's effective sample size, since a rare class's few rows have half of the weight.
        sample_size = max(2, 1 / np.square(np.add.reduceat(weights[order], group_starts)).sum())
        variances = np.square(group_residuals).sum(axis=1) * sample_size / (sample_size - 1)
        half_widths = stdtrit(sample_size - 1, 0.975) * np.sqrt(_VARIANCE_INFLATION * variances)
        return np.column_stack([means, means - half_widths, means + half_widths]).clip(-1, 1)

    def _average_repeats(self, fold: FoldModel, blocks: Sequence[Ints]) -> Floats:
        total = np.zeros((len(blocks), len(fold.labels)))
        for repeat in range(self.repeat_count):
            # A random cycle leaves no row its own value, which would bias a small fold towards 0.
            order = seeds.generate_permutation(
                len(fold.labels), *_SEED_PARTS, int(fold.row_indices[0]), repeat
            )
            permutation = np.roll(order, 1)[np.argsort(order)]
            total += fold.compute_loss_increases(blocks, permutation, self.temperature)
        return total / self.repeat_count


def _search_blocks(estimator: _BlockEstimator, features: Ints) -> Floats:
    """Permute blocks of `features`, and split the most important ones down to single features.

    A feature that is not measured alone gets an equal fraction of its block's importance, and the
    block's interval extended to include 0. The result has shape (the dataset's columns, 3).
    """
    estimates = np.zeros((len(estimator.dataset.columns), 3))
    blocks = np.array_split(features, _BLOCK_COUNT)
    for remaining_stage_count in reversed(range(_STAGE_COUNT)):
        block_estimates = estimator.estimate_importance(blocks)
        for block, (value, low, high) in zip(blocks, block_estimates, strict=True):
            bounds = (low, high) if len(block) == 1 else (min(low, 0), max(high, 0))
            estimates[block] = value / len(block), *bounds
        ranked_blocks = [
            blocks[index] for index in np.argsort(-block_estimates[:, 0], kind="stable")
        ]
        ranked_blocks = [block for block in ranked_blocks if len(block) > 1]
        if not remaining_stage_count or not ranked_blocks:
            break
        part_count = math.ceil(max(map(len, ranked_blocks)) ** (1 / remaining_stage_count))
        blocks = [
            part
            for block in ranked_blocks[: max(1, _BLOCK_COUNT // part_count)]
            for part in np.array_split(block, min(part_count, len(block)))
        ]
    return estimates


def _map_columns(dataset: Dataset, split: Split) -> Ints:
    """Return, for each preprocessed column of `split`, the index of the dataset's column."""
    categorical_indices = np.array(list(dataset.categories), dtype=np.int64)
    codes = dataset.values[np.ix_(split.select_training_indices(ALL_ROWS), categorical_indices)]
    levels = Preprocessor.fit(codes, list(range(codes.shape[1])), "keep", False).levels
    return np.concatenate(
        [
            np.delete(np.arange(len(dataset.columns)), categorical_indices),
            np.repeat(categorical_indices, [len(level_codes) for level_codes in levels.values()]),
        ]
    )


def _subsample_rows(folds: Sequence[FoldModel], row_limit: int) -> list[FoldModel]:
    """Keep about `row_limit` rows in all. The largest classes lose rows first, down to two."""
    sampled_folds = []
    for fold in folds:
        order = seeds.generate_permutation(len(fold.labels), *_SEED_PARTS, "rows")
        ranks = count_earlier_occurrences(fold.labels[order])
        row_count = max(row_limit // len(folds), int((ranks < 2).sum()))
        indices = np.sort(order[np.argsort(ranks, kind="stable")[:row_count]])
        sampled_folds.append(
            replace(
                fold,
                rows=fold.rows[indices],
                labels=fold.labels[indices],
                row_indices=fold.row_indices[indices],
            )
        )
    return sampled_folds
