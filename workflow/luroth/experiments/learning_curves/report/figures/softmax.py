"""The PHP network's training run."""

from collections.abc import Iterator

from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.specs import AxisSpec, LineChart, SeriesSpec
from luroth.reporting.charts.styles import BLUE, SeriesStyle
from luroth.reporting.formatting import format_count, format_estimate, format_number, format_percent


def build_figures(result_tables: ResultTables) -> Iterator[LineChart]:
    if not result_tables.metadata.softmax:
        return
    rows = result_tables.select_rows("softmax")
    for column, axis, format_value in (
        ("accuracy", AxisSpec(label="test accuracy", unit="percent"), format_percent),
        ("average_loss", AxisSpec(label="batch loss"), format_number),
    ):
        steps = rows.groupby("step")[column].agg(["mean", "min", "max"])
        series = SeriesSpec(
            style=SeriesStyle(label="the PHP network", color=BLUE),
            x=steps.index.tolist(),
            y=steps["mean"].tolist(),
            low=steps["min"].tolist(),
            high=steps["max"].tolist(),
            texts=[
                f"step {step}: {format_estimate(mean, minimum, maximum, format_value)}"
                for step, mean, minimum, maximum in steps.itertuples()
            ],
        )
        yield LineChart(
            name=f"softmax-{axis.label.split()[-1]}",
            title=f"The PHP network: {axis.label}",
            caption="The line is the mean of "
            f"{format_count(rows['seed'].nunique(), 'random start')}, and the band is their range.",
            x=AxisSpec(label="step"),
            y=axis,
            series=[series],
        )
