"""The word counts that all programs in a benchmark get, and the scores of their models."""

import argparse
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

from psartm.ingest.document import Document, RawDocument
from psartm.ingest.importing import TagCounts, import_input, import_matrix
from psartm.ingest.input import Input
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import read_documents
from psartm.scores.coherence import TOP_WORDS, Coherence
from psartm.scores.held_out import held_out_likelihood
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.util.input_options import InputOptions
from psartm.util.keyed import keyed_order
from psartm.util.lines import read_lines

HELD_OUT = 2000
# Which of a text's paragraphs to take, and how many words they must have.
CUTS = {"paragraphs": (slice(None), range(10, 101)), "titles": (slice(1), range(3, 101))}


@dataclass(frozen=True)
class Data:
    """Training and test counts (documents, words), and the word of each column."""

    train: sparse.csr_array
    test: sparse.csr_array
    words: list[str]
    tags: TagCounts | None = None  # The authors or labels of the training documents.

    def __str__(self) -> str:
        documents, words = self.train.shape
        return f"{documents:,} documents, {words:,} words, {self.train.nnz:,} nonzeros"

    @contextmanager
    def corpus(
        self, batch_size: int | None = None, more: TagCounts | None = None
    ) -> Iterator[Corpus]:
        options = InputOptions(batch_size=batch_size)
        with TemporaryDirectory() as folder:
            path = Path(folder, "corpus.h5")
            with path.open("wb+") as stream:
                import_matrix(self.train, self.words, stream, options, more)
            with Corpus(path) as corpus:
                yield corpus

    def perplexity(self, phi: np.ndarray) -> float:
        """The held-out perplexity of any program's phi (words, topics)."""
        frequencies = self.train.sum(axis=0) / self.train.sum()
        batch = Batch.from_matrix(self.test)
        phi = phi / phi.sum(axis=0, dtype=np.float64)
        return held_out_likelihood(batch, phi[batch.rows], frequencies[batch.rows]).perplexity

    def npmi(self, phi: np.ndarray) -> float:
        score = Coherence(list(np.argsort(-phi.T, axis=1, kind="stable")[:, :TOP_WORDS]))
        for start in range(0, self.train.shape[0], 5000):
            score.add(Batch.from_matrix(self.train[start : start + 5000]))
        return float(np.mean(score.by_topic()))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, help="what `psartm import` reads")
    parser.add_argument("--text-field", default="text")
    parser.add_argument("--vocab", type=Path, help="the words of LDA-C input")
    parser.add_argument("--cut", choices=CUTS, help="make short documents of JSON Lines texts")
    parser.add_argument("--documents", type=int, help="train on a sample of this size")


def load(arguments: argparse.Namespace, tag_field: str | None = None) -> Data:
    """Import with the default filters, and hold out a random part."""
    fields = (tag_field,) if tag_field else ()
    reading = InputOptions(text_field=(arguments.text_field,), modality_fields=fields)
    if arguments.vocab:
        reading = InputOptions(format="ldac", vocab=arguments.vocab)
    read = partial(cut_texts, *CUTS[arguments.cut]) if arguments.cut else read_documents
    documents = read(arguments.inputs, reading)
    if arguments.documents:
        everything = list(documents)
        order = keyed_order(len(everything), "sample")
        documents = (everything[index] for index in islice(order, arguments.documents + HELD_OUT))
    with imported(documents) as corpus:
        whole = sparse.vstack([wide(corpus, index) for index in range(corpus.n_batches)])
    counts = whole[:, corpus.vocabulary.span(next(iter(corpus.vocabulary.modalities)))]
    has_words = np.diff(counts.indptr) > 0
    counts = counts[has_words]
    held_out = min(HELD_OUT, counts.shape[0] // 5)
    seen = np.flatnonzero(counts[held_out:].sum(axis=0))
    words = [corpus.vocabulary.tokens[row] for row in seen]
    tags = None
    if tag_field:
        span = corpus.vocabulary.span(tag_field)
        tokens = list(corpus.vocabulary.tokens[span])
        tags = TagCounts(tag_field, tokens, whole[has_words][held_out:][:, span])
    return Data(counts[held_out:][:, seen], counts[:held_out][:, seen], words, tags)


@contextmanager
def imported(documents: Iterable[RawDocument], **options: object) -> Iterator[Corpus]:
    """Import the documents into a temporary corpus file, and open it."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "corpus.h5")
        with path.open("wb+") as stream:
            source = Input(options=InputOptions.of(options), given=lambda _: iter(documents))
            import_input(source.for_import(), stream, None)
        with Corpus(path) as corpus:
            yield corpus


def wide(corpus: Corpus, index: int) -> sparse.csr_array:
    """A batch as a matrix with a column for each word of the vocabulary."""
    batch = corpus.batch(index)
    arrays = batch.counts.astype(np.float64), batch.rows[batch.words], batch.indptr.astype(np.int32)
    return sparse.csr_array(arrays, (batch.n_documents, len(corpus.vocabulary)))


def cut_texts(
    part: slice, sizes: range, paths: list[Path], reading: InputOptions
) -> Iterator[Document]:
    """Cut texts into distinct paragraphs. A repeated one could be in both training and test."""
    seen = set()
    tokenizer = Tokenizer()
    for path in paths:
        for _, line in read_lines(path):
            for paragraph in re.split(r"\n\s*\n", json.loads(line)[reading.text_field[0]])[part]:
                words = tokenizer(paragraph)
                if len(words) in sizes and (key := frozenset(words)) not in seen:
                    seen.add(key)
                    yield Document(text=paragraph)
