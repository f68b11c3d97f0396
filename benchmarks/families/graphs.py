"""What word graphs do for GCTM and for streaming LDA, with their default settings."""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.common import data as loading
from benchmarks.common import report
from benchmarks.common.data import Data
from benchmarks.families import drift
from benchmarks.families.streams import SIZES, TOPICS, frequencies_of, lpp, scores_of
from psartm import PsartmWarning
from psartm.ingest.graphs import word_graph
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.config import Config
from psartm.training.start import train

SEEDS = 0, 1, 2
NOISE = 0.25  # The noise words added to a document, as a fraction of its length.
GRAPHS = report.Table("graphs", "model | perplexity | LPP | with noise words", keys=1)
BALANCE = report.Table("minibatches", "model | perplexity | largest topic | duplicates", 1)
DRIFT = report.Table(
    "graphs under drift", "model | LPP after a change | final LPP on all classes", 1
)
TIMES = report.Table("graph times", "topics | `svb_pp` | `svb_pp`, graph | `gctm`, graph", 1)
FAMILIES = {"`gctm`": "gctm", "`svb_pp`": "streaming_lda"}


class Contest:
    """Trains the models on one corpus. Each graph is built once, and given as a list of edges."""

    def __init__(self, data: Data, arguments: argparse.Namespace, folder: Path) -> None:
        self.data = data
        self._vectors = arguments.vectors
        self._folder = folder
        with data.corpus() as corpus:
            self._words = np.array(corpus.vocabulary.tokens)
            start = time.perf_counter()
            self._edges = {"vectors": word_graph(corpus.vocabulary, vectors=self._vectors).edges}
            print(f"The vectors' graph took {time.perf_counter() - start:.1f} s.")
            self._edges["WordNet"] = word_graph(corpus.vocabulary, wordnet=arguments.wordnet).edges

    def model(self, corpus: Corpus, name: str, seed: int = 0, **more: Any) -> Model:
        """`name` is a key of FAMILIES, a comma, and the kind of graph."""
        family, graph = name.split(", ")
        options = {"family": FAMILIES[family], "n_topics": TOPICS} | self._graph(graph, seed) | more
        tables = {"model": options, "train": {"seed": seed}, "cluster": {"threads": 1}}
        return train(corpus, Config.of(tables)).model()

    def _graph(self, kind: str, seed: int) -> dict[str, Path]:
        if kind == "no graph":
            return {}
        words = self._words
        edges = sparse.triu(self._edges.get(kind, self._edges["vectors"]))
        if kind == "shuffled":
            words = np.random.default_rng(seed).permutation(words)
        lines = zip(words[edges.row], words[edges.col], edges.data.tolist(), strict=True)
        path = self._folder / "edges.txt"
        path.write_text("".join(f"{u} {v} {w}\n" for u, v, w in lines))
        return {"graph": path} | ({"features": self._vectors} if "features" in kind else {})


def names(*graphs: str) -> list[str]:
    """Each family with each graph. Only GCTM takes features."""
    pairs = ((family, graph) for family in FAMILIES for graph in graphs)
    return [f"{f}, {graph}" for f, graph in pairs if f == "`gctm`" or "features" not in graph]


def with_noise(data: Data) -> Data:
    """Add words that are drawn uniformly from the vocabulary to the training documents."""
    random = np.random.default_rng(0)
    n_documents, n_words = data.train.shape
    owners = np.arange(n_documents).repeat(random.poisson(NOISE * data.train.sum(axis=1)))
    entries = np.ones(len(owners)), (owners, random.integers(n_words, size=len(owners)))
    return replace(data, train=data.train + sparse.csr_array(entries, data.train.shape))


def graphs(contest: Contest) -> Iterator[report.Row]:
    data = contest.data
    baseline = data.perplexity(frequencies_of(data))

    def perplexities(models: list[Model]) -> str:
        own = [100 * (data.perplexity(m.phi.array("text")) / baseline - 1) for m in models]
        return f"{np.mean(own):+.1f}% ± {np.abs(own - np.mean(own)).max():.1f}"

    with data.corpus() as clean, with_noise(data).corpus() as noisy:
        for name in names("no graph", "shuffled", "WordNet", "vectors", "vectors and features"):
            first, second = ([contest.model(c, name, s) for s in SEEDS] for c in (clean, noisy))
            mean = np.mean([lpp(data.test, m.phi.array("text"), m.topics.prior) for m in first])
            yield GRAPHS.row(name, perplexities(first), f"{mean:.2f}", perplexities(second))


def minibatches(contest: Contest) -> Iterator[report.Row]:
    with contest.data.corpus() as corpus:
        for name in names("no graph", "WordNet", "vectors"):
            if name != "`svb_pp`, no graph":
                models = (contest.model(corpus, name, minibatch=size) for size in SIZES)
                cells = zip(*(scores_of(contest.data, model) for model in models), strict=True)
                perplexity, _, *balance = map(" / ".join, cells)
                yield BALANCE.row(name, perplexity, *balance)


def drifting(contest: Contest) -> Iterator[report.Row]:
    steps = drift.PER_CLASS // drift.MINIBATCH

    def scores(model: Model) -> tuple[float, float]:
        curves = np.reshape([own["lpp"] for own in model.history], (-1, steps))
        final = lpp(contest.data.test, model.phi.array("text"), model.topics.prior)
        return curves[1:, 1 : 1 + drift.EARLY].mean(), final

    with contest.data.corpus() as corpus:
        for name in names("no graph", "shuffled", "vectors"):
            own = [scores(contest.model(corpus, name, s, minibatch=drift.MINIBATCH)) for s in SEEDS]
            yield DRIFT.row(name, *(f"{mean:.2f}" for mean in np.mean(own, axis=0)))


def times(contest: Contest) -> Iterator[report.Row]:
    def seconds(name: str, **more: Any) -> str:
        start = time.perf_counter()
        contest.model(corpus, name, **more)
        return f"{time.perf_counter() - start:.1f} s"

    with contest.data.corpus() as corpus:
        contest.model(corpus, "`gctm`, vectors", first_rounds=1, rounds=1)  # It loads the kernels.
        for n in TOPICS, 10 * TOPICS:
            own = ("`svb_pp`, no graph", "`svb_pp`, vectors", "`gctm`, vectors")
            yield TIMES.row(n, *(seconds(name, n_topics=n) for name in own))


def main() -> None:
    tables = {"graphs": graphs, "minibatches": minibatches, "drift": drifting, "times": times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    loading.add_arguments(parser)
    report.add_arguments(parser)
    parser.add_argument("--vectors", type=Path, required=True, help="a model, or word vectors")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--field", help="for drift: the field whose first tag is the class")
    parser.add_argument("--classes", nargs="+", help="for drift: the classes, in their order")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    if arguments.table == "drift":
        classes, words = drift.by_class(arguments)
        parts = slice(drift.HELD_OUT, None), slice(drift.HELD_OUT)
        first, second = (sparse.vstack([own[part] for own in classes], "csr") for part in parts)
        seen = np.flatnonzero(first.sum(axis=0))
        data = Data(first[:, seen], second[:, seen], [words[word] for word in seen])
    else:
        data = loading.load(arguments)
    print(data)
    with TemporaryDirectory() as folder:
        rows = tables[arguments.table](Contest(data, arguments, Path(folder)))
        report.update(arguments.out, arguments.name, rows)
