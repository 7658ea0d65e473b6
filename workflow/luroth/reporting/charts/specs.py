"""The figure specs. They include all display text, so no JavaScript formats a result."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import Annotated, Literal, NamedTuple, Self

import pandas as pd
from pydantic import Field, PlainSerializer, TypeAdapter

from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.formatting import format_estimate, format_percent, format_percentage_points
from luroth.utils.frozen_model import FrozenModel


def _round_for_json(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else float(f"{value:.5g}")


# NaN or None is a missing value. Only the JSON is rounded: a figure's CSV has full precision.
ChartValue = Annotated[float | None, PlainSerializer(_round_for_json, when_used="json")]
AxisUnit = Literal["number", "percent", "points"]  # the last two are given as fractions
POINTWISE_INTERVAL_CAPTION = "Bands are 95% intervals, point by point."


class AxisSpec(FrozenModel):
    label: str
    unit: AxisUnit = "number"
    log: bool = False
    ticks: Sequence[tuple[float, str]] = ()  # automatic if empty
    reference_value: float | None = None  # the position of a reference line
    band: tuple[float, float] | None = None  # a shaded range

    @property
    def scale_factor(self) -> int:
        """The factor from stored values to displayed values."""
        return 1 if self.unit == "number" else 100

    @property
    def header(self) -> str:
        """The column name in a figure's CSV. A label in points already names its unit."""
        return f"{self.label} (%)" if self.unit == "percent" else self.label

    def scale_values(self, *values: float | None) -> list[float]:
        """Convert `values` to the displayed unit. None becomes NaN."""
        return [math.nan if value is None else self.scale_factor * value for value in values]

    @classmethod
    def from_sample_sizes(cls, sample_sizes: Iterable[int], log: bool = False) -> Self:
        """Return an axis of samples per class, logarithmic if `log` or if max > 30 * min.

        Up to four distinct sizes are the ticks themselves. With more, the ticks are round numbers.
        """
        ticks = sorted(set(sample_sizes))
        min_size, max_size = ticks[0], ticks[-1]
        is_wide_range = max_size > 30 * min_size
        log = log or is_wide_range
        label = "training examples per class" + " (log scale)" * log
        if len(ticks) > 4:
            steps = (mantissa * 10**power for power in range(7) for mantissa in (1, 2, 5))
            tick_step = next(step for step in steps if max_size <= 6 * step)
            mantissas = (1, 2, 5) if not is_wide_range else (1, 3) if max_size <= 1000 else (1,)
            log_ticks = [mantissa * 10**power for power in range(7) for mantissa in mantissas]
            candidates = log_ticks if log else range(0, max_size + 1, tick_step)
            round_ticks = [tick for tick in candidates if min_size <= tick <= max_size]
            ticks = round_ticks if len(round_ticks) > 1 else [min_size, max_size]
        return cls(label=label, log=log, ticks=[(tick, f"{tick:,}") for tick in ticks])

    @classmethod
    def from_log_range(cls, label: str, values: Sequence[float]) -> Self:
        """Return a logarithmic axis, with ticks at round numbers within the range of `values`."""
        for mantissas in ((1,), (1, 2, 5)):
            candidates = (
                mantissa * 10.0**power for power in range(-3, 9) for mantissa in mantissas
            )
            ticks = [tick for tick in candidates if min(values) <= tick <= max(values)]
            if len(ticks) > 1:
                return cls(label=label, log=True, ticks=[(tick, f"{tick:,.9g}") for tick in ticks])
        return cls(label=label, log=True)

    @classmethod
    def from_difference_label(cls, label: str, band: tuple[float, float] | None = None) -> Self:
        """Return an axis of score differences in percentage points, with a line at zero."""
        return cls(label=f"{label} (points)", unit="points", reference_value=0, band=band)


class FigureSpec(FrozenModel):
    name: str  # the stem of its files, and its HTML anchor
    title: str
    caption: str


class SeriesSpec(FrozenModel):
    style: SeriesStyle
    x: list[ChartValue]
    y: list[ChartValue]
    low: Sequence[ChartValue] = ()
    high: Sequence[ChartValue] = ()
    texts: list[str]  # each point's tooltip
    is_selected: bool = True  # an unselected series is grey until the reader selects it
    plot_type: Literal["line", "dashed", "steps", "scatter"] = "line"

    @classmethod
    def from_frame(
        cls,
        rows: pd.DataFrame,
        style: SeriesStyle,
        y: str,
        x: str = "samples_per_class",
        x_formatter: Callable[[float], str] = "{:,g} per class".format,
        is_selected: bool = True,
    ) -> Self:
        """Build a series from the columns `x`, `y`, `ci_low` and `ci_high` of `rows`.

        Tooltips show `y` as a percentage, or in percentage points if it is "difference".
        """
        xs, ys, lows, highs = (rows[column].tolist() for column in (x, y, "ci_low", "ci_high"))
        formatter = format_percentage_points if y == "difference" else format_percent
        texts = [
            f"{style.label}, {x_formatter(x_value)}: {format_estimate(value, low, high, formatter)}"
            for x_value, value, low, high in zip(xs, ys, lows, highs, strict=True)
        ]
        return cls(
            style=style, x=xs, y=ys, low=lows, high=highs, texts=texts, is_selected=is_selected
        )


