"""Fixtures that open a report in Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.helpers.browser import LAPTOP_WIDTH
from tests.helpers.projects import skip_unless_available


@pytest.fixture(scope="module")
def browser():
    skip_unless_available(chromium := shutil.which("chromium"), "needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, request):
    """A function that opens a report. Any console message, error or request fails the test."""
    pages, errors = [], []

    def open_page(directory=None, width=LAPTOP_WIDTH, **options):
        directory = directory or request.getfixturevalue("quick_run") / "results"
        url = (directory / "report.html").as_uri()
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda error: errors.append(str(error)))
        page.on("request", lambda request: request.url == url or errors.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors
