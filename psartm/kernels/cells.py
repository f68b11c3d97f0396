"""Cutting the usual rows of a CSV file into cells, several times faster than `csv` does."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import lowest_bit
from psartm.kernels.splitting import SPACE, matches

_QUOTE, _LINE_FEED = b'"\n'


class UsualRows(NamedTuple):
    """The rows with which a text begins, up to the first that is unusual or incomplete."""

    cells: list[str]  # Those of all rows.
    quoted: list[int]  # The numbers of the cells that stood in quotes.
    lines: list[int]  # For each row and then for the rest: how many lines stand before it.
    rest: str
    is_open: bool  # Whether the rest is a row whose quotes are still open.


def usual_rows(text: str, delimiter: str, width: int, spans_lines: bool) -> UsualRows:
    """A usual row has `width` cells, is not blank, and has nothing around its cells' quotes.

    The text ends with a line feed, and holds no NUL. Spaces before a line feed are dropped.
    """
    encoded = text.encode("utf-8", "surrogatepass")
    content = np.frombuffer(encoded + bytes(64), np.uint8)
    size = len(encoded)
    cells = np.empty(size + 64, np.uint8)
    lines = np.zeros(size + 1, np.int64)
    is_quoted = np.zeros(size + 1, np.bool_)
    layout = ord(delimiter), width, spans_lines
    n_rows, n_read, n_written, is_open = _cut(content, size, *layout, cells, is_quoted, lines)
    found = str(cells[:n_written].data, "utf-8", "surrogatepass").split("\0")[:-1]
    rest = encoded[n_read:].decode("utf-8", "surrogatepass")
    quoted = np.flatnonzero(is_quoted[: len(found)]).tolist()
    return UsualRows(found, quoted, lines[: n_rows + 1].tolist(), rest, is_open)


@helper
def _copy_until(content: np.ndarray, i: int, stop: int, cells: np.ndarray, n: int) -> int:
    """Copy from i to n, until the byte `stop` or a line feed. Return the number of bytes."""
    length = np.uint64(0)
    while True:
        source = content[i + np.int64(length) :]
        target = cells[n + np.int64(length) :]
        for j in range(np.uint64(64)):
            target[j] = source[j]
        at = np.uint64(i) + length
        mask = matches(content, at, stop) | matches(content, at, _LINE_FEED)
        if mask:
            return np.int64(length + lowest_bit(mask))
        length += np.uint64(64)


@kernel
def _cut(
    content: np.ndarray,
    size: int,
    delimiter: int,
    width: int,
    spans_lines: bool,
    cells: np.ndarray,
    is_quoted: np.ndarray,
    lines: np.ndarray,
) -> tuple[int, int, int, bool]:
    """Write each cell and a NUL after it into `cells`, and fill `is_quoted` and `lines`.

    Return the number of usual rows, their bytes in `content` and in `cells`, and `is_open`.
    """
    i = n = n_rows = n_lines = 0
    while i < size:
        so_far = n_rows, i, n
        for column in range(width):
            if content[i] == _QUOTE:
                is_quoted[n_rows * width + column] = True
                i = i + 1
                first = n
                while True:
                    if i == size:
                        return (*so_far, True)
                    length = _copy_until(content, i, _QUOTE, cells, n)
                    i = i + length + 1
                    n = n + length
                    if content[i - 1] == _LINE_FEED:
                        if not spans_lines:
                            return (*so_far, False)
                        while n > first and cells[n - 1] == SPACE:
                            n -= 1
                        cells[n] = _LINE_FEED
                        n = n + 1
                        n_lines = n_lines + 1
                    elif content[i] == _QUOTE:
                        # The first quote of the two has been copied.
                        i = i + 1
                        n = n + 1
                    else:
                        break
            else:
                start = i
                while content[start] == SPACE:
                    start += 1
                may_be_blank = width == 1 and not SPACE < content[start] < 128
                if content[start] == _QUOTE or may_be_blank:
                    return (*so_far, False)
                length = _copy_until(content, i, delimiter, cells, n)
                i = i + length
                n = n + length
            if content[i] != (_LINE_FEED if column == width - 1 else delimiter):
                return (*so_far, False)
            cells[n] = 0
            i = i + 1
            n = n + 1
        n_rows = n_rows + 1
        n_lines = n_lines + 1
        lines[n_rows] = n_lines
    return n_rows, i, n, False
