"""Whether the topics match known labels, and whether they come again on another sample.

The input is JSON Lines with `text` and perhaps `label`. Each program trains several times, on one
core, with different seeds and on different 80% of the documents. Each two trainings make a pair.
"""

import argparse
import json
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import psartm
from benchmarks.common import data, report
from benchmarks.common.likeness import duplicate_share, recurring_share
from benchmarks.common.machine import on_cores
from benchmarks.contenders import timed
from benchmarks.contenders.mallet import mallet
from psartm.ingest.document import Document
from psartm.util.input_options import InputOptions
from psartm.util.lines import read_lines

SWEEPS = 1000
JUDGED = 4000  # The documents whose largest topics are compared.
LABELS = report.Table("labels", "program | NMI | agreement | time", keys=1)
COLUMNS = "topics | program | recur | perplexity | NPMI | duplicates | time"
RECURRING = report.Table("recurring", COLUMNS, keys=2)


class Collection(NamedTuple):
    """The documents that have a word, in random order."""

    texts: np.ndarray
    counts: sparse.csr_array
    labels: np.ndarray
    vectors: np.ndarray  # It has no columns if none were given.

    def part(self, rows: np.ndarray | slice) -> "Collection":
        return Collection(*(values[rows] for values in self))


class Trained(NamedTuple):
    """What one training gave."""

    phi: np.ndarray | None  # (words, topics)
    largest: Callable[[Collection], np.ndarray]  # Each document's largest topic.
    seconds: float


def by_psartm(own: Collection, n_topics: int, seed: int, **settings: object) -> Trained:
    def vectors(documents: Collection) -> np.ndarray | None:
        return documents.vectors if documents.vectors.size else None

    model = psartm.ARTM(n_topics, random_state=seed, n_threads=1, settings=settings)
    seconds = timed(lambda: model.fit(own.counts, vectors=vectors(own)))

    def largest(new: Collection) -> np.ndarray:
        return model.transform(new.counts, vectors=vectors(new)).argmax(axis=1)

    return Trained(model.components_.T, largest, seconds)


def by_words(own: Collection, n_topics: int, seed: int, **settings: object) -> Trained:
    def bare(documents: Collection) -> Collection:
        return documents._replace(vectors=np.zeros(0))

    trained = by_psartm(bare(own), n_topics, seed, **settings)
    return trained._replace(largest=lambda new: trained.largest(bare(new)))


def by_mallet(own: Collection, n_topics: int, seed: int) -> Trained:
    phi, seconds = mallet(own.counts, n_topics, SWEEPS, seed + 1)
    phi /= phi.sum(axis=0)

    def largest(new: Collection) -> np.ndarray:
        entries = new.counts.tocoo()
        thetas = np.ones((entries.shape[0], n_topics))
        for _ in range(30):
            totals = np.einsum("et,et->e", phi[entries.col], thetas[entries.row])
            ratios = sparse.csr_array((entries.data / totals, entries.coords), entries.shape)
            thetas = thetas * (ratios @ phi) + 0.03
        return thetas.argmax(axis=1)

    return Trained(phi, largest, seconds)


def by_bertopic(own: Collection, n_topics: int, seed: int) -> Trained:
    """With its default UMAP, and k-means for the true number of classes. Install it yourself."""
    from bertopic import BERTopic
    from sklearn.cluster import KMeans

    model = BERTopic(hdbscan_model=KMeans(n_topics, random_state=seed))
    seconds = timed(lambda: model.fit(list(own.texts), own.vectors))

    def largest(new: Collection) -> np.ndarray:
        return np.array(model.transform(list(new.texts), new.vectors)[0])

    return Trained(None, largest, seconds)


PROGRAMS = {
    "psartm": by_words,
    "psartm, random start": lambda *given: by_words(*given, **{"model.start": "random"}),
    "psartm, vectors": by_psartm,
    "MALLET": by_mallet,
    "BERTopic": by_bertopic,
}


