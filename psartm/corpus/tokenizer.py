"""Raw text to words."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import regex

from psartm.corpus.document import MAX_TOKEN, canonical
from psartm.corpus.stop_words import ENGLISH
from psartm.errors import InputError

MIN_LENGTH, MAX_LENGTH = 2, 100
JOINER, LONGEST_PHRASE = "_", 4
BUILT_IN = "words", "chinese", "spaces"

# Marks belong to a word: many scripts write vowels with them.
_RUN = regex.compile(r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*")
_ASCII = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
# No script stacks so many marks, and normalizing them takes quadratic time.
_IGNORED = regex.compile("[\N{SOFT HYPHEN}\N{ZWNJ}\N{ZWJ}\N{WORD JOINER}]|\\p{M}{31,}")

Splitter = Callable[[str], Iterable[str]]


@dataclass(frozen=True)
class Tokenizer:
    """By default a word is a lower-cased run of letters and digits, no number and no stop word."""

    stop_words: Iterable[str] = ENGLISH
    splitter: str = "words"  # A built-in one, or the name of the function.
    phrases: frozenset[str] = frozenset()
    function: Splitter | None = field(default=None, compare=False)  # It is never stored.

    def __call__(self, text: str) -> list[str]:
        return list(filter(self.keeps, self.runs(text)))

    def runs(self, text: str) -> list[str]:
        """The candidates for words, in order."""
        runs = self._split(text)
        return list(self._joined(runs)) if self.phrases else runs

    def keeps(self, run: str) -> bool:
        if self.finds_words and not (MIN_LENGTH <= len(run) <= MAX_LENGTH and not run.isdecimal()):
            return False
        return 0 < len(run) <= MAX_TOKEN and run.lower() not in self._stopped

    @property
    def finds_words(self) -> bool:
        """The others take tokens as they come."""
        return self.splitter in ("words", "chinese")

    def to_json(self) -> dict[str, Any]:
        lists = {"stop_words": sorted(self.stop_words), "phrases": sorted(self.phrases)}
        return {"splitter": self.splitter, **lists}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["stop_words"], stored["splitter"], frozenset(stored["phrases"]))

    @cached_property
    def _stopped(self) -> frozenset[str]:
        if self.finds_words:
            return frozenset(run for word in self.stop_words for run in _runs(word))
        return frozenset(canonical(word).lower() for word in self.stop_words)

    @cached_property
    def _openers(self) -> frozenset[str]:
        return frozenset(phrase.partition(JOINER)[0] for phrase in self.phrases)

    def _split(self, text: str) -> list[str]:
        if self.splitter == "words":
            return _runs(text)
        if self.splitter == "chinese":
            return _segmented(_runs(text))
        tokens = text.split() if self.splitter == "spaces" else self._own(text)
        return [canonical(token) for token in tokens if len(token) <= MAX_TOKEN]

    def _own(self, text: str) -> list[str]:
        if self.function is None:
            raise InputError(
                f"The words were split by your own tokenizer, {self.splitter}. psartm runs no code "
                "that a file names, so give it again: --tokenizer FILE.py:FUNCTION."
            )
        found = self.function(text)
        tokens: list[Any] = list(found) if isinstance(found, list | tuple | Iterator) else [None]
        if not all(isinstance(token, str) for token in tokens):
            raise InputError(f"{self.splitter} must give a list of strings, not {found!r:.60}.")
        return tokens

    def _joined(self, runs: list[str]) -> Iterator[str]:
        """The longest phrase wins."""
        phrases, openers, end = self.phrases, self._openers, 0
        for start, run in enumerate(runs):
            if start < end:
                continue
            if run in openers:
                for stop in range(start + LONGEST_PHRASE, start + 1, -1):
                    if (phrase := JOINER.join(runs[start:stop])) in phrases:
                        run, end = phrase, stop
                        break
            yield run


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _IGNORED.sub("", text)).lower()


def _runs(text: str) -> list[str]:
    if text.isascii():  # The same result, several times as fast.
        return text.translate(_ASCII).split()
    return _RUN.findall(folded(text))


def _segmented(runs: list[str]) -> list[str]:
    try:
        from rjieba import cut
    except ImportError:
        raise InputError("Chinese text needs psartm's extra `chinese`. Install that.") from None
    return [word for run in runs for word in ([run] if run.isascii() else cut(run))]
