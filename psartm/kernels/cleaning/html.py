"""The entities and the tags of HTML and XML, wherever they stand in a text.

A parser of HTML would take `a <b and c` for a tag that never ends. Here a tag must be well formed.
"""

from string import ascii_letters, digits

import numpy as np

from psartm.kernels.cleaning.letters import (
    DECODED,
    END,
    NEWLINE,
    NO_SPAN,
    NOTHING,
    SPACE,
    Span,
    after_all,
    after_letters,
    byte_set,
    is_letter,
    is_named,
    is_white,
    names,
    next_of,
)
from psartm.kernels.compiler import helper

_LONGEST_ENTITY = 32
_OPEN, _CLOSE, _SLASH, _DASH = b"<>/-"
_IN_ENTITY = byte_set(ascii_letters + digits + "#")
_IN_NAME = byte_set(ascii_letters + digits + ":-_")
_WHITE = byte_set(" \t\r\n")
_BRACKETS = np.array([_OPEN, _CLOSE, END], np.uint8)

_AMPERSAND = names("amp")
_OFTEN_UNCLOSED = names("nbsp")
_WITHIN_WORDS = names("b i u em strong sub sup mark wbr")
_WITHIN_LINES = names("a span font code cite abbr small italic bold at")
_WITHOUT_TEXT = names("script style")
_DECLARATIONS = names("doctype xml")


@helper
def entity_at(content: np.ndarray, place: int) -> Span:
    """`place` has an ampersand. One that was escaped twice, as in `&amp;lt;`, is one span."""
    start = place + 1
    stop = after_all(content, start, _IN_ENTITY)
    if content[stop] == ord(";") and is_named(content, start, stop, _AMPERSAND):
        second = after_all(content, stop + 1, _IN_ENTITY)
        if content[second] == ord(";") and 3 <= second - stop <= _LONGEST_ENTITY:
            stop = second
    elif not 2 <= stop - start <= _LONGEST_ENTITY:
        return NO_SPAN
    if content[stop] == ord(";"):
        return place, stop + 1, DECODED
    if is_named(content, start, stop, _OFTEN_UNCLOSED):
        return place, stop, SPACE
    return NO_SPAN


@helper
def tag_at(content: np.ndarray, place: int) -> Span:
    """`place` has a `<`. A comment, a script or a style sheet is one span with its content."""
    if content[place + 1] in (ord("!"), ord("?")):
        return place, _declaration_end(content, place), SPACE
    closes = content[place + 1] == _SLASH
    name = place + 2 if closes else place + 1
    if not is_letter(content[name]):
        return NO_SPAN
    name_end = after_all(content, name, _IN_NAME)
    stop = _tag_end(content, name_end)
    if not stop:
        return NO_SPAN
    if is_named(content, name, name_end, _WITHIN_WORDS):
        return place, stop, NOTHING
    if is_named(content, name, name_end, _WITHIN_LINES):
        return place, stop, SPACE
    if is_named(content, name, name_end, _WITHOUT_TEXT) and not closes:
        return place, _script_end(content, stop), NEWLINE
    return place, stop, NEWLINE


@helper
def _tag_end(content: np.ndarray, place: int) -> int:
    """The place after the attributes and the `>`, or 0. Some attribute must have a value."""
    has_names = False
    has_values = False
    while True:
        place = after_all(content, place, _WHITE)
        if content[place] == _SLASH:
            place += 1
        if content[place] == _CLOSE:
            return place + 1 if has_values or not has_names else 0
        if not is_letter(content[place]):
            return 0
        has_names = True
        place = after_all(content, place, _IN_NAME)
        if content[place] == ord("="):
            has_values = True
            place = _value_end(content, place + 1)


@helper
def _value_end(content: np.ndarray, place: int) -> int:
    """No value goes beyond a `<`, so no byte is read for more than one tag."""
    quote = content[place]
    if quote in (ord('"'), ord("'")):
        place += 1
        while content[place] != quote and content[place] not in (_OPEN, END):
            place += 1
        return place + 1 if content[place] == quote else place
    while not is_white(content[place]) and content[place] not in (_OPEN, _CLOSE, END):
        place += 1
    return place


@helper
def _declaration_end(content: np.ndarray, place: int) -> int:
    if _begins_comment(content, place):
        return _comment_end(content, place + 4)
    if not is_named(content, place + 2, after_letters(content, place + 2), _DECLARATIONS):
        return 0
    stop = next_of(content, place + 1, _BRACKETS)
    return stop + 1 if content[stop] == _CLOSE else 0


@helper
def _begins_comment(content: np.ndarray, place: int) -> bool:
    return content[place + 1] == ord("!") and content[place + 2] == _DASH == content[place + 3]


@helper
def _comment_end(content: np.ndarray, place: int) -> int:
    """It is 0 if the text ends first, or another comment begins."""
    while True:
        place = next_of(content, place, _BRACKETS)
        if content[place] == END or (content[place] == _OPEN and _begins_comment(content, place)):
            return 0
        if content[place] == _CLOSE and content[place - 1] == _DASH == content[place - 2]:
            return place + 1
        place += 1


@helper
def _script_end(content: np.ndarray, start: int) -> int:
    """Where its closing tag begins. It is `start` if the text ends first, or another one opens."""
    place = next_of(content, start, _BRACKETS)
    while content[place] != END:
        if content[place] == _OPEN:
            closes = content[place + 1] == _SLASH
            name = place + 2 if closes else place + 1
            if is_named(content, name, after_letters(content, name), _WITHOUT_TEXT):
                return place if closes else start
        place = next_of(content, place + 1, _BRACKETS)
    return start
