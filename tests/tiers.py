"""Marks for the three tiers of tests, and for tests that need a system package.

`make test` leaves out the tests that are marked slow. A test of a few seconds or more is slow,
unless it is the quickest test of its feature. A case that only repeats what another one tests is a
drill, and runs only with `pytest --drill`.
"""

import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

WORDNET = Path("/usr/share/wordnet")
# Whether each package is installed that `pytest.mark.needs` can name, as Debian or PyPI calls it.
IS_INSTALLED = {
    "chromium-driver": lambda: bool(shutil.which("chromedriver")),
    "firefox-esr": lambda: shutil.which("firefox-esr"),
    "gcc": lambda: bool(shutil.which("cc")),
    "libc6-dev": Path("/usr/include/dlfcn.h").exists,
    "sentence-transformers": lambda: bool(find_spec("sentence_transformers")),
    "texlive-lang-cyrillic": lambda: _tex_has("t2aenc.def"),
    "texlive-latex-recommended": lambda: _tex_has("booktabs.sty"),
    "wordnet-base": (WORDNET / "data.noun").exists,
}


def _tex_has(name):
    if not shutil.which("pdflatex"):
        return False
    return subprocess.run(["kpsewhich", name], capture_output=True, check=False).returncode == 0


def slow(*values):
    """One case of a parametrized test, in the slow tier."""
    return pytest.param(*values, marks=pytest.mark.slow)


def drill(*values):
    """One case of a parametrized test, among the drills."""
    return pytest.param(*values, marks=pytest.mark.drill)


def drill_except(usual, cases):
    """The cases of a parametrized test. Only those that are listed in `usual` are no drills."""
    return _marked(drill, usual, cases)


def slow_except(fast, cases):
    """The cases of a parametrized test. Only those that are listed in `fast` are not slow."""
    return _marked(slow, fast, cases)


def _marked(mark, exempt, cases):
    assert all(case in cases for case in exempt)
    return [
        case if case in exempt else mark(*case) if isinstance(case, tuple) else mark(case)
        for case in cases
    ]
