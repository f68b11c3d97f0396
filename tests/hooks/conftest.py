"""A small corpus with word order, tags and weeks, and files that speak of it."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest

from psartm.ingest.document import Edge, document_of
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import save_model
from psartm.storage.vocabulary import UNNAMED
from psartm.training.config import Config
from tests import planted
from tests.planted import fit

T = 5


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return str(path)


def documents(seed):
    """Each is two runs of words, from a topic each."""
    random = np.random.default_rng(seed)
    topics = planted.plant(words=40).topics
    for d in range(60):
        pair = random.choice(len(topics), 2)
        words = [(UNNAMED, f"w{w}") for t in pair for w in random.choice(40, 9, p=topics[t])]
        others = [("tag", f"t{pair[0]}"), ("week", f"week{7 + random.integers(5)}")]
        yield document_of([Edge([token]) for token in words + others], f"d{d}")


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    random = np.random.default_rng(1)
    path = planted.write_corpus(folder / "c.h5", documents(0), word_order=True, batch_size=13)
    with Corpus(path) as corpus:
        vocabulary = corpus.vocabulary
        tokens = vocabulary.tokens
        size = len(vocabulary)
        n_words = len(vocabulary.modalities["text"])
        first = random.random((size, T)) ** 3 + 0.01
        for modality in vocabulary.modalities:
            first[vocabulary.span(modality)] /= first[vocabulary.span(modality)].sum(axis=0)
        links = np.zeros((size, size))
        links[:n_words, :n_words] = np.triu(random.random((n_words,) * 2), 1).round(2)
        links[links < 0.8] = 0
        values = random.uniform(0.5, 2, size).round(2) * (np.arange(size) % 3 > 0)
        by_document = random.random((20, T)).round(2)
        names = [list(vocabulary.modalities)[m] for m in vocabulary.modality_of_row]
        parent = fit(corpus, Config.of({"model": {"n_topics": 2}}))
        save_model(folder / "parent.h5", parent)
        tables = {
            "first": [["token", "modality", *range(T)], *zip(tokens, names, *first.T, strict=True)],
            "pairs": [
                ["first", "second", "value"],
                *((tokens[u], tokens[v], links[u, v]) for u, v in np.argwhere(links)),
            ],
            "values": [
                ["token", "value"],
                *((tokens[w], values[w]) for w in np.flatnonzero(values)),
            ],
            "documents": [
                ["id", *range(T)],
                *([f"d{d}", *row] for d, row in enumerate(by_document)),
            ],
        }
        for name, rows in tables.items():
            write_csv(folder / f"{name}.csv", rows)
        planted.write_corpus(folder / "test.h5", documents(1))
        yield SimpleNamespace(
            corpus=corpus,
            folder=folder,
            first=first,
            one_way=links,
            links=links + links.T,
            values=values,
            by_document=by_document,
            parent=parent,
            tokens=tokens,
            modalities=vocabulary.modality_of_row,
            rows={name: vocabulary.span(name) for name in vocabulary.modalities},
            shares=vocabulary.shares,
        )


def configure(world, overrides={}, **tables):  # noqa: B006
    model = {"n_topics": T, "initial_phi": "first.csv", "modalities": {"tag": 2}}
    train = {"passes": 3, "warmup_passes": 1, "update_every": 2, "inner_passes": 4}
    return Config.of({"model": model, "train": train, **tables}, overrides, world.folder)
