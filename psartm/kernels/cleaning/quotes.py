"""What a reply repeats of an earlier message."""

import numpy as np

from psartm.kernels.cleaning.letters import (
    END,
    IN_LINE,
    NEWLINE,
    NO_SPAN,
    Span,
    after_all,
    after_blanks,
    before_all,
    begins_letter,
    byte_set,
    has_time,
    is_digit,
    line_end,
    next_of,
)
from psartm.kernels.compiler import helper

_LONGEST_MARGIN = 4
_LONGEST_LINE = 160
_LONGEST_HEADER_NAME = 16
_FEWEST_HEADERS = 3
_HEADER_LINES = 12
_MARK, _COLON, _DASH = b">:-"
_MARGIN = byte_set(" \t|")
_WHITE = byte_set(" \t\r\n")
_RULER = byte_set("- ")
_TEXT_END = np.array([END], np.uint8)


@helper
def quote_at(content: np.ndarray, place: int, floor: int) -> Span:
    """`place` has a `>` or a dash. No span begins before `floor`."""
    if content[place] == _MARK:
        return _marked_lines_at(content, place, floor)
    return _appended_message_at(content, place)


@helper
def _marked_lines_at(content: np.ndarray, place: int, floor: int) -> Span:
    """Lines that begin with `>`, and the line that tells who wrote them."""
    start = before_all(content, place, _MARGIN, max(floor, place - _LONGEST_MARGIN))
    if IN_LINE[content[start - 1]]:
        return NO_SPAN
    first_end = stop = line_end(content, place)
    while content[stop] == NEWLINE and content[after_all(content, stop + 1, _MARGIN)] == _MARK:
        stop = line_end(content, stop + 1)
    following = content[after_blanks(content, place + 1)]
    if stop == first_end and (is_digit(following) or following in (ord("="), ord("$"))):
        return NO_SPAN  # It is a comparison, which has come to begin a line.
    return _attribution_start(content, start, floor), stop, NEWLINE


@helper
def _attribution_start(content: np.ndarray, quote: int, floor: int) -> int:
    """That line ends with a colon. If it is wrapped, its first part has a time."""
    stop = before_all(content, quote, _WHITE, floor)
    start = before_all(content, stop, IN_LINE, max(floor, stop - _LONGEST_LINE))
    if content[stop - 1] != _COLON or IN_LINE[content[start - 1]]:
        return quote
    if start <= floor or content[start - 1] == END:
        return start
    earlier = before_all(content, start - 1, IN_LINE, max(floor, start - _LONGEST_LINE))
    if IN_LINE[content[earlier - 1]]:
        return start
    return earlier if has_time(content, earlier, start - 1) else start


@helper
def _appended_message_at(content: np.ndarray, place: int) -> Span:
    """A title between dashes, such as `-----Original Message-----`, some headers, and the rest."""
    if content[place + 1] != _DASH or content[place + 2] != _DASH:
        return NO_SPAN
    start = before_all(content, place, _MARGIN, place - _LONGEST_MARGIN)
    if content[start - 1] != NEWLINE:
        return NO_SPAN
    stop = line_end(content, place)
    has_title = begins_letter(content, after_all(content, place, _RULER))
    if not has_title or content[before_all(content, stop, _WHITE, place) - 1] != _DASH:
        return NO_SPAN
    n_headers = 0
    for _ in range(_HEADER_LINES):
        if content[stop] == END:
            break
        if _is_header(content, after_blanks(content, stop + 1)):
            n_headers += 1
        elif content[after_all(content, stop + 1, _MARGIN)] == _MARK:
            # The quotation is marked, so the reply may stand below it.
            return (start, stop, NEWLINE) if n_headers >= _FEWEST_HEADERS else NO_SPAN
        stop = line_end(content, stop + 1)
    if n_headers < _FEWEST_HEADERS:
        return NO_SPAN
    return start, next_of(content, stop, _TEXT_END), NEWLINE


@helper
def _is_header(content: np.ndarray, start: int) -> bool:
    for i in range(start, start + _LONGEST_HEADER_NAME):
        if not IN_LINE[content[i]]:
            return False
        if content[i] == _COLON:
            return begins_letter(content, start)
    return False
