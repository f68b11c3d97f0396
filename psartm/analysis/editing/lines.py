"""Finding, in a model's documents, the lines along which its topics divide."""

from collections.abc import Sequence
from dataclasses import replace
from math import fsum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.products import sparse_matmul
from psartm.models.families import family_of, inference_from_words
from psartm.models.survey.division import divisions_of, mattering, sample_size
from psartm.models.survey.sample import Source
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.storage.joined import JoinedCorpus
from psartm.storage.model import Model
from psartm.tables.table import Packed, stacked
from psartm.util.errors import InputError
from psartm.util.keyed import keyed_hash
from psartm.util.messages import warn

# The halves of a topic with one subject still differ a little, because the line is fitted to noise.
LEAST_GAP = 0.03
# A tag's division is drawn toward that of its topic, as if by this much of a document.
TAG_DOUBT = 0.01


class Lines(NamedTuple):
    """The smaller halves, which leave S topics. See `Divisions`."""

    shares: np.ndarray  # (S,)
    tilts: Packed  # (W, S)


def as_one(corpora: Sequence[Corpus]) -> Corpus:
    """The documents of all corpora, with the frequencies by which a sample's size is judged.

    The vocabulary of an update also counts the earlier documents, which may not be among these.
    """
    corpus = JoinedCorpus(corpora)
    vocabulary = corpus.vocabulary
    share = fsum(corpus.totals.flat) / (fsum(vocabulary.frequency) or 1)
    frequency = vocabulary.document_frequency * share
    corpus.vocabulary = replace(vocabulary, document_frequency=frequency)
    return corpus


def lines_of(model: Model, topics: np.ndarray, corpus: Corpus) -> Lines:
    """Divide the topics as training does, in a sample of the documents."""
    weights = _shaping_weights(model)
    sizes = (weights[:, None] * model.arrays["sizes"]).sum(axis=0) * ~model.topics.dead
    key = keyed_hash("split", model.settings["train"]["seed"])
    sample = _sample(model, corpus, weights, key)
    divisions = divisions_of(sample, _mattering(model, weights, sizes), sizes, key)
    for topic in topics[divisions.gaps[topics] < LEAST_GAP]:
        warn(
            f"The halves of topic {topic} hardly differ. It seems to hold one subject, or too few "
            "documents to show two."
        )
    return Lines(divisions.shares[topics], divisions.tilts_of(topics))


def passive_rows(model: Model) -> np.ndarray:
    """The rows of the labels and authors that do not bear on a document's topics."""
    is_passive = np.isin(list(model.vocabulary.modalities), model.trained_modalities)
    is_passive &= _shaping_weights(model) == 0
    return np.flatnonzero(is_passive[model.vocabulary.modality_of_row])


def with_tags(lines: Lines, draft: Model, halves: np.ndarray, corpus: Corpus) -> Lines:
    """The lines by which each passive tag divides as its documents do.

    In the `draft`, the words are divided already. `halves` are its S topics that have stayed, and
    then the S that have left. All documents are read, because a sample would miss most authors.
    """
    tags = passive_rows(draft)
    rows = corpus.vocabulary.rows_in(draft.vocabulary)
    inference = inference_from_words(draft)
    masses = np.zeros((len(tags), len(halves)))
    for index in range(corpus.n_batches):
        stored = corpus.batch(index)
        batch = Batch.from_entries(stored.indptr, rows[stored.rows][stored.words], stored.counts)
        tagged = batch.only(np.isin(batch.rows, tags))
        thetas = inference.of_batch(batch).values[:, halves]
        masses[tags.searchsorted(tagged.rows)] += sparse_matmul(tagged.matrix().T, thetas)
    if not masses.any():
        warn("The documents have no labels or authors, so both halves get the same ones.")
    staying, leaving = np.hsplit(masses, 2)
    totals = staying + leaving
    tilts = np.zeros((len(lines.tilts), len(lines.shares)), np.float32)
    tilts[tags] = (leaving - lines.shares * totals) / (totals + TAG_DOUBT)
    return lines._replace(tilts=Packed.of(lines.tilts.matrix() + sparse.csr_array(tilts)))


def _shaping_weights(model: Model) -> np.ndarray:
    """(M,) float32: the weight of each modality in a document's topics."""
    weights = model.modality_weights.astype(np.float32)
    if not family_of(model).inference.reads_all_modalities:
        weights[1:] = 0
    return weights


def _sample(model: Model, corpus: Corpus, weights: np.ndarray, key: int) -> sparse.csr_array:
    """(D, W), in the model's rows. The corpus may still have words that an edit has dropped."""
    vocabulary = model.vocabulary
    by_name = dict(zip(vocabulary.modalities, weights, strict=True))
    own = [by_name.get(vocabulary.modality_for(name), 0) for name in corpus.vocabulary.keys]
    size = sample_size(int(np.count_nonzero(~model.topics.dead)))
    sample = Source(corpus, np.array(own, np.float32)).sample(size, key)
    rows = corpus.vocabulary.rows_in(vocabulary)
    known = Batch.from_entries(sample.indptr.astype(np.int64), rows[sample.indices], sample.data)
    if not len(known.counts):
        raise InputError("The documents hold none of the model's words, so they divide no topic.")
    arrays = known.counts, known.rows[known.words], known.indptr
    return sparse.csr_array(arrays, (known.n_documents, len(vocabulary)))


def _mattering(model: Model, weights: np.ndarray, sizes: np.ndarray) -> Packed:
    """See `mattering`. The counts carry the weights of their modalities, as in training."""
    row_weights = weights[model.vocabulary.modality_of_row]
    tables = []
    for rows in model.phi.row_blocks():
        counts = model.counts(rows).astype(np.float32)
        counts.data *= row_weights[rows].repeat(np.diff(counts.indptr))
        tables.append(mattering(Packed.of(counts), sizes).sorted())
    return stacked(tables)
