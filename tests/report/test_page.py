"""What a reader can do on the page. All tests share one report, of topics that are made by hand."""

from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from psartm import ARTM
from psartm.analysis.collection import streamed
from psartm.analysis.parts import Lens
from psartm.analysis.report import page_of
from psartm.analysis.report.findings import findings_in
from psartm.tables.table import dense
from tests.report.pages import Page

pytestmark = [
    pytest.mark.needs("chromium-driver"),
    pytest.mark.filterwarnings("ignore:.*duplicates"),
]

N_TOPICS = 40
YEARS = range(1990, 2025)
NER = 0
GENERATION = 1
COMPUTERS = 2
NAMED = 3
ORIGINAL = 36
GENERIC = 38
UNUSED = 39
TWINS = range(30, 36)  # Each is closer to the original than the one before it.
WORDS = [[f"t{topic}w{n}" for n in range(4)] for topic in range(N_TOPICS)]
WORDS[NER][0] = "ner"
WORDS[GENERATION][0] = "generation"
WORDS[COMPUTERS][:2] = "punchcard", "cloud"


def papers():
    """Generation begins in 2015, at one venue. The topic on computers changes its words."""
    for year in YEARS:
        for topic in NER, *[GENERATION] * 2 * (year >= 2015), *range(COMPUTERS, GENERIC):
            words = set(WORDS[topic]) - {"cloud" if year < 2000 else "punchcard"}
            venue = "ACL" if topic == GENERATION or (topic + year) % 2 else "SIGIR"
            yield {"text": sorted(words) * 5, "year": year, "venue": venue}
    yield {"text": WORDS[UNUSED] + WORDS[5] * 3}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    options = {"date_field": "year", "label_field": "venue"}
    estimator = ARTM(N_TOPICS, passes=3, input_options=options).fit(records := list(papers()))
    model = estimator.model_
    phi = np.zeros((len(model.vocabulary), N_TOPICS), np.float32)
    for topic in *range(GENERIC), UNUSED:
        phi[[estimator.vocabulary_[word] for word in WORDS[topic]], topic] = 0.25
    for topic in TWINS:
        phi[:, topic] += (topic - 27) * phi[:, ORIGINAL]
    phi[:, GENERIC] = model.vocabulary.shares * (model.vocabulary.modality_of_row == 0)
    model = replace(
        model,
        phi=replace(model.phi, table=dense(phi / phi.sum(axis=0))),
        names=["Law & <order>" * (topic == NAMED) for topic in range(N_TOPICS)],
        topics=model.topics._replace(shares=np.linspace(0.03, 0.02, N_TOPICS), dead=phi[0] < 0),
        arrays=model.arrays | {"sizes": np.full_like(model.arrays["sizes"], 1000)},
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(
        page_of(
            model,
            findings_in(streamed(Lens(model), estimator._documents(records).chunks())),
            "papers",
        ),
        "utf-8",
    )
    return path.as_uri()


@pytest.fixture
def page(browser, address):
    page = Page(browser, address)
    page.open(0)
    page.wait_for("Topic 0:")
    page["#zoom-all"].click()
    yield page
    assert browser.get_log("browser") == []


def test_a_time_chart_has_year_ticks_a_band_and_a_readout_for_keys_and_the_pointer(page):
    page.open(GENERATION)
    page.wait_for("generation")

    assert page.texts("#trend .tick") == [str(year) for year in range(1990, 2025, 5)]
    assert page["#trend polygon"].rect["height"] > 50
    assert "It rose from 0% in 1990 to 5." in page["#trend"].text
    assert "Left out: 1 document" in page["#trend"].text
    for keys, start in (Keys.HOME, "1990: 0.0% (0.0% to"), (Keys.END + Keys.LEFT, "2023: 5."):
        page["#trend svg"].send_keys(keys)
        assert page["#trend output"].text.startswith(start)
    ActionChains(page.browser, 0).move_to_element(page["#trend circle:nth-of-type(6)"]).perform()
    assert page["#trend output"].text.startswith("1995")


@pytest.mark.parametrize(
    ("years", "labels"),
    [
        ((2025.2, 2026.6), ["Apr 2025", "Jul", "Oct", "2026", "Apr", "Jul"]),
        ((2024, 2024.09), ["1 Jan 2024", "8 Jan", "15 Jan", "22 Jan", "1 Feb"]),
    ],
)
def test_a_short_time_has_ticks_for_months_or_days(page, years, labels):
    ticks = page.browser.execute_script("return dateTicks(...arguments)", *years)

    assert [label for _, label in ticks] == labels


def test_effects_names_and_words_by_period_are_shown(page):
    page.open(f"{GENERATION}?order=rising")
    page.wait_for("generation")
    assert page.listed()[0] == GENERATION
    assert page.texts(".levels th") == ["ACL", "SIGIR"]
    assert page.texts(".levels td:last-child")[1].startswith("0.0% of 6")

    page.open(COMPUTERS)
    page.wait_for("Topic 2:")
    assert page.texts("#eras tr:first-child b") == ["punchcard"]
    assert page.texts("#eras th")[-1].endswith("to 2024")
    assert "cloud" in page["#eras tr:last-child"].text

    page.open(NAMED)
    page.wait_for("Topic 3: Law & <order>")
    assert page.texts("#labels text")[0] == "Law & <order>"


def test_duplicates_are_the_closest_twins_as_links(page):
    page.open(ORIGINAL)
    page.wait_for("Topic 36:")

    assert page.texts("#about a") == ["35", "34", "33", "32"]
    page["#about a"].click()
    page.wait_for("Topic 35:")


def test_junk_topics_are_marked(page):
    page["#flagged"].click()
    assert set(page.listed()) == {*TWINS, ORIGINAL, GENERIC, UNUSED}
    assert page.texts("#list li:nth-last-child(-n+2) .fault") == ["junk "] * 2

    for topic, reason in (GENERIC, "near the word frequencies"), (UNUSED, "of no document"):
        page.open(topic)
        page.wait_for(f"Topic {topic}:")
        assert reason in page["#about"].text


def test_the_header_says_that_training_has_not_converged(page):
    assert page.is_on_screen("header #verdict.fault")
    assert page["#verdict"].text.startswith("Not converged: after 3 passes")


@pytest.mark.parametrize(
    ("query", "topics", "status"),
    [
        ("NER", [NER, GENERIC], "2 topics match."),
        ("law", [NAMED], "1 topic matches."),
        (
            "gener",
            [GENERATION, GENERIC],
            "2 topics and 1 theme match. None has “gener” as a whole word.",
        ),
        ("zebra", [], "No topic matches “zebra”."),
    ],
)
def test_search_matches_whole_words_first_and_says_when_nothing_matches(
    page, query, topics, status
):
    page["#filter"].send_keys(query)

    assert (page.listed(), page["#status"].text) == (topics, status)


def test_dragging_the_map_moves_it_and_does_not_select(page):
    page["#zoom-in"].click()
    circle = page['#map circle[data-to="0"]']
    before = page.view()
    page.open("0?relevance=1")
    page.browser.execute_script("arguments[0].dataset.to = 9", circle)
    step = 40 if before[0] > 250 else -40

    ActionChains(page.browser, 0).drag_and_drop_by_offset(circle, step, 0).perform()
    after_drag = page.browser.current_url
    circle.click()

    page.browser.execute_script("arguments[0].dataset.to = 0", circle)
    assert page.view()[0] != before[0]
    assert after_drag.endswith("#0?relevance=1")
    page.wait_for("Topic 9:")


def test_the_map_has_zoom_buttons_and_follows_the_selection(page):
    for button, size in ("in", 500), ("in", 250), ("in", 125), ("out", 250):
        page[f"#zoom-{button}"].click()
        assert page.view()[2] == size
    assert page.is_on_screen("#map circle.chosen")
    far = next(t for t in range(N_TOPICS) if not page.is_on_screen(f'#map circle[data-to="{t}"]'))

    page[f'#list [data-to="{far}"]'].click()
    page.wait_for(f"Topic {far}:")

    assert page.is_on_screen("#map circle.chosen")
    assert page.view()[2] == 250


@pytest.mark.parametrize(("width", "height"), [(1200, 600), (375, 667)], ids=["desktop", "phone"])
def test_a_new_selection_scrolls_into_view(page, width, height, request):
    page.resize(request, width, height)

    for selector in '#list [data-to="30"]', "#details .link":
        topic = page[selector].get_dom_attribute("data-to")
        page.browser.execute_script(
            "arguments[0].scrollIntoView({block: 'center'})", page[selector]
        )
        page[selector].click()
        page.wait_for(f"Topic {topic}:")
        assert page.is_on_screen("#heading")

    assert page.browser.execute_script("return document.documentElement.scrollWidth") <= width
    if width < 900:
        page["#to-list"].click()
    assert page.is_on_screen("#list .chosen")


def test_back_restores_what_the_controls_show(page):
    def state():
        values = [page[name].get_property("value") for name in ("#filter", "#relevance")]
        return values, page.listed(), page.texts("#words th")

    page["#filter"].send_keys("generation")
    page["#relevance"].send_keys(Keys.HOME)
    before = state()
    page["#list li a"].click()
    page.wait_for("Topic 1:")
    page["#filter"].send_keys("s")
    page["#relevance"].send_keys(Keys.END)

    page.browser.back()
    page.wait_for("Topic 0:")
    assert state() == before == (["generation", "0"], [GENERATION, GENERIC], before[2])
    page.browser.get("about:blank")
    page.browser.back()
    assert state() == before


@pytest.mark.parametrize("name", ["40", "-1", "2x", "length"])
def test_a_link_to_no_topic_says_so(page, name):
    page.open(name)

    page.wait_for(f"There is no topic {name}")
    assert "0 to 39" in page["#about"].text
    assert not page["#words"].is_displayed()
