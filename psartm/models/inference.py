"""Finding the topics of documents under a finished model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from psartm.kernels.proofs import of_width, prove
from psartm.storage.batch import Batch
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model, Topics
from psartm.tables.table import Packed, dense, stacked
from psartm.util.iterables import lengths_of

NO_KNOWN_WORDS = "no_known_words"
FALLBACK = "fallback"
FLAGS = np.array(["", NO_KNOWN_WORDS, FALLBACK])
# Their places in FLAGS.
_NO_KNOWN_WORDS = 1
_FALLBACK = 2
EVEN = -1


class Thetas(NamedTuple):
    """The topics of some documents, and a flag for each theta that needs care."""

    values: np.ndarray  # (D, T) float32; each row sums to 1, except in LSA.
    flags: np.ndarray  # (D,) str: empty, NO_KNOWN_WORDS or FALLBACK.


class SparseThetas(NamedTuple):
    """The same in little memory: theta_dt = own_dt + rest_d * prior_t. See `dense_thetas`."""

    own: Packed  # (D, T) float32: the shares that the document's tokens give its topics.
    rest: np.ndarray  # (D,) float32. It is EVEN if all topics that are alive have the same share.
    flags: np.ndarray  # (D,) uint8: places in FLAGS.

    @classmethod
    def of(cls, thetas: Thetas) -> Self:
        own = dense(thetas.values).packed()
        return cls(own, np.zeros(len(own), np.float32), flag_numbers(thetas.flags))

    @classmethod
    def flagged(
        cls, own: Packed, rest: np.ndarray, is_blank: np.ndarray, fell_back: np.ndarray
    ) -> Self:
        """A document gets even shares if it has neither own shares nor a rest."""
        flags = np.zeros(len(own), np.uint8)
        flags[fell_back] = _FALLBACK
        flags[is_blank] = _NO_KNOWN_WORDS
        is_even = (lengths_of(own.starts) == 0) & (rest == 0)
        return cls(own, np.where(is_even, np.float32(EVEN), rest), flags)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        own, rest, flags = zip(*parts, strict=True)
        return cls(stacked(own), np.concatenate(rest), np.concatenate(flags))

    def dense(self, topics: Topics) -> Thetas:
        return Thetas(dense_thetas(self, topics), FLAGS[self.flags])


def flag_numbers(flags: np.ndarray) -> np.ndarray:
    return (flags[:, None] == FLAGS).argmax(axis=1).astype(np.uint8)


def dense_thetas(thetas: SparseThetas, topics: Topics, *, by_column: bool = False) -> np.ndarray:
    """(D, T) float32. `by_column` makes the values of each topic neighbours in memory."""
    prior = np.maximum(topics.prior, 0).astype(np.float32)
    values = np.outer(prior, thetas.rest).T if by_column else np.outer(thetas.rest, prior)
    own = thetas.own
    values[np.arange(len(own)).repeat(lengths_of(own.starts)), own.topics] += own.values
    is_even = thetas.rest == EVEN
    if is_even.any():
        values[is_even] = ~topics.dead / np.count_nonzero(~topics.dead)
    return values


def joined(parts: Iterable[Thetas]) -> Thetas:
    return Thetas(*map(np.concatenate, zip(*parts, strict=True)))


class Inference(ABC):
    """Finds the topics of documents. A theta depends only on its document and on the model."""

    reads_all_modalities = False  # Most families explain the words alone.
    reads_edges = False  # Whether a chunk tells it more than that chunk's batch does.
    case = ""  # The known case that proves its kernels. See `kernels.proofs`.

    def __init__(self, model: Model, hidden: Iterable[str] = ()) -> None:
        """The tokens of the `hidden` modalities are ignored."""
        self.model = model
        vocabulary = model.vocabulary
        # A word says nothing if training never saw it, or if sparsing removed it from every topic.
        is_informative = (vocabulary.frequency > 0) & model.phi.filled_rows()
        if not self.reads_all_modalities:
            is_informative &= vocabulary.modality_of_row == 0
        for modality in hidden:
            is_informative[vocabulary.span(modality)] = False
        self.weights = model.modality_weights[vocabulary.modality_of_row] * is_informative
        prove(of_width(self.case, self.model.n_topics))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An inference that was sent to another rank runs that rank's kernels."""
        vars(self).update(state)
        prove(of_width(self.case, self.model.n_topics))

    @property
    def width(self) -> int:
        """The number of values for each document."""
        return self.model.n_topics

    @abstractmethod
    def of_batch(self, batch: Batch) -> Thetas: ...

    def of_chunk(self, chunk: Chunk) -> Thetas:
        return self.of_batch(chunk.batch(self.model.vocabulary.rows_of(chunk.tokens)))

    def sparse_of_batch(self, batch: Batch) -> SparseThetas:
        return SparseThetas.of(self.of_batch(batch))

    def sparse_of_chunk(self, chunk: Chunk) -> SparseThetas:
        return SparseThetas.of(self.of_chunk(chunk))

    def informative(self, batch: Batch) -> tuple[Batch, np.ndarray]:
        """Return the batch without its rows of weight 0, and flags for documents left empty."""
        kept = self.weights[batch.rows] > 0
        own = batch if kept.all() else batch.only(kept)
        return own, np.where(lengths_of(own.indptr), "", NO_KNOWN_WORDS)
