"""Splitting raw text into words.

A *run* is a candidate for a word: by default, an unbroken sequence of letters and digits. With
cleaning, it goes on over a mark within a word, as in `won't`, `node.js`, `IL-10` and `C++`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self

import numpy as np
import regex

from psartm.ingest.cleaning import Cleaning, with_joints
from psartm.ingest.language.runs import numbered, numbered_runs, runs_of
from psartm.ingest.language.scripts import SEGMENTERS, segmented
from psartm.ingest.stop_words import function_words
from psartm.kernels.splitting import Numbered
from psartm.kernels.strings import MISSING, Strings, StringTable
from psartm.util.errors import InputError
from psartm.util.text import JOINER, MAX_TOKEN, canonical, lowered

MIN_LENGTH = 2
MAX_LENGTH = 100
LONGEST_PHRASE = 4
BUILT_IN = "words", *SEGMENTERS, "spaces"

_KANJI = regex.compile(r"\p{Han}")
_BETWEEN_ENTRIES = regex.compile(r"[,;|、，]")  # noqa: RUF001
_NO_APOSTROPHES = str.maketrans("'\N{RIGHT SINGLE QUOTATION MARK}", "  ")

Splitter = Callable[[str], Iterable[str]]


@dataclass(frozen=True)
class Tokenizer:
    """Splits a text into words. By default it keeps each run that is no number and no stop word.

    `stop_words` are dropped from every text. An entry of several runs, such as `e-mail`, drops
    those runs only where they stand together.

    `languages` are those of the texts, the main one first. A text's language decides its lower
    case. If there are several, each has its function words, which show the language of a text and
    are dropped from it. It is None in the tokenizers that version 0.1 stored, which still split as
    they did: they lower letters as Python does, and drop each run of a stop entry everywhere.

    Only a call cleans a text. The other methods take texts that `cleaning` has seen already.
    """

    stop_words: Iterable[str] = function_words("english")
    splitter: str = "words"  # The name of a built-in splitter, or of `function`.
    phrases: frozenset[str] = frozenset()
    languages: Mapping[str, frozenset[str]] | None = field(default_factory=dict, hash=False)
    cleaning: Cleaning | None = None
    function: Splitter | None = field(default=None, compare=False)  # It is never stored.
    # The scripts without spaces that an import has warned of already. They are never stored.
    reported_scripts: frozenset[str] = field(default=frozenset(), compare=False)

    def __call__(self, text: str) -> list[str]:
        return self.words(self.cleaning(Strings.of([text])).counted[0] if self.cleaning else text)

    def words(self, text: str) -> list[str]:
        runs = self.runs(text)
        return list(compress(runs, self.kept(runs)))

    def runs(self, text: str) -> list[str]:
        """The candidates for words, in order."""
        return self._runs(self._prepared([text])[0])

    def runs_in(self, texts: Sequence[str]) -> Iterator[list[str]]:
        return map(self._runs, self._prepared(texts))

    def numbered_runs(self, texts: Sequence[str]) -> Numbered:
        """The runs of many texts. In the usual case, no string is made for each occurrence."""
        if not self.is_compiled:
            return numbered(self.runs_in(texts))
        return numbered_runs(self._prepared(texts), self._main_language, self._has_joints)

    @property
    def is_compiled(self) -> bool:
        """Whether kernels find the runs."""
        return self.splitter == "words" and not self._sequences and len(self.languages or ()) < 2

    def are_words(self, runs: Sequence[str]) -> np.ndarray:
        """`kept` for the tokens of `numbered_runs`. Python sees only those that may be unusual."""
        if not isinstance(runs, Strings):
            return np.array(self.kept(runs), bool)
        n_bytes = np.diff(runs.starts) - 1
        are_words = (n_bytes >= MIN_LENGTH) & (self._stop_table.find(runs) == MISSING)
        initials = runs.initials
        others = np.flatnonzero((initials < ord("a")) | (initials >= 0x80) | (n_bytes > MAX_LENGTH))
        are_words[others] = self.kept(runs.take(others))
        return are_words

    def keeps(self, run: str) -> bool:
        return self.kept([run])[0]

    def stops(self, token: str) -> bool:
        """Whether a ready-made token is a stop word."""
        return lowered(token, self._main_language) in self._stopped

    def kept(self, runs: Iterable[str]) -> list[bool]:
        """For each run, whether it is a word."""
        stopped = self._stopped
        language = self._main_language
        if not self.finds_words:
            return [0 < len(r) <= MAX_TOKEN and lowered(r, language) not in stopped for r in runs]
        has_kanji = self.splitter == "japanese"  # Many Japanese nouns are a single kanji.
        return [
            (MIN_LENGTH <= len(run) <= MAX_LENGTH or (has_kanji and bool(_KANJI.fullmatch(run))))
            and not (run in stopped or run.replace(".", "").isdecimal())
            for run in runs
        ]

    @cached_property
    def finds_words(self) -> bool:
        """Whether psartm finds the words itself. Other splitters' tokens are taken unchanged."""
        return self.splitter == "words" or self.splitter in SEGMENTERS

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"splitter": self.splitter}
        stored |= {"stop_words": sorted(self.stop_words), "phrases": sorted(self.phrases)}
        if self.languages is not None:  # They are stored as pairs, because their order matters.
            stored["languages"] = [[name, sorted(own)] for name, own in self.languages.items()]
        if self.cleaning:
            stored["cleaning"] = self.cleaning.to_json()
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        pairs = stored.get("languages")
        languages = None if pairs is None else {name: frozenset(own) for name, own in pairs}
        phrases = frozenset(stored["phrases"])
        cleaning = Cleaning.from_json(stored["cleaning"]) if "cleaning" in stored else None
        return cls(stored["stop_words"], stored["splitter"], phrases, languages, cleaning)

    @property
    def _has_joints(self) -> bool:
        return self.cleaning is not None

    def _prepared(self, texts: Sequence[str]) -> Sequence[str]:
        if not self._has_joints:
            return texts
        if self._main_language == "turkish":  # Its apostrophe parts a name from the endings.
            texts = [text.translate(_NO_APOSTROPHES) for text in texts]
        return with_joints(Strings.of(texts))

    def _runs(self, text: str) -> list[str]:
        runs = self._split(text, self._main_language)
        if self.languages and len(self.languages) > 1:
            runs = self._in_own_language(text, runs, self.languages)
        return list(self._joined(runs)) if self._sequences else runs

    @cached_property
    def _main_language(self) -> str | None:
        return None if self.languages is None else next(iter(self.languages), "english")

    @cached_property
    def _stopped(self) -> frozenset[str]:
        """The stop entries, spelled as `runs` spells words and phrases."""
        language = self._main_language
        if not self.finds_words:
            return frozenset(lowered(canonical(word), language) for word in self.stop_words)
        if language is None:
            return frozenset(run for word in self.stop_words for run in runs_of(word, language))
        entries = [part for word in self.stop_words for part in _BETWEEN_ENTRIES.split(word)]
        # A segmenter may divide an entry that stands alone, and leave it whole within a sentence.
        splits = partial(runs_of, has_joints=self._has_joints), self._split
        spellings = (
            split(entry, language) for entry in self._prepared(entries) for split in splits
        )
        return frozenset(map(JOINER.join, spellings))

    @cached_property
    def _stop_table(self) -> StringTable:
        return StringTable(Strings.of(self._stopped))

    @cached_property
    def _sequences(self) -> frozenset[str]:
        """What `runs` joins: the phrases, and the stop entries of several runs."""
        stopped = self._stopped if self.finds_words else ()
        return self.phrases | {entry for entry in stopped if JOINER in entry}

    @cached_property
    def _longest_spans(self) -> dict[str, int]:
        """For each run that begins a sequence, the greatest number of runs that it may span."""
        spans = {phrase.partition(JOINER)[0]: LONGEST_PHRASE for phrase in self.phrases}
        for first, *rest in (entry.split(JOINER) for entry in self._sequences - self.phrases):
            spans[first] = max(spans.get(first, 0), 1 + len(rest))
        return spans

    def _split(self, text: str, language: str | None) -> list[str]:
        if self.splitter == "words":
            return runs_of(text, language, self._has_joints)
        if self.splitter in SEGMENTERS:
            return segmented(runs_of(text, language, self._has_joints), self.splitter)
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

    def _in_own_language(
        self, text: str, runs: list[str], languages: Mapping[str, frozenset[str]]
    ) -> list[str]:
        """The runs by the rules of the text's language, with its function words made empty.

        So "die" is dropped from a German text and kept in an English one. The main language gets
        one extra vote, since a single word proves nothing.
        """
        main = self._main_language
        present = set(runs)
        votes = Counter({name: len(present & own) for name, own in languages.items()})
        if main:
            votes[main] += 1
        language = max(languages, key=votes.__getitem__)
        if language != main and "turkish" in (language, main):
            runs = self._split(text, language)
        return ["" if run in languages[language] else run for run in runs]

    def _joined(self, runs: list[str]) -> Iterator[str]:
        """Join the runs that form a phrase or a stop entry. The longest match wins."""
        sequences = self._sequences
        spans = self._longest_spans
        end = 0
        for start, run in enumerate(runs):
            if start < end:
                continue
            if run in spans:
                for stop in range(start + spans[run], start + 1, -1):
                    sequence = JOINER.join(runs[start:stop])
                    if sequence in sequences:
                        run = sequence
                        end = stop
                        break
            yield run
