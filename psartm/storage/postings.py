"""Inverted lists on disk: for each term, the documents that have it, each with a weight."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse

from psartm.storage import hdf5
from psartm.util.iterables import runs_of

POSTINGS_AT_ONCE = 2**21

_UNMERGED = np.dtype([("term", "<u4"), ("document", "<i4"), ("value", "<f4")])

# It maps the postings' documents and values to the weights that are stored.
Weighing = Callable[[np.ndarray, np.ndarray], np.ndarray]


class PostingsWriter:
    """Turns rows of documents into lists of terms by a merge sort on disk, in bounded memory."""

    def __init__(self, scratch: Path) -> None:
        """The sorted pieces wait in the file `scratch`."""
        self._scratch = scratch
        self._held: list[sparse.csr_array] = []
        self._ends = [0]  # Where each sorted piece ends in the file.
        self._lengths = np.zeros(1, np.int64)  # The number of postings of each term.
        self._n_documents = 0
        scratch.touch()

    def add(self, rows: sparse.csr_array) -> None:
        """Add the next documents, (D, terms). Later ones may have more terms."""
        self._held.append(rows)
        if sum(own.nnz for own in self._held) >= POSTINGS_AT_ONCE:
            self._spill()

    def write(self, file: hdf5.Writer, name: str, weigh: Weighing = lambda _, own: own) -> None:
        self._spill()
        file.append(f"{name}/starts", np.append(0, np.cumsum(self._lengths)))
        for terms in runs_of(self._lengths, POSTINGS_AT_ONCE):
            merged = self._merged(terms)
            weights = weigh(merged["document"], merged["value"]).astype(np.float16)
            # A weight is never 0, so that a reader can notice a part that never reached the disk.
            weights[weights == 0] = np.finfo(np.float16).smallest_subnormal
            file.append(f"{name}/documents", merged["document"])
            file.append(f"{name}/weights", weights)
        self._scratch.unlink()

    def _spill(self) -> None:
        if not self._held:
            return
        n_terms = max(len(self._lengths), self._held[-1].shape[1])
        for rows in self._held:
            rows.resize(rows.shape[0], n_terms)
        by_term, self._held = sparse.vstack(self._held, format="csr").tocsc(), []
        lengths, piece = np.diff(by_term.indptr), np.empty(by_term.nnz, _UNMERGED)
        piece["term"], piece["value"] = np.repeat(np.arange(n_terms), lengths), by_term.data
        piece["document"] = by_term.indices + self._n_documents
        with self._scratch.open("ab") as file:
            file.write(piece.data)
        self._ends.append(self._ends[-1] + len(piece))
        self._lengths = np.pad(self._lengths, (0, n_terms - len(self._lengths))) + lengths
        self._n_documents += by_term.shape[0]

    def _merged(self, terms: slice) -> np.ndarray:
        """The postings of some consecutive terms from all pieces, by term and then by document."""
        parts = [np.empty(0, _UNMERGED)]
        for start, end in pairwise(dict.fromkeys(self._ends)):
            # Each piece is mapped only for a moment, so that its pages do not stay in memory.
            piece = np.memmap(
                self._scratch, _UNMERGED, "r", start * _UNMERGED.itemsize, end - start
            )
            first, last = (bisect_left(piece["term"], term) for term in (terms.start, terms.stop))
            parts.append(np.array(piece[first:last]))
        joined = np.concatenate(parts)
        return joined.take(np.argsort(joined["term"], kind="stable"))


class Postings:
    """Stored lists. Only those of a query's terms are read."""

    def __init__(self, group: h5py.Group, n_documents: int) -> None:
        self._starts, self._n_documents = group["starts"][:], n_documents
        self._documents, self._weights = group["documents"], group["weights"]
        # The number of documents that have each term.
        self.lengths: np.ndarray = np.diff(self._starts)
        is_whole = self._starts[-1] == len(self._documents) == len(self._weights)
        if not is_whole or (self.lengths < 0).any():
            raise ValueError("its lists do not fit together")

    def scores(self, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(D,): for each document, the sum over the terms of `weights` times its own weights."""
        scores = np.zeros(self._n_documents, np.float32)
        for term, weight in zip(terms.tolist(), weights.astype(np.float32), strict=True):
            documents, own = self._read(term, term + 1)
            np.add.at(scores, documents, weight * own)
        return scores

    def matrix(self) -> sparse.csr_array:
        """All lists in memory, (terms, D)."""
        documents, weights = self._read(0, len(self.lengths))
        shape = len(self.lengths), self._n_documents
        return sparse.csr_array((weights, documents, self._starts.astype(documents.dtype)), shape)

    def _read(self, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """The documents and the weights of the terms from `first` up to `last`."""
        own = slice(*self._starts[[first, last]])
        documents, weights = self._documents[own], self._weights[own].astype(np.float32)
        if (
            not weights.all()
            or np.count_nonzero(documents[1:] <= documents[:-1]) >= last - first  # Each list rises.
            or not 0 <= documents.min(initial=0) <= documents.max(initial=0) < self._n_documents
        ):
            raise ValueError("a part of its lists is missing")
        return documents, weights
