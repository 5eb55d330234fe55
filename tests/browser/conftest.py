"""A headless browser that can reach only files and this machine."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "install chromium"
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium, args=QUIET)) as launched,
    ):
        yield launched


@pytest.fixture
def page(browser):
    with closing(browser.new_page(viewport={"width": 1500, "height": 950})) as opened:
        opened.refused = []

        def only_local(route):
            if route.request.url.startswith(("file:", "http://127.0.0.1:")):
                return route.continue_()
            opened.refused.append(route.request.url)
            return route.abort()

        opened.route("**/*", only_local)
        yield opened
