"""Sorting documents on disk, so that the memory does not grow with their number.

The documents wait in *piles*. A sample of their keys cuts all keys into ranges of about the same
size. A *deal* divides the documents of some piles among the ranges. Then each range is gathered
from all deals and sorted. Both steps work on files alone, so any process can do a part of them.
"""

import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import isqrt
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from psartm.util.errors import PsartmError
from psartm.util.iterables import Mapper, runs_of, starts_of
from psartm.util.runner import IN_TURN, Runner
from psartm.util.scratch import remove
from psartm.util.splicing import Piece, saved_piece

T = TypeVar("T")

# A deal and a range hold between these numbers of bytes. Within them, the size is chosen so that
# one deal gives one range about PIECE_BYTES, because smaller pieces are slow to read.
LEAST_BYTES = 2**23
MOST_BYTES = 2**28
PIECE_BYTES = 2**18
SAMPLE_BYTES = 2**17  # The sample has one key for so many bytes of documents.
_NARROWED_SIZE = 2**12


class Sortable(Protocol):
    """Something of each of some documents, such as their `Entries`."""

    @property
    def n_bytes(self) -> int: ...

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self: ...

    def take(self, documents: np.ndarray) -> Self: ...

    def between(self, start: int, stop: int) -> Self: ...


Keyed = tuple[np.ndarray, Any]  # An int64 key for each document, and a `Sortable` of them.


@dataclass(frozen=True)
class Saved(Generic[T]):
    """A value in a file of a spool."""

    path: Path
    offset: int = 0

    def load(self) -> T:
        with _errors_reported(self.path.parent), self.path.open("rb") as file:
            file.seek(self.offset)
            return pickle.load(file)

    def remove(self) -> None:
        remove(self.path)


@dataclass(frozen=True)
class SavedValues(Sequence[Saved[Any]]):
    """The values in one file of a spool."""

    path: Path
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: Any) -> Any:
        return Saved(self.path, int(self.offsets[index]))


class Pile(NamedTuple):
    """Documents that wait to be sorted."""

    load: Callable[[], Keyed]  # It may be called in another process, and more than once.
    n_bytes: int
    sample: np.ndarray  # The keys of the documents that `sampled` names.


class Range(NamedTuple):
    """The documents whose keys lie between two bounds."""

    first: int  # How many documents have lower keys.
    folder: Path
    # The file and the offset of each piece. There are deals times ranges, too many for objects.
    names: np.ndarray
    offsets: np.ndarray

    def joined(self) -> Keyed:
        """The documents in the order of their piles."""
        pieces = zip(self.names.tolist(), self.offsets.tolist(), strict=True)
        return _joined(Saved(self.folder / name.decode(), offset).load() for name, offset in pieces)

    def sorted(self) -> Any:
        """The documents by key. Those with one key stay in the order of their piles."""
        keys, entries = self.joined()
        return entries.take(np.argsort(keys, kind="stable"))


class _Deal(NamedTuple):
    """A file with a piece for each range."""

    path: Path
    offsets: np.ndarray  # Where each piece starts.
    sizes: np.ndarray  # The number of documents in each piece.


