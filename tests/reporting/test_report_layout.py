"""Labels, colours, downloads and claim evidence, as Chromium displays them."""

import json
import shutil
import subprocess
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from playwright.sync_api import expect

from luroth.experiments.learning_curves.report.figures import claims as claim_figures
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.files import write_figures
from luroth.reporting.charts.specs import (
    AxisSpec,
    DotPlot,
    DotPlotRow,
    Heatmap,
    LineChart,
    SeriesSpec,
    TableSpec,
)
from luroth.reporting.charts.static import draw_chart, use_style
from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.render import create_jinja_environment
from tests.helpers.browser import LAPTOP_WIDTH, OPEN_ALL_DETAILS, PHONE_WIDTH
from tests.helpers.projects import skip_unless_available
from tests.helpers.synthetic_results import (
    add_suite_tables,
    make_dataset_metadata,
    write_page,
    write_tables,
)

pytestmark = pytest.mark.slow

NAMES = [f"Arabidopsis thaliana ecotype Columbia variant {index}" for index in range(20)]
LONG_AXIS = AxisSpec(label="decrease in balanced accuracy when the feature is permuted (points)")
TEXT = {"title": "Title", "caption": "Caption."}
HEATMAP_AXES = {"x": "predicted", "y": "true", "value": AxisSpec(label="rows")}
CHARTS = {
    chart.name: chart
    for chart in [
        Heatmap(
            name="confusion",
            **TEXT,
            **HEATMAP_AXES,
            columns=NAMES,
            rows=NAMES,
            values=(100 * np.eye(20)).tolist(),
            texts=np.where(np.eye(20), "100", "0").tolist(),
            is_annotated=True,
        ),
        Heatmap(
            name="rectangle",
            **TEXT,
            **HEATMAP_AXES,
            columns=NAMES[:5],
            rows=NAMES[5:7],
            values=[[1, 2, 3, 4, 5]] * 2,
            texts=[list("12345")] * 2,
            is_annotated=True,
        ),
        DotPlot(
            name="dots",
            **TEXT,
            x=LONG_AXIS,
            rows=[
                DotPlotRow.from_estimate(
                    SeriesStyle(label=name), 0.2, 0.1, 0.3, group=NAMES[9], detail=detail
                )
                for name, detail in zip(NAMES, ["", NAMES[8], ""], strict=False)
            ],
        ),
        LineChart(
            name="lines",
            **TEXT,
            x=LONG_AXIS,
            y=LONG_AXIS,
            series=[
                SeriesSpec(style=SeriesStyle(label=name), x=[1, 2], y=[1, 2], texts=["", ""])
                for name in NAMES[:3]
            ],
        ),
    ]
}
MISSING_VALUE_CHARTS = [
    Heatmap(
        name=f"missing-{is_annotated}",
        **TEXT,
        **HEATMAP_AXES,
        columns=list("abc"),
        rows=["a"],
        values=[[0, 1, None]],
        texts=[["", "", ""]],
        is_annotated=is_annotated,
    )
    for is_annotated in (False, True)
]
TABLE = TableSpec(
    name="verdicts",
    **TEXT,
    columns=["Against", "Verdict", "Won"],
    rows=[["SVM", "beats it", "9"]],
    text_column_count=2,
)
PAGE_TEMPLATE = """{% extends "base.html" %}{% from "macros.html" import figure, table %}
{% block header %}{% for name in figure_specs if name != "verdicts" %}{{ figure(name) }}{% endfor %}
{{ table("verdicts") }}{% endblock %}"""
MEASURE_TEXTS = """texts => texts.filter(text => text.textContent).map(text => {
  const {left, right, top, bottom} = text.getBoundingClientRect()
  return {text: text.textContent, left, right, top, bottom}
})"""


@pytest.fixture(scope="module")
def chart_report(tmp_path_factory):
    """The directory of a page with CHARTS, MISSING_VALUE_CHARTS and TABLE."""
    directory = tmp_path_factory.mktemp("charts")
    write_figures([*CHARTS.values(), *MISSING_VALUE_CHARTS, TABLE], directory / "figures")
    page = directory / "report.html"
    jinja = create_jinja_environment(figures=directory / "figures", page=page)
    page.write_text(jinja.from_string(PAGE_TEMPLATE).render(title="Charts", chapters=[]))
    return directory


