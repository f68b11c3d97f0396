"""What the import must know of many strings before Python has to look at one of them."""

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.strings import Strings, copy_bytes, precedes

# A text is SETTLED if all its characters beyond ASCII are, and then it needs no normalizing.
ASCII, SETTLED, UNSETTLED = range(3)

_SPACE, _DOT = b" ."
_IS_SPACE = np.array([code < 128 and chr(code).isspace() for code in range(256)])


def spellings_of(texts: Strings, is_settled: np.ndarray) -> np.ndarray:
    """ASCII, SETTLED or UNSETTLED for each text. `is_settled` covers the first 2^16 characters."""
    spellings = np.empty(len(texts), np.uint8)
    _find_spellings(texts.arrays, is_settled, spellings)
    return spellings


def shortened(texts: Strings, spellings: np.ndarray, fewest: int, most: int) -> Strings:
    """The texts without white space of ASCII at their ends, and with `most` characters at most.

    A longer one ends at its last space from `fewest` on, or else at `fewest`, and gets three dots.
    """
    found = np.empty(int(np.minimum(np.diff(texts.starts), 4 * most).sum()) + 4 * len(texts), "u1")
    starts = np.zeros(len(texts) + 1, np.int64)
    _shorten(texts.arrays, spellings, (fewest, most), found, starts)
    return Strings(found[: starts[-1]], starts)


def are_rising(tokens: Strings, indptr: np.ndarray) -> np.ndarray:
    """For each document, whether its tokens are distinct and sorted, as Python sorts them."""
    rising = np.ones(len(indptr) - 1, np.bool_)
    _find_falls(tokens.arrays, indptr, rising)
    return rising


@kernel
def _find_spellings(
    texts: tuple[np.ndarray, np.ndarray], is_settled: np.ndarray, spellings: np.ndarray
) -> None:
    content, starts = texts
    for d in range(len(spellings)):
        first = np.uint64(starts[d])
        end = np.uint64(starts[d + 1] - 1)
        bits = np.uint8(0)
        for i in range(first, end):
            bits = np.uint8(bits | content[i])
        if bits < 0x80:
            spellings[d] = ASCII
            continue
        spellings[d] = SETTLED
        for i in range(first, end):
            byte = np.int64(content[i])
            if byte < 0xC0:
                continue
            code = (byte & 0x1F) << 6 | content[i + np.uint64(1)] & 0x3F
            if byte >= 0xE0:
                code = (code & 0x3FF) << 6 | content[i + np.uint64(2)] & 0x3F
            if byte >= 0xF0 or not is_settled[code]:
                spellings[d] = UNSETTLED
                break


@helper
def _after(content: np.ndarray, start: int, stop: int, n_characters: int, spelling: int) -> int:
    """The offset after so many characters, or else `stop`."""
    if spelling == ASCII:
        return min(start + n_characters, stop)
    for i in range(np.uint64(start), np.uint64(stop)):
        n_characters -= content[i] & 0xC0 != 0x80
        if n_characters < 0:
            return np.int64(i)
    return stop


@kernel
def _shorten(
    texts: tuple[np.ndarray, np.ndarray],
    spellings: np.ndarray,
    lengths: tuple[int, int],
    found: np.ndarray,
    found_starts: np.ndarray,
) -> None:
    content, starts = texts
    fewest, most = lengths
    n = 0
    for d in range(len(spellings)):
        start = starts[d]
        stop = starts[d + 1] - 1
        while start < stop and _IS_SPACE[content[start]]:
            start += 1
        while start < stop and _IS_SPACE[content[stop - 1]]:
            stop -= 1
        earliest = _after(content, start, stop, fewest, spellings[d])
        cut = _after(content, earliest, stop, most - fewest, spellings[d])
        if cut < stop:
            cut -= 1
            while cut > earliest and content[cut] != _SPACE:
                cut -= 1
        n = copy_bytes(content, start, cut, found, n)
        if cut < stop:
            found[n] = found[n + 1] = found[n + 2] = _DOT
            n += 3
        found[n] = 0xFF
        n += 1
        found_starts[d + 1] = n


@kernel
def _find_falls(
    tokens: tuple[np.ndarray, np.ndarray], indptr: np.ndarray, rising: np.ndarray
) -> None:
    content, starts = tokens
    for d in range(len(rising)):
        for token in range(indptr[d] + 1, indptr[d + 1]):
            if not precedes(content, starts[token - 1], starts[token]):
                rising[d] = False
                break
