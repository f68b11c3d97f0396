"""Finding out on all ranks whether the ids of a corpus differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from psartm.kernels.strings import Strings
from psartm.storage.spool import Pile, Range, Spool, sampled
from psartm.util.iterables import Mapper


@dataclass(frozen=True)
class Nothing:
    """The documents of a pile whose keys are all that matters."""

    n_bytes = 0

    @classmethod
    def joined(cls, _parts: Sequence[Self]) -> Self:
        return cls()

    def take(self, _documents: np.ndarray) -> Self:
        return self

    def between(self, _start: int, _stop: int) -> Self:
        return self


def pile_of_ids(ids: Strings, spool: Spool) -> Pile:
    hashes = ids.hashes()
    sample = hashes[sampled(len(hashes), hashes.nbytes)]
    return Pile(spool.save((hashes, Nothing())).load, hashes.nbytes, sample)


def surely_differ(piles: Sequence[Pile], spool: Spool, mapper: Mapper) -> bool:
    """Two ids may also happen to have the same hash."""
    return all(list(mapper(_keys_differ, spool.ranges(piles, mapper))))


def _keys_differ(hashes: Range) -> bool:
    keys, _ = hashes.joined()
    return bool(np.diff(np.sort(keys)).all())
