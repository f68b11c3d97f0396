"""The command `report`, from a user's files to the page in a browser."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from psartm import ARTM, load
from psartm.analysis.report import topic_map
from psartm.analysis.report.training import training_of
from psartm.scores.likeness import topic_directions
from psartm.storage.model_file import write_model
from psartm.tables.table import dense
from tests.planted import plant

ATTACK = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1>"


@pytest.fixture
def page(browser):
    def select(selector):
        return browser.find_elements("css selector", selector)

    def opened(fragment=""):
        browser.get("about:blank")
        browser.get(f"{Path('report.html').absolute().as_uri()}#{fragment}")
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
    select("#filter")[0].send_keys("tax", Keys.ENTER)

    assert select("blockquote small")[0].text.startswith(ATTACK)
    assert select("#others p")[0].text.startswith(ATTACK)
    assert browser.execute_script("return [window.hit, document.images.length]") == [None, 0]

    select("#filter")[0].clear()
    select("#filter")[0].send_keys("CAT")
    select("#list a")[0].click()
    assert "cat dog" in select("blockquote")[0].text
    early, late = (float(point.get_attribute("cy")) for point in select("#trend circle"))
    assert late < early  # Higher up.
    assert select("#curves figcaption")[0].get_property("textContent") == "perplexity"
    for key, leader in (Keys.END, "said"), (Keys.HOME, "cat"):
        select("#relevance")[0].send_keys(key)
        assert select("#words th")[0].text == leader


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Training has not gone far enough")
@pytest.mark.needs("chromium-driver")
def test_a_thousand_topics_with_a_dead_and_two_alike(psartm, browser, page):
    random = np.random.default_rng(0)
    model = ARTM(1000, passes=1).fit(random.poisson(0.05, (300, 2000)) * 100).model_
    phi = random.dirichlet(np.full(2000, 0.02), 1000).T.astype(np.float32)
    phi[:, 7] = phi[:, 5]
    phi[:, 900] = 0
    topics = model.topics._replace(dead=np.arange(1000) == 900)
    write_model(Path("model.h5"), replace(model, topics=topics), [dense(phi)])
    psartm("report model.h5")
    select = page()

    assert len(select("#map circle")) == 1000
    select("#flagged")[0].click()
    flagged = select("#list a")
    assert {int(button.get_attribute("data-to")) for button in flagged} == {5, 7, 900}
    select('#map circle[data-to="7"]')[0].click()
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


@pytest.mark.needs("chromium-driver")
def test_a_report_covers_all_inputs_of_an_update_or_says_what_it_lacks(psartm, page):
    for name, year in ("a", 2020), ("b", 2021):
        rows = (
            f"{text} {name}{n},{year},{n}\n" for n, text in enumerate(["cat dog", "tax law"] * 5)
        )
        Path(f"{name}.csv").write_text("text,year,pages\n" + "".join(rows))
    psartm("train a.csv -o first --topics 2 --date-field year")
    psartm("update first b.csv -o run")

    assert "20 documents" in psartm("report run --by pages").out
    select = page(0)
    assert (len(select("#trend circle")), select("#note")[0].text) == (2, "")
    assert "SHARE BY PAGES" in select("#details")[0].text

    shutil.rmtree("first")
    psartm("report run")
    assert "10 documents" in page()("#summary")[0].text
    assert "no longer at hand" in select("#note")[0].text
    assert str(Path.cwd()) not in Path("report.html").read_text()

    psartm("report run/model.h5")
    assert "without documents" in page()("#note")[0].text


@pytest.mark.parametrize(
    ("passes", "converged"), [(None, True), (60, True), (3, False), (1, False)]
)
def test_the_verdict_on_convergence_follows_the_training(passes, converged):
    model = ARTM(4, passes=passes).fit(plant().counts).model_

    assert training_of(model)["converged"] is converged
    assert training_of(replace(model, steps=[]))["converged"] is converged


def test_thousands_of_dead_topics_are_not_laid_out(monkeypatch):
    model = ARTM(8).fit(np.random.default_rng(0).poisson(1, (40, 30))).model_
    shares = np.append(model.topics.shares, np.zeros(8000))
    directions = sparse.vstack([topic_directions(model), sparse.csr_array((8000, 30))], "csr")
    sizes = []
    embedded = topic_map._embedded
    monkeypatch.setattr(
        topic_map, "_embedded", lambda x, t: sizes.append(x.shape[0]) or embedded(x, t)
    )

    places = topic_map.circles_of(shares, directions, [[0, 1, 2], [3, 4, 5, 6, 7]])

    assert sizes == [8]
    assert len(np.unique(places[:, :2].round(4), axis=0)) == 8008
    assert places[8:, 1].min() > (places[:8, 1] + places[:8, 2]).max()
    assert 0 <= places.min() < places.max() <= 1
