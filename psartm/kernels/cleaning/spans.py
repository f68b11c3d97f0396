"""Applying a rule to many texts: finding its spans, and replacing them."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from psartm.kernels.cleaning.html import entity_at, tag_at
from psartm.kernels.cleaning.joints import broken_word_at, joint_at
from psartm.kernels.cleaning.letters import DECODED, NOTHING, Span, next_of
from psartm.kernels.cleaning.links import address_at, url_at
from psartm.kernels.cleaning.mail import header_at, signature_at
from psartm.kernels.cleaning.quotes import quote_at
from psartm.kernels.cleaning.tex import command_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.splitting import FIRST_JOINT, JOINTS
from psartm.kernels.strings import Strings, copy_bytes


class Rule(IntEnum):
    ENTITIES = 0
    TAGS = 1
    QUOTES = 2
    HEADERS = 3
    SIGNATURES = 4
    URLS = 5
    ADDRESSES = 6
    BROKEN_WORDS = 7
    TEX = 8
    JOINTS = 9


# A rule is asked only where one of its bytes stands.
_TRIGGERS = {
    Rule.ENTITIES: b"&",
    Rule.TAGS: b"<",
    Rule.QUOTES: b">-",
    Rule.HEADERS: b":",
    Rule.SIGNATURES: b"\n",
    Rule.URLS: b"./",
    Rule.ADDRESSES: b"@",
    Rule.BROKEN_WORDS: b"\n",
    Rule.TEX: b"\\",
    Rule.JOINTS: JOINTS.encode() + b"\xe2" + bytes(range(FIRST_JOINT, FIRST_JOINT + len(JOINTS))),
}
_FILLERS = Strings.of([*map(chr, range(NOTHING)), ""])


class Spans(NamedTuple):
    """N parts of some texts, in their order. None overlaps another, or the end of a text."""

    starts: np.ndarray  # (N,) int64: places in the texts' content.
    stops: np.ndarray  # (N,) int64
    fillers: np.ndarray  # (N,) int64: what replaces each.

    @classmethod
    def of(cls, texts: Strings, rule: Rule) -> Self:
        triggers = np.frombuffer(_TRIGGERS[rule], np.uint8)
        content, _ = texts.arrays
        found = np.empty((3, len(content) // 64 + 16), np.int64)
        while (n_spans := _find(content, int(rule), triggers, found)) < 0:
            found = np.empty((3, 8 * found.shape[1]), np.int64)
        return cls(*found[:, :n_spans])

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    def take(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(*(array[chosen] for array in self))

    def owners(self, texts: Strings) -> np.ndarray:
        return np.searchsorted(texts.starts, self.starts, side="right") - 1

    def contents(self, texts: Strings) -> Strings:
        return Strings.of_spans(texts.content, self.starts, self.stops)

    def replaced(self, texts: Strings, decode: Callable[[str], str] = str) -> Strings:
        """The texts with the fillers in place of the spans. `decode` sees each distinct span."""
        if not len(self.starts):
            return texts
        fillers = _FILLERS
        chosen = self.fillers.copy()
        is_decoded = chosen == DECODED
        if is_decoded.any():
            distinct, numbers = self.take(is_decoded).contents(texts).numbered()
            fillers = Strings.joined([fillers, Strings.of(map(decode, distinct))])
            chosen[is_decoded] += numbers
        growth = np.append(0, np.cumsum(np.diff(fillers.starts)[chosen] - 1 - self.lengths))
        starts = texts.starts + growth[np.searchsorted(self.starts, texts.starts)]
        content = np.empty(starts[-1], np.uint8)
        _replace(texts.arrays[0], (self.starts, self.stops, chosen), fillers.arrays, content)
        return Strings(content, starts)


@helper
def _span_at(content: np.ndarray, place: int, floor: int, rule: int) -> Span:
    if rule == Rule.ENTITIES:
        return entity_at(content, place)
    if rule == Rule.TAGS:
        return tag_at(content, place)
    if rule == Rule.QUOTES:
        return quote_at(content, place, floor)
    if rule == Rule.HEADERS:
        return header_at(content, place, floor)
    if rule == Rule.SIGNATURES:
        return signature_at(content, place)
    if rule == Rule.URLS:
        return url_at(content, place, floor)
    if rule == Rule.ADDRESSES:
        return address_at(content, place, floor)
    if rule == Rule.BROKEN_WORDS:
        return broken_word_at(content, place)
    if rule == Rule.TEX:
        return command_at(content, place)
    return joint_at(content, place)


@kernel
def _find(content: np.ndarray, rule: int, triggers: np.ndarray, found: np.ndarray) -> int:
    """Fill the columns of `found` with the spans. Return their number, or -1 if it is too small."""
    n_spans = 0
    floor = 0
    place = next_of(content, 0, triggers)
    while place < len(content):
        start, stop, filler = _span_at(content, place, floor, rule)
        if stop > place:
            if n_spans == found.shape[1]:
                return -1
            found[0, n_spans] = max(start, floor)
            found[1, n_spans] = stop
            found[2, n_spans] = filler
            n_spans += 1
            floor = stop
        place = next_of(content, max(place + 1, floor), triggers)
    return n_spans


@kernel
def _replace(
    content: np.ndarray,
    spans: tuple[np.ndarray, np.ndarray, np.ndarray],
    fillers: tuple[np.ndarray, np.ndarray],
    found: np.ndarray,
) -> None:
    starts, stops, chosen = spans
    filling, borders = fillers
    n_bytes = 0
    place = 0
    for n, filler in enumerate(chosen):
        n_bytes = copy_bytes(content, place, starts[n], found, n_bytes)
        n_bytes = copy_bytes(filling, borders[filler], borders[filler + 1] - 1, found, n_bytes)
        place = stops[n]
    copy_bytes(content, place, len(content), found, n_bytes)
