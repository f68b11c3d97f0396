"""The author-topic samplers, compared with each other and with gensim, and how they scale."""

import argparse
import resource
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import AuthorTopicModel
from scipy import sparse

from benchmarks import plots, report
from benchmarks.contenders import timed
from benchmarks.contenders.ours import Psartm
from benchmarks.data import imported, wide
from benchmarks.jobs import train
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table, speed_up
from psartm.analysis.authors import Authors
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import Document
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import read_documents
from psartm.models.sampling.options import AuthorOptions
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.util.input_options import InputOptions

METHODS = "gibbs", "mcatm", "mhatm", "ergodic"
DEFAULT = AuthorOptions().method
TOPICS, SUBSET, HELD_OUT = 100, 6000, 600
ALPHA = 0.5  # Both programs predict much better with this prior than with 0.1.
TURNS, PEER_PASSES = (1, 1, 1, 2, 5, 10, 10, 20, 25, 25, 25, 25), 5
TIMED_SWEEPS = {"model.lda_sweeps": 1, "train.passes": 3}  # The one LDA sweep is not timed.
SAMPLERS = Table(
    "families.md",
    "author samplers",
    "method | held-out perplexity | against `gibbs` | time",
    keys=1,
)
GENSIM = Table(
    "families.md", "author gensim", "gensim's perplexity | gensim's time | psartm's time | speed-up"
)
MANY_TOPICS = Table(
    "families.md",
    "author topics",
    "authors | sweep at T = 100 | sweep at T = 10,000 | ratio | peak memory",
)


def settings(method: str) -> dict[str, object]:
    return {"model.family": "author_topic", "model.method": method}


def quality(documents: list[Document], arguments: argparse.Namespace) -> Iterator[Row]:
    """Compare the held-out perplexity of all samplers and of gensim over time."""
    with on_cores(1), imported(documents[HELD_OUT:], raw_text=False) as corpus:
        chunk = encode(Group(0, list(documents[:HELD_OUT])), Tokenizer())
        test, curves = chunk.batch(corpus.vocabulary.rows_of(chunk.tokens)), {}
        for method in METHODS:
            Psartm(corpus, TOPICS, 1, settings(method)).train(2)  # Compile before timing.
        prior = {"model.alpha": ALPHA}
        runs = {m: Psartm(corpus, TOPICS, 1, settings(m) | prior) for m in METHODS}
        for sweeps in TURNS:
            for method, run in runs.items():
                run.train(sweeps)
                point = sum(run.pass_seconds), Authors(run.model()).likelihood(test).perplexity
                curves.setdefault(method, []).append(point)
        curves["gensim"] = list(_gensim(corpus, test))

    _, standard = curves["gibbs"][-1]
    for method in METHODS:
        seconds, perplexity = curves[method][-1]
        gap = "" if method == "gibbs" else f"{perplexity / standard - 1:+.1%}"
        yield SAMPLERS.row(f"`{method}`", f"{perplexity:.0f}", gap, f"{seconds:.0f} s")
    theirs, level = min(curves["gensim"], key=lambda point: point[1])
    # The curve is not monotonic, so our time is that from which it stays below gensim's level.
    time, ratio = "not reached", ""
    for seconds, _ in takewhile(lambda point: point[1] <= level, reversed(curves[DEFAULT])):
        time, ratio = f"{seconds:.1f} s", speed_up(seconds, theirs)
    yield GENSIM.row(f"{level:.0f}", f"{theirs:.0f} s", time, ratio)
    with plots.panels(arguments, "authors quality", f"{TOPICS} topics, one core") as [axis]:
        for name, points in curves.items():
            seconds, perplexities = zip(*points, strict=True)
            axis.semilogx(seconds, perplexities, ".-", label=name)
        axis.set(xlabel="seconds", ylabel="held-out perplexity, given the authors")


