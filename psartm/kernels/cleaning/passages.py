"""Cutting texts into passages, and giving each a key by which its repetitions are found.

A *unit* is a line or a sentence. A *passage* begins with a unit, and takes as many as it needs to
be too long for chance. Models store the keys, so nothing here may change what they are.
"""

from typing import NamedTuple, Self

import numpy as np

from psartm.kernels.cleaning.letters import END, NEWLINE, is_white, next_of
from psartm.kernels.cleaning.spans import Spans
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.splitting import eight_bytes
from psartm.kernels.strings import Strings

SHORTEST = 40  # Bytes.
SHORTEST_CLOSING = 16  # That is enough for the last lines of a text, where signatures stand.
NO_KEY = 0

_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_CIRCLE = 0x82  # The last byte of the full stop of Chinese and Japanese.
_BORDERS = np.array([NEWLINE, END, *b".!?", _CIRCLE], np.uint8)
_START, _STOP, _HASH = range(3)


class Passages(NamedTuple):
    """The U units of D texts."""

    indptr: np.ndarray  # (D + 1,) int64
    starts: np.ndarray  # (U,) int64: places in the texts' content.
    stops: np.ndarray  # (U,) int64
    keys: np.ndarray  # (U,) int64: that of the passage that begins with the unit, or NO_KEY.
    ends: np.ndarray  # (U,) int64: the unit after that passage.
    text_keys: np.ndarray  # (D,) int64. White space between the units does not count.

    @classmethod
    def of(cls, texts: Strings) -> Self:
        content, _ = texts.arrays
        indptr = np.zeros(len(texts) + 1, np.int64)
        units = np.empty((3, len(content) // 16 + 16), np.int64)
        while not _find_units(content, indptr, units):
            units = np.empty((3, 4 * units.shape[1]), np.int64)
        keys = np.empty(indptr[-1], np.int64)
        ends = np.empty(indptr[-1], np.int64)
        text_keys = np.empty(len(texts), np.int64)
        _find_keys(content, indptr, units, keys, ends, text_keys)
        starts, stops, _ = units[:, : len(keys)]
        return cls(indptr, starts, stops, keys, ends, text_keys)

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.text_keys)), np.diff(self.indptr))

    @property
    def text_lengths(self) -> np.ndarray:
        """(D,): the bytes of each text's units."""
        return np.diff(np.append(0, np.cumsum(self.stops - self.starts))[self.indptr])

    def spans(self, chosen: np.ndarray) -> Spans:
        """What the passages that begin with the chosen units cover. Neighbours become one span."""
        n_units = len(self.keys)
        depth = np.bincount(chosen, minlength=n_units + 1)
        depth -= np.bincount(self.ends[chosen], minlength=n_units + 1)
        covered = np.flatnonzero(np.cumsum(depth))
        owners = np.searchsorted(self.indptr, covered, side="right")
        # Within a run of neighbours in one text, this number does not change.
        runs = covered - np.arange(len(covered)) + owners
        firsts = covered[np.diff(runs, prepend=-1) != 0]
        lasts = covered[np.diff(runs, append=-1) != 0]
        return Spans(self.starts[firsts], self.stops[lasts], np.full(len(firsts), NEWLINE))


@helper
def _mixed(mixed: np.uint64, value: np.uint64) -> np.uint64:
    mixed = (mixed ^ value) * _FACTOR
    return mixed ^ (mixed >> np.uint64(32))


@helper
def _hash_of(content: np.ndarray, start: int, stop: int) -> np.uint64:
    mixed = np.uint64(stop - start) * _FACTOR
    while start + 8 <= stop:
        mixed = _mixed(mixed, eight_bytes(content, np.uint64(start)))
        start += 8
    rest = np.uint64(0)
    for i in range(start, stop):
        rest = rest << np.uint64(8) | np.uint64(content[i])
    return _mixed(mixed, rest)


@helper
def _ends_unit(content: np.ndarray, place: int) -> bool:
    if content[place] == _CIRCLE:
        return content[place - 1] == 0x80 and content[place - 2] == 0xE3
    return content[place] in (NEWLINE, END) or is_white(content[place + 1])


@kernel
def _find_units(content: np.ndarray, indptr: np.ndarray, units: np.ndarray) -> bool:
    """Fill `indptr`, and a column of `units` for each. Return False if it has too few."""
    n_units = 0
    n_texts = 0
    start = 0
    place = next_of(content, 0, _BORDERS)
    while place < len(content):
        if _ends_unit(content, place):
            stop = place if content[place] == END else place + 1
            while start < stop and is_white(content[start]):
                start += 1
            while start < stop and is_white(content[stop - 1]):
                stop -= 1
            if start < stop:
                if n_units == units.shape[1]:
                    return False
                units[_START, n_units] = start
                units[_STOP, n_units] = stop
                units[_HASH, n_units] = _hash_of(content, start, stop)
                n_units += 1
            if content[place] == END:
                n_texts += 1
                indptr[n_texts] = n_units
            start = place + 1
        place = next_of(content, place + 1, _BORDERS)
    return True


@helper
def _stands_apart(content: np.ndarray, last_stop: int, start: int) -> bool:
    """Whether a unit begins a line, and is not the rest of a sentence that was wrapped."""
    n_breaks = 0
    for i in range(last_stop, start):
        if content[i] == NEWLINE:
            n_breaks += 1
    follows_sentence = content[last_stop - 1] in (ord("."), ord("!"), ord("?"))
    return n_breaks >= (1 if follows_sentence else 2)


@kernel
def _find_keys(
    content: np.ndarray,
    indptr: np.ndarray,
    units: np.ndarray,
    keys: np.ndarray,
    ends: np.ndarray,
    text_keys: np.ndarray,
) -> None:
    for d in range(len(text_keys)):
        whole = _FACTOR
        for first in range(indptr[d], indptr[d + 1]):
            whole = _mixed(whole, np.uint64(units[_HASH, first]))
            key = _FACTOR
            length = 0
            end = first
            while end < indptr[d + 1] and length < SHORTEST:
                key = _mixed(key, np.uint64(units[_HASH, end]))
                length += units[_STOP, end] - units[_START, end]
                end += 1
            is_passage = length >= SHORTEST
            if SHORTEST_CLOSING <= length < SHORTEST and first > indptr[d]:
                is_passage = _stands_apart(content, units[_STOP, first - 1], units[_START, first])
            keys[first] = np.int64(key) if is_passage else NO_KEY
            ends[first] = end
        text_keys[d] = whole
