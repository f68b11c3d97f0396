import csv
import re
import shlex
from pathlib import Path

import pytest

from psartm import load
from tests.planted import plant

TOP = Path(__file__).parents[1]
PAGES = [*TOP.glob("*.md"), *TOP.glob("docs/*.md")]


def test_the_configuration_page_is_what_the_code_says(psartm):
    page = (TOP / "docs/configuration.md").read_text()

    assert page == psartm("settings").out, "Run: psartm settings > docs/configuration.md"


def test_the_manual_shows_the_plugin_that_the_tests_run():
    _, code = (TOP / "tests/hooks/plugin.py").read_text().split("\n\n", 1)

    assert code in (TOP / "docs/regularizers.md").read_text()


def test_the_commands_of_the_tutorial_run(psartm):
    def row(number, counts):
        words = " ".join(f"w{word}" for word in counts.nonzero()[0])
        title = f"On galaxy formation, w{number}"
        return number, title, f"{words} let", f"c{number % 3}; all", f"2024-0{1 + number % 9}"

    rows = [row(*paper) for paper in enumerate(plant(documents=90).counts)]
    for name, own in ("papers.csv", rows[:60]), ("new.csv", rows[60:]):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([("ID", "Title", "Abstract", "Categories", "Month"), *own])
    page = (TOP / "docs/tutorial.md").read_text().replace("\\\n", "")

    lines = re.findall(r"^psartm (.*)", page, re.MULTILINE)
    commands = [shlex.split(line, comments=True) for line in lines]
    said = {words[0]: psartm("", *words).out for words in commands}

    assert "On galaxy formation" in Path("report.html").read_text()
    assert said["themes"].count("%  ") == 12
    assert said["stability"].count("/3 ") == 13
    assert "| 10: Robots |" in Path("topics.md").read_text()
    assert "Robots" in Path("trends.csv").read_text()
    assert Path("trends.png").read_bytes().startswith(b"\x89PNG")
    sentence = re.search(r"We then .*", said["describe"])[0]
    assert sentence in page.replace("\n> ", " ")
    assert load("later").top_words().index[10] == "topic_10_Robots"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
