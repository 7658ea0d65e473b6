"""GLS's test accuracy for each tuning set."""

from collections.abc import Iterator

from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.specs import AxisSpec, DotPlot, DotPlotRow
from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.formatting import format_count, format_percent


def build_figures(result_tables: ResultTables) -> Iterator[DotPlot]:
    rows = [
        DotPlotRow.from_estimate(
            SeriesStyle(
                label="at random" if row.picked_on == "random" else f"on {row.picked_on} rows"
            ),
            row.accuracy,
            row.ci_low,
            row.ci_high,
            format_percent,
            group=f"{dataset.title}, {row.samples_per_class:,} per class",
            detail=f"{format_count(row.labels_used, 'label')} in all",
        )
        for name, dataset in result_tables.datasets.items()
        for row in result_tables.select_records("tuning", dataset=name)
    ]
    if rows:
        yield DotPlot(
            name="tuning",
            title="GLS's accuracy, by how its parameters are selected",
            caption="“At random” is the mean of all parameter settings that are not silent. "
            "Selecting on training rows also takes a tabular dataset's scaling from them alone. "
            "These 95% intervals are over splits only, so they leave out the sampling variance "
            "of the test rows.",
            x=AxisSpec(label="test accuracy", unit="percent"),
            rows=rows,
        )
