import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab. The test fails if a script throws, breaks the page's policy or asks anything of another origin."""
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page, trouble, asked = context.new_page(), [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", trouble.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and trouble.append(line.text))
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert trouble == []
        assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "file:"))] == []
