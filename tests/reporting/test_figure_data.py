"""Each figure's CSV agrees with its drawn axes in header, unit and magnitude."""

import re

import numpy as np
import pandas as pd
import pytest

from luroth.experiments.learning_curves.report import figures
from luroth.reporting.charts import static
from luroth.reporting.charts.specs import (
    FIGURE_LIST_ADAPTER,
    INDEX_FILENAME,
    Chart,
    DotPlot,
    LineChart,
)
from luroth.reporting.formatting import MINUS
from tests.helpers.benchmark_results import write_benchmark_report
from tests.helpers.processes import QUICK_STUDY_ARGUMENTS, run_shell
from tests.helpers.projects import MINIMAL_CONFIG, Project, merge_configs
from tests.helpers.study_data import make_blob_frame
from tests.helpers.synthetic_results import add_suite_tables, write_tables

pytestmark = pytest.mark.slow


def parse_numbers(text):
    numbers = re.findall(r"-?\d[\d,]*\.?\d*(?:e[-+]\d+)?", text.replace(MINUS, "-"))
    return [float(number.replace(",", "")) for number in numbers]


def assert_axis_matches(axis, positions, columns):
    """`columns` must hold the values that `axis` displays at the data coordinates `positions`."""
    ticks = axis.get_majorticklocs()
    labels = axis.get_major_formatter().format_ticks(ticks)
    tick_values = np.array([parse_numbers(label) for label in labels]).reshape(len(ticks))
    index = np.abs(ticks).argmax()
    factor = tick_values[index] / ticks[index] if ticks[index] else 1
    assert columns.columns[0] == axis.get_label_text() + " (%)" * labels[0].endswith("%")
    if "(points)" in columns.columns[0]:
        assert factor == pytest.approx(100)
    # The figure index stores 5 significant digits.
    np.testing.assert_allclose(columns, factor * np.array(positions, dtype=float), rtol=1e-4)


def assert_texts_match(texts, values):
    """Each point's tooltip or cell text must state its value, to the precision of the text."""
    for text, value in zip(texts, values, strict=True):
        if not np.isnan(value):
            assert any(
                abs(number - value) <= (0.051 if number % 1 else 0.501)
                for number in parse_numbers(text)
            ), (text, value)


def assert_chart_matches(chart, data):
    """Assert that the drawn `chart` shows the values in `data`, its CSV file's DataFrame."""
    axes, *colorbar = static.draw_chart(chart).axes
    if isinstance(chart, LineChart):
        x = [[value] for series in chart.series for value in series.x]
        y = [
            (value, *((series.low[index], series.high[index]) if series.low else (None, None)))
            for series in chart.series
            for index, value in enumerate(series.y)
        ]
        assert_axis_matches(axes.xaxis, x, data.iloc[:, [1]])
        assert_axis_matches(axes.yaxis, y, data.iloc[:, 2:])
        assert_texts_match(
            [text for series in chart.series for text in series.texts], data.iloc[:, 2]
        )
    elif isinstance(chart, DotPlot):
        points = [point for dot in chart.rows for point in (dot, *dot.jitter_points)]
        x = [
            (point.value, getattr(point, "low", None), getattr(point, "high", None))
            for point in points
        ]
        assert_axis_matches(axes.xaxis, x, data.iloc[:, 3:])
        assert_texts_match([point.text for point in points], data.iloc[:, 3])
    else:
        assert list(data)[:2] == [axes.get_ylabel(), axes.get_xlabel()]
        assert_texts_match(np.ravel(chart.texts), data.iloc[:, 2])
        if colorbar:
            assert_axis_matches(
                colorbar[0].yaxis, np.reshape(chart.values, (-1, 1)), data.iloc[:, 2:]
            )
        else:
            assert ("(%)" in data.columns[2]) == (chart.value.unit == "percent")


def assert_directory_matches(directory, expected_prefixes):
    """Check each chart in `directory` against its CSV file.

    Each of the space-separated `expected_prefixes` must start some chart's name.
    """
    figure_specs = FIGURE_LIST_ADAPTER.validate_json((directory / INDEX_FILENAME).read_bytes())
    charts = {chart.name: chart for chart in figure_specs if isinstance(chart, Chart)}
    assert charts.keys() == {path.stem for path in directory.glob("*.csv")}
    for prefix in expected_prefixes.split():
        assert any(name.startswith(prefix) for name in charts), (prefix, list(charts))
    for name, chart in charts.items():
        try:
            assert_chart_matches(chart, pd.read_csv(directory / f"{name}.csv"))
        except AssertionError as error:
            error.add_note(f"Figure: {name}")
            raise


def test_reproduction_figures(quick_run):
    prefixes = "overview curves search confusion hunger softmax claim-iris"
    assert_directory_matches(quick_run / "results/figures", prefixes)


def test_chaos_and_question_figures(extended_run):
    prefixes = "chaos-iris chaos-cells contrast position skew q_per_neuron"
    assert_directory_matches(extended_run / "results/figures", prefixes)


def test_follow_up_and_tuning_figures(tmp_path):
    hybrids = dict.fromkeys(["forest", "svm", "neighbours"])
    follow_ups = {"in_report": True, "run": ["iris"], "splits": 2}
    overlay = {"follow_ups": follow_ups | {"papers": {"cfx": {"hybrids": hybrids}}}}
    Project(tmp_path, merge_configs(MINIMAL_CONFIG, overlay | {"tuning_cost": True})).run(
        target="figures"
    )
    assert_directory_matches(tmp_path / "results/figures", "follow_ups follow_ups-lda tuning")
    assert "verdict" in pd.read_csv(tmp_path / "results/tables/follow_ups_hybrids.csv")


def test_suite_figures(tmp_path):
    add_suite_tables(write_tables(tmp_path, {}), {"explore": (0.03, 0, 0)})
    scores = {"balanced_accuracy": [0.7, 0.8], "ci_low": 0.6, "ci_high": 0.9}
    epsilon = pd.DataFrame({"part": "explore", "model": "gls", "epsilon": [0.05, 0.1]} | scores)
    epsilon.to_csv(tmp_path / "tables/suite_epsilon.csv", index=False)
    figures.run(tables=tmp_path / "tables", figures=tmp_path / "figures")
    prefixes = "suite-answers suite-ranks suite-curves suite-kernel suite-kinds suite-epsilon"
    assert_directory_matches(tmp_path / "figures", prefixes)
    headline = pd.read_csv(tmp_path / "figures/suite-answers-explore.csv")
    assert headline["difference in accuracy (points)"][0] == pytest.approx(3)


def test_benchmark_figures(build_once):
    figure_directory = build_once("benchmark", write_benchmark_report) / "figures"
    prefixes = "benchmark-differences benchmark-ranks benchmark-curves benchmark-times"
    assert_directory_matches(figure_directory, prefixes)


def test_study_figures(tmp_path):
    make_blob_frame([20, 20]).to_csv(tmp_path / "blobs.csv", index=False)
    run_shell(f"luroth study blobs.csv --label kind --out study {QUICK_STUDY_ARGUMENTS}", tmp_path)
    assert_directory_matches(tmp_path / "study/results/figures", "scores learning-curve")
