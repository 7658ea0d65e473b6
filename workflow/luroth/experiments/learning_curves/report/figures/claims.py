"""The table of claims, and for each claim a chart of the data that its verdict used."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from luroth.experiments.learning_curves.report.claims import format_claims, format_verdict_counts
from luroth.experiments.learning_curves.report.comparisons import build_method_styles
from luroth.experiments.learning_curves.tables.claim_specs import load_claims
from luroth.experiments.learning_curves.tables.claims import compute_rule_bounds
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.specs import AxisSpec, DotPlot, DotPlotRow, JitterPoint, TableSpec
from luroth.reporting.charts.styles import GREY, SeriesStyle
from luroth.reporting.formatting import format_count, format_percent, format_percentage_points


def build_figures(result_tables: ResultTables) -> Iterator[TableSpec | DotPlot]:
    if result_tables.is_blog_reproduction:
        measured_ids = {claim.id for claim in format_claims(result_tables) if claim.anchor}
        for claim in result_tables.select_records("claims"):
            if claim.id in measured_ids and claim.unit != "rows":
                yield _build_evidence_chart(result_tables, claim)
        yield TableSpec(
            name="claims",
            title="The claims",
            caption=format_verdict_counts(result_tables),
            columns=["Claim", "Verdict", "Claimed", "Measured"],
            rows=[
                [claim.claim, claim.verdict, claim.claimed, claim.measured]
                for claim in format_claims(result_tables)
            ],
            text_column_count=2,
        )


def _build_evidence_chart(result_tables: ResultTables, claim: Any) -> DotPlot:
    """Plot the data of `claim`, a row of claims.csv, with a line at its threshold."""
    is_difference = claim.unit == "difference"
    formatter = format_percentage_points if is_difference else format_percent
    build_row = partial(DotPlotRow.from_estimate, formatter=formatter)
    estimate, style = (
        (claim.measured, claim.ci_low, claim.ci_high),
        SeriesStyle(label="measured", color=GREY),
    )
    arguments = {spec.id: spec.arguments for spec in load_claims()}.get(claim.id, {})
    if "baselines" in arguments:
        styles = build_method_styles(result_tables)
        rows = [
            build_row(
                styles[baseline].model_copy(update={"label": f"{row.samples_per_class} per class"}),
                row.difference,
                row.ci_low,
                row.ci_high,
                group=f"GLS minus {result_tables.methods[baseline].phrase}",
            )
            for baseline in arguments["baselines"]
            for row in result_tables.select_records(
                "comparisons", dataset=claim.dataset, protocol=claim.protocol, rival=baseline
            )
            if row.samples_per_class in arguments["sample_sizes"]
        ]
        caption = "A bar is a 95% interval. The verdict uses the row least favourable to GLS."
    elif claim.draws > 0:
        points = [
            JitterPoint(label=f"split {row.seed}", value=row.value, text=formatter(row.value))
            for row in result_tables.select_records("claim_draws", id=claim.id)
        ]
        style = style.model_copy(update={"label": format_count(len(points), "split")})
        rows = [build_row(style, *estimate, jitter_points=points)]
        caption = (
            "A small dot is one split. The large dot is their mean, and its bar holds the central "
            "95% of them."
        )
    else:
        rows = [build_row(style, *estimate)]
        caption = "The dot is the measurement" + (
            "." if math.isnan(claim.ci_low) else ", and its bar a 95% interval."
        )
    bounds = compute_rule_bounds(claim.rule, claim.boundary)
    tolerance_bounds = [bound for bound in bounds if math.isfinite(bound)] + [claim.boundary]
    band = (min(tolerance_bounds), max(tolerance_bounds))
    has_tolerance = band[0] < band[1]
    threshold = formatter(claim.boundary) if claim.boundary else "zero"
    line = (
        f"the claimed {threshold}"
        if claim.claimed == claim.boundary
        else f"the threshold, {threshold}"
    )
    return DotPlot(
        name=f"claim-{claim.id}",
        title=f"The data of this verdict (protocol: {claim.protocol})",
        caption=f"{caption} The line is {line}." + " The band is its tolerance." * has_tolerance,
        x=AxisSpec(
            label=f"{'difference (points)' if is_difference else 'measured value'}; line: {line}",
            unit="points" if is_difference else "percent",
            reference_value=claim.boundary,
            band=band if has_tolerance else None,
        ),
        rows=rows,
    )
