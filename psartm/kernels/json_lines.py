"""Finding the members of JSON objects that stand one on a line, without making Python objects.

The kernels take only valid JSON in which the space is the only white space. They check all of it,
but for the values of the kind OTHER.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import lowest_bit
from psartm.kernels.splitting import matches
from psartm.kernels.strings import Strings, copy_bytes

STRING, INTEGER, NULL, STRINGS, OTHER = range(5)  # The kinds of values. STRINGS is a list of them.
KEY_START, KEY_STOP, START, STOP, KIND, FIRST_ITEM, END_ITEM = range(7)  # The columns of a cell.

_NO = -1  # In place of an offset, it says that the JSON is wrong or unusual.
_PADDING = 64
_MOST_DIGITS = 18
_LINE_FEED, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON, _MINUS, _ZERO, _U = b'\n "\\,:-0u'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_NULL = np.frombuffer(b"null", np.uint8)
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_DIGITS = np.full(256, _NO, np.int64)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


class Members(NamedTuple):
    """The members of D objects. A *cell* is one member of one object, and there are C."""

    content: np.ndarray  # uint8: the lines, and some padding.
    indptr: np.ndarray  # (D + 1,) int64: object d has the cells indptr[d] : indptr[d + 1].
    cells: np.ndarray  # (C, 7) int32. A key's span lacks its quotes, and a value's has them.
    items: np.ndarray  # (I, 2) int32: the span of each string, integer and string in a list.

    def decoded(self, spans: np.ndarray, n_joined: int = 1) -> Strings:
        """The text of each span (N, 2). Each `n_joined` of them become paragraphs of one text."""
        spans = np.ascontiguousarray(spans, np.int32)
        found = np.empty(int((spans[:, 1] - spans[:, 0]).sum()) + 2 * len(spans), np.uint8)
        starts = np.zeros(len(spans) // n_joined + 1, np.int64)
        _decode(self.content, spans, n_joined, found, starts)
        return Strings(found[: starts[-1]], starts)


def members_of(lines: bytes) -> Members | None:
    """Each line must end with a line feed. The result is None if one is wrong or unusual."""
    content = np.empty(len(lines) + _PADDING, np.uint8)
    content[: len(lines)] = np.frombuffer(lines, np.uint8)
    content[len(lines) :] = _LINE_FEED
    n_lines = int(np.count_nonzero(content[: len(lines)] < _SPACE))
    # The pages of these arrays take memory only when they are written.
    indptr = np.zeros(n_lines + 1, np.int64)
    cells = np.empty((len(lines) // 4 + 1, END_ITEM + 1), np.int32)
    items = np.empty((len(lines) // 2 + 1, 2), np.int32)
    # Any other control character makes the number of the lines come out wrong.
    if _find_members(content, len(lines), indptr, cells, items) != n_lines:
        return None
    cells = cells[: indptr[-1]]
    return Members(content, indptr, cells, items[: cells[:, END_ITEM].max(initial=0)])


@helper
def _after_spaces(content: np.ndarray, at: int) -> int:
    while content[at] == _SPACE:
        at += 1
    return at


@helper
def _code_at(content: np.ndarray, at: int) -> int:
    """The value of four hexadecimal digits. It is negative if one of them is none."""
    code = 0
    for i in range(at, at + 4):
        code = code << 4 | _DIGITS[content[i]]
    return code


@helper
def _after_string(content: np.ndarray, at: int) -> int:
    """`at` is the offset after the opening quote."""
    while True:
        start = np.uint64(at)
        mask = matches(content, start, _QUOTE) | matches(content, start, _BACKSLASH)
        mask |= matches(content, start, _LINE_FEED)
        if not mask:
            at += 64
            continue
        at += np.int64(lowest_bit(mask))
        if content[at] == _QUOTE:
            return at + 1
        if content[at] == _LINE_FEED:
            return _NO
        if content[at + 1] == _U and _code_at(content, at + 2) >= 0:
            at += 6
        elif _UNESCAPED[content[at + 1]]:
            at += 2
        else:
            return _NO


@helper
def _after_value(content: np.ndarray, at: int) -> int:
    """Pass over any value, of which only the strings are checked."""
    depth = 0
    while at != _NO:
        byte = content[at]
        if byte == _LINE_FEED:
            return _NO
        if depth == 0 and byte in (_COMMA, _SPACE, _CLOSE_OBJECT, _CLOSE_LIST):
            return at
        if byte in (_OPEN_OBJECT, _OPEN_LIST):
            depth += 1
        elif byte in (_CLOSE_OBJECT, _CLOSE_LIST):
            depth -= 1
        at = _after_string(content, at + 1) if byte == _QUOTE else at + 1
    return _NO


@helper
def _after_strings(content: np.ndarray, at: int, items: np.ndarray, n: int) -> tuple[int, int]:
    """Pass over a list of strings, and add them to the n items. `at` is after the bracket."""
    at = _after_spaces(content, at)
    if content[at] == _CLOSE_LIST:
        return at + 1, n
    while content[at] == _QUOTE:
        stop = _after_string(content, at + 1)
        if stop == _NO:
            break
        items[n, 0] = at + 1
        items[n, 1] = stop - 1
        n += 1
        at = _after_spaces(content, stop)
        if content[at] == _CLOSE_LIST:
            return at + 1, n
        if content[at] != _COMMA:
            break
        at = _after_spaces(content, at + 1)
    return _NO, n


@helper
def _kind_of(content: np.ndarray, start: int, stop: int) -> int:
    """An INTEGER is spelled as Python prints it."""
    is_null = stop - start == len(_NULL)
    for i in range(len(_NULL)):
        is_null &= content[start + i] == _NULL[i]
    if is_null:
        return NULL
    first = start + 1 if content[start] == _MINUS else start
    if not 0 < stop - first <= _MOST_DIGITS or (content[first] == _ZERO and stop - start > 1):
        return OTHER
    for i in range(first, stop):
        if not 0 <= _DIGITS[content[i]] < 10:
            return OTHER
    return INTEGER


@helper
def _read_value(content: np.ndarray, at: int, cell: np.ndarray, items: np.ndarray, n: int) -> int:
    """Fill in a cell's value, whose items follow the first n. Return the offset after it."""
    cell[START] = at
    cell[FIRST_ITEM] = cell[END_ITEM] = n
    if content[at] == _OPEN_LIST:
        stop, end_item = _after_strings(content, at + 1, items, n)
        if stop != _NO:
            cell[KIND] = STRINGS
            cell[END_ITEM] = end_item
            return stop
    if content[at] == _QUOTE:
        stop = _after_string(content, at + 1)
        cell[KIND] = STRING
        items[n, 0] = at + 1
        items[n, 1] = stop - 1
    else:
        stop = _after_value(content, at)
        cell[KIND] = _kind_of(content, at, stop)
        items[n, 0] = at
        items[n, 1] = stop
    if cell[KIND] in (STRING, INTEGER):
        cell[END_ITEM] = n + 1
    return stop


