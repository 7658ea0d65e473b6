"""Balanced accuracy of out-of-fold predictions, with bootstrap confidence intervals."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from luroth.datasets.dataset import Dataset
from luroth.evaluation.intervals import Estimate
from luroth.evaluation.kfold import compute_strata
from luroth.utils import seeds
from luroth.utils.arrays import Floats, Ints

_VARIANCE_TOLERANCE = 1e-12


class BootstrapScores:
    """A stratified cluster bootstrap of groups of rows. All models share each resample."""

    def __init__(self, dataset: Dataset, predictions: Mapping[str, Ints]) -> None:
        """`predictions` maps each model's name to class indices of shape (rounds, rows)."""
        self.names = list(predictions)
        self._data, order = dataset, np.argsort(dataset.labels, kind="stable")
        groups, labels = dataset.groups[order], dataset.labels[order]
        class_starts = np.searchsorted(labels, np.arange(len(dataset.classes)))
        is_correct = np.stack(
            [predicted[:, order] == labels for predicted in predictions.values()]
        ).astype(np.float32)

        def compute_recalls(group_weights: Floats) -> Floats:
            """Return recalls of shape (models, rounds, classes); NaN for a class with no weight."""
            row_weights = group_weights[groups].astype(np.float32)
            class_weights = np.add.reduceat(row_weights, class_starts, dtype=np.float64)
            correct_weights = np.add.reduceat(
                is_correct * row_weights, class_starts, axis=-1, dtype=np.float64
            )
            return np.asarray(correct_weights / np.where(class_weights > 0, class_weights, np.nan))

        strata = np.sort(group_strata := compute_strata(dataset))
        groups_by_stratum = np.argsort(group_strata, kind="stable")
        stratum_starts = np.searchsorted(strata, strata)
        stratum_sizes = np.bincount(strata)[strata]
        # Sample n - 1 of a stratum's n groups, to avoid underestimating a small class's variance.
        is_sampled = (np.arange(len(strata)) > stratum_starts) | (stratum_sizes == 1)
        full_recalls = compute_recalls(np.ones(len(strata)))
        in_bag_scores, out_of_bag_scores = list[Floats](), list[Floats]()
        for replicate in range(1000 if len(labels) < 10_000 else 200):
            sampled_indices = stratum_starts + (
                seeds.generate_uniform(len(strata), "study", replicate) * stratum_sizes
            ).astype(int)
            sample_counts = np.bincount(
                groups_by_stratum[sampled_indices[is_sampled]], minlength=len(strata)
            ).astype(np.float64)
            for scores, group_weights in (
                (in_bag_scores, sample_counts),
                (out_of_bag_scores, (sample_counts == 0).astype(np.float64)),
            ):
                resample_recalls = compute_recalls(group_weights)
                recalls = np.where(np.isnan(resample_recalls), full_recalls, resample_recalls)
                scores.append(recalls.mean(axis=-1))
        self.recalls: Floats = full_recalls.mean(axis=1)  # (models, classes)
        self.means: Floats = self.recalls.mean(axis=1)
        self._in_bag_scores_by_round = np.array(in_bag_scores)  # (resamples, models, rounds)
        self.in_bag_scores: Floats = self._in_bag_scores_by_round.mean(axis=-1)
        self.out_of_bag_scores: Floats = np.mean(out_of_bag_scores, axis=-1)
        self._t_quantile = float(stdtrit(len(strata) - 1, 0.975))

    def estimate_score(self, name: str) -> Estimate:
        return self._compute_wilson_interval(
            float(self.means[self.names.index(name)]), self._estimate_sample_size(name)
        )

    def estimate_bias_corrected_score(self, name: str, selected_indices: Sequence[int]) -> Estimate:
        """Return the mean out-of-bag score of each resample's selected model, with its interval.

        `selected_indices` has one model index per resample. The value is at most the uncorrected
        score of `name`.
        """
        selected_scores = self.out_of_bag_scores[np.arange(len(selected_indices)), selected_indices]
        uncorrected_size = self._estimate_sample_size(name)
        sample_size = (
            selected_scores.mean() * (1 - selected_scores.mean()) / selected_scores.var()
            if selected_scores.var() > _VARIANCE_TOLERANCE
            else uncorrected_size
        )
        value = min(selected_scores.mean(), self.means[self.names.index(name)])
        # A fraction 1 / e of the rows is out-of-bag.
        return self._compute_wilson_interval(
            float(value), float(np.clip(sample_size, uncorrected_size / math.e, uncorrected_size))
        )

    def _estimate_sample_size(self, name: str) -> float:
        """Return the effective sample size of the score of `name`, from its bootstrap variance.

        Rounds are not averaged first, so the variance includes that of the fold assignment.
        """
        index, dataset = self.names.index(name), self._data
        mean = float(self.means[index])
        variance = float(self._in_bag_scores_by_round[:, index].var())
        if variance < _VARIANCE_TOLERANCE:  # a perfect score does not vary, however few the rows
            return _compute_effective_sample_size(dataset.count_groups_per_class())
        return min(
            mean * (1 - mean) / variance,
            _compute_effective_sample_size(np.bincount(dataset.labels)),
        )

    def _compute_wilson_interval(self, value: float, sample_size: float) -> Estimate:
        shrinkage = self._t_quantile**2 / sample_size
        centre = (value + shrinkage / 2) / (1 + shrinkage)
        half_width = math.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4) / (1 + shrinkage)
        return Estimate(value, max(centre - half_width, 0), min(centre + half_width, 1))

    def compute_margins_of_error(self) -> Floats:
        """Return the 95% margin of error of each score difference, of shape (models, models)."""
        return np.asarray(
            self._t_quantile
            * (self.in_bag_scores[:, :, None] - self.in_bag_scores[:, None]).std(axis=0)
        )

    def estimate_difference(self, first: str, second: str) -> Estimate:
        """Return the score of model `first` minus that of `second`, with its paired interval."""
        first_index, second_index = self.names.index(first), self.names.index(second)
        return Estimate.from_half_width(
            float(self.means[first_index] - self.means[second_index]),
            float(self.compute_margins_of_error()[first_index, second_index]),
        )


def _compute_effective_sample_size(class_sizes: Ints) -> float:
    """Return the class count times the harmonic mean of `class_sizes`."""
    return float(len(class_sizes) ** 2 / (1 / class_sizes).sum())
