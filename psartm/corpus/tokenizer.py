"""Raw text to word counts."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import regex

from psartm.corpus.stop_words import BUILT_IN

MIN_LENGTH, MAX_LENGTH = 2, 100

# Marks belong to a word: many scripts write vowels with them.
_RUN = regex.compile(r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*")
_INVISIBLE = regex.compile("[\N{SOFT HYPHEN}\N{ZWNJ}\N{ZWJ}\N{WORD JOINER}]")


class Tokenizer:
    """A word is a lower-cased run of letters and digits that is no number and no stop word."""

    def __init__(self, stop_words: Iterable[str] = BUILT_IN["english"]) -> None:
        self.stop_words = frozenset(run for word in stop_words for run in _runs(word))

    def __call__(self, text: str) -> dict[str, int]:
        return {
            word: count
            for word, count in Counter(_runs(text)).items()
            if word not in self.stop_words
            and MIN_LENGTH <= len(word) <= MAX_LENGTH
            and not word.isdecimal()
        }


def _runs(text: str) -> list[str]:
    return _RUN.findall(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).lower())
