"""The HTML page, in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support.index import Index
from support.repo import Repo

MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\"> /* data */"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")


def write_pages(repo):
    """Plan eight cells, of which the two on Python 3.10 and Windows are blocked; then fail the first."""
    block = {"matrix": {"ARCH": ["amd64"], "PY_VER": ["3.10", "3.9"], "CUDA_VER": ["13.0.2", "12.9.1"]}}
    repo.files({"linux": {"pr": [block]}, "windows": {"pr": [block]}}, rules={"name": MARKUP})
    tags = ["py3-none-manylinux_2_17_x86_64", "cp39-cp39-win_amd64"]
    with Index({"app": {"1.0": {"tags": tags}}}) as index:
        repo.run("plan", "--require=app", "--index-url", index.url, "--save=plan.json", "--save=plan.html")
    cell = json.loads((repo.path / "plan.json").read_text())["cells"][0]
    check = {"id": "tma.edges", "route": "nvrtc", "outcome": "failed", "reason": MARKUP, "replay": "again"}
    result = {"schema": 1, "cell": cell["id"], "digest": cell["digest"], "attempt": 1, "outcome": "failed"}
    result |= {"started": "2027-01-01T00:00:00Z", "seconds": 9, "installed": {"app": "1.0"}}
    result["steps"] = [{"id": "test", "outcome": "failed", "checks": [check]}]
    repo.write("results/result.json", result)
    repo.run("report", "--plan", "plan.json", "results", "--save", "report.html")
    repo.files({"linux": {"pr": [{"ARCH": "amd64", "PY_VER": "3.12", "CUDA_VER": "none"}]}})
    repo.run("list", "--save=list.html")
    return cell["id"]


def check_grid_and_filters(page):
    assert page.inner_text("h1") == "8 cells: 6 ready, 2 blocked"
    assert [" ".join(row.split()) for row in page.locator("#grid tr").all_inner_texts()] == [
        "Platform CUDA Python 3.9 Python 3.10",
        "linux-64 12.9.1 ✓ ready ✓ ready",
        "13.0.2 ✓ ready ✓ ready",
        "win-64 12.9.1 ✓ ready ✕ blocked",
        "13.0.2 ✓ ready ✕ blocked",
    ]
    page.select_option("[aria-label=CUDA]", "13.0.2")
    assert page.inner_text("#count") == "4 of 8"
    page.click("#statuses .good")
    assert page.locator("#grid button").count() == 3
    page.keyboard.press("/")
    page.keyboard.type("APP-1.0 win_amd64")
    assert page.locator("#grid button").count() == 1


def check_keyboard(page):
    page.locator("#grid button").first.focus()
    for key in ("ArrowRight", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert "cp310" in page.inner_text("#detail .note")
    assert "#pr-windows-amd64-py3.10-cuda12.9.1" in page.url
    page.keyboard.press("Escape")
    assert page.is_hidden("#detail")
    assert page.get_attribute(":focus", "aria-label") == "blocked: Python 3.10, CUDA 12.9.1, win-64, pr"


def check_details(page, cell):
    assert page.title() == "cumatrix report: Failed: 8 cells (1 failed, 2 blocked, 5 missing)"
    assert page.inner_text("#detail h2") == MARKUP
    assert page.locator("img").count() == 0
    assert page.locator("#detail .command pre").all_inner_texts() == [
        f"cumatrix run --plan plan.json --cell {cell} --results results",
        f"cumatrix run --plan plan.json --cell {cell} --results results --step test",
        "again",
    ]
    rows = page.locator("#detail tr").all_inner_texts()
    assert f"tma.edges\tnvrtc\t✕ failed\t{MARKUP}" in rows
    assert "app\t1.0\tdefault\tapp-1.0-py3-none-manylinux_2_17_x86_64.whl" in rows


# One test, so that Chromium starts once however the tests are spread over processes.
def test_the_page_of_a_plan_and_of_its_report(repo: Repo):
    cell = write_pages(repo)
    errors, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url.rpartition("/")[2]))
        page.goto((repo.path / "plan.html").as_uri())
        check_keyboard(page)
        check_grid_and_filters(page)
        page.goto(f"{(repo.path / 'report.html').as_uri()}#{cell}")
        check_details(page, cell)
        for scheme, background in (("light", "rgb(246, 247, 249)"), ("dark", "rgb(15, 18, 22)")):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 380
        page.goto((repo.path / "list.html").as_uri())
        assert page.inner_text("#grid [scope=row]") == "none"
    assert (errors, requests) == ([], ["plan.html", "report.html", "list.html"])
