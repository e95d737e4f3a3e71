"""The report's page in a real browser."""

import os
import re
import shutil

import pytest
from report_inputs import NAME, SCRIPT, generate_people, link_base, make_records

from linklab.reporting import page as page_module
from recordLinkage import link

BROWSERS = ["google-chrome", "google-chrome-stable", "chrome", "chromium", "chromium-browser"]

# Elements that extend past the window or hide some of their content, and text under 10 px.
FIND_UNREADABLE = """() => [...document.querySelectorAll("header *, nav *, main *")].filter((e) => {
  const box = e.getBoundingClientRect(), style = getComputedStyle(e);
  const isClipped = style.overflowX !== "visible" && e.scrollWidth > e.clientWidth + 1;
  const isSmall = e.textContent.trim() && parseFloat(style.fontSize) < 10;
  return box.width && (box.left < 0 || box.right > innerWidth || isClipped || isSmall);
}).map((e) => e.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return generate_people(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not os.environ.get("LINKLAB_REQUIRE_BROWSER"):
        pytest.importorskip("playwright", reason="the browser tests need playwright")
        if not path:
            pytest.skip("the browser tests need Chromium or Chrome on PATH")
    assert path, "LINKLAB_REQUIRE_BROWSER is set, but there is no Chromium or Chrome on PATH"
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, chromium_sandbox=not is_root)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a run's page. Afterwards, check that it raised no error and requested nothing."""
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "report.html"

    def open_page(run_linkage=link_base, **changes):
        run_linkage(**changes, report=path)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert (errors, set(requests)) == ([], {path.as_uri()})


def get_shown(page, keys):
    return [page.inner_text(f"[data-show={key}]") for key in keys.split()]


def get_record_ids(cluster):
    return cluster.locator(".record > b").all_text_contents()


def test_the_slider_changes_the_counts_and_moves_the_line(open_report):
    page = open_report()
    keys = "threshold tp fp fn tn precision recall fmeasure"
    initial = ["0.70", "1", "1", "2", "8", "0.5000", "0.3333", "0.4000"]
    assert get_shown(page, keys) == initial
    page.fill("#slider", "25")
    assert get_shown(page, keys) == ["0.25", "2", "1", "1", "8", "0.6667", "0.6667", "0.6667"]
    page.fill("#slider", "20")
    figure = page.locator("#threshold figure").first
    line, tick = figure.locator(".threshold-line"), figure.get_by_text("0.2", exact=True)
    centres = [box["x"] + box["width"] / 2 for box in (line.bounding_box(), tick.bounding_box())]
    assert centres[0] == pytest.approx(centres[1], abs=2)
    page.click("#reset")
    assert get_shown(page, keys) == initial


def test_the_slider_counts_the_links_after_clustering(open_report):
    page = open_report(clustering="greedy")
    page.fill("#slider", "25")  # three matches, of which greedy assignment drops a4-b1
    assert get_shown(page, "threshold links tp fp") == ["0.25", "2", "2", "0"]


def test_a_rerun_reproduces_the_advice(open_report, people):
    advice = open_report(link, **people, clustering="greedy").inner_text("#advice")
    threshold, fmeasure = re.search(r"--threshold (\S+) .* F-measure, (\S+)\. ", advice).groups()
    result = link(**people, clustering="greedy", threshold=float(threshold))
    assert f"{result.measures['fmeasure']:.4f}" == fmeasure


@pytest.mark.parametrize("classifier", ["exact", "cost"])
def test_a_classifier_without_a_threshold_gets_no_slider_and_no_advice(open_report, classifier):
    page = open_report(classifier=classifier)
    assert page.locator("#slider, #advice").count() == 0
    assert "greatest F" not in page.inner_text("main")


def test_without_truth_probabilities_give_estimates_that_move(open_report, people):
    page = open_report(link, **people | {"truth": None}, auto=True, clustering="none")
    text = page.inner_text("#overview")
    assert "estimates, not measurements" in text
    initial = get_shown(page, "estimated_precision estimated_recall")
    assert page.locator("#estimates b").all_inner_texts() == initial
    assert all(value.startswith("≈") for value in initial)
    page.press("#slider", "Home")  # at threshold 0, every candidate pair is a link
    precision, recall = get_shown(page, "estimated_precision estimated_recall")
    assert float(precision[2:]) < float(initial[0][2:]) and recall == "≈ 1.000"


def test_without_truth_similarities_give_only_counts(open_report):
    page = open_report(truth=None)
    assert "Estimated" not in page.inner_text("main")
    assert "cannot be estimated" in page.inner_text("#overview")
    page.fill("#slider", "90")
    assert get_shown(page, "links") == ["1"]


