"""Search and experts against BM25 and tf-idf, and their time and memory on a large collection."""

import argparse
import json
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product, starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

import psartm
from benchmarks.common import report
from benchmarks.common.jobs import PSARTM, cost, run
from benchmarks.common.report import Row, Table
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.storage.corpus_file import Corpus, StoredBatch, write_corpus
from psartm.storage.run_folder import RunFolder
from psartm.training.resuming import corpus_of

# A right answer below the rank DEPTH counts as not found.
QUERIES = 2000
DEPTH = 10
DOCUMENTS = Table("search", "query | measure | psartm | BM25 | difference", keys=2)
EXPERTS = Table("experts", "query | measure | psartm | tf-idf | difference", keys=2)
SPEED = Table(
    "search time",
    "topics | title | 95% of titles | experts | transform of one title",
    keys=1,
)
SIZE = Table(
    "search index",
    "topics | index file | first `search` | later `search` | `authors --query`",
    keys=1,
)

Paper = dict[str, Any]
Ranking = Callable[[str], Sequence[Any]]


def quality(arguments: argparse.Namespace) -> Iterator[Row]:
    """Train without some papers and without any category, and then compare the rankings."""
    papers = [json.loads(line) for line in arguments.papers.read_text().splitlines()]
    random = np.random.default_rng(0)
    order = [papers[d] for d in random.permutation(len(papers))]
    # The constants of the ranking were chosen with the papers of the even half as queries.
    halves = [[p for p in order if zlib.crc32(p["title"].encode()) % 2 == h] for h in (0, 1)]
    held_ids = {paper["id"] for half in halves for paper in half[:QUERIES]}
    half = halves[0] if arguments.tuning else halves[1]
    held = half[:QUERIES]
    known = half[QUERIES : 2 * QUERIES]
    kept = [paper for paper in papers if paper["id"] not in held_ids]
    model = psartm.load(_trained(kept, arguments.work))
    peers = Baselines(kept)

    def found(query: str) -> list[str]:
        return list(model.search(query, DEPTH).id)

    def some_words(text: str, n: int) -> str:
        return " ".join(random.permutation(sorted(set(Tokenizer()(text))))[:n])

    for name, queries in [
        ("a paper's title", [paper["title"] for paper in known]),
        ("3 words of its title", [some_words(paper["title"], 3) for paper in known]),
        ("4 words of its abstract", [some_words(paper["abstract"], 4) for paper in known]),
    ]:
        truths = [{paper["id"]} for paper in known]
        ours, theirs = (1 / _ranks(rank, queries, truths) for rank in (found, peers.bm25))
        yield DOCUMENTS.row(name, "reciprocal rank of the paper", *_compared(ours, theirs))
    category = {paper["id"]: paper["category"] for paper in kept}
    ours, theirs = (
        [sum(category[hit] == p["category"] for hit in _of(rank, p["title"])) / DEPTH for p in held]
        for rank in (found, peers.bm25)
    )
    yield DOCUMENTS.row("a held-out title", "top 10 in its category", *_compared(ours, theirs))

    def experts(query: str) -> list[str]:
        return list(model.search_authors(query, DEPTH, papers=0).author)

    names = set(peers.names)
    held = [paper for paper in held if names.intersection(paper["authors"])]
    truths = [set(paper["authors"]) for paper in held]
    for name, queries in [
        ("a held-out title", [paper["title"] for paper in held]),
        ("its title and abstract", list(map(_text, held))),
    ]:
        ours, theirs = (_ranks(rank, queries, truths) for rank in (experts, peers.tf_idf))
        yield EXPERTS.row(name, "reciprocal rank of an author", *_compared(1 / ours, 1 / theirs))
        yield EXPERTS.row(name, "an author in the top 10", *_compared(ours <= 10, theirs <= 10))


class Baselines:
    """BM25 over the papers, and tf-idf over the authors. Both keep even the rarest words."""

    def __init__(self, papers: Sequence[Paper]) -> None:
        self._ids = np.array([paper["id"] for paper in papers])
        self._words = CountVectorizer(analyzer=Tokenizer(), dtype=np.float32)
        counts = self._words.fit_transform(map(_text, papers))
        weights = sparse.csc_array(counts)
        lengths = counts.sum(axis=1).A1
        having = np.diff(weights.indptr)
        halfway = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())[weights.indices]
        idf = np.log1p((len(papers) - having + 0.5) / (having + 0.5))
        weights.data = np.repeat(idf, having) * weights.data / (weights.data + halfway)
        self._bm25 = weights
        authors = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
        wrote = authors.fit_transform(paper["authors"] for paper in papers).T
        self.names = authors.get_feature_names_out()
        self._tf_idf = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._profiles = normalize(wrote @ self._tf_idf.transform(counts)).tocsc()

    def bm25(self, query: str) -> list[str]:
        counts = self._words.transform([query])
        return _best(self._ids, self._bm25[:, counts.indices] @ counts.data)

    def tf_idf(self, query: str) -> list[str]:
        """The authors by the cosine between the query and the sum of their papers."""
        vector = self._tf_idf.transform(self._words.transform([query]))
        return _best(self.names, self._profiles[:, vector.indices] @ vector.data)


