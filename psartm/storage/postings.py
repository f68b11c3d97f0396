"""Inverted lists on disk: for each term, the documents that have it, each with a weight.

A term is known by its *key*, a random number of 64 bits. So tasks agree on the order of the terms
without a common vocabulary. Each task saves the lists of its own documents as a *run*. The runs of
a *segment* are then merged by other tasks, each of which takes a range of the keys. Segments stay
apart, because the pieces to merge would otherwise grow with the square of the documents.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

import h5py
import numpy as np

from psartm.kernels.inverting import Inverted, add_list, join_lists
from psartm.storage.sections import Pieces, Section, saved_arrays
from psartm.util.iterables import in_groups, lengths_of, starts_of
from psartm.util.runner import Runner

SEGMENT_RUNS = 256
POSTINGS_AT_ONCE = 2**20  # One task merges about so many.
BUCKET_BITS = 10  # The first bits of a key are its bucket. A task merges whole buckets.
N_BUCKETS = 2**BUCKET_BITS

SECTIONS: dict[str, np.dtype] = {
    "lists/segments": np.dtype(("<i8", 2)),
    "lists/keys": np.dtype("<u8"),
    "lists/lengths": np.dtype("<u4"),
    "lists/documents": np.dtype("<u4"),
    "lists/weights": np.dtype("<f2"),
}
_BUCKET = np.dtype(("<i8", 2))  # The numbers of its first list and of its first posting.
_MOST_WEIGHT = np.finfo(np.float16).max
_AS_STORED = np.empty(0, np.float32)


class Run(NamedTuple):
    """The lists of some consecutive documents, in a scratch file."""

    pieces: Pieces
    n_documents: int
    n_postings: int


class _Lists(NamedTuple):
    keys: np.ndarray
    lengths: np.ndarray
    documents: np.ndarray
    weights: np.ndarray

    def by_section(self) -> dict[str, np.ndarray]:
        return {
            name: np.asarray(array, SECTIONS[name])
            for name, array in zip(_LIST_SECTIONS, self, strict=True)
        }


_LIST_SECTIONS = [f"lists/{field}" for field in _Lists._fields]


class _Merge(NamedTuple):
    segment: int
    runs: list[Run]
    buckets: range


def saved_run(folder: Path, keys: np.ndarray, lists: Inverted) -> Run:
    """`keys` has the key of each list, in rising order."""
    buckets = keys >> np.uint64(64 - BUCKET_BITS)
    firsts = buckets.searchsorted(np.arange(N_BUCKETS + 1, dtype=np.uint64))
    weights = np.minimum(lists.weights, _MOST_WEIGHT)
    arrays = _Lists(keys, lengths_of(lists.starts), lists.documents, weights).by_section()
    arrays["buckets"] = np.column_stack([firsts, lists.starts[firsts]]).astype(_BUCKET.base)
    return Run(saved_arrays(folder, arrays), lists.totals.shape[1], len(weights))


def merged(runs: Sequence[Run], folder: Path, runner: Runner) -> list[Pieces]:
    """The contents of the SECTIONS. Their bytes do not depend on how the merging is divided."""
    segments = list(in_groups(runs, SEGMENT_RUNS))
    merges = [own for pair in enumerate(segments) for own in _merges(*pair, runner.size)]
    contents: list[Pieces] = list(runner.map(partial(_merge, folder), merges, "Merging"))
    sizes = np.zeros((len(segments), 2), SECTIONS["lists/segments"].base)
    sizes[:, 0] = [sum(run.n_documents for run in segment) for segment in segments]
    for merge, pieces in zip(merges, contents, strict=True):
        sizes[merge.segment, 1] += pieces["lists/keys"].size // SECTIONS["lists/keys"].itemsize
    return [*contents, saved_arrays(folder, {"lists/segments": sizes})]


def _merges(segment: int, runs: list[Run], n_workers: int) -> Iterator[_Merge]:
    n_postings = sum(run.n_postings for run in runs)
    n_tasks = max(n_postings // POSTINGS_AT_ONCE + 1, min(4 * n_workers, len(runs)))
    n_tasks = min(n_tasks, N_BUCKETS)
    for first, end in pairwise(N_BUCKETS * task // n_tasks for task in range(n_tasks + 1)):
        yield _Merge(segment, runs, range(first, end))


def _merge(folder: Path, merge: _Merge) -> Pieces:
    parts = []
    first = 0
    for run in merge.runs:
        part = _lists_in(run.pieces, merge.buckets)
        parts.append(part._replace(documents=part.documents + np.uint32(first)))
        first += run.n_documents
    keys, lengths, documents, weights = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")
    lists = _Lists._make(join_lists(keys, starts_of(lengths), documents, weights, order))
    return saved_arrays(folder, lists.by_section())


def _lists_in(pieces: Pieces, buckets: range) -> _Lists:
    def read(file: BinaryIO, name: str, start: int, stop: int) -> np.ndarray:
        row = SECTIONS.get(name, _BUCKET)
        file.seek(pieces[name].offset + start * row.itemsize)
        return np.frombuffer(file.read((stop - start) * row.itemsize), row, stop - start)

    with pieces["buckets"].path.open("rb") as file:
        bounds = read(file, "buckets", buckets.start, buckets.stop + 1)
        lists, postings = bounds[[0, -1]].T.tolist()
        return _Lists(
            keys=read(file, "lists/keys", *lists),
            lengths=read(file, "lists/lengths", *lists),
            documents=read(file, "lists/documents", *postings),
            weights=read(file, "lists/weights", *postings),
        )


class _Segment(NamedTuple):
    first: int  # The number of the documents before it.
    keys: np.ndarray
    starts: np.ndarray  # Where each of its lists begins, and where the last one ends.

    def spans(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the lists of these keys start and stop. A missing list is empty."""
        firsts = self.keys.searchsorted(keys)
        ends = self.keys.searchsorted(keys, side="right")
        return self.starts[firsts], self.starts[ends]


