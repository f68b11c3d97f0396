"""Corpora drawn from known topics."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from psartm.ingest.document import Document
from psartm.ingest.importing import import_input
from psartm.ingest.input import Input
from psartm.storage.corpus_file import Corpus
from psartm.storage.vocabulary import UNNAMED
from psartm.training.start import train
from psartm.util.input_options import InputOptions


class Planted(NamedTuple):
    counts: np.ndarray  # (D, W)
    topics: np.ndarray  # (T, W)
    thetas: np.ndarray  # (D, T)


def plant(documents=120, words=60, topics=4, length=30, seed=0):
    random = np.random.default_rng(seed)
    phi = random.dirichlet(np.full(words, 0.08), topics)
    thetas = random.dirichlet(np.full(topics, 0.15), documents)
    counts = [random.multinomial(1 + random.poisson(length), theta @ phi) for theta in thetas]
    return Planted(np.array(counts), phi, thetas)


def documents_of(planted, tags=True):
    for counts, theta in zip(planted.counts, planted.thetas, strict=True):
        bags = {UNNAMED: {f"w{word}": float(counts[word]) for word in np.flatnonzero(counts)}}
        if tags:
            bags["tag"] = {f"t{topic}": 1.0 for topic in np.flatnonzero(theta > 0.3)}
        yield Document(bags)


def papers_of(planted):
    """Each planted document is what an author brings to two papers, one with each neighbour."""
    pairs = planted._replace(counts=planted.counts + np.roll(planted.counts, 1, axis=0))
    for d, paper in enumerate(documents_of(pairs, tags=False)):
        yield Document(paper.bags | {"by": {f"a{d}": 1.0, f"a{(d - 1) % len(pairs.counts)}": 1.0}})


def write_corpus(path, documents, seed=0, **options):
    with path.open("wb+") as stream:
        source = Input(options=InputOptions.of(options), given=lambda _: iter(documents))
        import_input(source, stream, None, seed)
    return path


def corpus_of(folder, documents, **options):
    return Corpus(write_corpus(folder / "planted.h5", documents, **options))


def topics_of(model, n_words, modality="text"):
    """(T, n_words), with each word in the column of its number."""
    span = model.vocabulary.span(modality)
    found = np.zeros((model.n_topics, n_words))
    found[:, [int(token[1:]) for token in model.vocabulary.tokens[span]]] = model.phi.array(
        modality
    ).T
    return found


def match(found, truth):
    """For each true topic, the cosine to its partner among those found, and that partner."""
    found, truth = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (found, truth))
    cosines = truth @ found.T
    rows, partners = linear_sum_assignment(-cosines)
    return cosines[rows, partners], partners


def dense_batches(corpus):
    batches = []
    for index in range(corpus.n_batches):
        batch = corpus.batch(index)
        counts = np.zeros((batch.n_documents, len(corpus.vocabulary)))
        counts[:, batch.rows] = batch.matrix().toarray()
        batches.append(counts)
    return batches


def fit(corpus, config):
    return train(corpus, config).model()
