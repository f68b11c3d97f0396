"""The commands and the accents of TeX."""

import numpy as np

from psartm.kernels.cleaning.letters import (
    DECODED,
    END,
    NO_SPAN,
    NOTHING,
    SPACE,
    Span,
    after_letters,
    byte_set,
    follows_letter,
    is_letter,
    is_named,
    is_upper,
    names,
)
from psartm.kernels.compiler import helper

# The mark that each command puts on the letter after it.
ACCENTS = {
    "`": "\N{COMBINING GRAVE ACCENT}",
    "'": "\N{COMBINING ACUTE ACCENT}",
    "^": "\N{COMBINING CIRCUMFLEX ACCENT}",
    "~": "\N{COMBINING TILDE}",
    '"': "\N{COMBINING DIAERESIS}",
    "H": "\N{COMBINING DOUBLE ACUTE ACCENT}",
    "c": "\N{COMBINING CEDILLA}",
    "u": "\N{COMBINING BREVE}",
    "v": "\N{COMBINING CARON}",
}

_REACH = 200  # Bytes.
_OPEN, _CLOSE = b"{}"
_IS_ACCENT = byte_set("".join(ACCENTS))
_TAKES_BARE_ACCENT = byte_set("aeiouynAEIOU")
_SHOWS_TEX = byte_set("${}")
_ESCAPES = byte_set("nrt")
_WITH_KEYS = names("begin end cite citep citet ref eqref label usepackage documentclass")


@helper
def command_at(content: np.ndarray, place: int) -> Span:
    """`place` has a backslash. The argument of a command stays, unless it is only a key."""
    stop = _accent_end(content, place)
    if stop:
        if content[place - 1] == _OPEN and content[stop] == _CLOSE:
            return place - 1, stop + 1, DECODED
        return place, stop, DECODED
    if content[place + 1] == ord("'"):
        return place, place + 1, NOTHING  # A program has escaped an apostrophe.
    stop = after_letters(content, place + 1)
    if _ESCAPES[content[place + 1]] and is_upper(content[place + 2]):
        return place, place + 2, SPACE  # A program has escaped a line break.
    if stop == place + 1 or not _is_among_tex(content, place):
        return NO_SPAN
    if content[stop] == _OPEN and is_named(content, place + 1, stop, _WITH_KEYS):
        stop = _argument_end(content, stop)
    return place, stop, SPACE


@helper
def _accent_end(content: np.ndarray, place: int) -> int:
    """It is 0 for what only looks like an accent, such as an escaped quotation mark."""
    if not _IS_ACCENT[content[place + 1]]:
        return 0
    letter = place + 2
    if content[letter] == _OPEN:
        return letter + 3 if is_letter(content[letter + 1]) and content[letter + 2] == _CLOSE else 0
    is_in_word = follows_letter(content, place) or content[place - 1] == _OPEN
    if is_in_word and not is_letter(content[place + 1]) and _TAKES_BARE_ACCENT[content[letter]]:
        return letter + 1
    return 0


@helper
def _is_among_tex(content: np.ndarray, place: int) -> bool:
    """Without a dollar or a brace nearby, a backslash is taken for part of a path."""
    for step in range(-1, 2, 2):
        for distance in range(1, _REACH):
            byte = content[place + step * distance]
            if _SHOWS_TEX[byte]:
                return True
            if byte == END:
                break
    return False


@helper
def _argument_end(content: np.ndarray, start: int) -> int:
    for i in range(start + 1, start + _REACH):
        if content[i] == _CLOSE:
            return i + 1
        if content[i] == END:
            break
    return start
