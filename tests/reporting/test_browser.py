"""Operate the report's controls in Chromium, and compare the displayed values with the tables."""

import json
import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from luroth import firing_times
from luroth.reporting.formatting import format_percent, format_percentage_points
from tests.helpers.benchmark_results import write_benchmark_report
from tests.helpers.browser import FIND_OFF_SCREEN_TEXT, LAPTOP_WIDTH, OPEN_ALL_DETAILS, PHONE_WIDTH
from tests.helpers.synthetic_results import write_adversarial_report, write_suite_report

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(quick_run):
    return quick_run / "results"


@pytest.fixture(scope="module")
def result_directories(results, build_once):
    """The directories of the quick, adversarial, suite and benchmark reports, by name."""
    report_writers = {
        "adversarial": write_adversarial_report,
        "suite": write_suite_report,
        "benchmark": write_benchmark_report,
    }
    return {"quick": results} | {
        name: build_once(name, write) for name, write in report_writers.items()
    }


def read_table(results, name, **filters):
    """Return the rows of table `name` whose columns equal the values in `filters`."""
    rows = pd.read_csv(results / f"tables/{name}.csv")
    return rows[(rows[list(filters)] == pd.Series(filters)).all(axis="columns")]


def show_chart(page, name):
    """Scroll to the chart `name`, wait until it is rendered, and return its locator."""
    page.evaluate("name => location.hash = name", f"figure-{name}")
    figure = page.locator(f"#figure-{name}")
    expect(figure.locator(".canvas svg").first).to_be_visible()
    return figure


@pytest.mark.parametrize(
    ("report_name", "width", "scheme"),
    [
        ("quick", PHONE_WIDTH, "light"),
        ("quick", PHONE_WIDTH, "dark"),
        ("quick", LAPTOP_WIDTH, "light"),
        ("quick", LAPTOP_WIDTH, "dark"),
        ("adversarial", PHONE_WIDTH, "dark"),
        ("adversarial", LAPTOP_WIDTH, "light"),
        ("suite", PHONE_WIDTH, "light"),
        ("suite", LAPTOP_WIDTH, "dark"),
        ("benchmark", PHONE_WIDTH, "dark"),
        ("benchmark", LAPTOP_WIDTH, "light"),
    ],
)
def test_charts_render_without_horizontal_overflow(
    open_report, result_directories, report_name, width, scheme
):
    page = open_report(result_directories[report_name], width, color_scheme=scheme)
    page.evaluate(OPEN_ALL_DETAILS)
    chart_count = page.locator("figure.chart").count()
    assert chart_count
    expect(page.locator(".canvas > div > svg")).to_have_count(chart_count)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert not page.locator("svg[width^='-'], svg [d*=NaN], svg [transform*=NaN]").count()
    assert not page.locator(".canvas text").evaluate_all(FIND_OFF_SCREEN_TEXT)
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")