class _NarrowingPickler(pickle.Pickler):
    """Writes a long array of small whole numbers in a small type, since writing costs the most."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.size < _NARROWED_SIZE or value.itemsize < 4:
            return NotImplemented
        if value.dtype.kind not in "if" or not 0 < value.max() < 2**16:
            return NotImplemented
        least = value.min()
        if least < 0 or (value.dtype.kind == "f" and least < 1):
            return NotImplemented
        narrow = value.astype(np.min_scalar_type(int(value.max())))
        if value.dtype.kind == "f" and not np.array_equal(narrow, value):
            return NotImplemented
        return np.asarray, (narrow, value.dtype)


class Spool(NamedTuple):
    """A private folder of temporary files. The spool may be sent to another process."""

    folder: Path

    def save(self, value: T) -> Saved[T]:
        path, _ = self._save_all([value])
        return Saved(path)

    def save_each(self, values: Iterable[Any]) -> "SavedValues":
        """Save several values in one file, from which each can be loaded alone."""
        return SavedValues(*self._save_all(values))

    def save_bytes(self, contents: Iterable[bytes]) -> Piece:
        with _errors_reported(self.folder):
            return saved_piece(self.folder, contents)

    def ranges(self, piles: Sequence[Pile], mapper: Mapper = map) -> list[Range]:
        """Deal the piles, and return the ranges in the order of their keys. None is empty."""
        if not piles:
            return []
        sizes = np.array([pile.n_bytes for pile in piles])
        size = min(max(isqrt(int(sizes.sum()) * PIECE_BYTES), LEAST_BYTES), MOST_BYTES)
        sample = np.sort(np.concatenate([pile.sample for pile in piles]))
        n_ranges = sizes.sum() // size + 1
        bounds = sample[np.arange(1, n_ranges) * len(sample) // n_ranges]
        runs = [[pile.load for pile in piles[run]] for run in runs_of(sizes, size)]
        deals = list(mapper(partial(self._deal, bounds), runs))
        names = np.array([deal.path.name for deal in deals], bytes)
        offsets = np.column_stack([deal.offsets for deal in deals])
        n_dealt = np.column_stack([deal.sizes for deal in deals])
        firsts = starts_of(n_dealt.sum(axis=1)).tolist()
        return [
            Range(firsts[number], self.folder, names[is_filled], offsets[number, is_filled])
            for number, is_filled in enumerate(n_dealt > 0)
            if is_filled.any()
        ]

    def sorted(self, parts: Iterable[Keyed]) -> Iterator[Any]:
        """The documents of all parts by key, a range at a time."""
        piles = list[Pile]()
        waiting = list[Keyed]()
        size = 0

        def pile_up() -> None:
            keys, entries = _joined(waiting)
            sample = keys[sampled(len(keys), size)]
            piles.append(Pile(partial(_popped, self.save((keys, entries))), size, sample))

        for part in parts:
            waiting.append(part)
            size = size + part[1].n_bytes
            if size >= LEAST_BYTES:
                pile_up()
                waiting = []
                size = 0
        if size:
            pile_up()
        return map(Range.sorted, self.ranges(piles))

    def _deal(self, bounds: np.ndarray, piles: list[Callable[[], Keyed]]) -> _Deal:
        keys, entries = _joined(load() for load in piles)
        ranges = np.searchsorted(bounds, keys, side="right")
        sizes = np.bincount(ranges, minlength=len(bounds) + 1)
        # NumPy sorts short integers several times as fast.
        order = np.argsort(ranges.astype(np.min_scalar_type(len(bounds))), kind="stable")
        keys = keys[order]
        entries = entries.take(order)
        spans = pairwise([0, *np.cumsum(sizes).tolist()])
        pieces = ((keys[a:b], entries.between(a, b)) if a < b else None for a, b in spans)
        return _Deal(*self._save_all(pieces), sizes)

    def _save_all(self, values: Iterable[Any]) -> tuple[Path, np.ndarray]:
        """Write a new file. Return it, and the offset of each value."""
        path = self.folder / secrets.token_hex(12)
        offsets = []
        with _errors_reported(self.folder), path.open("xb") as file:
            for value in values:
                offsets.append(file.tell())
                pickler = _NarrowingPickler(file, protocol=5)
                pickler.fast = True  # Without it, the pickler keeps a table of all the strings.
                pickler.dump(value)
        return path, np.array(offsets)


@contextmanager
def open_spool(parent: Path | None = None, runner: Runner = IN_TURN) -> Iterator[Spool]:
    """A spool whose files are in `parent`, or else where the runner keeps temporary files."""
    with runner.scratch(parent) as scratch:
        folder = scratch.absolute() / "spool"
        with _errors_reported(folder):
            folder.mkdir()
        try:
            yield Spool(folder)
        finally:
            # After an error, other processes may still be at work. Now they can add no more files.
            with suppress(OSError):
                folder.rename(folder.with_name("closed"))


def sampled(n_documents: int, n_bytes: int) -> np.ndarray:
    """Which documents of a pile give their keys to the sample."""
    size = n_bytes // SAMPLE_BYTES + 1
    return np.arange(size) * n_documents // size


def _popped(saved: Saved[Keyed]) -> Keyed:
    """Only a step that is never repeated may free its piles as it goes."""
    pile = saved.load()
    saved.remove()
    return pile


def _joined(parts: Iterable[Keyed]) -> Keyed:
    keys, entries = zip(*parts, strict=True)
    return np.concatenate(keys), type(entries[0]).joined(entries)


@contextmanager
def _errors_reported(folder: Path) -> Iterator[None]:
    """Name the folder that the user has chosen, and not the spool's hidden one inside it."""
    try:
        yield
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, FileNotFoundError):
            cause = f"{cause}. Under mpirun, all hosts must share that folder"
        raise PsartmError(
            f"Cannot keep a temporary file in {folder.parents[1]}: {cause}."
        ) from error
