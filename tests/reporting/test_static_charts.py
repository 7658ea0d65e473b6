"""Static charts with missing values and with characters that the font lacks."""

import pytest

from luroth.reporting.charts.specs import (
    AxisSpec,
    DotPlot,
    DotPlotRow,
    Heatmap,
    LineChart,
    SeriesSpec,
)
from luroth.reporting.charts.static import draw_chart, save_chart, use_style
from luroth.reporting.charts.styles import SeriesStyle

pytestmark = pytest.mark.filterwarnings("error")

METADATA = {"name": "chart", "title": "", "caption": ""}
AXIS = AxisSpec(label="value")
STYLE = SeriesStyle(label="method")


def make_series(y, **options):
    return SeriesSpec(style=STYLE, x=list(range(len(y))), y=y, texts=[], **options)


def make_line_chart(*series):
    return LineChart(**METADATA, x=AXIS, y=AXIS, series=list(series))


def make_heatmap(values, labels=("a", "b"), **options):
    """Return a one-row, two-column heatmap of `values`, with the column `labels`."""
    axes = {"x": "x", "y": "y", "value": AXIS, "columns": list(labels), "rows": ["row"]}
    return Heatmap(**METADATA, **axes | options, values=[values], texts=[["1", "none"]])


def test_line_breaks_at_missing_value():
    (axes,) = draw_chart(make_line_chart(make_series([1, 2, None, 4]))).axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[0, 1], [1, 2]], [[3, 4]]]


def test_axis_limits_ignore_unselected_series():
    chart = make_line_chart(make_series([1, 2]), make_series([50, 60], is_selected=False))
    (axes,) = draw_chart(chart).axes
    assert len(axes.lines) == 2
    assert axes.get_ylim() == pytest.approx((0.95, 2.05))


def test_heatmap_annotates_missing_value():
    (axes,) = draw_chart(make_heatmap([1, None], is_annotated=True)).axes
    assert [text.get_text() for text in axes.texts] == ["1", "none"]


def test_labels_are_literal_or_replaced(tmp_path, caplog):
    chart = make_heatmap([1, 2], labels=[r"$\bad{é$", "猫"], is_annotated=True)
    with use_style():
        save_chart(chart, tmp_path)
        labels = draw_chart(chart).axes[0].get_xticklabels()
    assert [label.get_text() for label in labels] == [r"$\bad{é$", "number 2"]
    assert not caplog.records


@pytest.mark.parametrize(
    "chart",
    [
        make_line_chart(make_series([None, None])),
        make_line_chart(make_series([None, None], plot_type="scatter")),
        make_line_chart(make_series([1, None], plot_type="scatter"), make_series([])),
        make_line_chart(make_series([1], low=[0], high=[2])),
        DotPlot(**METADATA, x=AXIS, rows=[DotPlotRow(style=STYLE, value=None, text="")]),
        DotPlot(**METADATA, x=AXIS, rows=[DotPlotRow(style=STYLE, value=1, text="")]),
        make_heatmap([None, None]),
        make_heatmap([None, None], is_annotated=True),
        make_heatmap([1, None], is_annotated=True, value=AxisSpec(label="value", log=True)),
    ],
)
def test_save_chart_with_missing_values(chart, tmp_path):
    with use_style():
        save_chart(chart, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"chart.pdf", "chart.png"}


@pytest.mark.parametrize(("label", "font_count"), [("café", 1), ("β-sheet", 2)])
def test_pdf_embeds_truetype_fonts(label, font_count, tmp_path):
    with use_style():
        save_chart(make_heatmap([1, 2], labels=["a", label], is_annotated=True), tmp_path)
    assert (tmp_path / "chart.pdf").read_bytes().count(b"/FontFile2") == font_count


@pytest.mark.parametrize(
    ("sample_sizes", "log", "expected"),
    [
        ([2, 5, 21], True, [2, 5, 21]),
        ([2, 3, 5, 7, 10, 15, 20], True, [2, 5, 10, 20]),
        ([1, 2, 5, 50, 200], False, [1, 3, 10, 30, 100]),
        ([1, 2, 3, 5, 21], False, [5, 10, 15, 20]),
        ([11, 12, 13, 14, 15], True, [11, 15]),
    ],
)
def test_sample_size_ticks(sample_sizes, log, expected):
    assert [tick for tick, _ in AxisSpec.from_sample_sizes(sample_sizes, log).ticks] == expected