def speed(arguments: argparse.Namespace) -> Iterator[Row]:
    """The CPU times of calls from Python, once the index is open."""
    with arguments.papers.open() as file:
        titles = [json.loads(line)["title"] for n, line in enumerate(file) if n % 500 == 0]
    model = psartm.load(arguments.work)

    def times(call: Callable[[str], object]) -> np.ndarray:
        call(titles[0])
        ends = [process_time()]
        for title in titles:
            _of(call, title)
            ends.append(process_time())
        return 1000 * np.diff(ends)

    searches = times(model.search)
    experts = times(model.search_authors)
    figures = np.median(searches), np.quantile(searches, 0.95), np.median(experts)
    transform = np.median(times(lambda title: model.transform([title])))
    cells = [f"{figure:.0f} ms" for figure in figures]
    yield SPEED.row(f"{model.n_topics:,}", *cells, f"{transform:.2f} ms")


def size(arguments: argparse.Namespace) -> Iterator[Row]:
    """The cost of a run's first search, which builds the index, and of later ones."""
    with TemporaryDirectory() as name:
        copy = _repeated(RunFolder(arguments.work), arguments.copies, RunFolder(Path(name)))
        first, later = (cost("search", copy.path, "sign language") for _ in range(2))
        experts = cost("authors", copy.path, "--query", "sign language")
        n_topics = copy.record().settings["model"]["n_topics"]
        index = f"{copy.index.stat().st_size / 2**20:,.0f} MiB"
        yield SIZE.row(f"{n_topics:,}", index, first, later, experts)


def _repeated(run: RunFolder, copies: int, new: RunFolder) -> RunFolder:
    """Make a run with the same model, whose corpus has each document several times."""
    with Corpus(corpus_of(run)) as corpus, new.own_corpus.open("wb+") as stream:

        def batch(first: int, index: int) -> StoredBatch:
            labels = [own._replace(position=first + own.position) for own in corpus.cards(index)]
            return StoredBatch(corpus.batch(index), labels)

        firsts = range(0, copies * corpus.n_documents, corpus.n_documents)
        batches = starmap(batch, product(firsts, range(corpus.n_batches)))
        write_corpus(stream, corpus.vocabulary, corpus.reading, batches)
    with Corpus(new.own_corpus) as corpus:
        new.save(replace(run.record(), corpus=corpus.path.name, fingerprint=corpus.fingerprint))
    shutil.copyfile(run.model, new.model)
    return new


def _trained(papers: Sequence[Paper], folder: Path) -> Path:
    corpus = folder / "papers.h5"
    if not corpus.exists():
        folder.mkdir(parents=True, exist_ok=True)
        records = ({"id": p["id"], "text": _text(p), "authors": p["authors"]} for p in papers)
        texts = folder / "papers.jsonl"
        texts.write_text("\n".join(map(json.dumps, records)))
        run([*PSARTM, "import", texts, "-o", corpus, "--author-field", "authors"])
    run([*PSARTM, "train", corpus, "-o", folder / "run", "--topics", 100])
    return folder / "run"


def _text(paper: Paper) -> str:
    return f"{paper['title']}\n\n{paper['abstract']}"


def _best(names: np.ndarray, scores: np.ndarray) -> list[str]:
    best = np.argpartition(-scores, DEPTH)[:DEPTH]
    return list(names[best[np.argsort(-scores[best], kind="stable")]])


def _of(ranking: Callable[[str], Any], query: str) -> Any:
    """The results of a query. A refused query has none."""
    try:
        return ranking(query)
    except psartm.InputError:
        return []


def _ranks(ranking: Ranking, queries: Sequence[str], truths: Sequence[set[str]]) -> np.ndarray:
    """The rank of each query's first right answer."""
    firsts = (
        next((rank for rank, hit in enumerate(_of(ranking, query), 1) if hit in truth), np.inf)
        for query, truth in zip(queries, truths, strict=True)
    )
    return np.fromiter(firsts, float)


def _compared(ours: Any, theirs: Any) -> list[str]:
    """The two means, and the mean difference with its 95% interval."""
    gaps = np.subtract(ours, theirs, dtype=float)
    gap = f"{gaps.mean():+.3f} ± {1.96 * gaps.std() / np.sqrt(len(gaps)):.3f}"
    return [f"{np.mean(ours):.3f}", f"{np.mean(theirs):.3f}", gap]


def main() -> None:
    measures = {measure.__name__: measure for measure in (quality, speed, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", choices=measures)
    parser.add_argument(
        "papers", type=Path, help="JSON Lines: id, title, abstract, category, authors"
    )
    parser.add_argument("work", type=Path, help="a folder for `quality` to train in, or else a run")
    parser.add_argument("--tuning", action="store_true", help="use the other half of the queries")
    parser.add_argument("--copies", type=int, default=1, help="`size` repeats the documents")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    report.update(arguments.out, arguments.name, measures[arguments.only](arguments))