def _gensim(corpus: Corpus, test: Batch) -> Iterator[tuple[float, float]]:
    """After each of gensim's passes: the seconds so far, and the perplexity given the authors."""
    words, names = corpus.vocabulary.modalities.values()
    counts = sparse.vstack([wide(corpus, index) for index in range(corpus.n_batches)], "csr")
    bags = list(Sparse2Corpus(sparse.csr_matrix(counts[:, : words.stop]), documents_columns=False))
    links = counts[:, names.start :].tolil()
    model = AuthorTopicModel(
        num_topics=TOPICS,
        id2word=dict(enumerate(map(str, words))),
        alpha=ALPHA,
        eta=0.01,
        eval_every=0,
        random_state=0,
    )
    held = sparse.csr_array(
        (test.counts, test.rows[test.words], test.indptr), (test.n_documents, names.stop)
    )
    known = held[np.flatnonzero(held[:, names.start :].sum(axis=1))]
    step = partial(model.update, bags, dict(enumerate(links.T.rows)), dict(enumerate(links.rows)))
    seconds = 0.0
    for _ in range(PEER_PASSES):
        seconds, step = seconds + timed(step), model.update
        gamma = model.state.gamma[[model.author2id[author] for author in range(len(names))]]
        mixes = known[:, names.start :] @ (gamma / gamma.sum(axis=1, keepdims=True))
        chances = mixes / mixes.sum(axis=1, keepdims=True) @ model.get_topics()
        tokens = known[:, : words.stop]
        yield seconds, float(np.exp(-(tokens * np.log(chances)).sum() / tokens.sum()))


def growth(documents: list[Document], arguments: argparse.Namespace) -> Iterator[Row]:
    """Plot the time of a sweep against the documents, topics and workers. There is no table."""

    def sweep(method: str, size: int = 3000, topics: int = TOPICS, workers: int = 0) -> float:
        options = TIMED_SWEEPS | {"model.n_topics": topics, "cluster.threads": 1}
        with imported(documents[:size], raw_text=False) as corpus:
            return train(corpus.path, settings(method) | options, 1 + workers).pass_seconds

    axes = {"size": (1500, 3000, 6000), "topics": (100, 1000, 10_000), "workers": (1, 2)}
    with plots.panels(arguments, "authors growth", "Seconds for a sweep", 3) as panels:
        for axis, (name, values) in zip(panels, axes.items(), strict=True):
            for method in METHODS:
                seconds = [sweep(method, **{name: value}) for value in values]
                axis.semilogx(values, seconds, "o-", label=method)
            axis.set_ylim(bottom=0)
            axis.set_xticks([], minor=True)
            axis.set_xticks(values, map(str, values))
            axis.set(xlabel={"size": "documents", "workers": "worker ranks"}.get(name, name))
    return iter(())


def many_topics(path: Path) -> Iterator[Row]:
    """Time the `ergodic` sampler at 100 and at 10,000 topics."""
    few, many = (
        train(path, settings("ergodic") | TIMED_SWEEPS | {"model.n_topics": n}).pass_seconds
        for n in (100, 10_000)
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    with Corpus(path) as corpus:
        _, authors = corpus.vocabulary.modalities.values()
    times = f"**{many / few:.1f}x**"
    yield MANY_TOPICS.row(
        f"{len(authors):,}", f"{few:.0f} s", f"{many:.0f} s", times, f"{peak:.1f} GiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.authors", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus imported with --author-field")
    parser.add_argument("--only", choices=["quality", "growth", "many_topics"], required=True)
    parser.add_argument("--skip", type=int, default=0, help="documents before the subset")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "All sweeps were LDA's")  # Each curve starts with these.
    if arguments.only == "many_topics":
        rows = many_topics(arguments.corpus)
    else:
        # Take consecutive papers. In a random sample, most authors would have only one.
        papers = islice(read_documents([arguments.corpus], InputOptions()), arguments.skip, None)
        subset = list(islice(papers, SUBSET + HELD_OUT))
        subset = [subset[i] for i in np.random.default_rng(0).permutation(len(subset))]
        rows = (quality if arguments.only == "quality" else growth)(subset, arguments)
    report.update(arguments.out, arguments.name, rows)


if __name__ == "__main__":
    main()
