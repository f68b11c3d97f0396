"""Taking out of raw texts what is not language, and what many of them repeat.

An import takes the steps of `Cleaning` one by one, since it must see all texts before it knows what
they share. Anyone else calls it once.
"""

import base64
import html
import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from psartm.ingest.cleaning.removals import Removals
from psartm.kernels.cleaning.passages import Passages
from psartm.kernels.cleaning.spans import Rule, Spans
from psartm.kernels.cleaning.tex import ACCENTS
from psartm.kernels.strings import Strings

SPARE_BITS = 16  # The lowest bits of a passage's key are not compared.
KEY = np.dtype("<i8")


class Cleaned(NamedTuple):
    shown: Strings  # These keep their TeX, without which a formula makes no sense to a reader.
    counted: Strings


@dataclass(frozen=True)
class Cleaning:
    """How the texts of a corpus were cleaned. Its models clean new texts in the same way."""

    keeps_quotes: bool = False
    shared: bytes = b""  # The sorted keys of the shared passages. They do not give away the text.

    def __call__(self, texts: Strings) -> Cleaned:
        return self.finished(self.without_markup(texts))

    def without_markup(self, texts: Strings, removals: Removals | None = None) -> Strings:
        """The steps that need no other text. Entities come first, since they may hide the rest."""
        texts = _applied(Rule.ENTITIES, texts, removals)
        texts = _applied(Rule.TAGS, texts, removals)
        if not self.keeps_quotes:
            texts = _without("quotes", Spans.of(texts, Rule.QUOTES), texts, removals)
        texts = _without("signatures", Spans.of(texts, Rule.SIGNATURES), texts, removals)
        for rule in Rule.HEADERS, Rule.URLS, Rule.ADDRESSES, Rule.BROKEN_WORDS:
            texts = _applied(rule, texts, removals)
        return texts

    def finished(self, texts: Strings, removals: Removals | None = None) -> Cleaned:
        """The steps after `without_markup`."""
        if self.shared:
            passages = Passages.of(texts)
            spans = passages.spans(self._shared_among(passages.keys))
            texts = _without("passages", spans, texts, removals)
        return Cleaned(shown=texts, counted=without_tex(texts, removals))

    def to_json(self) -> dict[str, Any]:
        return {"keeps_quotes": self.keeps_quotes, "shared": base64.b64encode(self.shared).decode()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["keeps_quotes"], base64.b64decode(stored["shared"]))

    def _shared_among(self, keys: np.ndarray) -> np.ndarray:
        shared = np.frombuffer(self.shared, KEY)
        keys = keys >> SPARE_BITS
        # A table of some bits rules out nearly all keys, much faster than a search does.
        size = 2 ** (16 * len(shared)).bit_length()
        is_likely = np.zeros(size, bool)
        is_likely[shared & size - 1] = True
        likely = np.flatnonzero(is_likely[keys & size - 1])
        return likely[shared.take(shared.searchsorted(keys[likely]), mode="clip") == keys[likely]]


def without_tex(texts: Strings, removals: Removals | None = None) -> Strings:
    return _applied(Rule.TEX, texts, removals)


def with_joints(texts: Strings) -> Strings:
    """The texts with the marks within their words so written that the splitting keeps them."""
    return _applied(Rule.JOINTS, texts, None)


def _applied(rule: Rule, texts: Strings, removals: Removals | None) -> Strings:
    spans = Spans.of(texts, rule)
    if removals:
        removals.note(rule.name.lower(), spans, texts)
    return spans.replaced(texts, _accented if rule == Rule.TEX else _unescaped)


def _without(kind: str, spans: Spans, texts: Strings, removals: Removals | None) -> Strings:
    """Repeated text is removed, except from a text that has nothing else."""
    if not len(spans.starts):
        return texts
    left = spans.replaced(texts)
    is_removed = ~left.are_blank()[spans.owners(texts)]
    if not is_removed.all():
        spans = spans.take(is_removed)
        left = spans.replaced(texts)
    if removals:
        removals.note(kind, spans, texts)
    return left


def _unescaped(entity: str) -> str:
    return html.unescape(entity.replace("&amp;", "&", 1))


def _accented(command: str) -> str:
    mark = command.lstrip("{")[1]
    letter = command.rstrip("}")[-1]
    return unicodedata.normalize("NFC", letter + ACCENTS[mark])
