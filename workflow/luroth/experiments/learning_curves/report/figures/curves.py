"""Learning curves, and the paired differences between them."""

from collections.abc import Iterator

from luroth.experiments.learning_curves.report.comparisons import (
    DatasetComparisons,
    build_method_styles,
    collect_dataset_comparisons,
)
from luroth.experiments.result_tables import GLS_METHOD_NAME, ResultTables
from luroth.reporting.charts.specs import (
    POINTWISE_INTERVAL_CAPTION,
    AxisSpec,
    LineChart,
    SeriesSpec,
)
from luroth.reporting.charts.styles import GREY, SeriesStyle
from luroth.reporting.formatting import format_percent, to_sentence_case


def build_figures(result_tables: ResultTables) -> Iterator[LineChart]:
    for dataset_name, comparisons in collect_dataset_comparisons(result_tables).items():
        for protocol in result_tables.datasets[dataset_name].protocols:
            yield _build_learning_curve_chart(result_tables, dataset_name, protocol, comparisons)
        yield _build_difference_chart(result_tables, dataset_name, comparisons)


def _build_learning_curve_chart(
    result_tables: ResultTables, dataset_name: str, protocol: str, comparisons: DatasetComparisons
) -> LineChart:
    dataset, styles = result_tables.datasets[dataset_name], build_method_styles(result_tables)
    rows = result_tables.select_rows("summary", dataset=dataset_name, protocol=protocol)
    rows = rows[[not result_tables.methods[model].trains_on_validation for model in rows["model"]]]
    gls_variants = {
        model for model in result_tables.baselines if result_tables.methods[model].has_neuron
    }
    highlighted = {GLS_METHOD_NAME, *(row.rival for row in comparisons.highlighted_comparisons)}
    is_tuned_on_test = dataset.protocols[protocol].scored_on == "test"
    if is_tuned_on_test:
        highlighted = {
            comparisons.ablation_comparison.rival,
            *(set(result_tables.methods) - set(result_tables.baselines)),
        }
    series = [
        SeriesSpec.from_frame(
            curve, styles[str(model)], "accuracy", is_selected=model in highlighted
        )
        for model, curve in rows.groupby("model", sort=False)
    ]
    max_size = rows["samples_per_class"].max()
    final_accuracies = rows[rows["samples_per_class"] == max_size].set_index("model")["accuracy"]
    best_baseline = str(
        final_accuracies[
            final_accuracies.index.isin(set(result_tables.baselines) - gls_variants)
        ].idxmax()
    )
    caption = (
        f"{to_sentence_case(dataset.protocols[protocol].picked_on)}. At {max_size:,} per class "
        f"GLS scores {format_percent(final_accuracies[GLS_METHOD_NAME])}, and the best standard "
        f"baseline run there, {result_tables.methods[best_baseline].phrase}, "
        f"{format_percent(final_accuracies[best_baseline])}. Guessing scores "
        f"{format_percent(1 / len(dataset.classes))}. {POINTWISE_INTERVAL_CAPTION} Baselines may "
        "have fewer splits."
    )
    if is_tuned_on_test and dataset.blog_curve:
        series.append(_build_blog_series(dataset.blog_curve[:max_size]))
        caption += " The blog's own curve was read off its figure."
    return LineChart(
        name=f"curves-{dataset_name}-{protocol}",
        title=f"{dataset.title}: accuracy by the number of examples ({protocol} protocol)",
        caption=caption,
        x=AxisSpec.from_sample_sizes(rows["samples_per_class"]),
        y=AxisSpec(label="test accuracy", unit="percent"),
        series=series,
    )


def _build_blog_series(percents: list[float]) -> SeriesSpec:
    """Return the blog's learning curve. `percents[i]` is its accuracy at i + 1 per class."""
    style = SeriesStyle(label="the blog's one split", color=GREY)
    return SeriesSpec(
        style=style,
        x=list(range(1, len(percents) + 1)),
        y=[value / 100 for value in percents],
        texts=[
            f"{style.label}, {size} per class: {value:g}%" for size, value in enumerate(percents, 1)
        ],
        plot_type="dashed",
    )


def _build_difference_chart(
    result_tables: ResultTables, dataset_name: str, comparisons: DatasetComparisons
) -> LineChart:
    primary, styles = comparisons.primary_comparison, build_method_styles(result_tables)
    rows = result_tables.select_rows("comparisons", dataset=dataset_name, protocol=primary.protocol)
    highlighted = {row.rival for row in comparisons.highlighted_comparisons}
    return LineChart(
        name=f"differences-{dataset_name}-{primary.protocol}",
        title=f"{comparisons.title}: accuracy difference between GLS and each baseline",
        caption="Above the line, GLS is the more accurate on the same splits. "
        f"{POINTWISE_INTERVAL_CAPTION} One point is the main comparison: {primary.method.phrase} "
        f"at {primary.samples_per_class} per class, under the {primary.protocol} protocol.",
        x=AxisSpec.from_sample_sizes(rows["samples_per_class"]),
        y=AxisSpec.from_difference_label("GLS minus baseline"),
        series=[
            SeriesSpec.from_frame(
                curve, styles[str(baseline)], "difference", is_selected=baseline in highlighted
            )
            for baseline, curve in rows.groupby("rival", sort=False)
            if baseline in result_tables.baselines
        ],
    )
