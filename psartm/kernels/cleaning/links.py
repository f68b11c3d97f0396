"""URLs and the addresses of e-mail."""

from string import ascii_letters, digits

import numpy as np

from psartm.kernels.cleaning.letters import (
    NO_SPAN,
    SPACE,
    Span,
    after_all,
    before_all,
    before_letters,
    byte_set,
    is_letter,
    is_named,
    names,
)
from psartm.kernels.compiler import helper

_LONGEST_HOST = 64
_LONGEST_SCHEME = 6
_DOT, _SLASH = b"./"
_IN_HOST = byte_set(ascii_letters + digits + ".-")
_IN_USER = byte_set(ascii_letters + digits + ".-_+%")
_TRAILING = byte_set(".,;:!?'")
# A URL may hold letters of two bytes. Those of three end it, since Chinese puts no space there.
_IN_URL = ~byte_set(' <>"[]{}|\\^`')
_IN_URL[:SPACE] = _IN_URL[0xC2] = _IN_URL[0xE0:] = False

_SCHEMES = names("http https ftp ftps sftp file git ssh s3 svn")
_WWW = names("www")
_MAILTO = names("mailto")
# Without a scheme, only these endings show a host. `Node.js/React` is no link.
_DOMAINS = names("com org net edu gov io co ly be me gl de uk")


@helper
def url_at(content: np.ndarray, place: int, floor: int) -> Span:
    """`place` has a dot or a slash. No span begins before `floor`."""
    if content[place] == _DOT:
        if content[place - 1] | 32 != ord("w") or not _IN_HOST[content[place + 1]]:
            return NO_SPAN
        start = before_letters(content, place)
        if not is_named(content, start, place, _WWW):
            return NO_SPAN
    elif content[place - 1] == ord(":") and content[place + 1] == _SLASH:
        start = _scheme_start(content, place - 1)
    else:
        ending = before_letters(content, place)
        if content[ending - 1] != _DOT or not is_named(content, ending, place, _DOMAINS):
            return NO_SPAN
        start = before_all(content, ending, _IN_HOST, max(floor, place - _LONGEST_HOST))
    return start, _url_end(content, place), SPACE


@helper
def _scheme_start(content: np.ndarray, colon: int) -> int:
    """People paste a link right after a word, as in `seehttp://`."""
    start = before_letters(content, colon)
    for own in range(max(start, colon - _LONGEST_SCHEME), colon):
        if is_named(content, own, colon, _SCHEMES):
            return own
    return start


@helper
def _url_end(content: np.ndarray, start: int) -> int:
    """A bracket that the URL has not opened, and a mark at its end, belong to the sentence."""
    place = start
    n_open = 0
    while _IN_URL[content[place]] and (n_open or content[place] != ord(")")):
        if content[place] == ord("("):
            n_open += 1
        elif content[place] == ord(")"):
            n_open -= 1
        place += 1
    return before_all(content, place, _TRAILING, start + 1)


@helper
def address_at(content: np.ndarray, place: int, floor: int) -> Span:
    """`place` has an `@`. A mention such as `@name` and a measure such as `recall@10` are none."""
    start = before_all(content, place, _IN_USER, floor)
    stop = before_all(content, after_all(content, place + 1, _IN_HOST), _TRAILING, place + 1)
    ending = before_letters(content, stop)
    if start == place or content[ending - 1] != _DOT or not is_letter(content[ending]):
        return NO_SPAN
    if content[start - 1] == ord(":"):
        scheme = before_letters(content, start - 1)
        if is_named(content, scheme, start - 1, _MAILTO):
            start = scheme
    return start, stop, SPACE
