"""95% confidence intervals for the sampling variance of splits, test rows and training pool."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from luroth.utils import seeds
from luroth.utils.arrays import Array, Floats, Ints

REPLICATE_COUNT = 500


@dataclass(frozen=True)
class Estimate:
    """A point estimate and its interval. The bounds are NaN if undefined, as with one seed."""

    value: float
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def from_half_width(cls, mean: float, half_width: float) -> Self:
        """Return `mean` ± `half_width`, clipped to [-1, 1], the range of a score difference."""
        return cls(mean, max(mean - half_width, -1), min(mean + half_width, 1))

    def add_uncertainty(self, other: "Estimate") -> "Estimate":
        """Widen the interval by that of the independent estimate `other`, in quadrature."""
        half_width = math.hypot(self.high - self.low, other.high - other.low) / 2
        return (
            Estimate(self.value)
            if math.isnan(half_width)
            else Estimate.from_half_width(self.value, half_width)
        )

    def to_columns(self, name: str) -> dict[str, float]:
        return {name: self.value, "ci_low": self.low, "ci_high": self.high}


def compute_t_interval(values: Array, confidence: float = 0.95) -> Estimate:
    """Return Student's t interval for the mean of independent `values`."""
    mean, value_count = float(np.mean(values)), len(values)
    if value_count < 2:
        return Estimate(mean)
    quantile = stdtrit(value_count - 1, (1 + confidence) / 2)
    half_width = float(quantile * np.std(values, ddof=1) / np.sqrt(value_count))
    return Estimate.from_half_width(mean, half_width)


def compute_clopper_pearson_interval(success_count: int, sample_count: int) -> Estimate:
    """Return the exact binomial interval, which is valid even with no successes."""
    low = betaincinv(success_count, sample_count - success_count + 1, 0.025) if success_count else 0
    high = (
        betaincinv(success_count + 1, sample_count - success_count, 0.975)
        if success_count < sample_count
        else 1
    )
    return Estimate(success_count / sample_count, float(low), float(high))