def remove_whitespace(text):
    return "".join(text.split())


def assert_labels_complete(chart, texts):
    if isinstance(chart, Heatmap):
        labels = [*chart.rows, *chart.columns]
    elif isinstance(chart, DotPlot):
        labels = [text for row in chart.rows for text in (row.style.label, row.group, row.detail)]
    else:
        labels = [series.style.label for series in chart.series]
    for label in labels:
        assert remove_whitespace(label) in remove_whitespace("".join(texts))


@pytest.mark.parametrize("width", [PHONE_WIDTH, LAPTOP_WIDTH])
def test_long_labels_on_screen(open_report, chart_report, width):
    page = open_report(chart_report, width)
    for name, chart in CHARTS.items():
        figure = page.locator(f"#figure-{name}")
        assert_labels_complete(chart, figure.locator("text, .legend span").all_text_contents())
        boxes = figure.locator("text").evaluate_all(MEASURE_TEXTS)
        assert all(box["left"] >= 0 and box["right"] <= width for box in boxes)
        for first, second in combinations(boxes, 2):
            overlap = min(
                min(first[end], second[end]) - max(first[start], second[start])
                for start, end in (("left", "right"), ("top", "bottom"))
            )
            assert overlap < 2, (first, second)


@pytest.mark.parametrize("name", CHARTS)
def test_long_labels_in_print(name):
    with use_style():
        figure = draw_chart(CHARTS[name])
        FigureCanvasAgg(figure).draw()
        (axes,) = figure.axes
        labels = [text for legend in figure.legends for text in legend.get_texts()]
        if name != "lines":
            labels += axes.get_yticklabels() + axes.get_xticklabels() * (name != "dots")
        boxes = [
            text.get_window_extent().padded(-1)
            for text in [*labels, *axes.texts, axes.xaxis.label, axes.yaxis.label]
            if text.get_text()
        ]
    assert_labels_complete(CHARTS[name], [label.get_text() for label in labels])
    for box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
        assert box.count_overlaps(boxes) == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_missing_cells_are_hatched(open_report, chart_report, scheme):
    page = open_report(chart_report, color_scheme=scheme)
    for chart in MISSING_VALUE_CHARTS:
        cells = page.locator(f"#figure-{chart.name} [aria-label=cell] rect").all()
        pixels = [
            np.array(Image.open(BytesIO(cell.screenshot())).convert("L"))[3:-3, 3:-3]
            for cell in cells
        ]
        assert [cell.std() > 10 for cell in pixels] == [False, False, True]
        if chart.is_annotated:  # The minimum is close to the background.
            assert (pixels[0].mean() < 128) == (scheme == "dark")


def test_stacked_table_labels_text_cells(open_report, chart_report):
    cells = open_report(chart_report, PHONE_WIDTH).locator("tbody th")
    labels = cells.evaluate_all("cells => cells.map(c => getComputedStyle(c, '::before').content)")
    assert labels == ['"Against: "', '"Verdict: "']


def test_downloads_without_directory(browser, chart_report, tmp_path):
    shutil.copy(chart_report / "report.html", tmp_path)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        for label, filename in {"Data": "confusion.csv", "LaTeX": "verdicts.tex"}.items():
            with page.expect_download(timeout=10_000) as download:
                page.get_by_role("link", name=label).first.click()
            assert download.value.suggested_filename == filename
            assert (
                download.value.path().read_bytes()
                == (chart_report / "figures" / filename).read_bytes()
            )
        page.get_by_role("link", name="PDF").first.click()
        expect(page.locator(".files").first).to_contain_text("PDF (not sent with this page)")

        page.goto((chart_report / "report.html").as_uri())
        with page.expect_request((chart_report / "figures/confusion.pdf").as_uri()):
            page.get_by_role("link", name="PDF").first.click()


