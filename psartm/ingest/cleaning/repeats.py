"""Finding, on all ranks, the copies among an input's texts and the passages that many share.

Both are sorts of keys in the spool. No text takes part in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from psartm.ingest.cleaning import KEY, SPARE_BITS
from psartm.kernels.cleaning.passages import NO_KEY, Passages
from psartm.kernels.strings import Strings
from psartm.storage.distinct import Nothing
from psartm.storage.spool import Keyed, Pile, Range, Saved, Spool, sampled
from psartm.util.iterables import Mapper

SHORTEST_COPY = 32  # Bytes. Many people may give the same short answer, and each of them counts.
# A passage is shared if so many different texts have it, and at least this share of all texts.
FEWEST_TEXTS = 10
LEAST_SHARE = 1 / 20_000
MOST_SHARED = 50_000  # Each model stores their keys.

_SPARE = 2**SPARE_BITS - 1
_MOST_TOLD_APART = 2**SPARE_BITS // 4


@dataclass(frozen=True)
class _Positions:
    """Documents by their positions in the input."""

    array: np.ndarray

    @property
    def n_bytes(self) -> int:
        return self.array.nbytes

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.array for part in parts]))

    def take(self, documents: np.ndarray) -> Self:
        return type(self)(self.array[documents])

    def between(self, start: int, stop: int) -> Self:
        return type(self)(self.array[start:stop])


class StretchKeys(NamedTuple):
    """The keys of a stretch, in the spool."""

    texts: Pile  # Its positions count from 0.
    passages: Pile

    @classmethod
    def of(cls, texts: Strings, spool: Spool) -> Self:
        passages = Passages.of(texts)
        long = np.flatnonzero(passages.text_lengths >= SHORTEST_COPY)
        text_keys = passages.text_keys[long]
        # The spare bits tell the texts apart, so a passage counts once for a text and its copies.
        keys = passages.keys & ~_SPARE | passages.text_keys[passages.owners] & _SPARE
        keys = keys[passages.keys != NO_KEY]
        of_texts, of_passages = spool.save_each([(text_keys, _Positions(long)), (keys, Nothing())])
        # With such bounds, all keys of a passage come into one range.
        bounds = keys & ~_SPARE
        return cls(
            _pile(of_texts, text_keys, 2 * long.nbytes), _pile(of_passages, bounds, keys.nbytes)
        )


def copies_in(
    stretches: Sequence[tuple[int, StretchKeys]], spool: Spool, mapper: Mapper
) -> np.ndarray:
    """The sorted positions of the texts that repeat an earlier one.

    Each stretch comes with the position of its first document.
    """
    piles = [
        own.texts._replace(load=partial(_placed, own.texts, first))
        for first, own in stretches
        if own.texts.n_bytes
    ]
    found = mapper(_later_ones, spool.ranges(piles, mapper))
    return np.sort(np.concatenate([np.empty(0, np.int64), *found]))


def shared_in(
    stretches: Sequence[StretchKeys], n_texts: int, spool: Spool, mapper: Mapper
) -> bytes:
    """What `Cleaning.shared` holds. `n_texts` is the number of different texts."""
    fewest = min(max(FEWEST_TEXTS, n_texts * LEAST_SHARE), _MOST_TOLD_APART)
    piles = [own.passages for own in stretches if own.passages.n_bytes]
    leading = np.empty((2, 0), np.int64)
    for found in mapper(partial(_frequent, fewest), spool.ranges(piles, mapper)):
        leading = _most_frequent(np.hstack([leading, found]))
    return np.sort(leading[0]).astype(KEY).tobytes()


def _pile(saved: Saved[Keyed], keys: np.ndarray, n_bytes: int) -> Pile:
    return Pile(saved.load, n_bytes, keys[sampled(len(keys), n_bytes)[: len(keys)]])


def _placed(pile: Pile, first: int) -> Keyed:
    keys, positions = pile.load()
    return keys, _Positions(first + positions.array)


def _later_ones(texts: Range) -> np.ndarray:
    keys, positions = texts.joined()
    ordered = np.sort(keys)
    # Few keys come twice, so only those take the slower sort that keeps their order.
    twins = np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
    _, firsts = np.unique(keys[twins], return_index=True)
    return positions.array[np.delete(twins, firsts)]


def _frequent(fewest: float, passages: Range) -> np.ndarray:
    """(2, N): the keys of the passages that enough texts have, and the number of those texts."""
    pairs = np.sort(passages.joined()[0])
    keys = pairs[np.append(True, pairs[1:] != pairs[:-1])] >> SPARE_BITS
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    counts = np.diff(starts, append=len(keys))
    is_shared = counts >= fewest
    return _most_frequent(np.stack([keys[starts[is_shared]], counts[is_shared]]))


def _most_frequent(counted: np.ndarray) -> np.ndarray:
    keys, counts = counted
    return counted[:, np.lexsort((keys, -counts))[:MOST_SHARED]]