class TwoWayBootstrap:
    """A bootstrap that resamples seeds, and test rows stratified by class.

    A row has one weight per replicate, in every test set that contains it. Weights and outcomes
    are small integers, so the sums are exact and do not depend on the BLAS library.
    """

    def __init__(self, test_indices: Ints, labels: Ints, *seed_parts: seeds.SeedPart) -> None:
        """`test_indices` and `labels` have shape (seeds, test rows)."""
        self.seed_parts = seed_parts
        distinct_rows, first_indices, inverse_indices = np.unique(
            test_indices, return_index=True, return_inverse=True
        )
        self.distinct_row_indices = inverse_indices.reshape(test_indices.shape)
        self.has_shared_test_set = len(distinct_rows) == test_indices.shape[1]
        self.row_weights = np.empty((len(distinct_rows), REPLICATE_COUNT), dtype=np.float32)
        distinct_labels = labels.ravel()[first_indices]
        for label in np.unique(distinct_labels):
            is_in_class = distinct_labels == label
            self.row_weights[is_in_class] = self._generate_resample_counts(
                int(is_in_class.sum()), "class", int(label)
            )
        self.weight_totals = self._compute_weighted_sums(np.ones(test_indices.shape))
        self._seed_weights: dict[int, Array] = {}

    def resample_accuracy(
        self, is_correct: Array, pool_fraction: float = 0
    ) -> "BootstrapReplicates":
        """Return the accuracy's replicates. `pool_fraction` is as in BootstrapReplicates.

        `is_correct` has shape (seeds, test rows), and may cover only the first seeds.
        """
        return BootstrapReplicates(
            is_correct.mean(axis=1), self._compute_weighted_sums(is_correct), pool_fraction
        )

    def resample_score(
        self,
        score: Callable[[Array], Any],
        labels: Ints,
        predictions: Array,
        class_count: int,
        pool_fraction: float = 0,
    ) -> "BootstrapReplicates":
        """Resample `score`, a function of the confusion matrix that keeps trailing axes."""
        confusion_masks = [
            [
                (labels == true_label) & (predictions == predicted_label)
                for predicted_label in range(class_count)
            ]
            for true_label in range(class_count)
        ]
        weighted_confusion = np.array(
            [[self._compute_weighted_sums(mask) for mask in row] for row in confusion_masks]
        )
        return BootstrapReplicates(
            score(np.sum(confusion_masks, axis=-1)),
            score(weighted_confusion) * self.weight_totals,
            pool_fraction,
        )

    def estimate_mean(self, replicates: "BootstrapReplicates") -> Estimate:
        """Return the mean over seeds and test rows, with its interval.

        A percentile interval is too narrow with few seeds. The bootstrap therefore estimates a
        variance, and as in Banerjee's interval, the seeds' component takes Student's t quantile.
        """
        seed_count, mean = len(replicates.seed_means), float(replicates.seed_means.mean())
        # If every seed trains on the whole pool, the pool's variance cannot be estimated.
        if seed_count < 2 or replicates.pool_fraction >= 1:
            return Estimate(mean)
        if seed_count not in self._seed_weights:
            self._seed_weights[seed_count] = self._generate_resample_counts(seed_count, "seeds")
        weights = self._seed_weights[seed_count]
        totals = (weights * self.weight_totals[:seed_count]).sum(axis=0)
        sums = (weights * replicates.weighted_sums).sum(axis=0)
        replicate_means = sums[totals > 0] / totals[totals > 0]
        seed_variance = replicates.seed_means.var(ddof=1) / seed_count
        # Resampling n seeds underestimates their variance by a factor of (n - 1) / n.
        row_variance = max(
            0.0, replicate_means.var(ddof=1) - seed_variance * (seed_count - 1) / seed_count
        )
        pool_factor = self._compute_pool_variance_factor(replicates.pool_fraction)
        split_variance = seed_variance + replicates.seed_means.var(ddof=1) * pool_factor
        half_width = math.sqrt(
            stdtrit(seed_count - 1, 0.975) ** 2 * split_variance + ndtri(0.975) ** 2 * row_variance
        )
        return Estimate.from_half_width(mean, half_width)

    def _compute_pool_variance_factor(self, fraction: float) -> float:
        """Return the variance due to the finite pool, as a multiple of the between-seed variance.

        More seeds do not reduce it. With a shared test set this is Nadeau and Bengio's correction:
        seeds correlate by the fraction of training rows that they have in common. Otherwise a row
        can be a training row of one seed and a test row of another, and an atypical row lowers both
        scores: the factor is the fraction of rows that change roles between two seeds.
        docs/method.md reports the coverage of both.
        """
        return (
            fraction / (1 - fraction) if self.has_shared_test_set else 2 * fraction * (1 - fraction)
        )

    def _compute_weighted_sums(self, outcomes: Array) -> Floats:
        """Sum `outcomes` (seeds, test rows) with each replicate's row weights.

        The result has shape (seeds, replicates).
        """
        dense_outcomes = np.zeros((len(outcomes), len(self.row_weights)), dtype=np.float32)
        np.put_along_axis(
            dense_outcomes, self.distinct_row_indices[: len(outcomes)], outcomes, axis=1
        )
        return np.asarray(dense_outcomes @ self.row_weights, dtype=np.float64)

    def _generate_resample_counts(self, size: int, *seed_parts: seeds.SeedPart) -> Ints:
        """Return each item's multiplicity in each replicate, with shape (size, replicates)."""
        sampled_indices = seeds.generate_integers(
            size, size * REPLICATE_COUNT, "bootstrap", *self.seed_parts, *seed_parts
        ).reshape(size, REPLICATE_COUNT)
        flat_indices = sampled_indices * REPLICATE_COUNT + np.arange(REPLICATE_COUNT)
        return np.bincount(flat_indices.ravel(), minlength=size * REPLICATE_COUNT).reshape(
            size, REPLICATE_COUNT
        )


@dataclass(frozen=True)
class BootstrapReplicates:
    """One model's score for each seed, and its weighted correct counts in each replicate."""

    seed_means: Floats  # (seeds,)
    weighted_sums: Floats  # (seeds, replicates)
    pool_fraction: float  # the fraction of the sampling pool that the model was trained or tuned on

    def __sub__(self, other: "BootstrapReplicates") -> "BootstrapReplicates":
        """Return the paired difference on the seeds that both operands have."""
        common_seeds = slice(min(len(self.seed_means), len(other.seed_means)))
        return BootstrapReplicates(
            self.seed_means[common_seeds] - other.seed_means[common_seeds],
            self.weighted_sums[common_seeds] - other.weighted_sums[common_seeds],
            max(self.pool_fraction, other.pool_fraction),
        )

    @classmethod
    def compute_mean(cls, models: Sequence[Self]) -> Self:
        """Return the replicates of the mean score of `models`, which have the same seeds."""
        return cls(
            np.mean([model.seed_means for model in models], axis=0),
            np.mean([model.weighted_sums for model in models], axis=0),
            max(model.pool_fraction for model in models),
        )