@pytest.mark.parametrize("part", ["explore", "confirm", "replication"])
def test_opening_box_terms_and_intervals(open_report, tmp_path, part):
    differences = (-0.05, -0.02, 0, 0.006, 0)[: 5 if part == "replication" else 3]
    write_page(add_suite_tables(write_tables(tmp_path, {}), {part: differences}, ["One seed."]))
    page = open_report(tmp_path)
    box = page.locator(".verdict-box")
    text, definitions = (
        box.inner_text().lower(),
        " ".join(box.locator("dfn").all_inner_texts()).lower(),
    )
    for term in ("plan", "extra trees", "ensemble", "step functions", "random noise", "tuned"):
        assert (term in text) == (term in definitions), term
    expect(box.locator("li").filter(has_text=" to ")).to_have_count(len(differences))
    expect(page.get_by_text("made faster")).to_have_count(int(part != "replication"))
    assert "made faster" not in page.locator("main").inner_text()  # Its <details> is closed.


def test_claim_evidence_matches_verdict(open_report, quick_run):
    tables = quick_run / "results/tables"
    claims, splits = (
        pd.read_csv(tables / f"{name}.csv", index_col="id") for name in ("claims", "claim_draws")
    )
    page = open_report()
    page.evaluate(OPEN_ALL_DETAILS)
    assert "iris-peak-98" in splits.index
    for claim_id, values in splits.groupby("id")["value"]:
        figure = page.locator(f"#claim-{claim_id} figure")
        chart = json.loads(figure.locator("script").text_content())
        assert [point["value"] for point in chart["rows"][0]["jitter_points"]] == pytest.approx(
            list(values), rel=1e-4
        )
        assert chart["x"]["reference_value"] == claims.boundary[claim_id]
        expect(figure.locator("[aria-label=dot] circle")).to_have_count(len(values))
    expect(page.locator("#claim-iris-peak-98 .canvas")).to_contain_text("the claimed 98.5%")


def test_main_claim_chart_shows_baselines(quick_run, tmp_path):
    baselines = ["nearest-neighbour", "logistic-regression", "svm", "decision-tree"]
    differences = {name: (index / 100, -0.1, 0.1) for index, name in enumerate(baselines)}
    metadata = make_dataset_metadata("MNIST", differences, ("blog", "few-shot"), (1, 3, 5, 7, 9))
    tables = write_tables(tmp_path, {"mnist": metadata}) / "tables"
    claim = pd.read_csv(quick_run / "results/tables/claims.csv").query("id == 'mnist-beats-ml'")
    claim.assign(verdict="inconclusive", measured=0).to_csv(tables / "claims.csv", index=False)
    chart, _ = claim_figures.build_figures(ResultTables(tables))
    assert chart.x.reference_value == 0
    assert [(row.group, row.style.label, row.value) for row in chart.rows] == [
        (f"GLS minus {name.replace('-', ' ')}", f"{size} per class", index / 100)
        for index, name in enumerate(baselines)
        for size in (1, 3, 5, 7)
    ]


def test_method_colors_and_comparison_count(open_report):
    page = open_report()
    colors = {}
    for chart in map(json.loads, page.locator("figure.chart script").all_text_contents()):
        if chart["name"].startswith(
            ("overview", "curves", "differences", "suite-a", "suite-ranks")
        ):
            for item in chart.get("series") or chart["rows"]:
                style = item["style"]
                colors.setdefault(style["label"].removeprefix("vs "), set()).add(style["color"])
    assert colors and not {label for label, values in colors.items() if len(values) > 1}
    row_count = page.locator("[id^=table-rivals-] tbody tr").count()
    expect(page.locator("main")).to_contain_text(f"baselines have {row_count} comparisons")


def test_latex_tables_fit_page(tmp_path):
    skip_unless_available(shutil.which("pdflatex"), "needs pdflatex on PATH")
    rows = [
        ["logistic regression, same labels", "loses to it slightly", "-23.6 to -20.1", "0.001"]
    ] * 100
    write_figures([TableSpec(name="table", **TEXT, columns=list("abcd"), rows=rows)], tmp_path)
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}"
        r"\begin{document}\noindent\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "main.tex"]
    assert (
        b"Overfull"
        not in subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    )