class LineChart(FigureSpec):
    kind: Literal["lines"] = "lines"
    x: AxisSpec
    y: AxisSpec
    series: list[SeriesSpec]
    # Replaces the legend by a column of labels, each joined to its series' last point. The series
    # must be in descending order of that point's y.
    has_direct_labels: bool = False

    def to_frame(self) -> pd.DataFrame:
        records = [
            (series.style.label, *self.x.scale_values(x), *self.y.scale_values(*y_values))
            for series in self.series
            for x, *y_values in zip_longest(series.x, series.y, series.low, series.high)
        ]
        columns = ["series", self.x.header, self.y.header, "ci_low", "ci_high"]
        return pd.DataFrame(records, columns=columns)


class JitterPoint(FrozenModel):
    """One of the observations that a DotPlotRow summarises."""

    label: str
    value: ChartValue
    text: str


class DotPlotRow(FrozenModel):
    style: SeriesStyle
    group: str = ""  # the heading of consecutive rows with this value
    detail: str = ""  # a second line, under the label
    value: ChartValue
    low: ChartValue = None
    high: ChartValue = None
    text: str  # the formatted value
    jitter_points: Sequence[JitterPoint] = ()

    @classmethod
    def from_estimate(
        cls,
        style: SeriesStyle,
        value: float,
        low: float,
        high: float,
        formatter: Callable[[float], str] = format_percentage_points,
        *,
        group: str = "",
        detail: str = "",
        jitter_points: Iterable[JitterPoint] = (),
    ) -> Self:
        """Build a row for `value` and its interval [`low`, `high`], formatted by `formatter`.

        `group` is a heading above the row, and `detail` a second line under its label.
        """
        text = format_estimate(value, low, high, formatter)
        return cls(
            style=style,
            group=group,
            detail=detail,
            value=value,
            low=low,
            high=high,
            text=text,
            jitter_points=list(jitter_points),
        )


class CliqueBar(NamedTuple):
    """A vertical bar right of a DotPlot, which joins the rows from `first` to `last`."""

    first: int
    last: int
    column: int  # from 0; bars in one column have no row in common


class DotPlot(FigureSpec):
    """Point estimates with their confidence intervals, one per row."""

    kind: Literal["dots"] = "dots"
    x: AxisSpec
    rows: list[DotPlotRow]
    cliques: Sequence[CliqueBar] = ()  # these make it a critical-difference diagram

    def to_frame(self) -> pd.DataFrame:
        records: list[list[object]] = []
        for index, dot in enumerate(self.rows):
            row = dot.group, dot.style.label
            detail = dot.detail or ", ".join(
                f"clique {number}"
                for number, (first, last, _) in enumerate(self.cliques, 1)
                if first <= index <= last
            )
            records.append([*row, detail, *self.x.scale_values(dot.value, dot.low, dot.high)])
            records += [
                [*row, point.label, *self.x.scale_values(point.value, None, None)]
                for point in dot.jitter_points
            ]
        columns = ["group", "row", "detail", self.x.header, "ci_low", "ci_high"]
        return pd.DataFrame(records, columns=columns)


class Heatmap(FigureSpec):
    """A heatmap. If `is_annotated`, each cell shows its text; otherwise there is a colour bar."""

    kind: Literal["heat"] = "heat"
    x: str
    y: str
    value: AxisSpec
    columns: list[str]
    rows: list[str]  # from the top
    values: list[list[ChartValue]]
    texts: list[list[str]]
    is_annotated: bool = False
    reverse_colormap: bool = False
    highlighted_cell: tuple[int, int] | None = None  # row and column

    def to_frame(self) -> pd.DataFrame:
        cells = [
            (row, column, value)
            for row, values in zip(self.rows, self.values, strict=True)
            for column, value in zip(self.columns, self.value.scale_values(*values), strict=True)
        ]
        return pd.DataFrame(cells, columns=[self.y, self.x, self.value.header])


class TableSpec(FigureSpec):
    """A table of formatted cells, for HTML and LaTeX."""

    kind: Literal["table"] = "table"
    columns: list[str]
    rows: list[list[str]]
    text_column_count: int = 1  # the remaining columns are numeric
    is_multipage: bool = False  # in LaTeX, longtables in place of a tabular
    has_rotated_headers: bool = False  # in LaTeX, for many narrow numeric columns


class TextSpec(FigureSpec):
    """Plain text to paste into a paper."""

    kind: Literal["text"] = "text"
    text: str
    suffix: str = ".txt"


class NeuronWidgetCandidate(FrozenModel):
    orbit: list[int]  # its first points, in thousandths
    breakpoints: list[int]  # the grey levels, 0 to 255, at which the firing time changes
    firing_times: list[int]  # from each breakpoint; negative where the neuron never fires
    score: str


class NeuronWidget(FigureSpec):
    """The interactive neuron's precomputed data, which static/neuron.js displays."""

    kind: Literal["playground"] = "playground"
    dataset: str
    b: list[float]
    q: list[float]
    epsilon: float
    candidates: list[NeuronWidgetCandidate]  # q changes fastest
    presets: dict[str, int]  # candidate index by button label; the first is the default
    initial_level: int  # the initial input, as a grey level
    image: list[list[int]]


Chart = LineChart | DotPlot | Heatmap
AnyFigureSpec = Chart | TableSpec | TextSpec | NeuronWidget
INDEX_FILENAME = "exhibits.json"
FIGURE_LIST_ADAPTER = TypeAdapter(list[Annotated[AnyFigureSpec, Field(discriminator="kind")]])
