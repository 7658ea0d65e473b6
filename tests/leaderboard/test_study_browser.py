"""A study's page in Chromium: 20 classes with long names, a binary table and images."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.helpers.browser import FIND_OFF_SCREEN_TEXT
from tests.helpers.paths import SEEDLINGS_PATH
from tests.helpers.processes import run_shell
from tests.helpers.projects import skip_unless_available
from tests.helpers.study_data import make_blob_frame

pytestmark = pytest.mark.slow

PHONE_WIDTH = 360
TITLES = {"species": "species.csv", "seedlings": "seedlings.csv", "photos": "photos"}
CLASS_NAMES = [f"Chrysanthemum_leucanthemum_var_pinnatifidum & <b>{index}" for index in range(20)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    frame = make_blob_frame([12] * 20, separation=4, columns=20)
    frame["kind"] = np.array(CLASS_NAMES)[frame["kind"]]
    frame.rename(columns={"x0": "a_feature_with_a_very_long_name_" * 2}).to_csv(
        directory / "species.csv", index=False
    )
    shutil.copy(SEEDLINGS_PATH, directory)
    rng = np.random.default_rng(0)
    for index in range(24):
        (class_directory := directory / "photos" / "ab"[index % 2]).mkdir(
            parents=True, exist_ok=True
        )
        pixels = rng.integers(0, 255, (4, 4, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(class_directory / f"{index}.png")
    run_shell(
        "luroth study species.csv seedlings.csv photos --show-errors --out out -- --cores 2 "
        "--config 'rivals=[logistic-regression, lda]' 'cross_validation={rounds: 1}'",
        directory,
    )
    return directory / "out/results"


@pytest.fixture(scope="module")
def page(results):
    skip_unless_available(chromium := shutil.which("chromium"), "needs chromium on PATH")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": PHONE_WIDTH, "height": 800}, offline=True)
        for event in ("console", "pageerror"):
            page.on(event, lambda error: errors.append(str(error)))
        page.goto((results / "report.html").as_uri())
        yield page
    assert not errors


@pytest.mark.parametrize("name", TITLES)
def test_leaderboard_shows_raw_scores(page, results, name):
    table = pd.read_csv(results / name / "tables/leaderboard.csv")
    recommended = table.iloc[0]
    table = table.sort_values("cross_validated", ascending=False, kind="stable")
    expected = [f"{score:.1%}" for score in table["cross_validated"]]
    figure = page.locator(f"#table-leaderboard-{name}")
    assert figure.locator("td[data-label='Balanced accuracy']").all_text_contents() == expected
    is_behind = ["behind" in row for row in figure.locator("tbody tr").all_text_contents()]
    assert is_behind == sorted(is_behind)
    expect(page.locator(f"#leaderboard-{name} .conclusion")).to_contain_text(
        f"the estimate is {recommended.balanced_accuracy:.1%}"
    )
    latex = (results / f"figures/leaderboard-{name}.tex").read_text().replace("\\%", "%")
    assert re.findall(r"& ([\d.]+%) &", latex) == expected
    chart = pd.read_csv(results / f"figures/scores-{name}.csv")
    np.testing.assert_allclose(chart["balanced accuracy (%)"], 100 * table["cross_validated"])


@pytest.mark.parametrize(("name", "title"), TITLES.items())
def test_headings_name_file(page, name, title):
    headings = page.locator(f"#of-{name} :is(h2, h3)").all_text_contents()
    assert len(headings) > 5 and all(title in heading for heading in headings)


def test_terms_are_defined_at_first_use(page):
    assert "GLS" in page.locator("header dfn").all_text_contents()
    assert "blog" not in " ".join(page.locator("main :is(p, dd)").all_text_contents())


def test_phone_layout(page):
    for figure in page.locator("figure.chart").all():
        figure.scroll_into_view_if_needed()
        expect(figure.locator(".canvas svg").first).to_be_visible()
    texts = page.locator("main :is(svg text, h2, h3, p, figure.table > table tbody :is(th, td))")
    assert texts.evaluate_all(FIND_OFF_SCREEN_TEXT) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


def test_class_table_lists_all_classes(page):
    names = page.locator("#table-classes-species tbody th").all_text_contents()
    expected = {f"{number}. {name}" for number, name in enumerate(sorted(CLASS_NAMES), 1)}
    assert set(names) == expected


def test_figures_depend_on_dataset(page):
    for name, is_binary in ("seedlings", True), ("species", False):
        for stem in ("roc", "precision-recall"):
            assert page.locator(f"#figure-{stem}-{name}").count() == is_binary
        for stem in ("confusion", "calibration", "importance"):
            assert page.locator(f"#figure-{stem}-{name}").count() == 1
    widths = page.locator("#of-photos .misclassified img").evaluate_all(
        "images => images.map(image => image.naturalWidth)"
    )
    assert set(widths) == {4} and page.locator(".misclassified").count() == 1


def test_methods_paragraph(page):
    expect(page.locator("#text-methods-species")).to_contain_text(
        "240 rows with 20 features and 20 classes"
    )
    expect(page.locator("#text-citation")).to_contain_text("@misc{luroth")


def test_latex_compiles(results, tmp_path):
    skip_unless_available(pdflatex := shutil.which("pdflatex"), "needs pdflatex on PATH")
    body = "\n\n".join(path.read_text() for path in sorted(results.glob("figures/*.tex")))
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "tables.tex").write_text(preamble + body + r"\end{document}")
    subprocess.run([pdflatex, "-halt-on-error", "tables.tex"], cwd=tmp_path, check=True, timeout=60)
    assert (tmp_path / "tables.pdf").stat().st_size
