"""Evaluate each claim in claims.yaml, with the test for its kind."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from luroth.evaluation.intervals import Estimate, compute_clopper_pearson_interval
from luroth.evaluation.protocols import HOLDOUT
from luroth.experiments.learning_curves.tables.claim_specs import Claim, load_claims
from luroth.experiments.learning_curves.tables.claim_statistics import (
    ClaimStatistics,
    MissingResultError,
)
from luroth.experiments.learning_curves.tables.protocol_results import ClaimEvidence
from luroth.reporting.tables import Row
from luroth.utils.arrays import Array, Floats

# The tolerance of the "about" rules.
APPROXIMATE_TOLERANCE = 0.02
# A single run's result is reached if more than this fraction of the splits meet its rule,
MIN_REACHED_FRACTION = 0.025
# and is typical, and so reproduced, if more than this fraction do.
MIN_TYPICAL_FRACTION = 0.5
_ROUNDING_TOLERANCE = 1e-9
_MISSING_ESTIMATE = Estimate(math.nan)


class ClaimEvaluation(NamedTuple):
    row: Row
    split_rows: Sequence[Row]


def compute_rule_bounds(rule: str, threshold: float) -> tuple[float, float]:
    """Return the minimum and maximum value that satisfy `rule`."""
    lower, upper = {
        "equals": (0, 0),
        "above": (0, math.inf),
        "below": (-math.inf, 0),
        "about-or-above": (-APPROXIMATE_TOLERANCE, math.inf),
        "about-or-below": (-math.inf, APPROXIMATE_TOLERANCE),
        "about": (-APPROXIMATE_TOLERANCE, APPROXIMATE_TOLERANCE),
    }[rule]
    return threshold + lower, threshold + upper


def is_within_rule_bounds(rule: str, threshold: float, values: Array | float) -> Array:
    lower, upper = compute_rule_bounds(rule, threshold)
    return np.logical_and(
        lower - _ROUNDING_TOLERANCE <= values, values <= upper + _ROUNDING_TOLERANCE
    )


def compute_verdict(rule: str, threshold: float, measured: Estimate) -> str:
    """Compare the interval of `measured` with the rule's bounds. No interval is inconclusive."""
    lower, upper = compute_rule_bounds(rule, threshold)
    if lower < measured.low and measured.high < upper:
        return "reproduced"
    return "not reproduced" if measured.high <= lower or upper <= measured.low else "inconclusive"


def evaluate_claim(claim: Claim, evidence: ClaimEvidence) -> ClaimEvaluation:
    """Compute the claim's statistic from the run's results in `evidence`, and its verdict.

    Return its row of claims.csv and, for a claim of kind "result", one row per split.
    """
    statistics = ClaimStatistics(evidence, claim.dataset, claim.protocol)
    values, passing_fraction = np.empty(0), _MISSING_ESTIMATE
    try:
        measured = getattr(statistics, claim.statistic)(**claim.arguments)
    except MissingResultError as reason:
        measured, verdict, statistics.note = _MISSING_ESTIMATE, "not run", f"This needs {reason}."
    else:
        if claim.kind == "result":
            values, measured = measured, _compute_central_interval(measured)
            passing_fraction = compute_clopper_pearson_interval(
                int(is_within_rule_bounds(claim.rule, claim.threshold, values).sum()), len(values)
            )
            verdict = (
                _compute_result_verdict(passing_fraction) if len(values) > 1 else "inconclusive"
            )
        elif claim.kind == "general":
            verdict = compute_verdict(claim.rule, claim.threshold, measured)
        else:
            is_satisfied = is_within_rule_bounds(claim.rule, claim.threshold, measured.value)
            verdict = "reproduced" if is_satisfied else "not reproduced"
    notes = [statistics.note, *(_generate_notes(claim, evidence) if verdict != "not run" else ())]
    row = {
        **claim.model_dump(include={"id", "source", "claim"}),
        "claimed": claim.claimed,
        **measured.to_columns("measured"),
        "verdict": verdict,
        **{key: getattr(claim, key) for key in ("dataset", "protocol", "rule", "measures", "unit")},
        "note": " ".join(filter(None, notes)),
        "kind": claim.kind,
        "boundary": claim.threshold,
        **claim.model_dump(include={"central", "from_plot", "beyond_source"}),
        "borrows_protocol": claim.borrows_protocol,
        "draws": len(values) or math.nan,
        "share_reaching": _is_threshold_reached(claim, values).mean() if len(values) else math.nan,
        "share_meeting": passing_fraction.value,
        "share_low": passing_fraction.low,
        "share_high": passing_fraction.high,
    }
    meets_rule = is_within_rule_bounds(claim.rule, claim.threshold, values)
    split_rows = [
        {"id": claim.id, "seed": seed, "value": value, "meets_rule": meets_rule[seed]}
        for seed, value in enumerate(values)
    ]
    return ClaimEvaluation(row, split_rows)


def evaluate_claims(evidence: ClaimEvidence) -> Iterator[ClaimEvaluation]:
    return (evaluate_claim(claim, evidence) for claim in load_claims())


def _compute_result_verdict(passing_fraction: Estimate) -> str:
    """Return the verdict on a single run's result, from the fraction of splits that meet it."""
    verdict = compute_verdict("above", MIN_REACHED_FRACTION, passing_fraction)
    if verdict == "reproduced" and passing_fraction.value <= MIN_TYPICAL_FRACTION:
        return "reached but not typical"
    return verdict


def _compute_central_interval(values: Floats) -> Estimate:
    """Return the mean of `values`, with their 2.5th and 97.5th percentiles."""
    bounds = np.quantile(values, [0.025, 0.975]).tolist() if len(values) > 1 else []
    return Estimate(float(np.mean(values)), *bounds)


def _is_threshold_reached(claim: Claim, values: Floats) -> Array:
    """Return a mask of the `values` that reach the claim's threshold, with no tolerance."""
    return is_within_rule_bounds(
        "below" if claim.rule.endswith("below") else "above", claim.threshold, values
    )


def _generate_notes(claim: Claim, evidence: ClaimEvidence) -> Iterator[str]:
    """Yield notes on a substituted dataset, and on the score on the official test set."""
    dataset = evidence.datasets.get(claim.dataset)
    if not dataset or claim.statistic == "get_published_value":
        return
    # An overlay may put other data, such as a sample, under the dataset's name.
    if dataset.title not in claim.claim:
        yield f"Measured on {dataset.title}."
    # The blog tests on rows of the training file, which the paper need not have done.
    holdout = evidence.results.get(claim.dataset, {}).get(HOLDOUT.name)
    has_official_test_set = holdout and holdout.metadata.test_per_class is None
    if (
        has_official_test_set
        and claim.borrows_protocol
        and claim.statistic == "get_split_accuracies"
    ):
        with suppress(MissingResultError):
            values = ClaimStatistics(evidence, claim.dataset, HOLDOUT.name).get_split_accuracies(
                **claim.arguments
            )
            yield (
                f"On the official test set, under holdout, the mean is {values.mean():.1%}, and "
                f"{_is_threshold_reached(claim, values).sum()} of {len(values)} draws reach the "
                "figure."
            )