@kernel
def _find_members(
    content: np.ndarray, size: int, indptr: np.ndarray, cells: np.ndarray, items: np.ndarray
) -> int:
    """Fill the last three arrays, and return the number of the lines. No object may be empty."""
    at = n_lines = n_cells = n_items = 0
    while at < size:
        at = _after_spaces(content, at)
        before_key = _OPEN_OBJECT
        while content[at] == before_key:
            before_key = _COMMA
            cell = cells[n_cells]
            at = _after_spaces(content, at + 1)
            stop = _after_string(content, at + 1) if content[at] == _QUOTE else _NO
            if stop == _NO:
                return _NO
            cell[KEY_START] = at + 1
            cell[KEY_STOP] = stop - 1
            at = _after_spaces(content, stop)
            if content[at] != _COLON:
                return _NO
            stop = _read_value(content, _after_spaces(content, at + 1), cell, items, n_items)
            if stop == _NO:
                return _NO
            cell[STOP] = stop
            n_cells += 1
            n_items = np.int64(cell[END_ITEM])
            at = _after_spaces(content, stop)
        if before_key != _COMMA or content[at] != _CLOSE_OBJECT:
            return _NO
        at = _after_spaces(content, at + 1)
        if content[at] != _LINE_FEED:
            return _NO
        at += 1
        n_lines += 1
        indptr[n_lines] = n_cells
    return n_lines


@helper
def _write_code(code: int, found: np.ndarray, n: int) -> int:
    """Write a code point in UTF-8 after the first n bytes, and return their new number."""
    if code < 0x80:
        found[n] = code
        return n + 1
    size = 2 + (code >= 0x800) + (code >= 0x10000)
    for i in range(n + size - 1, n, -1):
        found[i] = 0x80 | code & 0x3F
        code >>= 6
    found[n] = 0xFF00 >> size | code
    return n + size


@helper
def _unescape(content: np.ndarray, at: int, stop: int, found: np.ndarray, n: int) -> int:
    """Write a string's text after the first n bytes, and return their new number."""
    while True:
        start = at
        while at < stop:
            mask = matches(content, np.uint64(at), _BACKSLASH)
            if mask:
                at += np.int64(lowest_bit(mask))
                break
            at += 64
        n = copy_bytes(content, start, min(at, stop), found, n)
        if at >= stop:
            return n
        if content[at + 1] != _U:
            n = _write_code(np.int64(_UNESCAPED[content[at + 1]]), found, n)
            at += 2
            continue
        code = _code_at(content, at + 2)
        at += 6
        if code >> 10 == 0x36 and content[at] == _BACKSLASH and content[at + 1] == _U:
            second = _code_at(content, at + 2)
            if second >> 10 == 0x37:  # The two are a pair of surrogates.
                code = 0x10000 + ((code & 0x3FF) << 10 | second & 0x3FF)
                at += 6
        n = _write_code(code, found, n)


@kernel
def _decode(
    content: np.ndarray, spans: np.ndarray, n_joined: int, found: np.ndarray, starts: np.ndarray
) -> None:
    n = 0
    for text in range(len(starts) - 1):
        for part in range(text * n_joined, (text + 1) * n_joined):
            if part > text * n_joined:
                found[n] = found[n + 1] = _LINE_FEED
                n += 2
            n = _unescape(content, np.int64(spans[part, 0]), np.int64(spans[part, 1]), found, n)
        found[n] = 0xFF
        n += 1
        starts[text + 1] = n
