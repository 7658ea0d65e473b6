"""The chaos report section: chaotic against random orbits, and traits of the best candidates."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from luroth.experiments.chaos.metadata import ChaosMetadata
from luroth.experiments.sections import ReportSection
from luroth.reporting.charts.specs import (
    POINTWISE_INTERVAL_CAPTION,
    AxisSpec,
    LineChart,
    SeriesSpec,
    TableSpec,
)
from luroth.reporting.charts.styles import GREY, SeriesStyle, assign_styles
from luroth.reporting.formatting import (
    classify_interval,
    format_absolute_difference,
    format_consecutive_ranges,
    format_count,
    format_number,
    format_percent,
    format_range,
)

TRAIT_DESCRIPTIONS = {
    "monotonicity": "how monotone its step function is, rising or falling",
    "trend": "how steadily its firing time rises with the input",
    "time_at_zero": "its firing time at input 0, as a fraction of its longest",
    "pieces": "the number of steps in its step function",
    "orbit_steps": "the number of orbit steps that it uses",
}
MAX_SCATTER_POINTS = 700
_ORBIT_STYLES = {
    "chaotic": SeriesStyle(label="chaotic orbit"),
    "random": SeriesStyle(label="random orbit", color=GREY),
}


class ChaosSection(ReportSection[ChaosMetadata]):
    heading = "Is it the chaos?"
    metadata_type = ChaosMetadata
    template = Path(__file__).with_name("section.html")

    def format_conclusions(self) -> Iterator[str]:
        for name, dataset in self.metadata.datasets.items():
            curves = self.result_tables.select_rows("chaos", dataset=name).groupby(
                "protocol", sort=False
            )
            verdicts = (
                f"Under {protocol}, {self._format_verdict(rows)}." for protocol, rows in curves
            )
            yield " ".join([f"{dataset.title}.", *verdicts])

    def _format_verdict(self, rows: pd.DataFrame) -> str:
        """Say at which sample sizes chaotic orbits beat or lose to random ones (noise)."""
        sample_sizes = rows["samples_per_class"].tolist()
        outcomes = pd.Series(
            map(classify_interval, rows["ci_low"], rows["ci_high"]), index=rows.index
        )
        if (outcomes == "untested").all():
            return "one split cannot tell chaos from noise"
        clauses = [
            self._format_outcome(outcome, outcome_rows, sample_sizes)
            for outcome in ("ahead", "behind")
            if len(outcome_rows := rows[outcomes == outcome])
        ]
        if clauses:
            return f"chaos is {', and '.join(clauses)}"
        return (
            "chaos is not clearly different from noise at any sample size "
            f"({format_range(sample_sizes)} per class); the largest difference is "
            f"{format_absolute_difference(rows['difference'].abs().max())}"
        )

    def _format_outcome(self, outcome: str, rows: pd.DataFrame, sample_sizes: list[int]) -> str:
        """Describe `rows`, the sizes at which chaos has the `outcome` "ahead" or "behind"."""
        size_ranges = format_consecutive_ranges(rows["samples_per_class"], sample_sizes)
        bounds = rows["difference"].abs().agg(["min", "max"]).map(format_absolute_difference)
        difference_range = " to ".join(dict.fromkeys(bounds)).replace(" points to", " to")
        return (
            f"clearly {outcome} at {size_ranges} per class, by {difference_range} (it beats "
            f"{format_range(rows['noises_behind'])} of "
            f"{format_count(self.metadata.noises, 'noise')})"
        )

    def describe_best_candidates(self, name: str) -> str:
        """Describe the best settings' orbit length on dataset `name`, and the top trait."""
        traits = self.result_tables.select_rows(
            "chaos_traits", dataset=name, orbit="chaotic"
        ).set_index("trait")
        steps, correlations = traits.loc["orbit_steps"], traits["rank_correlation"].dropna()
        text = (
            f"The best parameter settings use a median of {steps['median_of_best']:g} orbit "
            f"steps, against {steps['median_of_all']:g} for all settings."
        )
        if len(correlations):
            strongest_trait = str(correlations.abs().idxmax())
            text += (
                " Of the traits measured, a setting's score correlates most with "
                f"{TRAIT_DESCRIPTIONS[strongest_trait]} "
                f"(rank correlation {format_number(correlations[strongest_trait])})."
            )
        return text

    def build_figures(self) -> Iterator[LineChart | TableSpec]:
        for name, dataset in self.metadata.datasets.items():
            for build_figure in (
                self._build_noise_comparison_chart,
                self._build_trend_scatter_chart,
                self._build_traits_table,
                self._build_precision_table,
            ):
                yield build_figure(name, dataset.title)

    def _build_noise_comparison_chart(self, name: str, title: str) -> LineChart:
        rows = self.result_tables.select_rows("chaos", dataset=name)
        styles = assign_styles(
            {protocol: f"{protocol} protocol" for protocol in self.metadata.protocols}
        )
        return LineChart(
            name=f"chaos-{name}",
            title=f"{title}: chaotic orbits against random ones",
            caption=f"Above the line, the chaotic neuron is more accurate than the mean of "
            f"{format_count(self.metadata.noises, 'noise')}. {POINTWISE_INTERVAL_CAPTION}",
            x=AxisSpec.from_sample_sizes(rows["samples_per_class"]),
            y=AxisSpec.from_difference_label("chaos minus noise"),
            series=[
                SeriesSpec.from_frame(curve, styles[str(protocol)], "difference")
                for protocol, curve in rows.groupby("protocol", sort=False)
            ],
        )

    def _build_trend_scatter_chart(self, name: str, title: str) -> LineChart:
        series = []
        for orbit, style in _ORBIT_STYLES.items():
            candidates = self.result_tables.select_rows("chaos_cells", dataset=name, orbit=orbit)
            candidates = candidates.dropna(subset="trend").sort_values("accuracy", kind="stable")
            plotted = candidates.iloc[:: 1 + len(candidates) // MAX_SCATTER_POINTS]
            scores = zip(plotted["b"], plotted["q"], plotted["accuracy"], strict=True)
            series.append(
                SeriesSpec(
                    style=style,
                    x=plotted["trend"].tolist(),
                    y=plotted["accuracy"].tolist(),
                    texts=[f"b {b:g}, q {q:g}: {format_percent(score)}" for b, q, score in scores],
                    plot_type="scatter",
                )
            )
        samples_per_class = self.result_tables.select_records("chaos_traits", dataset=name)[
            0
        ].samples_per_class
        return LineChart(
            name=f"chaos-cells-{name}",
            title=f"{title}: a setting's step function and its score",
            caption=f"A dot is one parameter setting, of up to {MAX_SCATTER_POINTS} of each kind, "
            "taken evenly from the worst to the best. "
            "Its trend is the rank correlation of the firing time with the "
            "input: at 1 the step function only rises, and at -1 it only falls.",
            x=AxisSpec(label="the step function's trend"),
            y=AxisSpec(
                label=f"the search's score, {samples_per_class:,} per class", unit="percent"
            ),
            series=series,
        )

    def _build_traits_table(self, name: str, title: str) -> TableSpec:
        rows = self.result_tables.select_rows(
            "chaos_traits", dataset=name, orbit="chaotic"
        ).set_index("trait")
        numbers = rows[["median_of_best", "median_of_all", "median_of_worst", "rank_correlation"]]
        return TableSpec(
            name=f"chaos-traits-{name}",
            title=f"{title}: traits of the chaotic step functions",
            caption=f"Medians. The best and the worst are {100 * self.metadata.best_share:g}% of "
            "the settings that fire. “With score” is the rank correlation with the score, under "
            f"the {self.metadata.datasets[name].cells_from} protocol at the greatest "
            "searched sample size.",
            columns=["Trait", "Best", "All", "Worst", "With score"],
            rows=[
                [TRAIT_DESCRIPTIONS[trait], *map(format_number, values)]
                for trait, *values in numbers.itertuples()
            ],
        )

    def _build_precision_table(self, name: str, title: str) -> TableSpec:
        return TableSpec(
            name=f"chaos-precision-{name}",
            title=f"{title}: parameter settings that change in another arithmetic",
            caption="A setting has changed if its firing time differs on more than "
            f"{100 * self.metadata.changed_share:g}% of the inputs from 0 to 1.",
            columns=["Arithmetic", "Of all", "Of the best", "Fall silent"],
            rows=[
                [
                    row.arithmetic,
                    f"{row.changed:,} of {row.cells:,}",
                    f"{row.best_changed:,} of {row.best_cells:,}",
                    f"{row.fell_silent:,}",
                ]
                for row in self.result_tables.select_records("chaos_precision", dataset=name)
            ],
        )


SECTIONS = {"chaos": ChaosSection}