def test_the_largest_and_weakest_clusters_show_their_records_and_links(open_report):
    # Scores: mira-mina and mina-nina 0.8125; mira-nina 0.625; bert-bent 0.8125; joe-jon 0.75.
    names = ["mira lee", "mina lee", "nina lee", "bert li", "bent li", "joe ng", "jon ng"]
    records = make_records(*((f"r{n}", *name.split()) for n, name in enumerate(names, 1)))
    page = open_report(file_a=records, threshold=0.6, clustering="closure")
    largest = page.locator("#largest .cluster").first
    assert sorted(get_record_ids(largest)) == ["r1", "r2", "r3"]
    links = [row.split() for row in largest.locator("tr").all_inner_texts()[1:]]
    assert sorted(links) == [["r1", "r2", "0.8125"], ["r2", "r3", "0.8125"]]
    assert len({card.bounding_box()["y"] for card in largest.locator(".record").all()}) == 1
    weakest = page.locator("#weakest .cluster").first
    assert get_record_ids(weakest) == ["r6", "r7"]
    assert "weakest link 0.7500" in weakest.inner_text()


def test_a_large_cluster_shows_more_records_on_request(open_report):
    page = open_report(file_a=make_records(*((f"r{n}", "ann", "lee") for n in range(20))))
    cluster = page.locator("#largest .cluster")
    assert "12 of its 20 records" in cluster.inner_text()
    cluster.get_by_role("button").click()
    assert len(set(get_record_ids(cluster))) == 20


def test_search_finds_a_record_by_id_or_by_values(open_report):
    page = open_report()
    first_result = page.locator("#results .cluster").first
    for query, expected in {
        "B1": ["B:b1", "A:<i>a4", "A:a1"],
        "a:a3": ["A:a3"],
        "Smyth Óren": ["B:b2"],
        "李": ["A:a2"],
    }.items():
        page.fill("#query", query)
        assert get_record_ids(first_result) == expected
    page.fill("#query", "nobody")
    assert page.inner_text("#search-status") == "No record has that id or those values."


def test_three_files_get_a_table_of_their_overlap(open_report):
    names = [["mira lee", "oren li", "tom ng"], ["mira lee", "oren li"], ["mira lee"]]
    files = [make_records(*((f"r{n}", *x.split()) for n, x in enumerate(each))) for each in names]
    page = open_report(files=files, clustering="closure")
    rows = page.locator("#overlap > table tbody tr").all_inner_texts()
    assert [" ".join(row.split()) for row in rows] == [
        "File A 3 2 1",
        "File B 2 2 1",
        "File C 1 1 1",
    ]
    page.fill("#query", "C:r0")
    assert sorted(get_record_ids(page.locator("#results"))) == ["A:r0", "B:r0", "C:r0"]
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate(FIND_UNREADABLE) == []


def test_a_page_that_samples_says_so(open_report, people, monkeypatch):
    assert "records: all 300," in open_report(link, **people).inner_text(".privacy")
    monkeypatch.setattr(page_module, "MAX_RECORDS", 100)
    page = open_report(link, **people)
    assert "a sample of 100 of the 300" in page.inner_text(".privacy")
    page.fill("#query", "nobody")
    assert "No record in the sample" in page.inner_text("#search-status")
    page.fill("#query", ":")
    assert "Found 100 records" in page.inner_text("#search-status")


def test_values_show_as_typed(open_report):
    page = open_report()
    cells = page.locator("#pairs td").all_inner_texts()
    assert NAME in cells and SCRIPT.replace("李", "li") in cells  # as it was compared
    assert "<i>a4 and b1" in page.inner_text("#pairs summary")
    for selector in ("#blocking table", "#dendrogram", "#largest"):
        assert NAME in page.inner_text(selector)
    page.fill("#query", "oren")
    assert SCRIPT in page.inner_text("#results")
    assert page.locator("img, i, td b").count() == 0


@pytest.mark.parametrize("changes", [{"auto": True}, {"classifier": "rules", "truth": None}])
def test_everything_is_readable_at_360_px_and_in_print(open_report, people, changes):
    page = open_report(link, **people | changes)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 900})  # A4 within its margins
    assert page.evaluate(FIND_UNREADABLE) == []
    is_hidden = "[...document.querySelectorAll('details td')].some((e) => !e.checkVisibility())"
    assert not page.evaluate(is_hidden)
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((e) => e.open = true)")
    assert page.evaluate(FIND_UNREADABLE) == []


def test_every_control_works_by_keyboard(open_report):
    page = open_report()

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#query")
    page.keyboard.type("oren")
    tab_to("#results .cluster:not([open]) summary")
    page.keyboard.press("Enter")
    assert page.locator("#results .cluster[open]").count() == 2
    tab_to("#slider")
    page.keyboard.press("ArrowRight")
    assert get_shown(page, "threshold") == ["0.71"]
    tab_to("#reset")
    page.keyboard.press("Enter")
    assert get_shown(page, "threshold") == ["0.70"]


@pytest.mark.parametrize("changes", [{"classifier": "probabilistic"}, {"classifier": "rules"}])
def test_each_term_is_defined_where_it_first_appears(open_report, people, changes):
    page = open_report(link, **people, **changes)
    page.evaluate("""() => {
      document.querySelectorAll("h2, h3").forEach((heading) => heading.remove());
      document.querySelectorAll("dfn").forEach((term) => term.prepend("§"));
    }""")
    text, terms = page.inner_text("main").lower(), page.locator("dfn").all_inner_texts()
    assert len(terms) > 15
    for term in (term[1:].lower() for term in terms):
        assert re.search(rf"§?\b{term}\b", text).group() == f"§{term}"
