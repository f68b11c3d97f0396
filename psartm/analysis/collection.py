"""Documents with their topics, for the commands that look at a whole collection."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.analysis.corpora import Corpora
from psartm.models.families import inference_for, inference_from_words
from psartm.models.inference import Thetas
from psartm.storage.batch import Batch, Label
from psartm.storage.chunk import Chunk
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.ancestry import NoDocumentsError, learned_corpora
from psartm.util.iterables import Mapper
from psartm.util.messages import warn

SHOWN_WORDS = 30


class Part(NamedTuple):
    """A part of a collection: some documents, with the topics that the model gives them."""

    chunk: Chunk  # It also has the tokens that the model does not know.
    batch: Batch  # Its rows are those of the model's vocabulary.
    thetas: Thetas
    lengths: np.ndarray  # Each document's number of known tokens in the main modality.

    @property
    def labels(self) -> list[Label]:
        return self.chunk.labels


def snippet_of(label: Label, batch: Batch, document: int, owner: Model | Corpus) -> str:
    """The start of a document's text, or else its most frequent words. The rows are `owner`'s."""
    if label.snippet:
        return label.snippet
    entries = slice(batch.indptr[document], batch.indptr[document + 1])
    rows = batch.rows[batch.words[entries]]
    ranked = rows[np.argsort(-batch.counts[entries], kind="stable")]
    best = ranked[ranked < owner.vocabulary.n_input_rows][:SHOWN_WORDS]
    return " ".join(owner.vocabulary.tokens[r] for r in best)


def parts_of(
    model: Model, chunks: Iterable[Chunk], mapper: Mapper = map, *, words_only: bool = False
) -> Iterator[Part]:
    """Give each chunk its topics. A comparison of labels or authors needs `words_only`.

    Otherwise a document's own label enters its theta, and the comparison is circular.
    """
    inference = inference_from_words(model) if words_only else inference_for(model)
    vocabulary = model.vocabulary
    main = vocabulary.modalities[model.main_modality]

    def part(chunk: Chunk) -> Part:
        batch = chunk.batch(vocabulary.rows_of(chunk.tokens))
        lengths = batch.matrix() @ ((main.start <= batch.rows) & (batch.rows < main.stop))
        return Part(chunk, batch, inference.of_chunk(chunk), lengths)

    return mapper(part, chunks)


def chunks_in(corpora: Corpora) -> Iterator[Chunk]:
    """The documents in their stored order, with the ids that they were given."""
    return corpora.without_repeats(corpora.stored_chunks())


def corpora_of(path: Path, repeats: bool = False) -> Corpora:
    """The corpus files from which a run's model has learned, the oldest first.

    An update's own corpus holds only the new documents, so this follows the runs that it went on
    from. It warns of any documents that are no longer at hand. With `repeats`, an input that
    `update --again` has repeated counts each time.
    """
    if not path.is_dir():
        raise NoDocumentsError(f"{path} is a model without documents. Name some.")
    found, gaps = learned_corpora(path)
    if not found:
        raise NoDocumentsError(f"No documents of {path} are at hand: {'; '.join(gaps)}. Name some.")
    corpora = Corpora([corpus.path for corpus in found], is_history=not repeats)
    if gaps:
        warn(
            f"This covers only {corpora.n_documents:,} of the documents that the model has learned "
            f"from: {'; '.join(gaps)}. Name the inputs to cover them all."
        )
    return corpora
