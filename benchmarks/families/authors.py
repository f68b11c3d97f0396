"""The author-topic samplers, compared with each other and with gensim, and how they scale."""

import argparse
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, product, takewhile
from pathlib import Path
from statistics import median

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import AuthorTopicModel
from scipy import sparse
from scipy.special import gammaln

from benchmarks.common import plots, report
from benchmarks.common.data import imported, wide
from benchmarks.common.jobs import train
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders import timed
from benchmarks.contenders.ours import Psartm
from psartm.analysis.authors import Authors
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import Document
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import read_documents
from psartm.models.families import inference_from_words
from psartm.models.sampling.options import AuthorOptions
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.util.input_options import InputOptions

METHODS = "gibbs", "mcatm", "mhatm", "ergodic"
LDA_SWEEPS = AuthorOptions().lda_sweeps
TOPICS = 100
HELD_OUT = 600
AUTHOR_SWEEPS = 12
TURN = 4
PAPERS = {"quality": 6000, "samplers": 12_000, "growth": 6000}
# gensim predicts much better with this alpha than with its default.
PEER_ALPHA = 0.5
PEER_PASSES = 5
LEAST_PAPERS = 8
LOST_SHARE = 0.1
# Only the last two sweeps are timed.
TIMED_SWEEPS = {"model.lda_sweeps": 1, "train.passes": 3}
GENSIM = Table(
    "author gensim",
    "gensim | psartm reaches that perplexity | psartm when it stops",
)
ANCHOR = Table("author anchor", "settings | perplexity | authors who lose their main topic", 1)
SAMPLERS = Table(
    "author samplers",
    "topics | method | a sweep | perplexity | log probability of the sample",
    keys=2,
)


def settings(method: str) -> dict[str, object]:
    return {"model.family": "author_topic", "model.method": method}


@contextmanager
def split(documents: list[Document]) -> Iterator[tuple[Corpus, Batch]]:
    """The corpus to train on, and the papers that are held out. It leaves only one core."""
    with on_cores(1), imported(documents[HELD_OUT:]) as corpus:
        chunk = encode(Group(0, list(documents[:HELD_OUT])), Tokenizer())
        yield corpus, chunk.batch(corpus.vocabulary.rows_of(chunk.tokens))


def _perplexity(run: Psartm, test: Batch) -> float:
    return Authors(run.model()).likelihood(test).perplexity


def quality(documents: list[Document], _: argparse.Namespace) -> Iterator[Row]:
    """Compare the defaults with gensim, and with a model that is only the last sample."""
    with split(documents) as (corpus, test):
        Psartm(corpus, TOPICS, 1, settings("auto")).train(LDA_SWEEPS + 1)  # Compile before timing.
        theirs, level = min(_gensim(corpus, test), key=lambda point: point[1])
        ours, stepped = (Psartm(corpus, TOPICS, 1, settings("auto")) for _ in range(2))
        whole = ours.train(None)
        # The sweeps of LDA do not count, and the perplexity has to stay below the level.
        curve = {}
        reached = "not before it stops"
        for sweeps in [*range(LDA_SWEEPS + 1, len(ours.pass_seconds), 5), len(ours.pass_seconds)]:
            stepped.train(sweeps - len(stepped.pass_seconds))
            curve[sweeps] = _perplexity(stepped, test)
        for sweeps in takewhile(lambda n: curve[n] <= level, reversed(curve)):
            own = sum(ours.pass_seconds[:sweeps])
            reached = f"{own:.1f} s, in sweep {sweeps}: {speed_up(own, theirs)} sooner"
        last = f"{_perplexity(ours, test):.0f} in {whole:.0f} s"
        yield GENSIM.row(f"{level:.0f} in {theirs:.0f} s", reached, last)

        plain = {"model.anchor": False, "model.average": False}
        sample = Psartm(corpus, TOPICS, 1, settings("auto") | plain)
        sample.train(len(ours.pass_seconds))
        for name, run in ("the defaults", ours), ("the last sample, without the anchor", sample):
            yield ANCHOR.row(name, f"{_perplexity(run, test):.0f}", _lost(corpus, run.model()))


