"""Format the sources' claims for the report, each with the anchor of related results."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial

from luroth.evaluation.intervals import Estimate
from luroth.experiments.learning_curves.tables.baseline_outcomes import format_baseline_outcomes
from luroth.experiments.learning_curves.tables.claim_specs import load_claims
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.formatting import (
    format_count,
    format_interval,
    format_list,
    format_measurement,
    format_percent,
    format_percentage_points,
)

VERDICTS = ("reproduced", "reached but not typical", "not reproduced", "inconclusive", "not run")

# A claim's condition in words, by its kind and its rule. claims.yaml defines both.
_KIND_PHRASES = {
    "result": "more than half of our splits are",
    "general": "our mean is clearly",
    "fact": "this is",
}
_RULE_PHRASES = {
    "above": "at least",
    "below": "at most",
    "about": "within 2 points of",
    "about-or-above": "no more than 2 points below",
    "about-or-below": "no more than 2 points above",
    "equals": "exactly",
}
_CAVEATS = {
    "from_plot": "The claimed figure was read off a plot.",
    "beyond_source": "Our test goes beyond the range that the source tried.",
    "borrows_protocol": "The paper's protocol is not known, so this is tested under the blog's, "
    "and a miss may be the protocol's.",
}
_SOURCE_ONLY_CLAIM_ID = "cifar-below-chance"
# The paper's main claim has one row in claims.csv for each SVM.
_MAIN_CLAIM_CONDITIONS = {
    "mnist-beats-ml": "with our SVM",
    "mnist-beats-ml-2019": "with the SVM of 2019",
}
CLAIM_GROUP_LABELS = {True: "central claim", False: "secondary claim"}
# The results related to any other claim are its dataset's learning curves.
_ANCHORS = {
    "figure-search-{dataset}": (
        "mnist-q-sensitive",
        "mnist-some-q-works",
        "iris-peak-98",
        "iris-best-cell",
    ),
    "rows-{dataset}": ("mnist-overlap", "pima-class-sizes"),
    "figure-softmax-accuracy": ("softmax-92",),
}


@dataclass(frozen=True)
class FormattedClaim:
    id: str
    claim: str
    source: str
    verdict: str
    is_central: bool
    claimed: str
    measured: str
    interval_text: str  # of the measurement
    explanation: str
    anchor: str  # of the related results; empty if this run has none


def format_verdict_counts(result_tables: ResultTables, central_only: bool = False) -> str:
    """Return one sentence of verdict counts for the central claims, and one for the others."""
    sentences = []
    for central, noun in CLAIM_GROUP_LABELS.items():
        counts = Counter(
            row.verdict for row in result_tables.select_records("claims", central=central)
        )
        phrases = [f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict]]
        sentences.append(f"Of {format_count(counts.total(), noun)}: {', '.join(phrases)}.")
    return sentences[0] if central_only else " ".join(sentences)


def format_main_claim(result_tables: ResultTables) -> str:
    """Return a sentence with each verdict on the paper's main claim, or "" if none was run."""
    verdicts = [
        f"{row.verdict} {_MAIN_CLAIM_CONDITIONS[row.id]}"
        for row in result_tables.select_records("claims")
        if row.id in _MAIN_CLAIM_CONDITIONS and row.verdict != "not run"
    ]
    if not verdicts:
        return ""
    return (
        "The paper's main claim, that GLS beats classical methods on MNIST with few examples, is "
        f"{format_list(verdicts)}."
    )


def format_main_claim_outcomes(result_tables: ResultTables) -> list[str]:
    """Return GLS's outcomes against every baseline with no neuron, at the main claim's sizes."""
    claim = next(claim for claim in load_claims() if claim.id in _MAIN_CLAIM_CONDITIONS)
    rows = result_tables.select_records(
        "comparisons", dataset=claim.dataset, protocol=claim.protocol
    )
    return format_baseline_outcomes(
        {
            (method.phrase, row.samples_per_class): Estimate(
                row.difference, row.ci_low, row.ci_high
            )
            for row in rows
            if row.samples_per_class in claim.arguments["sample_sizes"]
            and not (method := result_tables.methods[row.rival]).has_neuron
        }
    )


def format_claims(result_tables: ResultTables) -> list[FormattedClaim]:
    """Return each row of claims.csv as display text, with an explanation of its verdict."""
    claims = []
    for row in result_tables.select_records("claims"):
        format_value = partial(format_measurement, unit=row.unit)
        format_bound = format_percentage_points if row.unit == "difference" else format_value
        was_run, has_split_values = row.verdict != "not run", not math.isnan(row.draws)
        interval_text = (
            "" if math.isnan(row.ci_low) else format_interval(row.ci_low, row.ci_high, format_bound)
        )
        boundary = format_value(row.boundary) if row.boundary else "zero"
        sentences = [
            row.measures,
            f"It holds if {_KIND_PHRASES[row.kind]} {_RULE_PHRASES[row.rule]} {boundary}.",
        ]
        if has_split_values:
            interval_text = f"the mean of {format_count(int(row.draws), 'split')}" + (
                f"; 95% of them lie from {interval_text}" if interval_text else ""
            )
            passing_count, reaching_count = (
                round(row.draws * fraction) for fraction in (row.share_meeting, row.share_reaching)
            )
            reaching_clause = f", and {reaching_count:,} reach {boundary} itself" * (
                passing_count != reaching_count
            )
            sentences += [
                f"Here {passing_count:,} of {row.draws:,.0f} are{reaching_clause}.",
                "The fraction that meet the rule has a 95% interval of "
                f"{format_interval(row.share_low, row.share_high, format_percent)}.",
            ]
        sentences += [caveat for flag, caveat in _CAVEATS.items() if getattr(row, flag)]
        anchor = next(
            (anchor for anchor, ids in _ANCHORS.items() if row.id in ids),
            "figure-curves-{dataset}-{protocol}",
        ).format(dataset=row.dataset, protocol=row.protocol)
        claims.append(
            FormattedClaim(
                id=row.id,
                claim=row.claim,
                source=row.source,
                verdict=row.verdict,
                is_central=row.central,
                claimed="in words" if math.isnan(row.claimed) else format_value(row.claimed),
                measured=format_value(row.measured) if was_run else "not run",
                interval_text=interval_text,
                explanation=" ".join(
                    [*sentences, row.note] if isinstance(row.note, str) else sentences
                ),
                anchor=anchor
                if was_run
                and row.dataset in result_tables.datasets
                and row.id != _SOURCE_ONLY_CLAIM_ID
                else "",
            )
        )
    return claims
