"""Draw a heat map with seaborn, with either a color bar or a text in each cell."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from luroth.reporting.charts.labels import (
    compute_row_height,
    estimate_width,
    format_names,
)
from luroth.reporting.charts.specs import Heatmap
from luroth.reporting.charts.static_axes import (
    TEXT_COLOR,
    WIDTH_INCHES,
    configure_axis,
)


def draw_heatmap(chart: Heatmap, figure: Figure, axes: Axes) -> None:
    values = pd.DataFrame(chart.values, dtype=float)
    colormap = (
        ("Blues_r" if chart.reverse_colormap else "Blues") if chart.is_annotated else "viridis"
    )
    sns.heatmap(
        values,
        cmap=colormap,
        norm=LogNorm() if chart.value.log else Normalize(),
        # `norm` overrides these limits. Without them, seaborn warns if every value is missing.
        vmin=0,
        vmax=1,
        cbar=not chart.is_annotated,
        xticklabels=False,
        yticklabels=False,
        rasterized=not chart.is_annotated,  # PDF viewers show seams between small vector cells.
        ax=axes,
    )
    axes.grid(False)
    axes.set(xlabel=chart.x, ylabel=chart.y)
    axes.patch.set(hatch="/////", edgecolor="#c9ced4", linewidth=0)  # visible at missing values
    if chart.is_annotated:
        _label_annotated_heatmap(chart, figure, axes)
    else:
        for axis, names in ((axes.xaxis, chart.columns), (axes.yaxis, chart.rows)):
            indices = np.arange(0, len(names), math.ceil(len(names) / 6))
            axis.set_ticks(indices + 0.5, np.take(format_names(names, 24), indices), rotation=0)
        colorbar_axes = figure.axes[-1]
        configure_axis(colorbar_axes, colorbar_axes.yaxis, chart.value)
    if chart.highlighted_cell:
        y, x = np.add(chart.highlighted_cell, 0.5)
        axes.plot(x, y, "o", mec="red", mfc="none", mew=1.5, ms=8, clip_on=False)


def _label_annotated_heatmap(chart: Heatmap, figure: Figure, axes: Axes) -> None:
    """Label every row, column and cell. Text that is wider than a cell is rotated."""
    columns, rows = format_names(chart.columns, 24), format_names(chart.rows, 24)
    cell_width = (WIDTH_INCHES - 0.5 - estimate_width(rows)) / len(columns)
    if estimate_width(columns) > cell_width and chart.columns == chart.rows:
        # A square matrix numbers its rows, and labels its columns by those numbers.
        columns = [str(number) for number in range(1, len(rows) + 1)]
        rows = [f"{number}. {row}" for number, row in zip(columns, rows, strict=True)]
        cell_width -= estimate_width(["00. "]) / len(columns)
    has_rotated_labels = estimate_width(columns) > cell_width
    if has_rotated_labels and compute_row_height(columns) > cell_width:
        columns = [column.replace("\n", " ") for column in columns]
    text_width = estimate_width([text for row in chart.texts for text in row])
    has_rotated_texts = text_width > cell_width
    axes.set_xticks(
        np.arange(len(columns)) + 0.5, columns, rotation=90 * has_rotated_labels, size=7.5
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, rotation=0, size=7.5)
    row_height = max(0.21, compute_row_height(rows), text_width * has_rotated_texts)
    label_height = estimate_width(columns) if has_rotated_labels else compute_row_height(columns)
    figure.set_figheight(max(1.4, 0.5 + row_height * len(rows)) + label_height)
    _annotate_cells(chart, axes, cell_width)


def _annotate_cells(chart: Heatmap, axes: Axes, cell_width: float) -> None:
    """Write each cell's text. seaborn's `annot` skips missing values, and has less contrast."""
    colors = axes.collections[0].to_rgba(np.ma.masked_invalid(np.array(chart.values, dtype=float)))
    # Texts are inside the axes, so the layout need not measure them.
    options: dict[str, Any] = {"ha": "center", "va": "center", "size": 7.5, "in_layout": False}
    for (row, column), text in np.ndenumerate(np.array(chart.texts)):
        red, _, _, alpha = colors[row, column]
        rotation = 90 * (estimate_width([text]) > cell_width)
        # In the blue colormap, a low red component means a dark cell.
        color = "white" if alpha and red < 0.35 else TEXT_COLOR
        axes.text(column + 0.5, row + 0.5, str(text), c=color, rotation=rotation, **options)
