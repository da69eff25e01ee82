import os

import pytest
from tests.ops.report.browser import CHROMIUM, HINT, chromium
from tests.ops.report.large_ledger import world_with_large_ledger
from tests.ops.report.screenshot import BROKEN, four_weeks
from tests.world.world import World

from snowdock.ops.report.page import render
from snowdock.ops.report.summary import summarise

MARKUP = "<img src=x onerror=alert(1)>\"'><script>alert(1)</script>&amp;{{7*7}}"
# The lowest contrast, as WCAG defines it, between any visible text and the colour behind it.
MIN_CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = e => (c => c.startsWith("rgba") ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
  const ratio = e => (r => Math.max(r, 1 / r))(light(getComputedStyle(e).color) / light(behind(e)));
  return Math.min(...[...document.querySelectorAll("body *")].map(ratio));
}"""


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(HINT)
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    return summarise(four_weeks(tmp_path_factory.mktemp("month")).services())


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report as a file, and fails the test if the page fetches anything or logs to the console."""
    file, context, unwanted = tmp_path / "report.html", browser.new_context(), []

    def show(report, width=1200, scheme="light"):
        file.write_text(render(report), encoding="utf-8")
        page = context.new_page()
        page.on("request", lambda request: request.url == file.as_uri() or unwanted.append(request.url))
        page.on("console", lambda message: unwanted.append(message.text))
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.goto(file.as_uri())
        return page

    yield show
    context.close()
    assert unwanted == []


def fits(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_shows_four_weeks_of_arrivals_refusals_and_jobs(show, month):
    page = show(month)
    assert page.inner_text("h1") == "1 feed needs attention"
    assert page.locator(".feed b").first.inner_text() == "payments"
    assert page.get_attribute("#feed-orders .late", "title") == "Wed 29 Jan: Late, 1 loaded"
    assert page.get_attribute("#feed-payments .missing", "title") == "Sat 1 Feb: Missing"
    assert "line 3" in page.inner_text("#refusals") and "replay --file payments/2031-02-14" in page.inner_text(
        "#refusals"
    )
    assert '"channel" was added' in page.inner_text("#columns") and "28 succeeded" in page.inner_text("#jobs")
    assert not page.is_visible("#feed-orders .bars")
    page.click("#feed-orders summary")
    assert page.is_visible("#feed-orders .bars")


def test_the_bars_are_as_high_as_their_axis_says(show, month):
    page = show(month)
    top = page.locator("#loads .plot").first.locator("span").last.inner_text()
    most = max(day.rows for day in month.loads.days)
    assert page.evaluate("document.querySelector('#loads .bars').getBBox().height") == pytest.approx(
        100 * most / (float(top.removesuffix("k")) * 1000), abs=0.1
    )


def test_no_state_is_shown_by_colour_alone(show, month):
    page = show(month)
    symbols = page.locator(".legend i").all_inner_texts()
    assert len(set(symbols)) == 6 and all(symbols)
    for state in ("on-time", "late", "missing", "refused", "arrived"):
        assert set(page.locator(f".feed i.{state}").all_inner_texts()) == {page.inner_text(f".legend .{state}")}


@pytest.mark.parametrize("width", [320, 390, 768, 1200])
def test_it_fits_the_screen(show, month, width):
    page = show(month, width)
    assert fits(page) and page.locator(".strip i").first.bounding_box()["width"] >= 16


def test_light_and_dark_are_both_legible(show, month):
    pages = [show(month, scheme=scheme) for scheme in ("light", "dark")]
    assert len({page.evaluate("getComputedStyle(document.body).backgroundColor") for page in pages}) == 2
    assert min(page.evaluate(MIN_CONTRAST) for page in pages) >= 4.5


def test_markup_in_file_names_and_cells_is_escaped(show, tmp_path):
    world = World(tmp_path, "feeds: {a: {path: a/**/*}, b: {path: b/*, wait_for: {manifest: b/list.txt}}}")
    key = f"a/{MARKUP}{'w' * 500}\u202evsc.exe"
    world.upload(key, BROKEN)
    world.upload("b/list.txt", "<b>bold.csv\n")
    for name, body in (("1", "id,n\n1,2\n"), (MARKUP, "id,n,new\n1,2,3\n"), ("3", "id,n\n1,<u>x</u>\n")):
        world.upload(f"a/{name}.csv", body)
        world.run()
    world.run(hours=1)
    page = show(summarise(world.services()), width=320)
    assert page.locator("img, script, u, code b").count() == 0
    assert key.replace("\u202e", "\\u202e") in page.locator("#refusals .name").all_inner_texts()
    assert MARKUP in page.inner_text("#columns") and "<b>bold" in page.inner_text("#deadlines")
    assert fits(page)


@pytest.mark.parametrize("config", ["feeds: {}", "feeds: {a: {path: a/*}}\njobs: {j: {steps: {slack: Hi}}}"])
def test_an_empty_ledger(show, tmp_path, config):
    page = show(summarise(World(tmp_path, config).services()), width=320)
    assert page.inner_text("h1").startswith("Nothing has loaded") and "None" not in page.inner_text("body")
    assert fits(page)


def test_200_feeds_make_a_small_page_with_exact_totals(show, tmp_path):
    report = summarise(world_with_large_ledger(tmp_path, feeds=200, files=10_000).services())
    page = show(report, width=390)
    assert page.locator(".feed").count() == 200 and len(render(report)) < 1_500_000
    assert "9,000" in page.inner_text(".totals") and "And 950 more" in page.inner_text("#refusals")
    assert fits(page)
