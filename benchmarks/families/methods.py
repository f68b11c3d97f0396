"""The held-out perplexity of each method that is not a stream, against that of word frequencies."""

import argparse
import warnings
from collections.abc import Iterator

from benchmarks.common import data as loading
from benchmarks.common import report
from benchmarks.common.data import Data
from benchmarks.families.streams import against_frequencies, model_of
from psartm import PsartmWarning

PLAIN = {
    "`artm`": {},
    "`gibbs`": {"family": "lda"},
    "`vb`": {"family": "lda", "method": "vb"},
    "`map`": {"family": "lda", "method": "map"},
}
METHODS = report.Table("methods", " | ".join(["topics", *PLAIN, "`vb` against `gibbs`"]), keys=1)
TAGGED = report.Table("tagged methods", "family | topics | perplexity", keys=1)


def plain(data: Data, n_topics: int) -> Iterator[report.Row]:
    with data.corpus() as corpus:
        phis = {
            name: model_of(corpus, options | {"n_topics": n_topics}).phi.array("text")
            for name, options in PLAIN.items()
        }
    gap = data.perplexity(phis["`vb`"]) / data.perplexity(phis["`gibbs`"]) - 1
    cells = (against_frequencies(data, phi) for phi in phis.values())
    yield METHODS.row(n_topics, *cells, f"{gap:+.1%}")


def tagged(data: Data, family: str, n_topics: int) -> Iterator[report.Row]:
    """The held-out documents are scored from their words alone. Labels set their own number."""
    options = {"family": family} | ({"n_topics": n_topics} if family == "author_topic" else {})
    with data.corpus(more=data.tags) as corpus:
        phi = model_of(corpus, options).phi.array("text")
    yield TAGGED.row(f"`{family}`", phi.shape[1], against_frequencies(data, phi))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    loading.add_arguments(parser)
    report.add_arguments(parser)
    parser.add_argument("--topics", type=int, default=50)
    parser.add_argument("--tags", nargs=2, metavar=("FAMILY", "FIELD"), help="train only this one")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    family, field = arguments.tags or (None, None)
    data = loading.load(arguments, field)
    n_topics = arguments.topics
    rows = tagged(data, family, n_topics) if family else plain(data, n_topics)
    report.update(arguments.out, arguments.name, rows)
