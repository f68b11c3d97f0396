import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from psartm.storage.corpus_file import Corpus

N_SUBJECTS = 4
SIZE = 12


class Notes(NamedTuple):
    """Short texts on a few subjects, with vectors that lie near their subject's."""

    texts: list[str]
    vectors: np.ndarray
    subjects: np.ndarray

    def records(self, **fields):
        columns = {"text": self.texts, "emb": self.vectors.tolist(), **fields}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def write(self, name, **fields):
        Path(name).write_text("".join(json.dumps(own) + "\n" for own in self.records(**fields)))
        return name


def notes_of(n_documents, seed=0):
    random = np.random.default_rng(seed)
    subjects = np.arange(n_documents) % N_SUBJECTS
    texts = [
        " ".join(f"w{'abcd'[subject]}{letter}" for letter in random.choice(list("bcdfghjklm"), 6))
        for subject in subjects
    ]
    vectors = 3 + np.eye(SIZE)[subjects] + 0.1 * random.standard_normal((n_documents, SIZE))
    return Notes(texts, vectors.round(3).astype(np.float32), subjects)


def fingerprint(path):
    with Corpus(Path(path)) as corpus:
        return corpus.fingerprint


def stored_landmarks(path):
    """(D, K): the counts of the landmarks, in the order of the input."""
    with Corpus(Path(path)) as corpus:
        counts = np.zeros((corpus.n_documents, len(corpus.vocabulary)))
        for index in range(corpus.n_batches):
            batch = corpus.batch(index)
            positions = [card.position for card in corpus.cards(index)]
            counts[np.ix_(positions, batch.rows)] = batch.matrix().toarray()
        return counts[:, corpus.vocabulary.span("vectors")]


@pytest.fixture(scope="session")
def notes():
    return notes_of(400)
