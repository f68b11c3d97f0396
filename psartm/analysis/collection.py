"""Documents with their topics, for the commands that look at a whole collection."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from psartm.models.families import inference_for
from psartm.models.inference import Thetas
from psartm.storage.batch import Batch, Label
from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.util.iterables import Mapper

SHOWN_WORDS = 30


class Part(NamedTuple):
    """A part of a collection: some documents, with the topics that the model gives them."""

    labels: list[Label]
    batch: Batch  # Its rows are those of the model's vocabulary.
    thetas: Thetas
    lengths: np.ndarray  # Each document's number of known tokens in the main modality.

    def snippet(self, document: int, model: Model) -> str:
        """The start of the document's text. If it has no text, its most frequent words."""
        entries = slice(self.batch.indptr[document], self.batch.indptr[document + 1])
        rows = self.batch.rows[self.batch.words[entries]]
        best = rows[np.argsort(-self.batch.counts[entries], kind="stable")[:SHOWN_WORDS]]
        return self.labels[document].snippet or " ".join(model.vocabulary.tokens[r] for r in best)


def parts_of(model: Model, chunks: Iterable[Chunk], mapper: Mapper = map) -> Iterator[Part]:
    inference, vocabulary = inference_for(model), model.vocabulary
    main = vocabulary.modalities[model.main_modality]

    def part(chunk: Chunk) -> Part:
        batch = chunk.batch(vocabulary.rows_of(chunk.tokens))
        lengths = batch.matrix() @ ((main.start <= batch.rows) & (batch.rows < main.stop))
        return Part(chunk.labels, batch, inference.of_chunk(chunk), lengths)

    return mapper(part, chunks)
