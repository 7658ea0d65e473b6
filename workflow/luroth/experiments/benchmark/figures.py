"""The benchmark's charts and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from luroth.experiments.benchmark.cliques import SIGNIFICANCE_LEVEL, build_clique_bars, find_cliques
from luroth.experiments.benchmark.metadata import USER_PART
from luroth.experiments.benchmark.part_results import BASELINES_BY_KIND, BenchmarkPart
from luroth.experiments.suite import charts
from luroth.experiments.suite.analysis import (
    EQUIVALENCE_MARGIN,
    PRIMARY_BASELINE,
    PRIMARY_SAMPLES_PER_CLASS,
)
from luroth.reporting.charts.specs import (
    AnyFigureSpec,
    AxisSpec,
    DotPlot,
    DotPlotRow,
    LineChart,
    SeriesSpec,
    TableSpec,
)
from luroth.reporting.charts.styles import GREY, SeriesStyle, assign_styles
from luroth.reporting.formatting import format_percent

MIN_MILLISECONDS = 0.001  # A log axis cannot show a time that the clock measured as 0.


class BenchmarkFigureBuilder:
    def __init__(self, parts: Sequence[BenchmarkPart]) -> None:
        self.parts, self.metadata = parts, parts[0].metadata
        self.methods, self.subjects = parts[0].result_tables.methods, self.metadata.subjects
        self.curve_styles = self._assign_styles()
        # Where each mark has its own label, only the subjects need a colour.
        self.label_styles = {
            model: style if style.is_emphasized else SeriesStyle(label=style.label, color=GREY)
            for model, style in self.curve_styles.items()
        }

    def _assign_styles(self) -> Mapping[str, SeriesStyle]:
        """The first subject has the default red circle, and the others the next colours."""
        titles = {model: self.methods[model].title for model in self.metadata.models}
        subjects = list(self.subjects)
        priority = [*subjects[1:], *self._list_baselines(self.parts), *titles]
        styles = assign_styles(
            {model: titles[model] for model in priority if model not in subjects[:1]}
        )
        return {
            model: styles.get(model, SeriesStyle(label=title)).model_copy(
                update={"is_emphasized": model in subjects}
            )
            for model, title in titles.items()
        }

    def _list_baselines(self, parts: Sequence[BenchmarkPart]) -> list[str]:
        """Return the subjects' primary baselines, then the best built-in method of each part."""
        baselines = [PRIMARY_BASELINE]
        for subject in self.subjects.values():
            baselines += BASELINES_BY_KIND[subject.kind]
        baselines += [part.best_builtin_row.model for part in parts if part.best_builtin_row]
        return [model for model in baselines if model in self.metadata.models]

    def build_figures(self) -> Iterator[AnyFigureSpec]:
        if (difference_chart := self._build_difference_chart()).rows:
            yield difference_chart
        for part in self.parts:
            yield from self._build_comparison_tables(part)
            for samples_per_class in self.metadata.sample_sizes:
                yield self._build_score_table(part, samples_per_class)
        ranked_parts = [part for part in self.parts if part.ranking]
        for part in ranked_parts:
            yield self._build_critical_difference_diagram(part)
            # Drawing dominates the command's overhead, so only one suite part has these charts.
            if part is ranked_parts[0] or part.name == USER_PART:
                if len(self.metadata.sample_sizes) > 1 and len(
                    curves := part.compute_learning_curves()
                ):
                    yield self._build_learning_curve_chart(part, curves)
                yield self._build_time_chart(part)

    def _build_difference_chart(self) -> DotPlot:
        samples_per_class = self.parts[0].samples_per_class
        return DotPlot(
            name="benchmark-differences",
            title=f"Score differences with {samples_per_class} examples per class",
            caption="Right of the line, your method is the more accurate. A dot is the mean over "
            "datasets, and its bar a 95% interval. Differences within the grey band, "
            f"±{100 * EQUIVALENCE_MARGIN:g}, count as too small to matter.",
            x=AxisSpec.from_difference_label(
                "difference in accuracy", band=(-EQUIVALENCE_MARGIN, EQUIVALENCE_MARGIN)
            ),
            rows=[
                DotPlotRow.from_estimate(
                    # Every row is a subject's, so only the group headings are bold.
                    self.label_styles[subject].model_copy(update={"is_emphasized": False}),
                    row.difference,
                    row.ci_low,
                    row.ci_high,
                    group=part.describe_datasets(part.count_paired_datasets(row)).capitalize(),
                    detail=f"vs {self.methods[row.rival].title}",
                )
                for part in self.parts
                for subject in self.subjects
                for row in part.select_primary_comparisons(
                    subject, samples_per_class=samples_per_class
                )
            ],
        )

    def _build_comparison_tables(self, part: BenchmarkPart) -> Iterator[TableSpec]:
        """Yield the primary comparisons of all subjects, then all comparisons of each subject."""

        def build_table(name: str, title: str, rows: list[Any]) -> TableSpec:
            has_many_subjects = len({row.model for row in rows}) > 1
            return TableSpec(
                name=name,
                title=f"{title}, {part.describe_datasets(len(part.dataset_names))}",
                caption="In points of balanced accuracy, over the datasets on which both methods "
                f"finished. Won and lost count datasets. {charts.HOLM_CAPTION}",
                columns=[
                    "Comparison" if has_many_subjects else "Against",
                    charts.COMPARISON_COLUMNS[0],
                    "Per class",
                    *charts.COMPARISON_COLUMNS[1:],
                    "Datasets",
                ],
                rows=[self._format_comparison_row(part, row, has_many_subjects) for row in rows],
                text_column_count=2,
                is_multipage=True,
            )

        primary_rows = [
            row for name in self.subjects for row in part.select_primary_comparisons(name)
        ]
        if primary_rows:
            subjects = {row.model for row in primary_rows}
            title = (
                self.methods[primary_rows[0].model].title if len(subjects) == 1 else "Your methods"
            )
            yield build_table(f"benchmark-comparisons-{part.name}", title, primary_rows)
        # A subject's name is user text, so the file name has its number.
        for number, subject in enumerate(self.subjects, 1):
            if rows := part.select_comparisons(subject):
                yield build_table(
                    f"benchmark-comparisons-{part.name}-{number}",
                    f"{self.methods[subject].title} against every other method",
                    sorted(rows, key=lambda row: (row.samples_per_class, row.difference)),
                )

    def _format_comparison_row(self, part: BenchmarkPart, row: Any, has_subject: bool) -> list[str]:
        verdict, *statistics = charts.format_comparison_cells(row)
        prefix = f"{self.methods[row.model].title} vs " * has_subject
        return [
            prefix + self.methods[row.rival].title,
            verdict,
            str(row.samples_per_class),
            *statistics,
            str(part.count_paired_datasets(row)),
        ]

    def _build_score_table(self, part: BenchmarkPart, samples_per_class: int) -> TableSpec:
        scores = part.mean_scores[samples_per_class]
        return TableSpec(
            name=f"benchmark-scores-{part.name}-{samples_per_class}",
            title=f"Balanced accuracy at {samples_per_class} per class, "
            f"{part.describe_datasets(len(scores))}",
            caption="In percent. A method that failed on a dataset has “n/a”.",
            columns=["Dataset", *(self.methods[model].title for model in self.metadata.models)],
            rows=[
                [name, *("n/a" if pd.isna(score) else f"{100 * score:.1f}" for score in row)]
                for name, *row in scores.itertuples()
            ],
            is_multipage=True,
            has_rotated_headers=True,
        )

    def _build_critical_difference_diagram(self, part: BenchmarkPart) -> DotPlot:
        dataset_count = part.ranking[0].tables
        pairs = part.select_records("benchmark_pairs") if dataset_count > 1 else []
        chart = charts.build_rank_chart(
            f"benchmark-ranks-{part.name}",
            part.describe_datasets(dataset_count),
            part.ranking,
            self.label_styles,
            note="The pairs were not tested: that needs two datasets, and "
            f"{PRIMARY_SAMPLES_PER_CLASS} per class."
            if not pairs
            else "In this critical-difference diagram, a bar on the right joins consecutive "
            "methods of which no two differ significantly (Wilcoxon's test with Holm's correction "
            f"over all pairs, at {SIGNIFICANCE_LEVEL:.0%}). That does not show that they are "
            "equal, least of all on few datasets. benchmark_pairs.csv has every pair.",
        )
        cliques = find_cliques(
            [row.model for row in part.ranking],
            ((row.model, row.rival, row.p_holm) for row in pairs),
        )
        return chart.model_copy(update={"cliques": build_clique_bars(cliques)})

    def _build_learning_curve_chart(self, part: BenchmarkPart, curves: pd.DataFrame) -> LineChart:
        return charts.build_learning_curve_chart(
            f"benchmark-curves-{part.name}",
            part.describe_datasets(curves["tables"].iloc[0]),
            curves,
            self.curve_styles,
            [*self.subjects, *self._list_baselines([part])],
        )

    def _build_time_chart(self, part: BenchmarkPart) -> LineChart:
        times = part.select_records("benchmark_times", samples_per_class=part.samples_per_class)
        milliseconds = {row.model: max(1000 * row.seconds, MIN_MILLISECONDS) for row in times}
        caption = "The time is the median CPU time of one fit and its predictions."
        if any(row.is_reference for row in times):
            caption += (
                " The built-in methods were timed on the reference table's machine "
                f"({self.metadata.reference.processor}), so compare only orders of magnitude, or "
                "time them on yours with --recompute."
            )
        return LineChart(
            name=f"benchmark-times-{part.name}",
            title=f"Accuracy against time at {part.samples_per_class} per class, "
            f"{part.describe_datasets(part.ranking[0].tables)}",
            caption=caption,
            x=AxisSpec.from_log_range("CPU milliseconds (log scale)", list(milliseconds.values())),
            y=AxisSpec(label="balanced accuracy", unit="percent"),
            series=[
                SeriesSpec(
                    style=self.label_styles[row.model],
                    x=[milliseconds[row.model]],
                    y=[row.balanced_accuracy],
                    texts=[
                        f"{self.methods[row.model].title}: {format_percent(row.balanced_accuracy)} "
                        f"in {milliseconds[row.model]:,.2f} ms"
                    ],
                )
                for row in sorted(part.ranking, key=lambda row: -row.balanced_accuracy)
            ],
            has_direct_labels=True,
        )
