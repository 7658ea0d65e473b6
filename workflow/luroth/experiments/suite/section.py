"""The suite's report section: the plans' verdicts and their evidence."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from luroth.experiments.sections import ReportSection
from luroth.experiments.suite import analysis, figures
from luroth.experiments.suite.metadata import SuiteMetadata
from luroth.experiments.suite.methods import SUITE_METHODS
from luroth.experiments.suite.part_figures import PartFigureBuilder
from luroth.experiments.suite.part_results import PartResults
from luroth.reporting.charts.specs import AnyFigureSpec
from luroth.reporting.formatting import (
    format_estimate,
    format_list,
    format_percentage_points,
    format_ratio,
)


class SuiteSection(ReportSection[SuiteMetadata]):
    heading = "Does GLS learn from fewer labels, over many datasets?"
    metadata_type = SuiteMetadata
    template = Path(__file__).with_name("section.html")
    mnist_template = Path(__file__).with_name("mnist.html")
    is_primary = True
    samples_per_class = analysis.PRIMARY_SAMPLES_PER_CLASS
    margin = analysis.EQUIVALENCE_MARGIN

    @property
    def parts(self) -> dict[str, PartResults]:
        names = dict.fromkeys(dataset.part for dataset in self.metadata.tables.values())
        return {name: PartResults(self.result_tables, name) for name in names}

    @property
    def headline_part(self) -> PartResults:
        return self.parts[self.metadata.headline_part]

    def format_conclusions(self) -> Iterator[str]:
        part = self.headline_part
        yield (
            f"Every method learned from {self.samples_per_class} rows per class, on "
            f"{part.describe_datasets()}. The figures are score differences in points of balanced "
            f"accuracy, with a {part.plan.confidence:.0%} interval."
        )
        for row in part.verdict_rows:
            yield f"- {row.sentence} {format_estimate(row.difference, row.ci_low, row.ci_high)}"
        yield from filter(None, [self.describe_ensemble_ablation()])
        if part.name == "replication" and (earlier_part := self.parts.get("confirm")):
            verdicts = format_list(
                f"{row.verdict} against {self.result_tables.methods[row.rival].phrase}"
                for row in earlier_part.verdict_rows
            )
            yield (
                f"The first plan tested the ensemble on {earlier_part.dataset_count} other "
                f"datasets: {verdicts}. Its test of chaos could hardly fail."
            )
        yield from (f"Unlike the plan: {deviation}" for deviation in self.metadata.deviations)

    def describe_ensemble_ablation(self) -> str:
        """Say how much of the ensemble's difference from extra trees its ablation has too."""
        rows = {row.question: row for row in self.headline_part.verdict_rows}
        if "ensemble-neuron" not in rows:
            return ""
        total = rows["ensemble"].difference
        return (
            f"Against extra trees, the ensemble has {format_percentage_points(total)} points with "
            "its neurons, and "
            f"{format_percentage_points(total - rows['ensemble-neuron'].difference)} without them."
        )

    def describe_label_ratio(self, part: PartResults) -> str:
        """Say how many times as many labels the baseline needs to match the first model."""
        question = part.plan.questions[0]
        (row,) = part.select_records("suite_labels", model=question.model, rival=question.baseline)
        if math.isnan(row.ratio):
            return "The sample sizes that were run do not show how many labels give equal accuracy."
        has_bound = not (math.isnan(row.ci_low) and math.isnan(row.ci_high))
        return (
            f"For the same accuracy, {self.result_tables.methods[row.rival].phrase} would need "
            f"{format_estimate(row.ratio, row.ci_low, row.ci_high, format_ratio)} "
            "times as many labels. "
        ) + (
            "That interval resamples the datasets, and does not decide the verdict."
            if has_bound
            else "These datasets and sample sizes give no interval for that."
        )

    def describe_kernel(self) -> str:
        """Describe how firing-time agreement falls with distance, with and without chaos."""
        agreement = self.result_tables.select_rows("suite_kernel").pivot_table(
            "agreement", "distance", "orbit"
        )
        chaotic = agreement.pop("chaotic")
        max_differences = agreement.sub(chaotic, axis="index").abs().max()
        others = format_list(
            f"{max_difference:.0%} of the neurons for {orbit}"
            for orbit, max_difference in max_differences.items()
        )
        return (
            f"It falls to a half at a distance of {(chaotic - 0.5).abs().idxmin():g}. Take the "
            f"chaos away, and the curve moves by at most {others}."
        )

    def describe_method(self, name: str) -> str:
        """The suite's `gls` tunes itself, unlike the learning curves' method of that name."""
        return (SUITE_METHODS.get(name) or self.result_tables.methods[name]).description

    def describe_subgroups(self) -> str:
        """Name the subgroups whose verdict differs from that on all the headline's datasets."""
        part = self.headline_part
        exceptions = [
            f"“{question.title}” is {subgroup.verdict} for “{subgroup.kind}”"
            for question, row in zip(part.plan.questions, part.verdict_rows, strict=True)
            for subgroup in self.result_tables.select_records(
                "suite_kinds", part=part.name, model=row.model, rival=row.rival
            )
            if subgroup.verdict != row.verdict
        ]
        exception_text = f", except that {'; '.join(exceptions)}" if exceptions else ""
        return f"Each subgroup has the verdict of the whole{exception_text}."

    def select_control_rows(self) -> list[Any]:
        return self.result_tables.select_records("suite_control")

    def build_figures(self) -> Iterator[AnyFigureSpec]:
        for part in self.parts.values():
            yield from PartFigureBuilder(self.result_tables, part).build_figures()
        yield from figures.build_figures(self.result_tables, self.metadata)


SECTIONS = {"suite": SuiteSection}