def test_first_viewport_shows_introduction_and_conclusion(open_report, results):
    page = open_report()
    for selector in ("h1", ".lede", "header .headline"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    assert page.locator("#playground").bounding_box()["y"] < 2 * 800
    assert (results / "report.html").stat().st_size < 6e6
    summary = " ".join((results / "summary.txt").read_text().split())
    lines = page.locator("header .headline").inner_text().splitlines()
    assert lines and all(line in summary for line in lines)


def test_neuron_widget_matches_firing_times(open_report, results):
    metadata = json.loads((results / "tables/study.json").read_text())["datasets"]["mnist"]
    search_scores = read_table(results, "search", dataset="mnist", protocol="blog").set_index(
        ["b", "q"]
    )
    page = open_report()
    visited_states = set()
    for slider, key in [("b", "End"), ("q", "End"), ("input", "Home"), ("b", "ArrowLeft")]:
        page.locator(f"#slide-{slider}").press(key)
        b, q = (float(page.locator(f"#value-{name}").inner_text()) for name in "bq")
        level, scores = int(page.locator("#slide-input").input_value()), search_scores.loc[b, q]
        times = firing_times(np.arange(255) / 255, b=b, q=q, epsilon=scores.epsilon)
        expect(page.locator("#firing")).to_have_text(f"It fires at step {times[level]}")
        expect(page.locator("#score")).to_contain_text(format_percent(scores.accuracy_mean))
        visited_states.add((b, q, level))

        # A pixel with a later firing time is darker.
        png = b64decode(
            page.locator("#seen").evaluate("canvas => canvas.toDataURL()").split(",")[1]
        )
        brightness = np.array(Image.open(BytesIO(png)).convert("L")).ravel()
        pixels = firing_times(np.minimum(metadata["example"], 254.9) / 255, b=b, q=q)
        by_time = pd.Series(brightness).groupby(pixels).agg(["min", "max"])
        assert by_time["min"].equals(by_time["max"]) and by_time["min"].is_monotonic_decreasing
        assert by_time["min"].nunique() > 1
    assert len(visited_states) == 4
    page.get_by_role("button", name="The best").click()
    expect(page.locator("#score")).to_contain_text(
        format_percent(search_scores.accuracy_mean.max())
    )


@pytest.mark.parametrize("width", [PHONE_WIDTH, LAPTOP_WIDTH])
def test_heatmap_touch_mouse_and_keyboard_input(open_report, results, width):
    search_scores = read_table(results, "search", dataset="iris", protocol="blog").set_index(
        ["b", "q"]
    )
    page = open_report(width=width, has_touch=True)
    figure = show_chart(page, "search-iris")

    def read_tooltip_params():
        """Assert that the tooltip's score matches the table, and return its (b, q) parameters."""
        b, q, text = re.fullmatch(
            "b (.*), q (.*): (.*)", figure.locator(".tooltip").inner_text()
        ).groups()
        scores = search_scores.loc[float(b), float(q)]
        assert text == ("silent" if scores.silent else format_percent(scores.accuracy_mean))
        return float(b), float(q)

    highlight = figure.locator("[aria-label=dot] circle")
    (highlight.tap if width == PHONE_WIDTH else highlight.hover)(force=True)
    assert search_scores.accuracy_mean[read_tooltip_params()] == search_scores.accuracy_mean.max()
    visited = set()
    for key in ("ArrowDown", "ArrowRight", "ArrowUp", "ArrowUp", "ArrowLeft", "ArrowLeft"):
        figure.locator(".canvas").press(key)
        visited.add(read_tooltip_params())
    assert len({b for b, _ in visited}) > 1 and len({q for _, q in visited}) > 1


def test_series_selection_and_tooltips(open_report, results):
    figure = show_chart(open_report(), "curves-iris-few-shot")
    while (pressed := figure.get_by_role("button", pressed=True)).count():
        pressed.first.click()
    figure.get_by_role("button", name="no neuron", exact=True).press("Enter")
    rows = read_table(results, "summary", dataset="iris", protocol="few-shot", model="no-neuron")
    expect(figure.locator("[aria-label=dot] path")).to_have_count(len(rows))
    figure.locator(".canvas").focus()
    for row in rows.itertuples():
        expect(figure.locator(".tooltip")).to_have_text(
            f"no neuron, {row.samples_per_class} per class: {format_percent(row.accuracy)} "
            f"({format_percent(row.ci_low)} to {format_percent(row.ci_high)})"
        )
        figure.locator(".canvas").press("ArrowRight")


def test_dot_position_and_tooltip_match_table(open_report, results):
    figure = show_chart(open_report(), "overview")
    row = next(read_table(results, "comparisons", dataset="mnist", primary=True).itertuples())
    dots = figure.locator("[aria-label=dot] path")
    dots.first.hover(force=True)
    expect(figure.locator(".tooltip")).to_contain_text(
        f"{format_percentage_points(row.difference)} ({format_percentage_points(row.ci_low)}"
    )
    x_positions = dots.evaluate_all("dots => dots.map(dot => dot.transform.baseVal[0].matrix.e)")
    values = pd.read_csv(results / "figures/overview.csv").iloc[:, 3]
    assert np.corrcoef(x_positions, values)[0, 1] == pytest.approx(1)


def test_suite_charts_match_tables(open_report, result_directories):
    page = open_report(result_directories["suite"])
    figure = show_chart(page, "suite-answers-confirm")
    datasets = read_table(result_directories["suite"], "suite_tables", part="confirm")
    expect(figure.locator("[aria-label=dot] circle")).to_have_count(3 * len(datasets))
    tooltips = set()
    for _ in range(len(datasets) + 1):
        figure.locator(".canvas").focus()
        tooltips.add(figure.locator(".tooltip").inner_text().partition(" (")[0])
        figure.locator(".canvas").press("ArrowRight")
    assert tooltips > {
        f"{row.table}: {format_percentage_points(row.lead)}" for row in datasets.itertuples()
    }

    figure = show_chart(page, "suite-ranks-confirm")
    ranks = read_table(
        result_directories["suite"], "suite_summary", part="confirm", samples_per_class=5
    )
    figure.locator(".canvas").focus()
    for row in ranks.sort_values("mean_rank", kind="stable").itertuples():
        expect(figure.locator(".tooltip")).to_contain_text(f"{row.model}: rank {row.mean_rank:.1f}")
        figure.locator(".canvas").press("ArrowDown")


@pytest.mark.parametrize("report_name", ["quick", "adversarial", "suite"])
def test_links_resolve(open_report, result_directories, report_name):
    page = open_report(result_directories[report_name])
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(ids) == len(set(ids))
    for url in map(urlparse, set(page.evaluate("[...document.links].map(a => a.href)"))):
        if url.fragment:
            page.evaluate("name => location.hash = name", url.fragment)
            expect(page.locator(f'[id="{unquote(url.fragment)}"]')).to_be_in_viewport()
        elif url.scheme == "file":
            assert Path(unquote(url.path)).stat().st_size
        else:
            assert url.scheme == "https"


def test_claim_and_contents_navigation(open_report):
    page = open_report(width=PHONE_WIDTH)
    claim = page.locator("#claim-iris-peak-98")
    claim.locator("summary").click()
    claim.get_by_role("link", name="See related results").click()
    expect(page.locator("#figure-search-iris .canvas svg").first).to_be_in_viewport()
    page.get_by_role("button", name="Contents").click()
    page.get_by_role("navigation").get_by_role("link", name="The verdicts").click()
    expect(page.locator("#ledger h2")).to_be_in_viewport()
    expect(page.get_by_role("navigation")).to_be_hidden()


def test_png_fallback_for_noscript_and_print(open_report):
    for page, media in (
        (open_report(java_script_enabled=False), "screen"),
        (open_report(), "print"),
    ):
        page.emulate_media(media=media)
        if media == "screen":
            page.evaluate(OPEN_ALL_DETAILS)
        is_image_visible = page.evaluate(
            "[...document.images].map(image => image.naturalWidth > 0 && image.checkVisibility())"
        )
        assert is_image_visible and all(is_image_visible)
        assert len(is_image_visible) == page.locator("[id^=figure-]").count()
        expect(page.locator("#playground")).to_be_hidden()
