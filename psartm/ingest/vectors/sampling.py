"""A sample of an import's vectors. Its size is bounded, and only the positions decide it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from psartm.ingest.vectors.placing import Vectors
from psartm.util.iterables import Mapper
from psartm.util.keyed import keyed_hashes


class Holding(NamedTuple):
    """Consecutive documents of an import. Any process can load them."""

    first: int  # The position of the first document.
    vectors: Callable[[], Vectors]
    words: Callable[[], sparse.csr_array]  # (D, W): the counts in the main modality.


class Sample(NamedTuple):
    """Some documents that have a vector, in random order."""

    values: np.ndarray  # (V, F) float32
    words: sparse.csr_array  # Those of the first documents only.


class _Drawn(NamedTuple):
    keys: np.ndarray
    values: np.ndarray
    words: sparse.csr_array  # Those of the documents with the lowest keys, in the same order.


def sample_of(holdings: Sequence[Holding], size: int, with_words: int, mapper: Mapper) -> Sample:
    """The `size` documents with the lowest keys. There must be at least one."""
    lowest = np.empty(0, np.int64)
    for keys in mapper(_keys_in, holdings):
        lowest = np.sort(np.concatenate([lowest, keys]))[:size]
    last_with_words = lowest[:with_words][-1]
    drawn = mapper(partial(_drawn, lowest[-1], last_with_words), holdings)
    keys, values, words = zip(*filter(None, drawn), strict=True)
    keys = np.concatenate(keys)
    order_of_words = np.argsort(keys[keys <= last_with_words], kind="stable")
    return Sample(
        values=np.concatenate(values)[np.argsort(keys, kind="stable")],
        words=sparse.vstack(words, format="csr")[order_of_words].sorted_indices(),
    )


def _keys_in(holding: Holding) -> np.ndarray:
    return _keys(holding.first + holding.vectors().owners)


def _keys(positions: np.ndarray) -> np.ndarray:
    return keyed_hashes(["landmarks"], positions.tolist())


def _drawn(last: int, last_with_words: int, holding: Holding) -> _Drawn | None:
    vectors = holding.vectors()
    keys = _keys(holding.first + vectors.owners)
    is_drawn = keys <= last
    if not is_drawn.any():
        return None
    words = holding.words()[vectors.owners[keys <= last_with_words]]
    return _Drawn(keys[is_drawn], vectors.values[is_drawn], words)
