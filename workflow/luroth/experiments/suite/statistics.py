"""Paired comparisons across datasets. Each dataset is one observation: its mean over seeds."""

from collections import Counter

import numpy as np
from scipy.stats import wilcoxon

from luroth.evaluation.intervals import Estimate, compute_t_interval
from luroth.experiments.suite.analysis import AnalysisPlan, Verdict
from luroth.reporting.tables import Row
from luroth.utils import seeds
from luroth.utils.arrays import Floats

BOOTSTRAP_REPLICATE_COUNT = 2000
POWER_REPLICATE_COUNT = 1000


def summarise_differences(differences: Floats, plan: AnalysisPlan, confidence: float = 0.95) -> Row:
    """Return the mean with Student's t interval, the wins and losses, and the verdict."""
    estimate = compute_t_interval(differences, confidence)
    return {
        **estimate.to_columns("difference"),
        "wins": int((differences > 1e-9).sum()),
        "losses": int((differences < -1e-9).sum()),
        "verdict": plan.classify_difference(estimate.low, estimate.high),
    }


def simulate_verdicts(
    differences: Floats, true_difference: float, dataset_count: int, plan: AnalysisPlan
) -> Counter[Verdict]:
    """Count the verdicts of POWER_REPLICATE_COUNT simulated studies of `dataset_count` datasets.

    Each study resamples the observed `differences`, shifted to have the mean `true_difference`.
    """
    indices = seeds.generate_integers(
        len(differences), POWER_REPLICATE_COUNT * dataset_count, "power"
    ).reshape(-1, dataset_count)
    studies = (differences - differences.mean() + true_difference)[indices]
    estimates = (compute_t_interval(study, plan.confidence) for study in studies)
    return Counter(plan.classify_difference(estimate.low, estimate.high) for estimate in estimates)


def compute_wilcoxon_p_value(differences: Floats) -> float:
    """Return the two-sided p-value of the Wilcoxon signed-rank test, with zeros discarded."""
    nonzero = differences.round(9)[np.abs(differences) > 1e-9]
    method = "exact" if len(set(np.abs(nonzero))) == len(nonzero) else "asymptotic"
    return float(wilcoxon(nonzero, method=method).pvalue) if len(nonzero) else 1.0


def apply_holm_correction(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])


def estimate_label_ratio(
    model_scores: Floats, baseline_curves: Floats, sample_sizes: list[int], samples_per_class: int
) -> Estimate:
    """Return the sample size at which the baseline matches the model, over `samples_per_class`.

    `model_scores` has shape (datasets,), and `baseline_curves` (datasets, sample sizes). The
    interval is a percentile bootstrap over datasets. The ratio and each bound are NaN outside the
    range of `sample_sizes`, where no accuracy was measured.
    """
    dataset_count = len(model_scores)
    resampled_indices = seeds.generate_integers(
        dataset_count, BOOTSTRAP_REPLICATE_COUNT * dataset_count, "label ratio"
    ).reshape(-1, dataset_count)
    resampled_indices[0] = np.arange(dataset_count)  # Replicate 0 gives the point estimate.
    ratios = (
        _interpolate_sample_size(
            model_scores[resampled_indices].mean(axis=1),
            baseline_curves[resampled_indices].mean(axis=1),
            sample_sizes,
        )
        / samples_per_class
    )
    min_ratio, max_ratio = sample_sizes[0] / samples_per_class, sample_sizes[-1] / samples_per_class
    if not min_ratio <= ratios[0] <= max_ratio:
        return Estimate(np.nan)
    if dataset_count < 2 or np.isnan(ratios).mean() > 0.01:
        return Estimate(ratios[0])
    with np.errstate(invalid="ignore"):  # An extrapolated ratio can be infinite.
        bounds = np.nanquantile(ratios[1:], [0.025, 0.975])
    is_measured = (min_ratio <= bounds) & (bounds <= max_ratio)
    return Estimate(ratios[0], *np.where(is_measured, bounds, np.nan))


def _interpolate_sample_size(
    target_scores: Floats, curves: Floats, sample_sizes: list[int]
) -> Floats:
    """Return the sample size at which each curve reaches its target score.

    Scores are interpolated, and extrapolated, linearly in the logarithm of the sample size.
    """
    if len(sample_sizes) < 2:
        return np.full(len(target_scores), np.nan)
    log_sizes, rows = np.log(sample_sizes), np.arange(len(target_scores))
    upper = np.clip(
        (np.maximum.accumulate(curves, axis=1) < target_scores[:, None]).sum(axis=1),
        1,
        len(sample_sizes) - 1,
    )
    rise = curves[rows, upper] - curves[rows, upper - 1]
    fraction = (target_scores - curves[rows, upper - 1]) / np.where(rise > 0, rise, np.nan)
    with np.errstate(over="ignore"):
        return np.asarray(
            np.exp(log_sizes[upper - 1] + fraction * (log_sizes[upper] - log_sizes[upper - 1]))
        )
