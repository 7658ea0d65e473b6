"""The accuracy difference between GLS and its baselines on each dataset, as a chart and tables."""

from collections.abc import Iterator

from luroth.experiments.learning_curves.report.comparisons import (
    BaselineComparison,
    build_method_styles,
    collect_dataset_comparisons,
)
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.specs import AxisSpec, DotPlot, DotPlotRow, TableSpec
from luroth.reporting.formatting import (
    format_count,
    format_interval,
    format_percent,
    format_percentage_points,
)

_SCORE_COLUMNS = ["GLS", "Baseline", "Difference", "95% interval"]


def build_figures(result_tables: ResultTables) -> Iterator[DotPlot | TableSpec]:
    if not (comparisons_by_dataset := collect_dataset_comparisons(result_tables)):
        return
    styles = build_method_styles(result_tables)
    overview_rows = [
        (comparisons, role, row)
        for comparisons in comparisons_by_dataset.values()
        for role, row in comparisons.overview_rows
    ]
    yield DotPlot(
        name="overview",
        title="Accuracy difference between GLS and its baselines, on few examples",
        caption="Right of the line, GLS is the more accurate. A bar is a 95% interval: where it "
        "crosses the line, this study cannot tell the two apart. The primary comparison is the "
        "one that the config names. The best other baseline was selected after the fact, which "
        "biases its score upwards. A validation-tuned row had extra labelled rows to select "
        "settings by, and a same-labels baseline trained on them.",
        x=AxisSpec.from_difference_label("accuracy difference, GLS minus baseline"),
        rows=[
            DotPlotRow.from_estimate(
                styles[row.rival].model_copy(update={"label": f"vs {row.method.title}"}),
                row.difference,
                row.ci_low,
                row.ci_high,
                group=f"{comparisons.title}, {row.samples_per_class:,} per class",
                detail=f"{role}, {format_count(row.gls_labels, 'label')}",
            )
            for comparisons, role, row in overview_rows
        ],
    )
    yield TableSpec(
        name="comparisons",
        title="The main comparisons",
        caption="Accuracies on the same splits, and their difference in points. “Labels” counts "
        "all that GLS used, to train and to select its parameters.",
        columns=["Data", "Against", "Protocol", "Labels", *_SCORE_COLUMNS],
        rows=[
            [
                comparisons.title,
                row.method.title,
                row.protocol,
                f"{row.gls_labels:,}",
                *_format_scores(row),
            ]
            for comparisons, _, row in overview_rows
        ],
        text_column_count=3,
    )
    for name, comparisons in comparisons_by_dataset.items():
        yield TableSpec(
            name=f"rivals-{name}",
            title=f"{comparisons.title}: every baseline, at "
            f"{comparisons.primary_comparison.samples_per_class} per class",
            caption="Under the "
            f"{result_tables.describe_protocol(comparisons.primary_comparison.protocol)}. Each "
            "row is on the splits that both methods have, so GLS's accuracy can differ between "
            "rows.",
            columns=["Against", "Splits", *_SCORE_COLUMNS],
            rows=[
                [row.method.title, str(row.seeds), *_format_scores(row)]
                for row in comparisons.all_comparisons
            ],
        )


def _format_scores(row: BaselineComparison) -> list[str]:
    accuracies = map(format_percent, (row.gls_accuracy, row.rival_accuracy))
    return [
        *accuracies,
        format_percentage_points(row.difference),
        format_interval(row.ci_low, row.ci_high),
    ]
