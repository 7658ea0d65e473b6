"""Draw a chart with seaborn as a PNG and a PDF: one column wide, with no title."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, ScaledTranslation
from PIL import Image

from luroth.reporting.charts.labels import (
    FONT_FAMILIES,
    LINE_INCHES,
    compute_row_height,
    format_label,
)
from luroth.reporting.charts.specs import Chart, DotPlot, Heatmap, LineChart, SeriesSpec
from luroth.reporting.charts.static_axes import (
    DPI,
    HEIGHT_INCHES,
    TEXT_COLOR,
    WIDTH_INCHES,
    configure_axis,
)
from luroth.reporting.charts.static_heatmap import draw_heatmap

MAX_MARKER_COUNT = 30  # A line with more points has no markers.
_UNSELECTED_STYLE: dict[str, Any] = {"color": "#c9ced4", "linewidth": 0.7, "zorder": 1}
_MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle": "^",
    "diamond": "D",
    "cross": "P",
    "star": "*",
}


@contextmanager
def use_style() -> Iterator[None]:
    """Apply the figures' rcParams, ignoring the user's matplotlibrc."""
    with mpl.rc_context():
        mpl.rcdefaults()
        sns.set_style("whitegrid")
        mpl.rcParams.update(
            {
                "font.family": FONT_FAMILIES,
                "font.size": 8.5,
                "text.color": TEXT_COLOR,
                "text.parse_math": False,  # A "$" in a user's label is literal text.
                "axes.spines.top": False,
                "axes.spines.right": False,
                "grid.color": "#e6e8eb",
                "lines.linewidth": 1.4,
                "legend.frameon": False,
                "legend.fontsize": 8,
                "pdf.fonttype": 42,  # Publishers reject Type 3 fonts.
            }
        )
        yield


def draw_chart(chart: Chart) -> Figure:
    figure = Figure(figsize=(WIDTH_INCHES, HEIGHT_INCHES), dpi=DPI, layout="constrained")
    axes = figure.add_subplot()
    match chart:
        case LineChart(has_direct_labels=True):
            _draw_labelled_points(chart, figure, axes)
        case LineChart():
            _draw_line_chart(chart, figure, axes)
        case DotPlot():
            _draw_dot_plot(chart, figure, axes)
        case Heatmap():
            draw_heatmap(chart, figure, axes)
    axes.xaxis.label.set_wrap(True)
    axes.yaxis.label.set_wrap(True)
    return figure


def save_chart(chart: Chart, output_directory: Path) -> None:
    """Write `chart` as a PNG and a PDF, both byte-for-byte reproducible."""
    figure = draw_chart(chart)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    # The report embeds every PNG, and a 256-color palette cuts the file size to a third.
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.quantize(256, Image.Quantize.MEDIANCUT).save(
        output_directory / f"{chart.name}.png", dpi=(DPI, DPI)
    )
    figure.set_layout_engine(None)  # Reuse the PNG's layout.
    metadata = dict.fromkeys(["CreationDate", "Creator", "Producer"])
    figure.savefig(output_directory / f"{chart.name}.pdf", metadata=metadata)


def _draw_line_chart(chart: LineChart, figure: Figure, axes: Axes) -> None:
    axes.set(xlabel=chart.x.label, ylabel=chart.y.label)
    unselected = [series for series in chart.series if not series.is_selected]
    if unselected:
        _draw_lines(unselected, axes, _UNSELECTED_STYLE)
        axes.dataLim = Bbox.null()  # Only the selected series determine the axis limits.
    legend_handles = []
    for position, series in enumerate(chart.series, 1):
        if series.is_selected:
            handle = _draw_series(series, axes, zorder=3 - position / 1000)
            handle.set_label(format_label(series.style.label, f"method {position}", 26))
            legend_handles.append(handle)
    if unselected:
        legend_handles.append(Line2D([], [], label="other methods", **_UNSELECTED_STYLE))
    configure_axis(axes, axes.xaxis, chart.x)
    configure_axis(axes, axes.yaxis, chart.y)
    if len(legend_handles) > 1:
        figure.legend(handles=legend_handles, loc="outside lower center", ncols=2, columnspacing=1)
        labels = [str(handle.get_label()) for handle in legend_handles]
        row_count = math.ceil(len(labels) / 2)
        extra_line_count = max(
            "".join(column).count("\n") for column in (labels[:row_count], labels[row_count:])
        )
        figure.set_figheight(HEIGHT_INCHES + 0.17 * row_count + LINE_INCHES * extra_line_count)


def _draw_labelled_points(chart: LineChart, figure: Figure, axes: Axes) -> None:
    """Draw each series' points, and join the last to a label right of the axes."""
    # Labels have x in axes coordinates, and are evenly spaced, so that they never overlap.
    leader_style = {"arrowstyle": "-", "linewidth": 0.5, "relpos": (0, 0.5), "patchA": None}
    labels = [
        format_label(series.style.label, f"method {number}", 32)
        for number, series in enumerate(chart.series, 1)
    ]
    for index, series in enumerate(chart.series):
        style = series.style
        x, y = np.array([series.x, series.y], dtype=float)
        size, zorder = (8, 4) if style.is_emphasized else (4, 2)
        axes.plot(x, y, _MARKERS[style.marker], color=style.color, markersize=size, zorder=zorder)
        axes.annotate(
            labels[index],
            (x[-1], y[-1]),
            (1.08, 1 - (index + 0.5) / len(chart.series)),
            textcoords="axes fraction",
            va="center",
            size=7.5,
            weight="bold" if style.is_emphasized else "normal",
            arrowprops=leader_style | {"color": style.color, "alpha": 0.6},
        )
    axes.grid(False)
    configure_axis(axes, axes.xaxis, chart.x)
    configure_axis(axes, axes.yaxis, chart.y)
    axes.set_xlabel(chart.x.label, loc="left")
    figure.set_figheight(max(HEIGHT_INCHES, 0.6 + compute_row_height(labels) * len(labels)))


