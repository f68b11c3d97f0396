"""The marks that stand within a word: apostrophes, dots, hyphens, and the signs of `C++`."""

import numpy as np

from psartm.kernels.cleaning.letters import (
    NO_SPAN,
    NOTHING,
    SPACE,
    Span,
    after_blanks,
    after_letters,
    before_all,
    before_letters,
    begins_letter,
    byte_set,
    follows_letter,
    is_digit,
    is_letter,
    is_lower,
    is_named,
    is_upper,
    names,
)
from psartm.kernels.compiler import helper
from psartm.kernels.splitting import FIRST_JOINT, JOINTS

_MOST_DIGITS = 3  # `mid-1990s` is two words.
_APOSTROPHE, _DOT, _HYPHEN, _PLUS, _SHARP = range(FIRST_JOINT, FIRST_JOINT + len(JOINTS))
_BLANK = byte_set(" \t\r")
_HAS_SHARP = byte_set("cCfF")
_POSSESSIVE = names("s")
# French, Italian and Catalan join these function words to the next word.
_ELIDED = names(
    "c d j l m n s t qu jusqu lorsqu puisqu quoiqu "
    "all anch coll com cos dall dell dov nell quell quest senz sull tutt un"
)


@helper
def broken_word_at(content: np.ndarray, place: int) -> Span:
    """`place` has a line break. The span is that, with a hyphen before it, within a word."""
    stop = after_blanks(content, place + 1)
    end = before_all(content, place, _BLANK, 0)
    if content[end - 1] == ord("-"):
        start = end - 1
    elif content[end - 1] == 0xAD and content[end - 2] == 0xC2:  # A soft hyphen.
        start = end - 2
    elif content[end - 1] == 0x90 and content[end - 2] == 0x80 and content[end - 3] == 0xE2:
        start = end - 3
    else:
        return NO_SPAN
    if follows_letter(content, start) and begins_letter(content, stop):
        return NO_SPAN if is_upper(content[stop]) else (start, stop, NOTHING)
    return NO_SPAN


@helper
def joint_at(content: np.ndarray, place: int) -> Span:
    """A mark within a word is replaced by the control character that stands for it.

    The splitting keeps those, so a text's own ones become spaces.
    """
    byte = content[place]
    stop = place + 1
    if byte == 0xE2:  # It begins the typographers' marks.
        stop = place + 3
        byte = _plain_mark(content[place + 1], content[place + 2])
    if byte == ord("."):
        return (place, stop, _DOT) if _is_inner_dot(content, place) else NO_SPAN
    if byte == ord("-"):
        return (place, stop, _HYPHEN) if _joins_number(content, place, stop) else NO_SPAN
    if byte == ord("'"):
        return (place, stop, _APOSTROPHE) if _is_inner(content, place, stop) else NO_SPAN
    if byte == ord("+"):
        return (place, stop, _PLUS) if _is_of_two_pluses(content, place) else NO_SPAN
    if byte == ord("#"):
        return (place, stop, _SHARP) if _is_sharp(content, place) else NO_SPAN
    return (place, stop, SPACE) if byte else NO_SPAN


@helper
def _plain_mark(second: int, third: int) -> np.uint8:
    if second == 0x80 and third == 0x99:
        return np.uint8(ord("'"))
    if second == 0x80 and third in (0x90, 0x91):
        return np.uint8(ord("-"))
    return np.uint8(0)


@helper
def _is_inner_dot(content: np.ndarray, place: int) -> bool:
    """A sentence may follow its predecessor without a space, as in `end.The`."""
    before = content[place - 1]
    after = content[place + 1]
    if is_letter(before) and is_letter(after):
        return not (is_upper(after) and is_lower(content[place + 2]))
    return is_digit(before) and is_digit(after)


@helper
def _joins_number(content: np.ndarray, start: int, stop: int) -> bool:
    end = stop
    while is_digit(content[end]):
        end += 1
    if not 0 < end - stop <= _MOST_DIGITS:
        return False
    return start - before_letters(content, start) > 1 or is_upper(content[start - 1])


@helper
def _is_inner(content: np.ndarray, start: int, stop: int) -> bool:
    """The apostrophe of a possessive or an elision parts two words."""
    if not (follows_letter(content, start) and begins_letter(content, stop)):
        return False
    last = after_letters(content, stop)
    if is_named(content, stop, last, _POSSESSIVE) and not begins_letter(content, last):
        return False
    first = before_letters(content, start)
    return follows_letter(content, first) or not is_named(content, first, start, _ELIDED)


@helper
def _is_of_two_pluses(content: np.ndarray, place: int) -> bool:
    first = place - 1 if content[place - 1] == ord("+") else place
    if not is_letter(content[first - 1]) or content[first + 1] != ord("+"):
        return False
    return not (is_letter(content[first + 2]) or content[first + 2] == ord("+"))


@helper
def _is_sharp(content: np.ndarray, place: int) -> bool:
    if not _HAS_SHARP[content[place - 1]] or follows_letter(content, place - 1):
        return False
    return not is_letter(content[place + 1])
