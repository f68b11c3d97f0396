"""What mail programs put around a message: its headers, and a signature after a line of `--`."""

import numpy as np

from psartm.kernels.cleaning.letters import (
    END,
    IN_LINE,
    NEWLINE,
    NO_SPAN,
    SPACE,
    Span,
    after_all,
    after_blanks,
    after_letters,
    before_all,
    byte_set,
    has_time,
    is_digit,
    is_named,
    line_end,
    names,
)
from psartm.kernels.compiler import helper

_LONGEST_NAME = 24
_LONGEST_LINE = 160
_SIGNATURE_LINES = 10
_LONGEST_SIGNATURE_LINE = 100
_COLON, _DASH = b":-"
_IN_NAME = byte_set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ- \t")
_WHITE = byte_set(" \t\r\n")
_SUBJECT = names("subject")
# A name counts by its first word, so `content` stands for Content-Type and its like.
_HEADERS = names(
    "from sent to cc bcc date subject reply in message references organization distribution "
    "newsgroups lines nntp mime content received return x"
)


@helper
def header_at(content: np.ndarray, place: int, floor: int) -> Span:
    """`place` has a colon. A header needs another one beside it. A subject loses only its name."""
    start = before_all(content, place, _IN_NAME, max(0, place - _LONGEST_NAME))
    if IN_LINE[content[start - 1]] or not _is_header(content, start):
        return _dated_line_at(content, place, floor)
    stop = line_end(content, place)
    if not (content[stop] == NEWLINE and _is_header(content, stop + 1)):
        if content[start - 1] == END:
            return NO_SPAN
        earlier = before_all(content, start - 1, IN_LINE, max(0, start - 4 * _LONGEST_LINE))
        if not _is_header(content, earlier):
            return NO_SPAN
    name = after_blanks(content, start)
    if is_named(content, name, after_letters(content, name), _SUBJECT):
        return start, place + 1, SPACE
    return start, stop, SPACE


@helper
def _is_header(content: np.ndarray, line: int) -> bool:
    start = after_blanks(content, line)
    stop = after_letters(content, start)
    if not is_named(content, start, stop, _HEADERS):
        return False
    while content[stop] == _DASH:
        stop = after_letters(content, stop + 1)
    return content[stop] == _COLON


@helper
def _dated_line_at(content: np.ndarray, place: int, floor: int) -> Span:
    """A line with a year and a time that ends in a colon tells who wrote what follows."""
    if IN_LINE[content[after_blanks(content, place + 1)]]:
        return NO_SPAN
    start = before_all(content, place, IN_LINE, max(floor, place - _LONGEST_LINE))
    if IN_LINE[content[start - 1]] or not has_time(content, start, place):
        return NO_SPAN
    n_digits = 0
    for i in range(start, place):
        n_digits = n_digits + 1 if is_digit(content[i]) else 0
        if n_digits == 4:
            return start, place + 1, SPACE
    return NO_SPAN


@helper
def signature_at(content: np.ndarray, place: int) -> Span:
    """`place` has a line break. Only one paragraph of short lines is taken for a signature."""
    if content[place + 1] != _DASH or content[place + 2] != _DASH:
        return NO_SPAN
    stop = after_blanks(content, place + 3)
    if content[stop] != NEWLINE:
        return NO_SPAN
    start = after_all(content, stop, _WHITE)
    for _ in range(_SIGNATURE_LINES):
        stop = line_end(content, start)
        if stop - start > _LONGEST_SIGNATURE_LINE:
            break
        if content[stop] == END or not IN_LINE[content[after_blanks(content, stop + 1)]]:
            return place + 1, stop, NEWLINE
        start = stop + 1
    return NO_SPAN
