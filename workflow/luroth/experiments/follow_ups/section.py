"""The follow-ups' report section: replicated scores, and comparisons on random splits."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

import pandas as pd

from luroth.experiments.follow_ups.metadata import FollowUpMetadata
from luroth.experiments.sections import ReportSection
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME
from luroth.reporting.charts.specs import AxisSpec, DotPlot, DotPlotRow, TableSpec
from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.formatting import classify_interval, format_count, format_list, format_percent

LDA = "lda"
METRIC_LABELS = {"accuracy": "accuracy", "macro_f1": "macro-F1"}


class FollowUpsSection(ReportSection[FollowUpMetadata]):
    heading = "Do the follow-up papers hold?"
    metadata_type = FollowUpMetadata
    template = Path(__file__).with_name("section.html")

    def format_conclusions(self) -> Iterator[str]:
        ablation, lda = (
            self.result_tables.methods[name].phrase for name in (MATCHED_ABLATION_NAME, LDA)
        )
        for paper, rows in self.result_tables.select_rows("follow_ups").groupby(
            "paper", sort=False
        ):
            case_count, lda_win_count = len(rows), (rows["lda_mean"] > rows["gls_mean"]).sum()
            yield (
                f"{paper}: {_format_reproduced_count(rows)}. On the published split, "
                f"{ablation} does at least as well in "
                f"{(rows['no_neuron'] >= rows['measured'] - 1e-9).sum()} of the {case_count} "
                f"cases. Averaged over {format_count(self.metadata.splits, 'other split')}, GLS is "
                f"{_format_outcome_counts(rows['ci_low'], rows['ci_high'])}. A standard method, "
                f"{lda}, has the higher mean in {lda_win_count} of the {case_count}: GLS is "
                f"{_format_outcome_counts(rows['lda_ci_low'], rows['lda_ci_high'])}."
            )
        if len(hybrids := self.result_tables.select_rows("follow_ups_hybrids")):
            classifiers = format_list(hybrids["classifier"].unique(), "or")
            yield (
                f"With another classifier after the neurons ({classifiers}): "
                f"{_format_reproduced_count(hybrids)}."
            )

    def build_figures(self) -> Iterator[DotPlot | TableSpec]:
        rows = self.result_tables.select_records("follow_ups")
        labels = [
            row.title + ("" if samples_per_class == "all" else f", {samples_per_class} per class")
            for row in rows
            for samples_per_class in [row.samples_per_class]
        ]
        for name, baseline, get_difference in (
            ("follow_ups", MATCHED_ABLATION_NAME, attrgetter("difference", "ci_low", "ci_high")),
            ("follow_ups-lda", LDA, attrgetter("lda_difference", "lda_ci_low", "lda_ci_high")),
        ):
            baseline_phrase = self.result_tables.methods[baseline].phrase
            yield DotPlot(
                name=name,
                title=f"The follow-up papers' neurons against {baseline_phrase}",
                caption="Right of the line, GLS scores higher, over "
                f"{format_count(self.metadata.splits, 'other split')}. The bars are 95% intervals.",
                x=AxisSpec.from_difference_label("score difference"),
                rows=[
                    DotPlotRow.from_estimate(
                        SeriesStyle(label=label),
                        *get_difference(row),
                        group=f"{row.paper}, {METRIC_LABELS[row.metric]}",
                    )
                    for label, row in zip(labels, rows, strict=True)
                ],
            )
        confusion_notes = [
            f" {row.paper}'s confusion matrix on {label} is {row.confusion}, "
            + ("as published." if row.confusion == published else f"against {published}.")
            for label, row in zip(labels, rows, strict=True)
            if isinstance(published := row.published_confusion, str)
        ]
        yield TableSpec(
            name="follow-up-scores",
            title="The published scores, and ours on the same split",
            caption="Macro-F1 is the mean, over classes, of the harmonic mean of precision and "
            "recall." + "".join(confusion_notes),
            columns=["Paper", "Data", "Verdict", "Published", "Ours", "Ablation", "LDA"],
            rows=[
                [
                    f"{row.paper}, {METRIC_LABELS[row.metric]}",
                    label,
                    row.verdict,
                    *map(format_percent, (row.published, row.measured, row.no_neuron, row.lda)),
                ]
                for label, row in zip(labels, rows, strict=True)
            ],
            text_column_count=3,
        )
        if hybrids := self.result_tables.select_records("follow_ups_hybrids"):
            yield TableSpec(
                name="follow-up-hybrids",
                title="The published scores with another classifier after the neurons",
                caption="On the paper's own split.",
                columns=["Data", "Classifier", "Verdict", "Published", "Ours"],
                rows=[
                    [
                        row.title,
                        row.classifier,
                        row.verdict,
                        format_percent(row.published),
                        format_percent(row.measured),
                    ]
                    for row in hybrids
                ],
                text_column_count=3,
            )


def _format_reproduced_count(rows: pd.DataFrame) -> str:
    reproduced_count = (rows["verdict"] == "reproduced").sum()
    return f"{reproduced_count} of {format_count(len(rows), 'published score')} reproduced"


def _format_outcome_counts(lows: Iterable[float], highs: Iterable[float]) -> str:
    """Say how many of the intervals (`lows`, `highs`) lie above zero, and how many below."""
    outcomes = list(map(classify_interval, lows, highs))
    return (
        f"clearly ahead of it in {outcomes.count('ahead')} of "
        f"{format_count(len(outcomes), 'case')}, and clearly behind in {outcomes.count('behind')}"
    )


SECTIONS = {"follow_ups": FollowUpsSection}
