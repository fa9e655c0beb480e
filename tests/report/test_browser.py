"""The report in headless Chromium: at a phone's width, and in print."""

import io
import shutil
import unicodedata

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import earwitness as ew

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
PAST_THE_EDGE = """selector => [...document.querySelectorAll(selector)]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 1).map(each => each.textContent.slice(0, 60))"""


@pytest.fixture(scope="module")
def page(one_network, tmp_path_factory):
    experiments = ["azimuth", "concurrency", "bandwidth", "categories"]
    heard = ew.probe(one_network, experiments, lesions=["no_ild"], scale=0.1, sounds="starter")
    index = ew.compare(heard).report(tmp_path_factory.mktemp("browser") / "report")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(index.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [index.as_uri()]
        yield page
        browser.close()


def test_on_a_phone_nothing_but_tables_scrolls_sideways(page):
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(PAST_THE_EDGE, "p, li, h1, h2, figcaption") == []
    widths = page.evaluate("[...document.images].map(each => each.naturalWidth && each.clientWidth)")
    assert len(widths) > 5 and min(widths) >= 300


def test_in_print_every_table_is_there_and_fits_the_page(page):
    page.reload()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less the margins
    assert page.evaluate(PAST_THE_EDGE, "table, img, p") == []
    printed = "".join("".join(each.extract_text().split()) for each in PdfReader(io.BytesIO(page.pdf())).pages)
    printed = unicodedata.normalize("NFKC", printed)  # undoes ligatures
    folded = page.locator("details thead tr").all_text_contents()
    assert folded and all("".join(header.split()) in printed for header in folded)
