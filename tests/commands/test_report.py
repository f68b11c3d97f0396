"""The report in headless Chromium, which must be on the path with its driver."""

import csv
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from psartm import ARTM, load
from psartm.storage.model_file import write_model
from psartm.tables.table import dense

ATTACK = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1>"
QUIET = "headless", "disable-gpu", "disable-background-networking", "disable-quic"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in *QUIET, "host-resolver-rules=MAP * ~NOTFOUND", "window-size=1400,1000":
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(browser):
    def select(selector):
        return browser.find_elements("css selector", selector)

    def opened():
        browser.get(Path("report.html").absolute().as_uri())
        return select

    yield opened
    assert browser.get_log("browser") == []


@pytest.mark.needs("chromium-driver")
def test_a_report_shows_topics_documents_and_time_and_text_stays_text(psartm, browser, page):
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "text", "tag", "year")]
            + [(ATTACK, f"{ATTACK} tax law said said said n{n}", ATTACK, 2020) for n in range(9)]
            + [(n, f"cat dog said said said n{n}", "pets", 2021) for n in range(9)]
        )
    psartm("train a.csv -o run --topics 2 --label-field tag --date-field year")
    psartm("report run")
    select = page()

    assert select("blockquote small")[0].text.startswith(ATTACK)
    assert select("#others p")[0].text.startswith(ATTACK)
    assert browser.execute_script("return [window.hit, document.images.length]") == [None, 0]

    select("#filter")[0].send_keys("CAT")
    [pets] = [item for item in select("#list li") if item.is_displayed()]
    pets.click()
    assert "cat dog" in select("blockquote")[0].text
    early, late = (float(point.get_attribute("cy")) for point in select("#trend circle"))
    assert late < early  # Higher up.
    assert select("#curves figcaption")[0].text == "perplexity"
    for key, leader in (Keys.END, "said"), (Keys.HOME, "cat"):
        select("#relevance")[0].send_keys(key)
        assert select("#words th")[0].text == leader


@pytest.mark.slow
@pytest.mark.needs("chromium-driver")
def test_a_thousand_topics_with_a_dead_and_two_alike(psartm, browser, page):
    random = np.random.default_rng(0)
    model = ARTM(1000, passes=1).fit(random.poisson(0.05, (300, 2000)) * 100).model_
    phi = random.dirichlet(np.full(2000, 0.02), 1000).T.astype(np.float32)
    phi[:, 7], phi[:, 900] = phi[:, 5], 0
    topics = model.topics._replace(dead=np.arange(1000) == 900)
    write_model(Path("model.h5"), replace(model, topics=topics), [dense(phi)])
    psartm("report model.h5")
    select = page()

    assert len(select("#map circle")) == 1000
    select("#flagged")[0].click()
    flagged = select("#list li:not(.unmatched) button")
    assert {int(button.get_attribute("data-topic")) for button in flagged} == {5, 7, 900}
    select('#map [data-topic="7"] circle')[0].click()
    WebDriverWait(browser, 30).until(lambda _: "duplicates topic 5" in select("#about")[0].text)
    assert select("#words th")[0].text in load("model.h5").top_words(5).iloc[7].tolist()
    assert Path("report.html").stat().st_size < 5e6


def test_a_report_can_leave_all_text_out_and_replaces_only_a_report(psartm, refused):
    Path("a.txt").write_text("cat dog of ours\ntax law\n")
    psartm("train a.txt -o run --topics 2")

    psartm("report run")
    assert "of ours" in Path("report.html").read_text()
    psartm("report run --no-documents")
    assert "of ours" not in Path("report.html").read_text()
    assert refused("report run -o a.txt").is_refusal("other data")
