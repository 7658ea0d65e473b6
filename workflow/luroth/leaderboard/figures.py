"""The charts and tables of a study's report. Each name ends in the dataset's name."""

from collections.abc import Iterator

import pandas as pd

from luroth.leaderboard.findings import LeaderboardRow, StudyFindings
from luroth.leaderboard.model_specs import ComplexityLevel
from luroth.reporting.charts.specs import (
    POINTWISE_INTERVAL_CAPTION,
    AxisSpec,
    DotPlot,
    DotPlotRow,
    LineChart,
    SeriesSpec,
    TableSpec,
)
from luroth.reporting.charts.styles import BLUE, GREY, SeriesStyle
from luroth.reporting.formatting import format_percent, format_score_interval, to_sentence_case


def build_figure_specs(
    dataset_name: str, findings: StudyFindings
) -> Iterator[TableSpec | DotPlot | LineChart]:
    recommended = findings.recommended
    score_axis = AxisSpec(label="balanced accuracy", unit="percent")
    yield TableSpec(
        name=f"leaderboard-{dataset_name}",
        title="Cross-validated scores of every model",
        caption=(
            "No score here is corrected for selection bias. “Tied” models do not differ "
            "significantly from the best, or score at least as high as one that does not. ROC AUC "
            "(0.5 is chance, 1 is perfect) and log loss (lower is better) rate the probabilities"
            f"{', in the first round' * (findings.rounds > 1)}."
        ),
        columns=["Model", "Notes", "Balanced accuracy", "95% interval", "ROC AUC", "Log loss"],
        text_column_count=2,
        is_multipage=True,  # too wide for a page at the normal font size
        rows=[
            [
                to_sentence_case(row.title),
                _format_notes(findings, row),
                format_percent(row.raw_score.value),
                format_score_interval(row.raw_score),
                f"{row.roc_auc:.3f}",
                f"{row.log_loss:.3f}",
            ]
            for row in findings.ranked_rows
        ],
    )
    yield DotPlot(
        name=f"scores-{dataset_name}",
        title="Balanced accuracy by model",
        caption="Uncorrected scores, with 95% intervals. The recommended model is blue, and GLS "
        "is orange.",
        x=score_axis,
        rows=[
            DotPlotRow.from_estimate(
                _select_series_style(findings, row),
                row.raw_score.value,
                row.raw_score.low,
                row.raw_score.high,
                format_percent,
            )
            for row in findings.ranked_rows
        ],
    )
    curve = pd.DataFrame(findings.tabulate_learning_curve())
    sizes = [point.rows for point in findings.curve if point.model == recommended.model]
    yield LineChart(
        name=f"learning-curve-{dataset_name}",
        title="Accuracy against the number of labelled rows",
        caption=(
            "The last point has all the labels but those of the fold that is being tested, or the "
            f"leaderboard's sample of them. {POINTWISE_INTERVAL_CAPTION}"
        ),
        x=AxisSpec(
            label="training rows (log scale)",
            log=True,
            ticks=[(size, f"{size:,}") for size in sizes],
        ),
        y=score_axis,
        series=[
            SeriesSpec.from_frame(
                curve_points,
                _select_series_style(findings, findings.get_row(str(model))),
                "balanced_accuracy",
                "training_rows",
                "{:,.0f} rows".format,
            )
            for model, curve_points in curve.groupby("model", sort=False)
        ],
    )


def _format_notes(findings: StudyFindings, model: LeaderboardRow) -> str:
    """Return the leaderboard's Notes cell for `model`, such as "recommended, tied"."""
    tied_count = sum(row.tied_with_best for row in findings.standings)
    notes = {
        "recommended": model is findings.recommended,
        "tied" if tied_count > 1 else "best": model.tied_with_best,
        "behind": not model.tied_with_best,
        "holds rows": model.tier == ComplexityLevel.INSTANCE_BASED,
        "cannot be saved": model.tier == ComplexityLevel.CODE,
        f"trained on {model.trained_on:,} rows": model.capped,
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _select_series_style(findings: StudyFindings, model: LeaderboardRow) -> SeriesStyle:
    if model is findings.recommended:
        return SeriesStyle(label=model.title, color=BLUE, marker="square")
    return (
        SeriesStyle(label=model.title)
        if model.has_neuron
        else SeriesStyle(label=model.title, color=GREY)
    )
