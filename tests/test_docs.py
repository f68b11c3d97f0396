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
        return (
            number,
            "On galaxy formation, in rm",
            words,
            f"c{number % 3}; all",
            f"2024-0{1 + number % 9}",
        )

    rows = [row(*paper) for paper in enumerate(plant(documents=90).counts)]
    for name, own in ("papers.csv", rows[:60]), ("new.csv", rows[60:]):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([("ID", "Title", "Abstract", "Categories", "Month"), *own])
    page = (TOP / "docs/tutorial.md").read_text().replace("\\\n", "")

    commands = map(shlex.split, re.findall(r"^psartm (.*)", page, re.MULTILINE))
    said = {words[0]: psartm("", *words).out for words in commands}

    assert "On galaxy formation" in Path("report.html").read_text()
    assert said["stability"].count("/3 ") == 50
    assert " 34 " in next(line for line in said["topics"].splitlines() if "[Speech]" in line)
    assert "Robot learning" in Path("trends.csv").read_text()
    assert Path("trends.png").read_bytes().startswith(b"\x89PNG")
    sentence = re.search(r"We then .*", said["describe"])[0]
    assert sentence in page.replace("\n> ", " ")
    assert load("later").top_words().index[34] == "topic_34_Speech"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
