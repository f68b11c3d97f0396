import re
from pathlib import Path

import pytest

TOP = Path(__file__).parents[1]
PAGES = [*TOP.glob("*.md"), *TOP.glob("docs/*.md")]


def test_the_configuration_page_is_what_the_code_says(psartm):
    page = (TOP / "docs/configuration.md").read_text()

    assert page == psartm("settings").out, "Run: psartm settings > docs/configuration.md"


def test_the_manual_shows_the_plugin_that_the_tests_run():
    _, code = (TOP / "tests/hooks/plugin.py").read_text().split("\n\n", 1)

    assert code in (TOP / "docs/regularizers.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
