"""Sorting the entries of a matrix by document, on disk.

Documents are read in *groups* of a fixed size. Each task saves some entries as a *pile*, in the
order of their groups. A group is later gathered from all piles that have a part of it.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.matrices.annotated import RowReader
from psartm.util.atomic import errors_naming
from psartm.util.iterables import in_groups
from psartm.util.runner import Runner
from psartm.util.scratch import remove

ENTRY = np.dtype([("document", np.int32), ("word", np.int32), ("count", np.float32)])
# No task reads more piles than this. Without a limit, the number of reads would grow with the
# square of the matrix.
MOST_PILES = 128


def entries_of(documents: np.ndarray, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    entries = np.empty(len(counts), ENTRY)
    entries["document"] = documents
    entries["word"] = words
    entries["count"] = counts
    return entries


class Pile(NamedTuple):
    """A file with the numbers of some groups, the offset of each, and then their entries."""

    path: Path
    groups: range  # It has no group outside of these.
    n_groups: int

    def entries(self, wanted: range) -> np.ndarray:
        with errors_naming(self.path), self.path.open("rb") as file:
            groups = np.fromfile(file, np.int64, self.n_groups)
            offsets = np.fromfile(file, np.int64, self.n_groups + 1)
            first, end = offsets[np.searchsorted(groups, [wanted.start, wanted.stop])]
            return np.fromfile(file, ENTRY, end - first, offset=first * ENTRY.itemsize)


class Piles(NamedTuple):
    """Where the piles of one matrix lie, and how its documents are grouped."""

    folder: Path
    size: int  # The documents in a group.
    n_words: int

    def save(self, entries: np.ndarray) -> Pile:
        owners = entries["document"] // self.size
        order = np.argsort(owners, kind="stable")
        owners = owners[order]
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        path = self.folder / secrets.token_hex(12)
        with errors_naming(path), path.open("xb") as file:
            file.write(owners[starts].astype(np.int64).data)
            file.write(np.append(starts, len(owners)).astype(np.int64).data)
            file.write(entries.take(order).data)
        groups = range(owners[0], owners[-1] + 1) if len(owners) else range(0)
        return Pile(path, groups, len(starts))

    def reader(self, piles: list[Pile], runner: Runner) -> RowReader:
        """The reader of all documents. Piles are merged first, if a group lies in too many."""
        while (depth := _depth(piles)) > MOST_PILES:
            merges = list(_merges(piles))
            merged = list(runner.map(self._merged, merges, "Sorting", holds_gil=True))
            for pile in piles:
                remove(pile.path)
            piles = merged
            if _depth(piles) >= depth:
                break
        return _Reader(self, piles, *_bounds(piles))

    def _merged(self, merge: "_Merge") -> Pile:
        pile = self.save(_gathered(merge.piles, merge.groups))
        return pile._replace(groups=merge.groups)  # So piles of one range are merged together next.

    def rows(self, piles: list[Pile], documents: range) -> sparse.csr_array:
        group = documents.start // self.size
        entries = _gathered(piles, range(group, group + 1))
        places = entries["document"] - documents.start, entries["word"]
        return sparse.csr_array((entries["count"], places), (len(documents), self.n_words))


class _Reader(NamedTuple):
    place: Piles
    piles: list[Pile]
    firsts: np.ndarray  # Each pile's first group.
    ends: np.ndarray

    def part(self, documents: range) -> Callable[[], sparse.csr_array]:
        group = documents.start // self.place.size
        having = np.flatnonzero((self.firsts <= group) & (group < self.ends))
        return partial(self.place.rows, [self.piles[i] for i in having], documents)


class _Merge(NamedTuple):
    piles: list[Pile]
    groups: range


def _merges(piles: list[Pile]) -> Iterator[_Merge]:
    """Some piles at a time are cut anew, into as many piles that share no group."""
    filled = [pile for pile in piles if pile.n_groups]
    for chosen in in_groups(sorted(filled, key=lambda pile: pile.groups.start), MOST_PILES):
        firsts, ends = _bounds(chosen)
        cuts = np.unique(np.linspace(firsts.min(), ends.max(), len(chosen) + 1).round())
        yield from (_Merge(chosen, range(int(first), int(end))) for first, end in pairwise(cuts))


def _gathered(piles: Sequence[Pile], groups: range) -> np.ndarray:
    return np.concatenate([np.empty(0, ENTRY), *(pile.entries(groups) for pile in piles)])


def _bounds(piles: Sequence[Pile]) -> tuple[np.ndarray, np.ndarray]:
    firsts = np.array([pile.groups.start for pile in piles], np.int64)
    ends = np.array([pile.groups.stop for pile in piles], np.int64)
    return firsts, ends


def _depth(piles: Sequence[Pile]) -> int:
    """The most piles that may hold a part of one group."""
    firsts, ends = map(np.sort, _bounds(piles))
    n_open = np.arange(1, len(piles) + 1) - np.searchsorted(ends, firsts, side="right")
    return int(n_open.max(initial=0))