def _draw_series(series: SeriesSpec, axes: Axes, zorder: float) -> Line2D:
    """Draw `series` and its confidence band, and return its legend handle."""
    color, marker = series.style.color, _MARKERS[series.style.marker]
    options: dict[str, Any] = {"color": color, "marker": marker, "zorder": zorder}
    if series.low:
        x, low, high = np.array([series.x, series.low, series.high], dtype=float)
        # A band over a single x value has no width, so it is drawn as a bar.
        draw_band, width = (axes.fill_between, 0) if len(x) > 1 else (axes.vlines, 8)
        draw_band(x, low, high, color=color, alpha=0.16, linewidth=width)
    if series.plot_type == "scatter":
        options |= {"alpha": 0.5, "rasterized": True}
        points = _build_points(series)
        sns.scatterplot(points, x="x", y="y", s=2.5**2, linewidth=0, ax=axes, **options)
        return Line2D([], [], linestyle="", markersize=2.5, markeredgewidth=0, **options)
    options |= {
        "marker": marker
        if series.plot_type != "steps" and len(series.x) <= MAX_MARKER_COUNT
        else "",
        "markersize": 6 if series.style.is_emphasized else 4,
        "linewidth": 2.6 if series.style.is_emphasized else mpl.rcParams["lines.linewidth"],
        "markeredgewidth": 0,
        "linestyle": "--" if series.plot_type == "dashed" else "-",
        "drawstyle": "steps-post" if series.plot_type == "steps" else "default",
    }
    _draw_lines([series], axes, options)
    return Line2D([], [], **options)


def _draw_lines(series_list: list[SeriesSpec], axes: Axes, options: dict[str, Any]) -> None:
    # seaborn connects the points around a missing value, unless they are in different units.
    points = pd.concat(map(_build_points, series_list))
    is_segment_start = points.isna().any(axis="columns") | (points.index == 0)
    points = points.assign(segment=is_segment_start.cumsum()).dropna(ignore_index=True)
    if not points.empty:
        sns.lineplot(
            points, x="x", y="y", units="segment", estimator=None, sort=False, ax=axes, **options
        )


