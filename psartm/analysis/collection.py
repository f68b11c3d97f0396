"""Documents with their topics, for the commands that look at a whole collection."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.models.families import inference_for, inference_from_words
from psartm.models.inference import Thetas
from psartm.storage.batch import Batch, Label
from psartm.storage.chunk import Chunk, stored_chunks
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.ancestry import Learned, NoDocumentsError, learned_corpora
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

    def snippet(self, document: int, model: Model) -> str:
        return snippet_of(self.labels[document], self.batch, document, model)


def snippet_of(label: Label, batch: Batch, document: int, model: Model) -> str:
    """The start of a document's text. If it has no text, its most frequent words."""
    if label.snippet:
        return label.snippet
    entries = slice(batch.indptr[document], batch.indptr[document + 1])
    rows = batch.rows[batch.words[entries]]
    best = rows[np.argsort(-batch.counts[entries], kind="stable")[:SHOWN_WORDS]]
    return " ".join(model.vocabulary.tokens[r] for r in best)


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


def chunks_in(corpora: Iterable[Path]) -> Iterator[Chunk]:
    """The batches of corpus files, as they are stored. Positions run on from file to file."""
    first = 0
    for path in corpora:
        with Corpus(path) as corpus:
            for chunk in stored_chunks(corpus):
                if first:
                    labels = [own._replace(position=first + own.position) for own in chunk.labels]
                    chunk = chunk._replace(labels=labels)
                yield chunk
            first += corpus.n_documents


def corpora_of(path: Path, repeats: bool = False) -> list[Path]:
    """The corpus files from which a run's model has learned, the oldest first.

    An update's own corpus holds only the new documents, so this follows the runs that it went on
    from. It warns of any documents that are no longer at hand. With `repeats`, it also lists
    the corpora that `update --again` made of earlier inputs.
    """
    if not path.is_dir():
        raise NoDocumentsError(f"{path} is a model without documents. Name some.")
    found, gaps = learned_corpora(path)
    if not found:
        raise NoDocumentsError(f"No documents of {path} are at hand: {'; '.join(gaps)}. Name some.")
    kept = found if repeats else _without_repeats(found)
    if gaps:
        n_documents = sum(corpus.n_documents for corpus in kept)
        warn(
            f"This covers only {n_documents:,} of the documents that the model has learned from: "
            f"{'; '.join(gaps)}. Name the inputs to cover them all."
        )
    return [corpus.path for corpus in kept]


def _without_repeats(corpora: Sequence[Learned]) -> list[Learned]:
    """Leave out each corpus that `update --again` made only of the inputs of earlier ones."""
    kept, seen, n_earlier = [], set[str](), 0
    for corpus in corpora:
        own = corpus.sources[n_earlier:]
        if not own or not seen.issuperset(own):
            kept.append(corpus)
        seen.update(own)
        n_earlier = len(corpus.sources)
    return kept