class Postings:
    """Stored lists. Only those of a query's terms are read."""

    def __init__(self, file: h5py.File, n_documents: int) -> None:
        self._n_documents = n_documents
        sections = {name: Section(file, name, row) for name, row in SECTIONS.items()}
        self._documents = sections["lists/documents"]
        self._weights = sections["lists/weights"]
        keys = sections["lists/keys"].all()
        starts = starts_of(sections["lists/lengths"].all())
        documents, lists = map(starts_of, sections["lists/segments"].all().T)
        is_whole = starts[-1] == len(self._documents) == len(self._weights)
        is_whole &= documents[-1] == n_documents and lists[-1] == len(keys)
        if not is_whole:
            raise ValueError("its lists do not fit together")
        self._segments = [
            _Segment(own, keys[first:end], starts[first : end + 1])
            for own, (first, end) in zip(documents[:-1], pairwise(lists), strict=True)
        ]

    def lengths(self, keys: np.ndarray) -> np.ndarray:
        """The number of documents that have each of these terms."""
        lengths = np.zeros(len(keys), np.int64)
        for segment in self._segments:
            starts, stops = segment.spans(keys)
            lengths += stops - starts
        return lengths

    def scores(
        self, keys: np.ndarray, weights: np.ndarray, halfway: np.ndarray = _AS_STORED
    ) -> np.ndarray:
        """(D,): for each document, the sum over the terms of `weights` times its own weights.

        With `halfway` (D,), a document's own weight w counts as w / (w + halfway).
        """
        scores = np.zeros(self._n_documents, np.float32)
        for segment in self._segments:
            starts, stops = segment.spans(keys)
            for term in np.flatnonzero(stops > starts):
                span = int(starts[term]), int(stops[term])
                add_list(
                    self._documents.between(*span),
                    self._weights.between(*span),
                    weights[term],
                    halfway[segment.first :],
                    scores[segment.first :],
                )
        return scores
