"""The suite's figures that belong to no one part: kernel, epsilon, power and datasets."""

from collections.abc import Iterator

import numpy as np

from luroth.experiments.learning_curves.report.comparisons import build_method_styles
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.suite.analysis import (
    PRIMARY_BASELINE,
    PRIMARY_SAMPLES_PER_CLASS,
)
from luroth.experiments.suite.analysis_plans import PLAN_BY_PART, SECOND_PLAN
from luroth.experiments.suite.metadata import SuiteMetadata
from luroth.reporting.charts.specs import (
    POINTWISE_INTERVAL_CAPTION,
    AnyFigureSpec,
    AxisSpec,
    LineChart,
    SeriesSpec,
    TableSpec,
)
from luroth.reporting.charts.styles import SeriesStyle, assign_styles
from luroth.reporting.formatting import format_count, format_percent, format_percentage_points


def build_figures(result_tables: ResultTables, metadata: SuiteMetadata) -> Iterator[AnyFigureSpec]:
    yield _build_kernel_chart(result_tables)
    yield _build_dataset_table(result_tables)
    if result_tables.select_records("suite_power"):
        yield _build_power_table(result_tables)
    if result_tables.select_records("suite_epsilon"):
        yield _build_epsilon_chart(result_tables, metadata)


def _build_kernel_chart(result_tables: ResultTables) -> LineChart:
    rows = result_tables.select_rows("suite_kernel")
    styles = assign_styles({orbit: orbit for orbit in rows["orbit"].unique()})
    styles["chaotic"] = SeriesStyle(label="chaotic")
    return LineChart(
        name="suite-kernel",
        title="How often two inputs fire together, by their distance",
        caption="“Chaotic” is the real neurons. “Noise” puts random numbers in place of their "
        "orbits, and “random steps” puts step functions with random breaks in place of neurons.",
        x=AxisSpec(label="the distance between two inputs"),
        y=AxisSpec(label="neurons that fire together", unit="percent"),
        series=[
            SeriesSpec(
                style=styles[str(orbit)],
                x=curve["distance"].tolist(),
                y=curve["agreement"].tolist(),
                texts=[
                    f"{orbit}, {distance:g} apart: {format_percent(agreement)}"
                    for distance, agreement in zip(
                        curve["distance"], curve["agreement"], strict=True
                    )
                ],
            )
            for orbit, curve in rows.groupby("orbit", sort=False)
        ],
    )


def _build_dataset_table(result_tables: ResultTables) -> TableSpec:
    return TableSpec(
        name="suite-tables",
        title="The datasets",
        caption="The difference is the ensemble's score minus that of "
        f"{result_tables.methods[PRIMARY_BASELINE].phrase}, in points, at "
        f"{PRIMARY_SAMPLES_PER_CLASS} per class.",
        columns=["Dataset", "Part", "Rows", "Columns", "Classes", "Difference"],
        rows=[
            [
                row.table.replace("_", " "),
                row.part,
                *(f"{size:,}" for size in (row.rows, row.features, row.classes)),
                format_percentage_points(row.lead),
            ]
            for row in result_tables.select_records("suite_tables")
        ],
        text_column_count=2,
    )


def _build_power_table(result_tables: ResultTables) -> TableSpec:
    rows = result_tables.select_rows("suite_power")
    true_differences = sorted(set(rows["true_difference"]))
    # With no true difference, the correct verdict is equivalence; otherwise, that GLS is ahead.
    is_correct = np.where(
        rows["true_difference"] == 0,
        rows["verdict"] == "equivalent",
        rows["verdict"].isin(["better", "slightly better"]),
    )
    power = rows[is_correct].pivot_table("probability", "question", "true_difference", "sum")
    return TableSpec(
        name="suite-power",
        title="How often each verdict would be correct, by the true difference in points",
        caption="Correct is “equivalent” where the true difference is 0, and that GLS is ahead "
        "elsewhere. Each simulated study resamples 100 differences from those of the "
        f"{rows['tables'].iloc[0]} earlier datasets, shifted to the true difference.",
        columns=["Question", *map(format_percentage_points, true_differences)],
        rows=[
            [question.title, *(f"{value:.0%}" for value in power.loc[question.name])]
            for question in SECOND_PLAN.questions
        ],
    )


def _build_epsilon_chart(result_tables: ResultTables, metadata: SuiteMetadata) -> LineChart:
    part = max(result_tables.select_rows("suite_epsilon")["part"], key=list(PLAN_BY_PART).index)
    rows = result_tables.select_rows("suite_epsilon", part=part)
    styles = build_method_styles(result_tables)
    ticks = [(epsilon, f"{epsilon:g}") for epsilon in rows["epsilon"].unique()]
    return LineChart(
        name="suite-epsilon",
        title="Accuracy, by how near the orbit must come",
        caption=f"Means over the “{part}” datasets, at {PRIMARY_SAMPLES_PER_CLASS} "
        f"per class and with {format_count(metadata.epsilon_seeds, 'split')} of each. "
        f"{POINTWISE_INTERVAL_CAPTION}",
        x=AxisSpec(label="epsilon (log scale)", log=True, ticks=ticks),
        y=AxisSpec(label="balanced accuracy", unit="percent"),
        series=[
            SeriesSpec.from_frame(
                curve, styles[str(model)], "balanced_accuracy", "epsilon", "epsilon {:g}".format
            )
            for model, curve in rows.groupby("model", sort=False)
        ],
    )
