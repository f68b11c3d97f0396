"""Deciding how an import turns its texts into words, and which words it may keep."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from psartm.ingest.input import Input
from psartm.ingest.language.closings import CLOSING_SAMPLE, closing_words
from psartm.ingest.language.fitting import (
    LANGUAGE_SAMPLE,
    dictionary_filter,
    fitted_tokenizer,
    overlooked_languages,
)
from psartm.ingest.language.phrases import PHRASE_SAMPLE, with_phrases
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.stop_words import listed_words, lists_and_words
from psartm.ingest.waiting import Waiting
from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import CLOSING_WORDS
from psartm.storage.vocabulary import UNNAMED, Vocabulary


class Wording:
    """The tokenizer of an input that has been read. That of an update is the model's."""

    def __init__(self, source: Input, waiting: Waiting) -> None:
        self._source = source
        self._waiting = waiting
        self._lists, self._words = lists_and_words(source.options.stop_words, source.from_python)
        self.tokenizer = source.tokenizer
        self.stop_lists: list[str] = []
        self.closing_words = source.closing_words  # None unless psartm has found words in texts.
        if source.base:
            return
        if not waiting.n_texts:
            self.tokenizer = replace(self.tokenizer, cleaning=None)
        if cleaning := self.tokenizer.cleaning:
            cleaning = replace(cleaning, shared=waiting.shared_passages())
            self.tokenizer = replace(self.tokenizer, cleaning=cleaning)
        self._fit()
        if source.corpora and not waiting.n_texts:
            self._inherit()

    def learns_from(self, vocabulary: Vocabulary) -> bool:
        """Add the languages that only the whole input shows. Return whether there were any."""
        if self._source.base or self._lists or self._words or not self._waiting.n_texts:
            return False
        if overlooked := overlooked_languages(self.tokenizer, vocabulary):
            self._fit([*self.stop_lists, *overlooked])
        return bool(overlooked)

    def filter(self, main: str) -> Callable[[str, str], bool] | None:
        """Whether to keep a token of a key. `main` is the key of the main modality."""
        listed = dictionary_filter(self._source.options.dictionary, self.tokenizer)
        if not (self._source.corpora and (self._lists or self._words)):
            return listed
        stops = self.tokenizer.stops

        def is_kept(key: str, token: str) -> bool:
            if key in (main, UNNAMED) and stops(token):
                return False
            return not listed or listed(key, token)

        return is_kept

    @cached_property
    def _sample(self) -> list[str]:
        return self._waiting.sample(CLOSING_SAMPLE, self.tokenizer.cleaning)

    def _fit(self, further: Sequence[str] = ()) -> None:
        source = self._source
        self.tokenizer, self.stop_lists = fitted_tokenizer(
            replace(self.tokenizer, phrases=frozenset()),
            self._sample[:: len(self._sample) // LANGUAGE_SAMPLE or 1],
            is_named=bool(source.options.tokenizer or source.function),
            stop_lists=self._lists,
            stop_words=self._words,
            further=further,
        )
        if source.options.phrases:
            texts = self._waiting.sample(PHRASE_SAMPLE, self.tokenizer.cleaning)
            self.tokenizer = with_phrases(self.tokenizer, texts)
        if self._sample and self.tokenizer.finds_words:
            self.closing_words = closing_words(self.tokenizer, self._sample)

    def _inherit(self) -> None:
        """A corpus that is imported again passes on how it reads new texts."""
        with Corpus(self._source.corpora[0]) as corpus:
            stored = Tokenizer.from_json(corpus.reading["tokenizer"])
            self.closing_words = corpus.reading.get(CLOSING_WORDS)
        stopped = frozenset(stored.stop_words).union(self._words, *map(listed_words, self._lists))
        self.tokenizer = replace(stored, stop_words=stopped)