def _lost(corpus: Corpus, model: Model) -> str:
    """How many prolific authors have hardly any of the topic that leads in their papers' thetas."""
    authors = Authors(model)
    inference = inference_from_words(model)
    span = corpus.vocabulary.span(authors.modality)
    of_papers = 0
    for index in range(corpus.n_batches):
        of_papers += wide(corpus, index)[:, span].T @ inference.of_batch(corpus.batch(index)).values
    prolific = np.flatnonzero(corpus.vocabulary.document_frequency[span] >= LEAST_PAPERS)
    shares = of_papers[prolific] / of_papers[prolific].sum(axis=1, keepdims=True)
    weights = authors.topics(prolific)[np.arange(len(prolific)), shares.argmax(axis=1)]
    return f"{np.count_nonzero(weights < LOST_SHARE * shares.max(axis=1))} of {len(prolific)}"


def samplers(documents: list[Document], _: argparse.Namespace) -> Iterator[Row]:
    """Let every method go on from the same sweeps of LDA. They take turns."""
    with split(documents) as (corpus, test):
        for topics in 100, 1000, 10_000:
            start = Psartm(corpus, topics, 1, settings("gibbs"))
            start.train(LDA_SWEEPS)
            for method in METHODS:
                start.fork(settings(method)).train(1)  # Compile before timing.
            runs = {method: start.fork(settings(method)) for method in METHODS}
            for _turn, run in product(range(AUTHOR_SWEEPS // TURN), runs.values()):
                run.train(TURN)
            for method, run in runs.items():
                time = f"{median(run.pass_seconds[LDA_SWEEPS:]):.2f} s"
                scores = f"{_perplexity(run, test):.0f}", f"{_log_probability(run):.2f}"
                yield SAMPLERS.row(f"{topics:,}", f"`{method}`", time, *scores)


def _log_probability(run: Psartm) -> float:
    """ln p(words, topics | the tokens' authors) of the chain's last sample, for each token."""
    model = run.model()
    table = run.table()
    words, names = map(model.vocabulary.span, model.vocabulary.modalities)
    priors = (model.arrays["smoothing"][0], model.topics.prior.max())
    total = 0
    for counts, prior in zip((table[words].T, table[names]), priors, strict=True):
        whole = prior * counts.shape[1]
        total += (gammaln(counts.data + prior) - gammaln(prior)).sum()
        total -= (gammaln(counts.sum(axis=1) + whole) - gammaln(whole)).sum()
    return total / table[words].sum()


def _gensim(corpus: Corpus, test: Batch) -> Iterator[tuple[float, float]]:
    """After each of gensim's passes: the seconds so far, and the perplexity given the authors."""
    words, names = corpus.vocabulary.modalities.values()
    counts = sparse.vstack([wide(corpus, index) for index in range(corpus.n_batches)], "csr")
    bags = list(Sparse2Corpus(sparse.csr_matrix(counts[:, : words.stop]), documents_columns=False))
    links = counts[:, names.start :].tolil()
    model = AuthorTopicModel(
        num_topics=TOPICS,
        id2word=dict(enumerate(map(str, words))),
        alpha=PEER_ALPHA,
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
        seconds = seconds + timed(step)
        step = model.update
        gamma = model.state.gamma[[model.author2id[author] for author in range(len(names))]]
        mixes = known[:, names.start :] @ (gamma / gamma.sum(axis=1, keepdims=True))
        chances = mixes / mixes.sum(axis=1, keepdims=True) @ model.get_topics()
        tokens = known[:, : words.stop]
        yield seconds, float(np.exp(-(tokens * np.log(chances)).sum() / tokens.sum()))


def growth(documents: list[Document], arguments: argparse.Namespace) -> Iterator[Row]:
    """Plot the time of a sweep against the documents, topics and workers. There is no table."""

    def sweep(method: str, size: int = 3000, topics: int = TOPICS, workers: int = 0) -> float:
        options = TIMED_SWEEPS | {"model.n_topics": topics, "cluster.threads": 1}
        with imported(documents[:size]) as corpus:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus imported with --author-field")
    parser.add_argument("--only", choices=PAPERS, required=True)
    parser.add_argument("--skip", type=int, default=0, help="documents before the subset")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "All sweeps were LDA's|.* topics are dead")
    # Take consecutive papers. In a random sample, most authors would have only one.
    papers = islice(read_documents([arguments.corpus], InputOptions()), arguments.skip, None)
    subset = list(islice(papers, PAPERS[arguments.only] + HELD_OUT))
    subset = [subset[i] for i in np.random.default_rng(0).permutation(len(subset))]
    measure = {"quality": quality, "samplers": samplers, "growth": growth}[arguments.only]
    rows = measure(subset, arguments)
    report.update(arguments.out, arguments.name, rows)