def read(path: Path, cut: str | None, vectors_path: Path | None) -> Collection:
    records = [json.loads(line) for _, line in read_lines(path)]
    if cut:
        parts = data.cut_texts(*data.CUTS[cut], [path], InputOptions(text_field=("text",)))
        records = [{"text": part.text} for part in parts]
    texts = np.array([record["text"] for record in records], object)
    with data.imported((Document(text=text) for text in texts), keep_order=True) as corpus:
        batches = [data.wide(corpus, index) for index in range(corpus.n_batches)]
    whole = Collection(
        texts,
        sparse.vstack(batches, format="csr").astype(np.float32),
        np.array([record.get("label", "") for record in records]),
        np.load(vectors_path) if vectors_path else np.zeros((len(texts), 0)),
    )
    has_words = np.flatnonzero(np.diff(whole.counts.indptr))
    return whole.part(np.random.default_rng(0).permutation(has_words))


def trainings(
    whole: Collection, program: str, n_topics: int, n_pairs: int
) -> Iterator[tuple[Trained, data.Data]]:
    """Each training, with its own and its held-out counts."""
    if program != "MALLET":
        PROGRAMS[program](whole.part(slice(1000)), n_topics, 0)  # Compile before timing.
    for seed in range(2 * n_pairs):
        order = np.random.default_rng(seed + 1).permutation(len(whole.texts))
        own, others = np.split(order, [len(order) * 4 // 5])
        counts = data.Data(whole.counts[own], whole.counts[others[: data.HELD_OUT]], [])
        yield PROGRAMS[program](whole.part(own), n_topics, seed), counts


def against_labels(whole: Collection, program: str, n_pairs: int) -> report.Row:
    judged = whole.part(slice(JUDGED))
    runs = [run for run, _ in trainings(whole, program, len(set(whole.labels)), n_pairs)]
    largest = [run.largest(judged) for run in runs]
    nmi = np.mean([normalized_mutual_info_score(judged.labels, own) for own in largest])
    agreement = np.mean(list(map(adjusted_rand_score, largest[::2], largest[1::2])))
    return LABELS.row(program, f"{nmi:.3f}", f"{agreement:.2f}", _time(runs))


def recurring(whole: Collection, program: str, n_topics: int, n_pairs: int) -> report.Row:
    runs = []
    scores = []
    for run, counts in trainings(whole, program, n_topics, n_pairs):
        seen = np.flatnonzero(counts.train.sum(axis=0))
        known = data.Data(counts.train[:, seen], counts.test[:, seen], [])
        phi = run.phi[seen][:, run.phi.any(axis=0)]
        scores.append((known.perplexity(phi), known.npmi(phi), duplicate_share(phi)))
        runs.append(run)
    phis = [run.phi for run in runs]
    share = np.mean(list(map(recurring_share, phis[::2], phis[1::2])))
    perplexity, npmi, duplicates = np.mean(scores, axis=0)
    cells = f"{share:.0%}", f"{perplexity:.0f}", f"{npmi:.3f}", f"{duplicates:.1%}"
    return RECURRING.row(f"{n_topics:,}", program, *cells, _time(runs))


def _time(runs: list[Trained]) -> str:
    return f"{np.median([run.seconds for run in runs]):.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--topics", type=int, help="by default, as many as there are labels")
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=["psartm"])
    parser.add_argument("--pairs", type=int, default=2)
    parser.add_argument("--vectors", type=Path, help="a .npy file with a row for each line")
    parser.add_argument("--cut", choices=data.CUTS, help="make short documents of the texts")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", psartm.PsartmWarning)
    whole = read(arguments.input, arguments.cut, arguments.vectors)
    with on_cores(1):
        for program in arguments.programs:
            if arguments.topics:
                row = recurring(whole, program, arguments.topics, arguments.pairs)
            else:
                row = against_labels(whole, program, arguments.pairs)
            report.update(arguments.out, arguments.name, [row])