def _build_points(series: SeriesSpec) -> pd.DataFrame:
    return pd.DataFrame({"x": series.x, "y": series.y}, dtype=float)


def _draw_dot_plot(chart: DotPlot, figure: Figure, axes: Axes) -> None:
    """Draw a row for each estimate: its point, its interval and any jittered observations."""
    labels: list[str] = []
    heading_indices, emphasized_indices = [], []
    estimate_rows, sample_rows = [], []
    for group, dots in groupby(chart.rows, lambda dot: dot.group):
        if group:
            heading_indices.append(len(labels))
            labels.append(format_label(group, f"group {len(heading_indices)}", 28))
        for dot in dots:
            y = len(labels)
            if dot.style.is_emphasized:
                emphasized_indices.append(y)
            label = format_label(dot.style.label, f"row {y}", 32)
            labels.append(f"{label}\n{format_label(dot.detail, '', 32)}".strip())
            color = TEXT_COLOR if dot.jitter_points else dot.style.color
            estimate_rows.append((dot.value, y, color, dot.style.marker, dot.low, dot.high))
            # Golden-ratio jitter is even and reproducible; sns.stripplot's uses the global RNG.
            sample_rows += [
                (sample.value, y + 0.6 * (index * 0.618 % 1 - 0.5), dot.style.color)
                for index, sample in enumerate(dot.jitter_points)
            ]
    samples = pd.DataFrame(sample_rows, columns=["x", "y", "color"])
    estimates = pd.DataFrame(estimate_rows, columns=["x", "y", "color", "marker", "low", "high"])
    intervals = estimates.dropna(subset=["low", "high"])
    axes.set_yticks(range(len(labels)), labels, size=8)
    _draw_points(samples, axes, s=3**2, alpha=0.4)
    axes.hlines(intervals["y"], intervals["low"], intervals["high"], list(intervals["color"]))
    _draw_points(estimates, axes, s=6**2, style="marker", markers=_MARKERS, zorder=2)
    for index in heading_indices + emphasized_indices:
        axes.get_yticklabels()[index].set_fontweight("bold")
    axes.set(ylim=(len(labels) - 0.5, -0.5), ylabel="")
    axes.grid(False, axis="y")
    sns.despine(ax=axes, left=True)
    configure_axis(axes, axes.xaxis, chart.x)
    if chart.cliques:
        _draw_cliques(chart, axes)
    # A long label centered under the axes would overflow the figure.
    axes.set_xlabel(chart.x.label, loc="right")
    min_row_height = 0.32 if any(dot.jitter_points for dot in chart.rows) else 0.2
    figure.set_figheight(0.6 + len(labels) * max(min_row_height, compute_row_height(labels)))


def _draw_cliques(chart: DotPlot, axes: Axes) -> None:
    """Draw a vertical bar right of the axes for each clique, and a guide line along each row."""
    axes.grid(True, axis="y", linewidth=0.5)
    for first, last, column in chart.cliques:
        offset = ScaledTranslation(0.065 * (column + 1), 0, axes.figure.dpi_scale_trans)
        axes.plot(
            [1, 1],
            [first - 0.2, last + 0.2],
            color=TEXT_COLOR,
            linewidth=2,
            clip_on=False,
            transform=axes.get_yaxis_transform() + offset,
            scalex=False,
            scaley=False,
        )


def _draw_points(points: pd.DataFrame, axes: Axes, **options: Any) -> None:
    """Draw the columns `x` and `y` of `points`, in the colors of its column `color`."""
    points = points.astype({"x": float}).dropna(subset="x")
    if not points.empty:
        options |= {"hue": "color", "palette": {color: color for color in points["color"]}}
        sns.scatterplot(points, x="x", y="y", linewidth=0, legend=False, ax=axes, **options)
