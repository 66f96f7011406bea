"""The HTML report in a real browser."""

import os
import shutil

import pytest

import fairaudit
from support import applicants

HOSTILE = "<img src=x onerror=\"document.title='hit'\"></style></svg><script>document.title='hit'</script>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        assert not os.environ.get("CI"), "CI must run the browser test"
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


def test_no_request_no_error_no_overflow_and_hostile_text_stays_text(browser):
    people = applicants().replace({"group": {"b": HOSTILE}, "job": {"nurse": "Unbreakable" * 9}})
    result = fairaudit.audit(
        people.rename(columns={"group": "sex", "job": "race"}),
        sensitive=["sex", "race"],
        label="label",
        model="logistic",
        features=["skill", "age"],
        mitigate="thresholds",
        positive_is="favorable",
        profile="nyc-ll144",
        engagement={"banner": HOSTILE, "organisation": HOSTILE},
    )
    for path in [path.resolve() for path in result.save(format="html") if path.suffix == ".html"]:
        page, requests, errors = browser.new_page(viewport={"width": 360, "height": 700}), [], []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.on("console", lambda message, seen=errors: seen.append(message.text))
        page.on("pageerror", lambda error, seen=errors: seen.append(error))
        page.goto(path.as_uri())
        assert (requests, errors) == ([path.as_uri()], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert HOSTILE in page.inner_text("main")
        assert page.title() != "hit"
