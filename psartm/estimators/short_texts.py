"""A quick way from a few short texts to their batch.

The general reader is made for thousands of documents, and setting it up costs more than they do.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from psartm.estimators.corpora import NewDocuments
from psartm.storage.batch import Batch
from psartm.storage.vocabulary import UNNAMED

MOST_TEXTS = 64
MOST_CHARACTERS = 20_000


def are_short_texts(X: Any) -> bool:
    if not (isinstance(X, list | tuple) and 0 < len(X) <= MOST_TEXTS):
        return False
    return all(isinstance(text, str) for text in X) and sum(map(len, X)) <= MOST_CHARACTERS


class ShortTexts:
    """Splits texts as a model's own were split, and counts the words that the model knows."""

    def __init__(self, documents: NewDocuments) -> None:
        source = documents.source
        self.tokenizer = source.tokenizer
        self._vocabulary = documents.model.vocabulary
        # Transactions and vectors need more than a batch, and a bare matrix's model refuses texts.
        self.is_enough = not (
            self._vocabulary.types or source.vectors.embedding or documents.is_numbered
        )

    def batch(self, texts: Sequence[str]) -> Batch:
        words = [self.tokenizer(text) if text else [] for text in texts]
        rows = self._vocabulary.rows_of((UNNAMED, own) for own in words)
        indptr = np.array([0, *accumulate(map(len, words))])
        return Batch.from_entries(indptr, rows, np.ones(len(rows), np.float32))
