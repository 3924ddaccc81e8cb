"""The support matrix, in real Chromium where it takes a browser."""

import shutil
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtriage.render.html import render_html
from tests.support.audits import gate, report_of, widened

GPUS = ["B200", "B300", "RTX 5090"]
MARKUP = """</template></script><img src=x onerror="document.title='ran'">{{ 7 * 7 }}"""
REPORT = report_of(
    widened(),
    gate(arch="sm_120", verdict="justified", reason="It lacks tcgen05."),
    gate("tiles.py", verdict="tuning"),
    gate("tests/test_run.py", in_test=True, effect="skipped"),
    gpu=GPUS,
)


def report_with(text):
    hostile = widened(f"a{text}", 1, condition=text, reason=text, comment=f"a{text}", patched=f"a{text}")
    return report_of(hostile, gpu=GPUS, source=text.replace("\n", "").replace("\r", ""))


def tags_in(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [name for name, _ in attributes]))
    parser.feed(page)
    return tags


@given(st.lists(st.sampled_from([MARKUP, '"', "'", "<!--", "</pre>", "&lt;"]) | st.text(max_size=5)).map("".join))
def test_text_from_source_adds_no_markup(text):
    assert tags_in(render_html(report_with(text))) == tags_in(render_html(report_with("plain")))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not on PATH: run tools/install-chromium.sh"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, write):
    """Offline. An error, a breach of the page's policy or a request for anything else fails the test."""
    problems = []

    def opened(report=REPORT, **options):
        address = write("matrix.html", render_html(report)).as_uri()
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        return page

    yield opened
    assert problems == []


def row_names(page):
    return [name.split()[0] for name in page.locator("th[scope=row]:visible").all_inner_texts()]


@pytest.mark.integration
def test_a_cell_opens_to_the_code_the_reason_and_the_edit(opened):
    page = opened()
    page.get_by_role("button", name="B300: fails").click()
    details = page.locator("aside").inner_text()
    assert all(part in details for part in ("It admits sm_100 alone.", "# line 3", "|| sm == 103", "on the hardware"))
    page.get_by_role("button", name="B300: does not run").first.click()
    assert 'TORCH_CUDA_ARCH_LIST="10.3a"' in page.locator("aside").inner_text()


@pytest.mark.integration
def test_filters(opened):
    page = opened()
    page.get_by_role("searchbox").fill("RUN 100")
    assert row_names(page) == ["csrc/", "tests/"]
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Holes only").check()
    assert row_names(page) == ["kernels", "k/_C.so", "csrc/", "tests/"]
    page.get_by_role("combobox").select_option(label="RTX 5090")
    assert row_names(page) == ["kernels", "k/_C.so"]
    page.get_by_role("combobox").select_option(label="B200")
    assert page.get_by_text("Nothing matches").is_visible()


@pytest.mark.integration
def test_the_keyboard_reaches_and_opens_cells(opened):
    page = opened()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.locator(":focus").get_attribute("aria-label")

    assert press("/", "r", "u", "n", "Tab", "Tab", "Tab") == "B300: fails"
    assert press("Enter", "ArrowRight") == "RTX 5090: justified"
    assert "It lacks tcgen05." in page.locator("aside").inner_text()
    assert press("ArrowDown", "Escape") == "B300: skipped"
    assert page.get_by_text("Reading the matrix").is_visible()


@pytest.mark.integration
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_scheme_is_legible_and_no_mark_differs_by_colour_alone(scheme, opened):
    page = opened(color_scheme=scheme)
    colours = "e => ['color', 'backgroundColor'].map(p => getComputedStyle(e)[p].match(/\\d+/g).map(Number))"
    text, background = (sum(colour) / 3 for colour in page.locator("body").evaluate(colours))
    assert (background - text if scheme == "light" else text - background) > 180
    for legend in page.locator("#legend ul").all():
        glyphs = legend.locator(".mark").all_inner_texts()
        assert len(set(glyphs)) == len(glyphs) > 1


@pytest.mark.integration
def test_markup_in_source_is_shown_as_text(opened):
    page = opened(report_with(MARKUP))
    page.get_by_role("button", name="B300: fails").click()
    assert page.locator("aside").inner_text().count(MARKUP) == 6
    assert (page.title(), page.locator("img").count()) == ("GPU support matrix", 0)
