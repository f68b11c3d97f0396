"""What a first-time reader does with the report of a trained model, which has themes."""

import json
import re
import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
import websocket
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from psartm import load
from psartm.analysis.collection import corpora_of, stored
from psartm.analysis.parts import Lens
from psartm.analysis.report import facts, page_of
from psartm.analysis.report.findings import findings_in
from tests.report.pages import Page
from tests.themes.planted import FAMILIES, RECENT, family_of

pytestmark = pytest.mark.needs("chromium-driver")

DESKTOP = (1366, 700)
PHONE = (375, 667)
NAMED = 0
BACKGROUND = 49
LONG_NAME = "A name that goes on and on " * 7


def written(run, path, **options):
    model = load(run).model_
    history = [scores | {"unformed_topics": 30} for scores in model.history[:1]] + model.history[1:]
    model = replace(model, names=[LONG_NAME] + [""] * 49, history=history)
    found = findings_in(stored(Lens(model), corpora_of(run)), **options)
    path.write_text(page_of(model, found, "papers"), "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module")
def address(themed_run, tmp_path_factory):
    return written(themed_run, tmp_path_factory.mktemp("report") / "report.html")


@pytest.fixture(scope="module")
def first_words(themed_run):
    return load(themed_run).top_words(1)[1].tolist()


@pytest.fixture
def page(browser, address):
    browser.get("about:blank")
    page = Page(browser, address)
    page.open("")
    page.wait_for("12 themes")
    yield page
    assert browser.get_log("browser") == []


def label_sizes(page):
    """The height of each label's letters, in pixels."""
    return page.script(
        """return [...document.querySelectorAll("#labels text")].map(
            (own) => own.getAttribute("font-size") * own.getScreenCTM().a)"""
    )


@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_the_first_screen_has_the_themes_with_their_names_and_sizes(page, screen, request):
    page.resize(request, *screen)

    names = page.texts("#themes th a")

    assert sorted(family_of(name) for name in names) == FAMILIES
    assert all(6.5 < float(share[:-1]) < 9 for share in page.texts("#themes .share"))
    assert page.is_on_screen("#themes tr:nth-child(10) .share")
    assert page.script("return document.documentElement.scrollWidth") <= screen[0]


def test_a_theme_leads_to_its_topics_and_their_documents(page):
    family = family_of(page["#themes a"].text)

    page["#themes a"].click()
    page.wait_for("Theme 0:")
    assert page["#trend polygon"].is_displayed()
    assert len(page.texts("#map .lit")) == len(page.texts("#members a")) >= 4
    page["#members a:nth-child(2)"].click()
    page.wait_for("Topic ")

    assert all(family in text for text in page.texts("blockquote"))
    assert len(page.texts("blockquote")) == 6
    page["#trail a:last-child"].click()
    page.wait_for("Theme 0:")


def test_the_map_is_coloured_by_theme_and_readable_at_every_zoom(page):
    colours = page.script(
        "return themes.map((own) => own.topics.map((t) => t.circle.getAttribute('fill')))"
    )
    assert len({tuple(set(own)) for own in colours if len(set(own)) == 1}) == 12
    assert len(page.texts("#labels .theme")) >= 10

    page.open(NAMED)
    for _ in range(6):
        assert 11 < min(label_sizes(page)) <= max(label_sizes(page)) < 14
        assert page.texts("#labels text")[0] == "A name that goes on a…"
        page["#zoom-in"].click()


def test_a_category_leads_to_its_topics_by_their_share_in_it(page, first_words):
    page["#filter"].send_keys("geo.XY")
    assert {family_of(first_words[topic]) for topic in page.listed()[:4]} == {"geo"}
    page["#filter"].send_keys(Keys.ENTER)
    page.wait_for("venue: geo.XY")

    shares = [
        float(text.split("%")[0])
        for text in page.texts("#contents table:first-of-type td:last-child")
    ]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares[:5]) > 80
    page["#contents .levels a"].click()
    page.wait_for("Topic ")
    page["#details .levels a"].click()
    page.wait_for("venue: geo.XY")


def test_the_background_is_last_and_explained(page):
    assert page.listed()[-1] == BACKGROUND
    assert "common words" in page["#rest"].text

    page["#rest a"].click()

    page.wait_for("Topic 49: background")
    assert "common words" in page["#about"].text


def test_a_hyphen_does_not_matter_and_the_hits_stand_out(page, first_words):
    hits = []
    for query in "zero shot", "zero-shot":
        page.open(f"?find={query}")
        hits.append(page.listed())

    assert hits[0] == hits[1]
    assert family_of(first_words[hits[0][0]]) == "math"
    assert page["#map .lit"].value_of_css_property("stroke-width") == "2px"
    assert float(page["#map circle:not(.lit)"].value_of_css_property("fill-opacity")) < 0.2


def test_the_best_match_comes_first(page):
    ranks = page.script(
        """const { matches } = found("commona", topics);
        return matches.map((own) => leading(own).indexOf("commona"))"""
    )
    page["#filter"].send_keys("commona")

    assert page.listed()[0] == BACKGROUND
    assert ranks[0] < ranks[-1] or len(ranks) == 1


def test_thin_years_do_not_flatten_a_trend(page, first_words):
    page.open(next(t for t, word in enumerate(first_words) if word.startswith(RECENT)))
    page.wait_for(RECENT)

    line = np.array(
        [own.split(",") for own in page["#trend polyline"].get_dom_attribute("points").split()],
        float,
    )

    assert np.ptp(line[:, 1]) > 112 / 3  # The axis is 112 high, and holds the band too.
    assert line[line[:, 1].argmin(), 0] > 300  # The peak is in the last years.


