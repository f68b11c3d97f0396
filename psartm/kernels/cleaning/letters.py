"""The small questions that all rules ask about the bytes of a text."""

import numpy as np

from psartm.kernels.compiler import helper
from psartm.kernels.lanes import lowest_bit
from psartm.kernels.splitting import matches

END = 0xFF
TAB, NEWLINE, RETURN, SPACE = b"\t\n\r "
NOTHING = 128  # What replaces a span is a character of ASCII, or nothing,
DECODED = 129  # or what Python makes of the span.
NO_SPAN = 0, 0, NOTHING

Span = tuple[int, int, int]  # Its start, its stop, and what replaces it.

_LINE_ENDS = np.array([NEWLINE, END], np.uint8)
IN_LINE = ~np.isin(np.arange(256), _LINE_ENDS)
_NAME_BYTES = 7


def names(listed: str) -> np.ndarray:
    """Names in small letters, as `is_named` wants them."""
    return np.array([int.from_bytes(name.encode()[:_NAME_BYTES]) for name in listed.split()])


def byte_set(characters: str) -> np.ndarray:
    """(256,): whether each byte is one of these characters."""
    return np.isin(np.arange(256), list(characters.encode()))


@helper
def is_named(content: np.ndarray, start: int, stop: int, listed: np.ndarray) -> bool:
    """Whether a word is one of the names, in any case. Only its first seven letters count."""
    code = 0
    for i in range(start, min(stop, start + _NAME_BYTES)):
        code = code << 8 | content[i] | 32
    for own in listed:  # noqa: SIM110
        if own == code:
            return True
    return False


@helper
def is_lower(byte: int) -> bool:
    return ord("a") <= byte <= ord("z")


@helper
def is_upper(byte: int) -> bool:
    return ord("A") <= byte <= ord("Z")


@helper
def is_letter(byte: int) -> bool:
    return is_lower(byte | 32)


@helper
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@helper
def is_blank(byte: int) -> bool:
    """Whether it is white space within a line."""
    return byte in (SPACE, TAB, RETURN)


@helper
def is_white(byte: int) -> bool:
    return is_blank(byte) or byte == NEWLINE


@helper
def begins_letter(content: np.ndarray, place: int) -> bool:
    """Letters of two bytes count too: those of Latin, Greek, Cyrillic, Hebrew and Arabic."""
    return is_letter(content[place]) or 0xC3 <= content[place] < 0xE0


@helper
def follows_letter(content: np.ndarray, place: int) -> bool:
    if 0x80 <= content[place - 1] < 0xC0:
        return 0xC3 <= content[place - 2] < 0xE0
    return is_letter(content[place - 1])


@helper
def after_letters(content: np.ndarray, place: int) -> int:
    while is_letter(content[place]):
        place += 1
    return place


@helper
def before_letters(content: np.ndarray, place: int) -> int:
    while is_letter(content[place - 1]):
        place -= 1
    return place


@helper
def after_all(content: np.ndarray, place: int, members: np.ndarray) -> int:
    while members[content[place]]:
        place += 1
    return place


@helper
def before_all(content: np.ndarray, place: int, members: np.ndarray, floor: int) -> int:
    while place > floor and members[content[place - 1]]:
        place -= 1
    return place


@helper
def after_blanks(content: np.ndarray, place: int) -> int:
    while is_blank(content[place]):
        place += 1
    return place


@helper
def has_time(content: np.ndarray, start: int, stop: int) -> bool:
    for i in range(start + 1, stop):
        if content[i] == ord(":") and is_digit(content[i - 1]) and is_digit(content[i + 1]):
            return True
    return False


@helper
def next_of(content: np.ndarray, place: int, wanted: np.ndarray) -> int:
    """Where one of the wanted bytes comes next, or else the length of the content."""
    while place + 64 <= len(content):
        mask = np.uint64(0)
        for byte in wanted:
            mask |= matches(content, np.uint64(place), np.int64(byte))
        if mask:
            return place + np.int64(lowest_bit(mask))
        place += 64
    for i in range(place, len(content)):
        for byte in wanted:
            if content[i] == byte:
                return i
    return len(content)


@helper
def line_end(content: np.ndarray, place: int) -> int:
    return next_of(content, place, _LINE_ENDS)
