"""The labelling page, served by the real command: its guards, and its use in a browser."""

import csv
import http.client
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

import recordLinkage

BROWSERS = ["google-chrome", "google-chrome-stable", "chrome", "chromium", "chromium-browser"]
MARKUP = '<img src="x.png" onerror="document.title=1"> & 李'


@pytest.fixture
def start_command(people, labels_path, tmp_path):
    """Return a function that starts `linklab label` on people with markup in every record."""
    files, processes = [], []
    for name in people.files:
        header, *rows = csv.reader(Path(name).read_text(encoding="utf-8").splitlines())
        files.append(tmp_path / Path(name).name)
        with files[-1].open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([[*header, "note"], *([*row, MARKUP] for row in rows)])

    def start():
        command = [sys.executable, "-m", "linklab", "label", *files, "--labels", labels_path]
        root = Path(recordLinkage.__file__).parent
        processes.append(subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True))
        return processes[-1], processes[-1].stdout.readline().split()[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not os.environ.get("LINKLAB_REQUIRE_BROWSER"):
        pytest.importorskip("playwright", reason="the browser tests need playwright")
        if not path:
            pytest.skip("the browser tests need Chromium or Chrome on PATH")
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, chromium_sandbox=not is_root)
        yield browser
        browser.close()


def get_ids(page):
    return [name.split()[-1] for name in page.locator("thead th").all_inner_texts()]


def wait_for_count(page, count):
    page.get_by_text(f"{count} labelled", exact=True).wait_for()


def test_only_its_own_page_is_answered(people, start_command, labels_path):
    url = urlsplit(start_command()[1])
    assert url.hostname == "127.0.0.1"
    origin = {"Origin": f"http://{url.netloc}"}
    form = urlencode({"pair": '["{}", "{}"]'.format(*min(people.matches)), "answer": "yes"})

    def request(path, body=None, headers=origin):
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("POST" if body else "GET", path, body, headers)
            return connection.getresponse().status

    assert request("/") == request("/wrong-token/") == request("/wrong-token/answer", form) == 403
    assert request(url.path, headers={"Host": f"other.invalid:{url.port}"}) == 403
    assert request(url.path + "answer", form, {}) == 403
    assert request(url.path + "answer", form, {"Origin": "http://other.invalid"}) == 403
    assert request(url.path + "answer", "pair=1&answer=yes") == 400
    assert request(url.path + "answer", urlencode({"pair": '["x", "y"]', "answer": "no"})) == 409
    assert not labels_path.exists()
    assert request(url.path + "answer", form) == 200 and labels_path.exists()


def test_keyboard_undo_and_restart(browser, start_command, read_rows):
    process, url = start_command()
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    assert page.get_by_role("cell", name=MARKUP).count() == 2 and not page.locator("img").count()
    assert page.locator("mark").count()
    asked = []
    for key in "ynu":
        asked.append(get_ids(page))
        page.keyboard.press(key)
        wait_for_count(page, len(asked))
    assert read_rows()[1:] == [[*asked[0], "yes"], [*asked[1], "no"], [*asked[2], "?"]]
    page.keyboard.press("z")
    wait_for_count(page, 2)
    assert get_ids(page) == asked[2] and len(read_rows()) == 3
    assert not errors and all(request.startswith(url) for request in requests)

    process.kill()
    process.wait()
    page.keyboard.press("y")
    page.get_by_text("Not saved").wait_for()
    page.goto(start_command()[1])
    wait_for_count(page, 2)
    assert get_ids(page) not in asked[:2]


def test_touch_and_splitting_at_phone_width(browser, start_command, read_rows):
    page = browser.new_page(viewport={"width": 360, "height": 640}, has_touch=True)

    def check_width():
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for button in page.locator(".actions button").all():
            box = button.bounding_box()
            assert box["height"] >= 44 and 0 <= box["x"] <= 360 - box["width"]

    page.goto(start_command()[1])
    check_width()
    page.get_by_role("button", name="Unsure").tap()
    wait_for_count(page, 1)
    page.get_by_role("link", name="Doubtful clusters").tap()
    page.locator("a.card").first.wait_for()
    check_width()
    page.locator("a.card").last.tap()
    page.get_by_role("checkbox").first.tap()
    check_width()
    ids = [name.split()[-1] for name in page.locator("label strong").all_inner_texts()]
    page.get_by_role("button", name="Split off").tap()
    page.get_by_text("The cluster is split.").wait_for()
    assert [ids[0], ids[-1], "no"] in read_rows()
