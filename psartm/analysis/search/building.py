"""Building the search index, in one reading of the documents."""

from collections.abc import Mapping
from itertools import count, filterfalse, repeat
from pathlib import Path

import numpy as np
from scipy import sparse

from psartm.analysis.collection import Collection
from psartm.analysis.parts import Part
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import Document
from psartm.ingest.language.tokenizer import BUILT_IN, Tokenizer
from psartm.models.families import author_modality, family_of
from psartm.models.inference import dense_thetas
from psartm.storage.chunk import Chunk
from psartm.storage.index_file import FORMAT, KEYWORDS, TOPICS, IndexWriter, Quotes
from psartm.storage.model import Model
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.scratch import scratch_folder

K1, B = 1.2, 0.75  # The usual constants of BM25.
LEAST_SHARE = 0.003  # A topic with a smaller share of a document's tokens is left out.
# The topics of a document with this many tokens get half their weight. One word is weak evidence.
FEW_TOKENS = 2


def write_index(
    path: Path,
    documents: Collection,
    quotes: Quotes,
    key: str = "",
) -> None:
    """Index the documents. `key` says of which model and documents the index is."""
    model = documents.model
    tokenizer = Tokenizer.from_json(model.reading["tokenizer"])
    lengths = []
    with (
        scratch_folder(path.parent, path.name) as scratch,
        atomic_file(path) as stream,
        FORMAT.create(stream) as file,
    ):
        index = IndexWriter(file, scratch, key)
        for chunk, topics in documents.each(lambda part: (part.chunk, topic_vectors(model, part))):
            words = _words(model, tokenizer, chunk, index.words)
            index.add(
                chunk.labels,
                words=words,
                keywords=_keywords(words),
                topics=topics,
                authors=_counts(model, chunk, author_modality(model), index.authors).sign(),
            )
            lengths.append(words.sum(axis=1))
        if not lengths:
            raise InputError("The input is empty: there are no documents.")
        length = np.concatenate(lengths)
        halfway = K1 * (1 - B + B * length / max(length.mean(), 1e-30))
        index.finish(lambda documents, counts: counts / (counts + halfway[documents]), quotes)


def topic_vectors(model: Model, part: Part) -> sparse.csr_array:
    """(D, T): each document's main topics, such that the product of two rows is their similarity.

    A row holds the square roots of the topics' shares, without the prior. So an empty document has
    no topics, and is similar to nothing.
    """
    values = dense_thetas(part.thetas(words_only=True), model.topics)
    lengths = part.lengths[:, None].astype(np.float32)
    if family_of(model).has_probabilities:
        prior = np.maximum(model.topics.prior, 0).astype(np.float32)
        masses = lengths * np.float32(model.modality_weights[model.modality_weights > 0][0])
        counts = values * (masses + prior.sum()) - prior
        counts[(counts < LEAST_SHARE * masses) | (masses == 0)] = 0
        rows = strongest(sparse.csr_array(counts).sqrt(), TOPICS)
    else:
        rows = strongest(sparse.csr_array(values), TOPICS)
    norms = np.maximum(np.sqrt(rows.power(2).sum(axis=1)), 1e-30)
    rows.data *= np.repeat(part.lengths / (part.lengths + FEW_TOKENS) / norms, np.diff(rows.indptr))
    return rows


def strongest(rows: sparse.csr_array, n: int) -> sparse.csr_array:
    """A copy with only each row's n values of the greatest magnitude."""
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    # Positive floats are in the same order as their bits, so one sort of integers does it.
    bits = np.abs(rows.data).astype(np.float32).view(np.int32)
    order = np.argsort((owners << 32) - bits, kind="stable")
    kept = rows.copy()
    kept.data[order[np.arange(len(order)) - rows.indptr[owners] >= n]] = 0
    kept.eliminate_zeros()
    return kept


def _words(
    model: Model, tokenizer: Tokenizer, chunk: Chunk, numbers: dict[str, int]
) -> sparse.csr_array:
    """(D, words): the counts, to which the words of each snippet are added once more.

    So a title counts twice, and a name in it is found even if the import dropped it as too rare.
    """
    counts = _counts(model, chunk, model.main_modality, numbers)
    if tokenizer.splitter not in BUILT_IN:  # A user's own tokenizer is not always at hand.
        return counts
    starts = encode(Group(0, [Document(text=label.snippet) for label in chunk.labels]), tokenizer)
    # Numbers that followed the order of the text would tell that order.
    for _, tokens in starts.tokens:
        numbers.update(zip(sorted(filterfalse(numbers.__contains__, tokens)), count(len(numbers))))
    more = _counts(model, starts, model.main_modality, numbers)
    counts.resize(more.shape)
    return counts + more


def _keywords(words: sparse.csr_array) -> sparse.csr_array:
    """Each document's words of the greatest tf-idf. The idf is that within these documents."""
    frequencies = np.bincount(words.indices)[words.indices]
    weights = words.copy()
    weights.data = np.log1p(words.data) * np.log1p(words.shape[0] / frequencies)
    return strongest(weights, KEYWORDS)


def _counts(
    model: Model, chunk: Chunk, modality: str, numbers: Mapping[str, int]
) -> sparse.csr_array:
    """The counts of a modality's tokens, with the columns that `numbers` gives them."""
    columns: list[int] = []
    for key, tokens in chunk.tokens:
        is_wanted = model.vocabulary.modality_for(key) == modality
        columns += map(numbers.__getitem__, tokens) if is_wanted else repeat(-1, len(tokens))
    batch = chunk.batch(np.array(columns, np.int32))
    arrays = batch.counts, batch.rows[batch.words], batch.indptr.astype(np.int32)
    return sparse.csr_array(arrays, (batch.n_documents, len(numbers)))
