"""Values that a user gives to words or to pairs of words, matched with the vocabulary.

The readers of `psartm.ingest` are imported only when a file is read, so that a rank which trains
without such a file never loads that package.
"""

from array import array
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from psartm.regularizers.hooks.hook import Scope
from psartm.storage.vocabulary import UNKNOWN
from psartm.util.options import InputFile

Dictionary = Literal["frequency"] | InputFile | tuple[str, ...] | dict[str, float]
DICTIONARY = "`frequency`, a list of words, a table of words and values, or a file."
Word = tuple[str, str | None]  # A token and its modality. None means any modality of the hook.


def word_values(dictionary: Dictionary, scope: Scope, absent: float = 0) -> np.ndarray:
    """A value v_w (W,) for each word. A word that the dictionary lacks gets `absent`."""
    if dictionary == "frequency":
        return scope.vocabulary.shares
    if isinstance(dictionary, Path):
        from psartm.ingest.side_files import read_values

        entries: Iterable[tuple[Word, float]] = read_values(dictionary)
    else:
        listed = dictionary if isinstance(dictionary, Mapping) else dict.fromkeys(dictionary, 1.0)
        entries = (((token, None), value) for token, value in listed.items())
    known = {_row(word, scope): value for word, value in entries}
    known.pop(UNKNOWN, None)
    if not known:
        where = dictionary if isinstance(dictionary, Path) else "its dictionary"
        raise scope.error(f"finds no word of {where} in {' or '.join(scope.modality_names)}")
    values = np.full(len(scope.vocabulary), float(absent))
    values[list(known)] = list(known.values())
    return values


def word_pairs(path: Path, symmetric: bool, scope: Scope) -> sparse.csr_array:
    """A value C_wv (W, W) for each pair. If `symmetric`, a pair holds in both directions."""
    from psartm.ingest.side_files import read_pairs

    row_of = cache(lambda word: _row(word, scope))
    size = len(scope.vocabulary)
    cells = array("q")
    values = array("d")
    for (first, second), value in read_pairs(path):
        pair = (row_of(first), row_of(second))
        if UNKNOWN not in pair:
            cells.extend(pair)
            values.append(value)
    if not values:
        raise scope.error(f"finds no pair of {path} in {' or '.join(scope.modality_names)}")
    pairs = np.reshape(cells, (-1, 2))
    if symmetric:
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
    _, firsts = np.unique(pairs[:, 0] * size + pairs[:, 1], return_index=True)
    return sparse.csr_array((np.take(values, firsts, mode="wrap"), pairs[firsts].T), (size, size))


def _row(word: Word, scope: Scope) -> int:
    token, modality = word
    return scope.vocabulary.find(token, scope.modality_names if modality is None else [modality])
