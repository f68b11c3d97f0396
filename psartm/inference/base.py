"""What every way of finding a document's topics has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from psartm.corpus.batch import Batch
from psartm.corpus.chunks import Chunk
from psartm.storage.model_file import Model

NO_KNOWN_WORDS, FALLBACK = "no_known_words", "fallback"


class Thetas(NamedTuple):
    values: np.ndarray  # (D, T) float32; each row sums to 1, except in LSA.
    flags: np.ndarray  # (D,) str: empty, NO_KNOWN_WORDS or FALLBACK.


def joined(parts: Iterable[Thetas]) -> Thetas:
    return Thetas(*map(np.concatenate, zip(*parts, strict=True)))


class Inference(ABC):
    """A document's theta depends on that document and the model, and on nothing else."""

    def __init__(self, model: Model, hidden: str | None = None) -> None:
        """The tokens of the `hidden` modality are ignored."""
        self.model, vocabulary = model, model.vocabulary
        # A word that training never saw, or that sparsing took from every topic, tells nothing.
        telling = (vocabulary.frequency > 0) & model.phi.filled_rows()
        if model.family != "artm":  # The others explain words alone.
            telling &= vocabulary.modality_of_row == 0
        if hidden:
            telling[vocabulary.span(hidden)] = False
        self.weights = model.modality_weights[vocabulary.modality_of_row] * telling

    @abstractmethod
    def of_batch(self, batch: Batch) -> Thetas: ...

    def of_chunk(self, chunk: Chunk) -> Thetas:
        return self.of_batch(chunk.batch(self.model.vocabulary.rows_of(chunk.tokens)))

    def telling(self, batch: Batch) -> tuple[Batch, np.ndarray]:
        """Its entries that count, and the flags that follow from that."""
        own = batch.only(self.weights[batch.rows] > 0)
        return own, np.where(np.diff(own.indptr), "", NO_KNOWN_WORDS)
