import gc
import json
import signal
import sys
import warnings
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from psartm import ARTM, cli
from psartm.runtime.signals import STOP_SIGNALS
from psartm.storage.corpus_file import Corpus
from tests import planted
from tests.themes.planted import papers
from tests.tiers import IS_INSTALLED

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-packages",
        action="store_true",
        help="Fail a test that needs a missing system package, and do not skip it.",
    )
    parser.addoption("--drill", action="store_true", help="Run all repetitions of the tests.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--drill"):
        config.hook.pytest_deselected(
            items=[own for own in items if own.get_closest_marker("drill")]
        )
        items[:] = [own for own in items if not own.get_closest_marker("drill")]


@pytest.hookimpl(tryfirst=True)  # Fixtures may need the package too.
def pytest_runtest_setup(item):
    needed = [package for mark in item.iter_markers("needs") for package in mark.args]
    if missing := [package for package in needed if not IS_INSTALLED[package]()]:
        end = pytest.fail if item.config.getoption("--require-packages") else pytest.skip
        end(f"Install {' and '.join(missing)}.")


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def is_refusal(self, *words):
        """Exit code 2 and one line that holds all the words."""
        assert (self.code, self.err.count("\n")) == (2, 1), self.err
        return all(str(word) in self.err for word in words)


@pytest.fixture
def psartm(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, in an empty folder. By default it must succeed."""
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}

    def run(words, *more, check=True):
        monkeypatch.setattr(sys, "argv", ["psartm", *words.split(), *map(str, more)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as end:
            cli.main()
        gc.unfreeze()  # Otherwise the garbage of all earlier tests would stay.
        for number, handler in handlers.items():
            signal.signal(number, handler)
        result = Result(end.value.code, *capsys.readouterr())
        assert result.code == 0 or not check, result.err
        return result

    return run


@pytest.fixture
def refused(psartm):
    return lambda words, *more: psartm(words, *more, check=False)


@pytest.fixture(scope="session")
def corpus_path(tmp_path_factory):
    """120 documents in 11 batches, with words and tags."""
    path = tmp_path_factory.mktemp("corpus") / "small.h5"
    return planted.write_corpus(path, planted.documents_of(planted.plant()), batch_size=11)


@pytest.fixture(scope="session")
def corpus(corpus_path):
    with Corpus(corpus_path) as opened:
        yield opened


@pytest.fixture(scope="session")
def themed_run(tmp_path_factory):
    """49 subjects and the background, trained on the papers of `tests.themes.planted`."""
    folder = tmp_path_factory.mktemp("themes")
    (folder / "papers.jsonl").write_text("\n".join(map(json.dumps, papers())))
    options = {"date_field": "year", "label_field": "venue"}
    with warnings.catch_warnings(action="ignore"):  # One topic is a duplicate.
        ARTM(50, input_options=options, run_folder=folder / "run").fit(folder / "papers.jsonl")
    return folder / "run"


@pytest.fixture(scope="session")
def graph(tmp_path_factory):
    """Edges among the planted words."""
    path = tmp_path_factory.mktemp("graph") / "edges.txt"
    path.write_text("".join(f"w{n} w{(7 * n + 3) % 60} {0.2 + n % 5 / 5}\n" for n in range(60)))
    return path
