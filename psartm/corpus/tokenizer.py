"""Raw text to words."""

import unicodedata
from collections.abc import Iterable

import regex

from psartm.corpus.stop_words import BUILT_IN

MIN_LENGTH, MAX_LENGTH = 2, 100

# Marks belong to a word: many scripts write vowels with them.
_RUN = regex.compile(r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*")
_ASCII = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
_INVISIBLE = regex.compile("[\N{SOFT HYPHEN}\N{ZWNJ}\N{ZWJ}\N{WORD JOINER}]")


class Tokenizer:
    """A word is a lower-cased run of letters and digits that is no number and no stop word."""

    def __init__(self, stop_words: Iterable[str] = BUILT_IN["english"]) -> None:
        self.stop_words = frozenset(run for word in stop_words for run in _runs(word))

    def __call__(self, text: str) -> list[str]:
        return list(filter(self.keeps, _runs(text)))

    def runs(self, text: str) -> list[str]:
        """The candidates for words, in order."""
        return _runs(text)

    def keeps(self, run: str) -> bool:
        fits = MIN_LENGTH <= len(run) <= MAX_LENGTH
        return fits and run not in self.stop_words and not run.isdecimal()


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower()


def _runs(text: str) -> list[str]:
    if text.isascii():  # The same result, several times as fast.
        return text.translate(_ASCII).split()
    return _RUN.findall(folded(text))
