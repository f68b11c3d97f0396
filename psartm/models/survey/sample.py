"""A sample of the documents, whose size does not grow with the corpus."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.kernels.elementary import logs
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.util.iterables import lengths_of
from psartm.util.keyed import keyed_order

LEAST_KEPT = 1000  # A long document keeps at least this many entries.


class Size(NamedTuple):
    """How large a sample may be. To hold enough long documents, it keeps a part of each."""

    entries: int
    least_documents: int
    most_documents: int


class Source(NamedTuple):
    """The documents from which samples are drawn."""

    corpus: Corpus
    weights: np.ndarray  # (M,) float32. A modality with the weight 0 is left out.
    n_skipped: int = 0  # So are this many first documents of each batch.

    def sample(self, size: Size, seed: int) -> sparse.csr_array:
        """The weighted counts (D, W) of some documents, of which none is empty."""
        corpus = self.corpus
        weights = self.weights[corpus.vocabulary.modality_of_row]
        n_entries = max(int(corpus.vocabulary.document_frequency[weights > 0].sum()), 1)
        n_missing = size.entries * corpus.n_originals // n_entries
        n_missing = min(max(n_missing, size.least_documents), size.most_documents)
        longest = max(size.entries // min(n_missing, corpus.n_originals), LEAST_KEPT)

        parts = []
        for index in keyed_order(corpus.n_batches, "sample", seed):
            batch = corpus.batch(index)
            if not weights[batch.rows].all():
                batch = batch.only(weights[batch.rows] > 0)
            usable = np.flatnonzero(lengths_of(batch.indptr))
            chosen = usable[usable >= n_left_out(batch, self.n_skipped)][:n_missing]
            parts.append(_weighted(_shortened(batch, longest), weights)[chosen])
            n_missing -= len(chosen)
            if not n_missing:
                break
        return sparse.vstack(parts, format="csr")


def n_left_out(batch: Batch, wanted: int) -> int:
    """How many first documents a batch can spare. It keeps one that has tokens."""
    return min(wanted, int(np.flatnonzero(lengths_of(batch.indptr)).max(initial=0)))


def damped(counts: np.ndarray) -> np.ndarray:
    """1 + ln(count), so that a repeated word does not decide alone. A fraction stays as it is."""
    values = counts.astype(np.float32)
    is_repeated = counts > 1
    values[is_repeated] = 1 + logs(counts[is_repeated])
    return values


def _shortened(batch: Batch, longest: int) -> Batch:
    """Each document keeps its largest counts. Of equal ones it keeps the earlier."""
    if lengths_of(batch.indptr).max() <= longest:
        return batch
    is_kept = np.ones(len(batch.counts), bool)
    for first, end in pairwise(batch.indptr.tolist()):
        if end - first > longest:
            counts = batch.counts[first:end]
            least = np.partition(counts, -longest)[-longest]
            is_kept[first:end] = counts > least
            room = longest - np.count_nonzero(is_kept[first:end])
            is_kept[first + np.flatnonzero(counts == least)[:room]] = True
    entries = np.flatnonzero(is_kept)
    indptr = np.searchsorted(entries, batch.indptr)
    return Batch(indptr, batch.words[entries], batch.counts[entries], batch.rows)


def _weighted(batch: Batch, weights: np.ndarray) -> sparse.csr_array:
    rows = batch.rows[batch.words]
    arrays = batch.counts * weights[rows], rows, batch.indptr.astype(np.int32)
    return sparse.csr_array(arrays, (batch.n_documents, len(weights)))
