"""Charts and table cells from suite_summary.csv and suite_comparisons.csv, for any subject."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from luroth.reporting.charts.specs import AxisSpec, DotPlot, DotPlotRow, LineChart, SeriesSpec
from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.formatting import format_interval, format_percent, format_percentage_points

COMPARISON_COLUMNS = ("Verdict", "Difference", "95% interval", "Won", "Lost", "p")
HOLM_CAPTION = (
    "The p-value is Wilcoxon's, with Holm's correction for the many comparisons; "
    "the intervals and the verdicts have no such correction."
)
# Beside a baseline's name, "better" would read as if the baseline were.
VERDICT_LABELS = {
    "better": "beats it",
    "slightly better": "beats it slightly",
    "slightly worse": "loses to it slightly",
    "worse": "loses to it",
}


def format_comparison_cells(row: Any) -> list[str]:
    """Return the COMPARISON_COLUMNS of a row of suite_comparisons.csv."""
    return [
        VERDICT_LABELS.get(row.verdict, row.verdict),
        format_percentage_points(row.difference),
        format_interval(row.ci_low, row.ci_high),
        str(row.wins),
        str(row.losses),
        "none" if math.isnan(row.p_holm) else f"{row.p_holm:.2g}",
    ]


def build_rank_chart(
    name: str,
    part_phrase: str,
    summary_rows: Sequence[Any],
    styles: Mapping[str, SeriesStyle],
    note: str,
) -> DotPlot:
    """`summary_rows` are those of one part and one sample size. `note` ends the caption."""
    return DotPlot(
        name=name,
        title=f"Every method's mean rank, {part_phrase}",
        caption="On each dataset the methods are ranked by their accuracy at "
        f"{summary_rows[0].samples_per_class} per class, and 1 is the best. {note}",
        x=AxisSpec(label="mean rank (lower is better)"),
        rows=[
            DotPlotRow(
                style=styles[row.model],
                value=row.mean_rank,
                text=f"rank {row.mean_rank:.1f}, {format_percent(row.balanced_accuracy)}",
            )
            for row in sorted(summary_rows, key=lambda row: row.mean_rank)
        ],
    )


def build_learning_curve_chart(
    name: str,
    part_phrase: str,
    summary: pd.DataFrame,
    styles: Mapping[str, SeriesStyle],
    selected_models: Collection[str],
) -> LineChart:
    """`summary` has the rows of one part. Curves not in `selected_models` start out grey."""
    return LineChart(
        name=name,
        title=f"Accuracy by the number of examples, {part_phrase}",
        caption="Means over datasets. Datasets differ so much in difficulty that bands would "
        "hide the curves: point at one for its 95% interval."
        if summary["ci_low"].notna().any()
        else "One dataset gives no interval.",
        x=AxisSpec.from_sample_sizes(summary["samples_per_class"], log=True),
        y=AxisSpec(label="balanced accuracy", unit="percent"),
        series=[
            SeriesSpec.from_frame(
                curve, styles[str(model)], "balanced_accuracy", is_selected=model in selected_models
            ).model_copy(update={"low": (), "high": ()})
            for model, curve in summary.groupby("model", sort=False)
        ],
    )
