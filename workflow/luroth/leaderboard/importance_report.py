"""The figure and the sentence that present permutation importance."""

from collections.abc import Sequence

from luroth.leaderboard.importance import FeatureImportance
from luroth.reporting.charts.specs import AxisSpec, DotPlot, DotPlotRow
from luroth.reporting.charts.styles import BLUE, GREY, SeriesStyle
from luroth.reporting.formatting import MINUS, format_list

_MAX_DISPLAYED_FEATURES, _MAX_NAMED_FEATURES = 20, 3


def build_importance_figure(
    dataset_name: str, importances: Sequence[FeatureImportance]
) -> DotPlot | None:
    """Return a chart of the most important features, or None if `importances` is empty."""
    if not (displayed := importances[:_MAX_DISPLAYED_FEATURES]):
        return None
    caption = (
        "How much the saved model's Brier score (the squared error of its probabilities, from 0 to "
        "1, with classes weighted equally) rises when a feature is shuffled among held-out rows. "
        "Lines are 95% intervals, not adjusted for the number of features; grey ones do not lie "
        "above zero. Correlated features can mask each other."
    )
    if len(displayed) < len(importances):
        caption += f" These are the first {len(displayed)} of {len(importances):,} features."
    return DotPlot(
        name=f"importance-{dataset_name}",
        title="Permutation importance of the features",
        caption=caption,
        x=AxisSpec(label="increase in Brier score", reference_value=0),
        rows=[
            DotPlotRow.from_estimate(
                SeriesStyle(label=feature, color=BLUE if low > 0 else GREY),
                *(value, low, high),
                formatter=lambda number: f"{number:z.2g}".replace("-", MINUS),
            )
            for feature, value, low, high in displayed
        ],
    )


def describe_importance(importances: Sequence[FeatureImportance]) -> str:
    """Return one sentence that names the features whose intervals lie above 0."""
    if not importances:
        return "Pixels are not named features, so they are not ranked by importance."
    if not (names := [repr(row.feature) for row in importances if row.ci_low > 0]):
        return "No single feature is clearly important to the saved model."
    return f"The saved model relies most on {format_list(names[:_MAX_NAMED_FEATURES])}."
