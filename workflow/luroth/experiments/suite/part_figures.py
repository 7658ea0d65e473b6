"""The charts and tables that the report has for each part of the suite."""

import math
from collections.abc import Iterator

from luroth.experiments.learning_curves.report.comparisons import build_method_styles
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.suite import charts
from luroth.experiments.suite.analysis import (
    ENSEMBLE_MODEL,
    EQUIVALENCE_MARGIN,
    PRIMARY_BASELINE,
    PRIMARY_SAMPLES_PER_CLASS,
    SINGLE_SETTING_MODEL,
)
from luroth.experiments.suite.analysis_plans import SUBJECT_BY_MODEL
from luroth.experiments.suite.part_results import PartResults
from luroth.reporting.charts.specs import (
    AnyFigureSpec,
    AxisSpec,
    DotPlot,
    DotPlotRow,
    JitterPoint,
    LineChart,
    TableSpec,
)
from luroth.reporting.formatting import (
    format_count,
    format_interval,
    format_percent,
    format_percentage_points,
    format_ratio,
)

_MARGIN_BAND = (-EQUIVALENCE_MARGIN, EQUIVALENCE_MARGIN)


class PartFigureBuilder:
    def __init__(self, result_tables: ResultTables, part: PartResults) -> None:
        self.result_tables, self.methods, self.part = result_tables, result_tables.methods, part
        self.styles = build_method_styles(result_tables)
        self.model = part.plan.questions[0].model
        self.part_phrase = f"on {format_count(part.dataset_count, f'“{part.name}” dataset')}"

    def build_figures(self) -> Iterator[AnyFigureSpec]:
        yield self._build_verdict_chart()
        yield self._build_rank_chart()
        yield self._build_subgroup_chart()
        yield from map(self._build_difference_table, self.part.plan.tested_models)
        if self.part.select_records("suite_labels"):  # It needs two sample sizes.
            yield self._build_learning_curve_chart()
            yield self._build_label_ratio_table()

    def _build_verdict_chart(self) -> DotPlot:
        part, rows = self.part, []
        means = self.result_tables.select_rows(
            "suite", part=part.name, samples_per_class=PRIMARY_SAMPLES_PER_CLASS
        ).pivot_table("balanced_accuracy", "table", "model")
        for question, row in zip(part.plan.questions, part.verdict_rows, strict=True):
            points = [
                JitterPoint(
                    label=str(dataset_name),
                    value=model_score - baseline_score,
                    text=f"{format_percentage_points(model_score - baseline_score)} "
                    f"({format_percent(model_score)} against {format_percent(baseline_score)})",
                )
                for dataset_name, model_score, baseline_score in means[
                    [row.model, row.rival]
                ].itertuples()
            ]
            rows.append(
                DotPlotRow.from_estimate(
                    self.styles[row.rival].model_copy(
                        update={"label": f"vs {self.methods[row.rival].title}"}
                    ),
                    row.difference,
                    row.ci_low,
                    row.ci_high,
                    group=question.title,
                    detail=f"{row.verdict}; won {row.wins}, lost {row.losses}",
                    jitter_points=points,
                )
            )
        return DotPlot(
            name=f"suite-answers-{part.name}",
            title=f"Score differences with {PRIMARY_SAMPLES_PER_CLASS} examples per class, "
            f"{self.part_phrase}",
            caption=f"Each small dot is one of the {part.describe_datasets()}. Right of the line, "
            "the GLS method is the more accurate. The large dot is the mean, and its bar a "
            f"{part.plan.confidence:.0%} interval. The grey band, ±{100 * EQUIVALENCE_MARGIN:g}, "
            "is the margin that the plan calls too small to matter.",
            x=AxisSpec.from_difference_label("difference in accuracy", band=_MARGIN_BAND),
            rows=rows,
        )

    def _build_rank_chart(self) -> DotPlot:
        return charts.build_rank_chart(
            f"suite-ranks-{self.part.name}",
            self.part_phrase,
            self.part.select_records("suite_summary"),
            self.styles,
            note="A rank depends on which other methods were run, so the verdicts use the paired "
            "differences.",
        )

    def _build_subgroup_chart(self) -> DotPlot:
        plan = self.part.plan
        titles = {
            (question.model, question.baseline): question.title for question in plan.questions
        }
        return DotPlot(
            name=f"suite-kinds-{self.part.name}",
            title=f"Score differences by subgroup, {self.part_phrase}",
            caption=f"At {PRIMARY_SAMPLES_PER_CLASS} per class, with {plan.confidence:.0%} "
            "intervals. Each pair of rows partitions the same datasets. Differences between "
            "subgroups were not tested.",
            x=AxisSpec.from_difference_label("score difference", band=_MARGIN_BAND),
            rows=[
                DotPlotRow.from_estimate(
                    self.styles[row.rival].model_copy(update={"label": row.kind}),
                    row.difference,
                    row.ci_low,
                    row.ci_high,
                    group=titles[row.model, row.rival],
                    detail=f"{row.verdict}; won {row.wins} of {row.tables}",
                )
                for row in self.result_tables.select_records("suite_kinds", part=self.part.name)
            ],
        )

    def _build_learning_curve_chart(self) -> LineChart:
        return charts.build_learning_curve_chart(
            f"suite-curves-{self.part.name}",
            self.part_phrase,
            self.result_tables.select_rows("suite_summary", part=self.part.name),
            self.styles,
            selected_models=(SINGLE_SETTING_MODEL, ENSEMBLE_MODEL, PRIMARY_BASELINE),
        )

    def _build_label_ratio_table(self) -> TableSpec:
        return TableSpec(
            name=f"suite-labels-{self.part.name}",
            title=f"Labels needed for the same accuracy, {self.part_phrase}",
            caption=f"The labels that a baseline needs to match {self.methods[self.model].phrase} "
            f"at {PRIMARY_SAMPLES_PER_CLASS} per class, as a multiple. Above 1, the baseline needs "
            "more. There is no multiple, and no bound, beyond the sample sizes that were run.",
            columns=["Baseline", "Multiple", "95% interval"],
            rows=[
                [
                    self.methods[row.rival].title,
                    "none" if math.isnan(row.ratio) else format_ratio(row.ratio),
                    format_interval(row.ci_low, row.ci_high, format_ratio),
                ]
                for row in self.part.select_records("suite_labels", model=self.model)
            ],
        )

    def _build_difference_table(self, model: str) -> TableSpec:
        rows = self.part.select_records("suite_comparisons", model=model)
        return TableSpec(
            name=f"suite-leads-{self.part.name}-{model}",
            title=f"{SUBJECT_BY_MODEL[model]} against every other method, {self.part_phrase}",
            caption=f"In points, at {PRIMARY_SAMPLES_PER_CLASS} per class. Won and lost count "
            f"datasets. {charts.HOLM_CAPTION}",
            columns=["Against", *charts.COMPARISON_COLUMNS],
            rows=[
                [self.methods[row.rival].title, *charts.format_comparison_cells(row)]
                for row in sorted(rows, key=lambda row: row.difference)
            ],
            text_column_count=2,
        )