def test_a_share_by_venue_has_only_levels_with_evidence_and_shows_their_counts(page, first_words):
    for topic in range(1, 20):
        page.open(topic)
        page.wait_for(f"Topic {topic}:")

        assert page.texts(".levels th") == [f"{family_of(first_words[topic])}.XY"]
        assert re.fullmatch(r"[\d.]+% of 2\d\d documents", page[".levels td:last-child"].text)


def test_back_on_a_phone_returns_to_the_list(page, request):
    page.resize(request, *PHONE)
    page["#to-list"].click()
    page["#list li:nth-child(2) a"].click()
    page.wait_for("Topic ")
    page.script("window.scrollTo(0, 700)")

    page.browser.back()

    page.wait_for("12 themes")
    assert page.is_on_screen("#list li:nth-child(2) a")


def test_the_keyboard_reaches_the_slider_in_a_few_steps(page):
    page["#filter"].send_keys("astro", Keys.DOWN)
    ActionChains(page.browser).send_keys(Keys.DOWN, Keys.ENTER).perform()
    page.wait_for(f"Topic {page.listed()[1]}:")
    page["#filter"].send_keys(Keys.ENTER)
    page.wait_for(f"Topic {page.listed()[0]}:")
    page["#filter"].click()

    focused = []
    for _ in range(12):
        ActionChains(page.browser).send_keys(Keys.TAB).perform()
        focused.append(page.browser.switch_to.active_element.get_dom_attribute("id"))

    assert "relevance" in focused


def test_the_unformed_topics_end_at_zero_and_the_verdict_is_in_the_header(page):
    curves = dict(zip(page.texts("#curves figcaption"), page.texts("#curves output"), strict=True))

    assert curves["unformed topics"].endswith(": 0")
    assert page["header #verdict"].text.startswith("Converged")


def test_bars_and_intervals_stay_in_print(page, request):
    page.open(1)
    page.wait_for("Topic 1:")
    page.emulate(request, "setEmulatedMedia", media="print")

    for selector in "#words div", ".interval span":
        assert page[selector].value_of_css_property("print-color-adjust") == "exact"
        assert page[selector].rect["width"] > 0
    assert page["article"].value_of_css_property("overflow-y") == "visible"


def test_a_report_without_quotes_and_with_brief_topics(browser, themed_run, tmp_path, monkeypatch):
    monkeypatch.setattr(facts, "MOST_DETAILED", 2)
    page = Page(browser, written(themed_run, tmp_path / "report.html", quotes=False))

    page.open("theme-0")
    page.wait_for("Theme 0:")
    assert page["#trend"].is_displayed()
    page["#members a:nth-child(4)"].click()
    page.wait_for("Topic ")

    assert "in brief" in page["#about"].text
    assert len(page.texts("#words th")) >= 8
    assert page.texts("blockquote") == []
    assert browser.get_log("browser") == []


class Firefox:
    """It is driven by WebDriver BiDi, since Debian has no driver for it."""

    def __init__(self, profile):
        (profile / "user.js").write_text('user_pref("network.dns.forceResolve", "127.0.0.1");')
        command = [shutil.which("firefox-esr"), "--headless", "--profile", profile]
        self.process = subprocess.Popen(
            [*command, "--remote-debugging-port", "0"],
            stderr=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        self._listening = profile / "WebDriverBiDiServer.json"

    def connect(self):
        for _ in range(600):
            if self._listening.exists() and (text := self._listening.read_text()):
                break
            time.sleep(0.1)
        port = json.loads(text)["ws_port"]
        self.socket = websocket.create_connection(
            f"ws://127.0.0.1:{port}/session", 60, suppress_origin=True
        )
        self.ask("session.new", capabilities={})
        self.context = self.ask("browsingContext.create", type="tab")["context"]

    def ask(self, method, **values):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": values}))
        answer = json.loads(self.socket.recv())
        assert answer["type"] == "success", answer
        return answer["result"]

    def after(self, action, selector):
        """The text of an element, once the page has followed the action."""
        code = f"""{action}; new Promise((done) => setTimeout(done, 200)).then(
            () => document.querySelector({selector!r}).textContent)"""
        target = {"context": self.context}
        answer = self.ask("script.evaluate", expression=code, target=target, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]["value"]


@pytest.mark.slow
@pytest.mark.needs("firefox-esr")
def test_the_main_path_runs_in_firefox(address, tmp_path):
    firefox = Firefox(tmp_path)
    with firefox.process:
        try:
            firefox.connect()
            firefox.ask(
                "browsingContext.navigate", context=firefox.context, url=address, wait="complete"
            )

            assert firefox.after("", "#heading") == "12 themes"
            family = family_of(firefox.after("", "#themes a"))
            assert "●" in firefox.after("", "#labels .theme")
            assert firefox.after(
                "document.querySelector('#themes a').click()", "#heading"
            ).startswith("Theme 0")
            assert family in firefox.after(
                "document.querySelectorAll('#members a')[1].click()", "blockquote"
            )
            assert firefox.after("document.querySelector('#zoom-in').click()", "#labels .topic")
            assert firefox.after("history.back()", "#heading").startswith("Theme 0")
            firefox.socket.close()
        finally:
            firefox.process.terminate()
