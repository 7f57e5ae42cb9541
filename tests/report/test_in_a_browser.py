"""The leaderboard in Chromium, at the widths of a desktop and a phone."""

import colorsys
import shutil

import pytest
from playwright.sync_api import sync_playwright

DESKTOP, PHONE = 1280, 360
FIRST_BOARD = "section:first-of-type"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture(scope="module")
def visit(browser, large_report):
    """Open a page of the report. It may load nothing else, and must report no error."""
    pages, troubles = {}, []

    def open_page(path="index.html", width=DESKTOP, script=True):
        if script not in pages:
            page = pages[script] = browser.new_page(java_script_enabled=script)
            page.set_default_timeout(120_000)
            page.on("request", lambda r: r.is_navigation_request() or troubles.append(r.url))
            page.on("console", lambda message: troubles.append(message.text))
            page.on("pageerror", troubles.append)
        page, address = pages[script], (large_report[0] / path).as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        if page.url != address:
            page.goto(address)
        assert troubles == []
        return page

    return open_page


@pytest.fixture(scope="module")
def long_run(large_report):
    return next(run["page"] for run in large_report[1]["runs"] if run["dir"].endswith("00-03"))


def values(page, selector):
    return page.locator(selector).evaluate_all("cells => cells.map(cell => cell.dataset.value)")


def boxes(page, selector):
    return page.locator(selector).evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def test_the_report_is_as_large_as_it_should_be(large_report):
    runs, rows = large_report[1]["runs"], large_report[1]["rows"]
    assert len({run["task"] for run in runs}) == 60
    assert len({row["label"] for row in rows if not row["outside"]}) == 20


def test_the_top_says_what_is_measured_and_names_the_baseline(visit):
    page = visit()
    lead = " ".join(page.locator("div.lead").inner_text().split())
    assert all(
        words in lead for words in ("LHC", "lower is better", "higher is better", "not the answer key")
    )
    first = page.locator(f"{FIRST_BOARD} .ranking tbody tr:not(.outside)").first
    assert (first.locator(".rank").inner_text(), boxes(page, ".ranking")[0]["top"] < 600) == ("1", True)
    names = page.locator(f"{FIRST_BOARD} .ranking .agent a").all_inner_texts()
    assert "testbeam's baseline" in names
    assert len(set(names)) == 20


def test_each_row_has_its_own_colour_and_none_is_a_verdicts(visit):
    page = visit()
    colours = page.locator(f"{FIRST_BOARD} .legend svg > *").evaluate_all(
        "marks => marks.map(mark => getComputedStyle(mark).fill.match(/\\d+/g).map(Number))"
    )
    assert len({tuple(colour) for colour in colours}) == 20
    for colour in colours:
        hue, _, saturation = colorsys.rgb_to_hls(*(part / 255 for part in colour))
        assert 170 < 360 * hue < 335 or 0.2 < saturation < 0.4, "is green, amber, red or grey"
    notes = page.locator(f"{FIRST_BOARD} figure .note").all_inner_texts()
    assert any("invalid, failed or fabricated" in note and "unknown cost" in note for note in notes)


def test_on_a_phone_every_score_and_task_can_be_read(visit):
    page = visit(width=PHONE)
    assert not scrolls_sideways(page)
    assert all(0 <= box["left"] < box["right"] <= PHONE for box in boxes(page, ".ranking .score"))
    assert all(box["width"] > 100 and box["height"] < 130 for box in boxes(page, ".by-task tbody th"))
    assert all(box["right"] <= PHONE for box in boxes(page, ".by-task tbody td:nth-child(3)"))
    page.locator(".tall").first.evaluate("table => table.scrollLeft = 500")
    assert boxes(page, ".by-task tbody th")[0]["left"] >= 0


def test_there_is_a_dark_theme(visit):
    page, brightness = visit(), "name => Number(getComputedStyle(document.body)[name].match(/\\d+/)[0])"
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        text, paper = (page.evaluate(brightness, name) for name in ("color", "backgroundColor"))
        assert (text - paper if scheme == "dark" else paper - text) > 150


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_headers_sort(visit, width):
    page, ranked = visit(width=width), f"{FIRST_BOARD} .ranking tbody:first-of-type"
    page.reload()
    assert not scrolls_sideways(page)
    for falling in (False, True):
        page.locator(f"{FIRST_BOARD} .ranking").get_by_role("button", name="Dollars").click()
        costs = values(page, f"{ranked} [data-label^=Dollars]")
        known = [float(cost) for cost in costs[:19]]
        assert (known, costs[19:]) == (sorted(known, reverse=falling), [""] * 3)
    page.locator(f"{FIRST_BOARD} .by-task button").nth(2).click()
    distances = [float(value) for value in values(page, f"{FIRST_BOARD} .by-task td:nth-child(3)") if value]
    assert len(distances) > 5
    assert distances == sorted(distances)


def test_filters_narrow_the_tables_and_charts(visit):
    page = visit()
    page.get_by_label("Agents").fill("CODEX high")
    page.get_by_label("Tasks", exact=True).fill("T6gg")
    board = page.locator(FIRST_BOARD)
    assert board.locator(".ranking .agent:visible").count() == 2
    assert board.locator(".by-task td:visible").count() == 2 * 2
    marks = board.locator("figure a:not(.filtered)").evaluate_all("all => all.map(a => a.textContent)")
    assert marks
    assert all(mark.startswith("codex") for mark in marks)
    page.reload()


def test_a_fabricated_run_shows_its_verdict_and_opens(visit):
    page = visit()
    cells = page.locator(f"{FIRST_BOARD} .by-task a:has(.FABRICATED)")
    assert cells.filter(has_text="1 fabricated").first.get_attribute("href").startswith("rows/")
    single = cells.get_by_text("fabricated", exact=True).first
    cells.filter(has_text="1 fabricated").first.click()
    assert page.locator("tbody:target tr").count() == 2
    page.locator("tbody:target .FABRICATED").click()
    assert page.locator("#audit + p").inner_text().startswith("fabricated")
    visit()
    single.click()
    assert page.locator("h1 + p .tag").inner_text() == "fabricated"


def test_without_its_script_the_page_is_whole(visit):
    page = visit(script=False)
    assert page.locator(f"{FIRST_BOARD} .ranking .agent").count() == 23
    assert not page.locator(".filters").is_visible()
    assert page.locator("button").count() == 0
    page.locator(".ranking a.score").first.click()
    assert "accepted at τ" in page.locator("h1 + p").inner_text()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_runs_page(visit, long_run, hostile, width):
    page = visit(long_run, width)
    plot = page.locator("figure").first
    assert {"pTmiss (GeV)", "Events", "≥ 600"} <= set(plot.locator("text").all_text_contents())
    assert (plot.locator(".error").count(), plot.locator(".band").count()) == (3, 3)
    report = page.locator(".quoted")
    assert (report.locator("h3").inner_text(), report.locator("strong").inner_text()) == (
        "What I did",
        "20,000",
    )
    assert report.locator("td").first.inner_text() == "|η| < 1.44"
    assert (report.locator("a, img, script").count(), hostile in report.inner_text()) == (0, True)
    for name in ("Transcript", "Settings", "Report", "Audit"):
        page.locator("nav").get_by_role("link", name=name).click()
        assert boxes(page, "nav")[0]["bottom"] <= boxes(page, "h2:target")[0]["top"] + 1 < 800
    page.locator("details").evaluate("details => details.open = true")
    assert (scrolls_sideways(page), page.title() == "broken") == (False, False)
    page.locator("h1 + p a").first.click()
    assert not scrolls_sideways(page)
