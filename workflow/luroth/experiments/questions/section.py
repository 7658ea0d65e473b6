"""The report sections of the open questions: accuracy at each level of the factor."""

import math
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from luroth.experiments.learning_curves.report.comparisons import build_method_styles
from luroth.experiments.questions.metadata import PER_NEURON_Q_METHOD, QuestionMetadata
from luroth.experiments.result_tables import GLS_METHOD_NAME
from luroth.experiments.sections import ReportSection
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME
from luroth.reporting.charts.specs import (
    POINTWISE_INTERVAL_CAPTION,
    AxisSpec,
    AxisUnit,
    LineChart,
    SeriesSpec,
)
from luroth.reporting.formatting import (
    classify_interval,
    format_comparison_verdict,
    format_count,
    format_difference_with_interval,
    format_grouped_verdicts,
    format_list,
    format_percent,
    format_percentage_points,
    select_outcome_phrase,
)


class QuestionSection(ReportSection[QuestionMetadata]):
    metadata_type = QuestionMetadata
    template = Path(__file__).with_name("section.html")
    factor_phrase: str  # the factor, as the subject of a sentence
    figure_title: str
    axis_label: str
    tick_format = "{:g}"
    level_format = "{:g}"  # how a sentence names a level
    unit: AxisUnit = "number"  # of the levels
    is_ratio = False

    def format_conclusions(self) -> Iterator[str]:
        """Describe GLS's change from the first to the last level, and compare with the ablation."""
        first_level, last_level = self.metadata.levels[0], self.metadata.levels[-1]
        format_level = self.level_format.format
        ablation_phrase = self.result_tables.methods[MATCHED_ABLATION_NAME].phrase
        for name, dataset in self.metadata.datasets.items():
            first_row, last_row, ablation_row = (
                self.result_tables.select_records(
                    self.name, dataset=name, level=level, model=model
                )[0]
                for level, model in (
                    (first_level, GLS_METHOD_NAME),
                    (last_level, GLS_METHOD_NAME),
                    (last_level, MATCHED_ABLATION_NAME),
                )
            )
            bounds = last_row.change_low, last_row.change_high
            effect = select_outcome_phrase(
                *bounds, ahead="helps GLS", behind="hurts GLS", unclear="has no clear effect"
            )
            comparisons = self.result_tables.select_records(
                f"{self.name}_differences", dataset=name
            )
            outcomes = [classify_interval(row.ci_low, row.ci_high) for row in comparisons]
            min_row = min(comparisons, key=attrgetter("difference"))
            max_row = max(comparisons, key=attrgetter("difference"))
            yield (
                f"On {dataset.title}, {self.factor_phrase} {effect}: from "
                f"{format_level(first_level)} to {format_level(last_level)} it goes from "
                f"{format_percent(first_row.accuracy)} to {format_percent(last_row.accuracy)} "
                f"({format_difference_with_interval(last_row.change, *bounds)}), and "
                f"{ablation_phrase} ends at {format_percent(ablation_row.accuracy)}. Of "
                f"{format_count(len(comparisons), 'level')}, GLS is clearly ahead of it at "
                f"{outcomes.count('ahead')} and clearly behind at {outcomes.count('behind')}. The "
                f"score difference runs from {format_percentage_points(min_row.difference)} points "
                f"({format_level(min_row.level)}) to "
                f"{format_percentage_points(max_row.difference)} ({format_level(max_row.level)})."
            )

    def build_figures(self) -> Iterator[LineChart]:
        result_tables, levels, format_level = (
            self.result_tables,
            self.metadata.levels,
            self.level_format.format,
        )
        styles = build_method_styles(result_tables)
        ticks = [
            (level, self.tick_format.format(level))
            for level in levels[:: math.ceil(len(levels) / 7)]
        ]
        for name, dataset in self.metadata.datasets.items():
            curves = result_tables.select_rows(self.name, dataset=name).groupby("model", sort=False)
            scores = format_list(
                f"{format_percent(row.accuracy)} ({result_tables.methods[row.model].title})"
                for row in result_tables.select_records(self.name, dataset=name, level=levels[-1])
            )
            yield LineChart(
                name=f"{self.name}-{name}",
                title=f"{dataset.title}: {self.figure_title}",
                caption=f"At {format_level(levels[-1])}: {scores}. "
                f"{format_count(dataset.seeds, 'split')}, with {dataset.validation_per_class:,} "
                f"validation rows per class. {POINTWISE_INTERVAL_CAPTION}",
                x=AxisSpec(label=self.axis_label, unit=self.unit, log=self.is_ratio, ticks=ticks),
                y=AxisSpec(
                    label=f"{'balanced' if self.is_ratio else 'test'} accuracy", unit="percent"
                ),
                series=[
                    SeriesSpec.from_frame(
                        curve, styles[str(model)], "accuracy", "level", format_level
                    )
                    for model, curve in curves
                ],
            )


class ContrastSection(QuestionSection):
    heading = "Does low contrast hurt?"
    factor_phrase, figure_title = "clutter", "faded into clutter"
    axis_label, tick_format, level_format = (
        "the clutter's weight in each pixel",
        "{:.0%}",
        "{:.0%} clutter",
    )
    unit = "percent"


class PositionSection(QuestionSection):
    heading = "Does position matter?"
    factor_phrase, figure_title = "shifting the images", "shifted at random"
    axis_label, level_format = "the greatest shift (pixels)", "a greatest shift of {:g} px"


class SkewSection(QuestionSection):
    heading = "Does it help with skewed classes?"
    factor_phrase, figure_title = "skew", "skewed classes"
    axis_label, level_format = "common rows per rare row (log scale)", "1:{:g}"
    is_ratio = True


class QPerNeuronSection(QuestionSection):
    heading = "Is a q for each neuron better?"
    factor_phrase = figure_title = "a q for each neuron"
    axis_label, level_format = "training examples per class", "{:g} per class"

    def format_conclusions(self) -> Iterator[str]:
        for name, dataset in self.metadata.datasets.items():
            comparisons = self.result_tables.select_records(
                f"{self.name}_differences",
                dataset=name,
                model=PER_NEURON_Q_METHOD,
                rival=GLS_METHOD_NAME,
            )
            verdicts = format_grouped_verdicts(
                (
                    format_comparison_verdict("a shared q", row.ci_low, row.ci_high),
                    f"at {row.level} per class "
                    f"({format_difference_with_interval(row.difference, row.ci_low, row.ci_high)})",
                )
                for row in comparisons
            )
            rows = self.result_tables.select_rows(self.name, dataset=name)
            means = rows.groupby("model")["validation_accuracy"].mean()
            gain = format_percentage_points(means[PER_NEURON_Q_METHOD] - means[GLS_METHOD_NAME])
            yield (
                f"On {dataset.title}, {self.factor_phrase} {verdicts}. On the validation rows that "
                f"selected them, the apparent gain is {gain} points."
            )


SECTIONS = {
    "contrast": ContrastSection,
    "position": PositionSection,
    "skew": SkewSection,
    "q_per_neuron": QPerNeuronSection,
}
